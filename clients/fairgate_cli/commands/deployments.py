"""Changing a running gateway's deployments."""

import asyncio
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fairgate.common.errors import Invalid
from fairgate.common.files import read_toml
from fairgate_cli import options as o

if TYPE_CHECKING:
    from fairgate_client.models import Difference


def apply(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The settings, as `fairgate audit` takes them.")],
    deployment: str = "default",
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the difference.")] = False,
    url: o.Url = None,
    admin_key: o.AdminKey = None,
    data_dir: o.DataDir = None,
) -> None:
    """Make a deployment's settings exactly those of a file. The difference is shown first."""
    settings, wanted = o.settings_from(locals()), read_toml(file)
    if not wanted:
        raise Invalid('is empty. To go back to the defaults, write policy = "neutral" into it', field=str(file))
    try:
        json.dumps(wanted, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise Invalid("no setting takes a date, a time, inf or nan: put text in quotes", field=str(file)) from error

    async def run() -> None:
        async with o.admin_client(settings) as client:
            difference = await client.apply(deployment, wanted, dry_run=True)
            _show(deployment, difference)
            if difference.changes and not dry_run:
                await client.apply(deployment, wanted)
                print("Applied.")

    asyncio.run(run())


def _show(deployment: str, difference: "Difference") -> None:
    if not difference.changes:
        print(f"{deployment} has these settings already.")
        return
    print(f"{deployment} is new, and differs from the defaults in:" if difference.is_new else f"{deployment} changes:")
    for change in difference.changes:
        before, after = ("(not set)" if one is None else json.dumps(one) for one in (change.before, change.after))
        print(f"  {json.dumps(change.setting)[1:-1]}: {before} -> {after}", flush=True)
    if difference.resets_state:
        print("That resets its threshold, its counts and the evidence towards its alarms.", flush=True)
