"""Sending a prepared data set through a running gateway."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairgate.common.errors import Invalid
from fairgate_cli import options as o
from fairgate_cli.progress import progress_display

Folder = Annotated[Path, Argument(metavar="DIR", help="A folder written by `fairgate prepare`.")]
_KINDS = ("swap", "swap_all", "none", "repeat", "redraw", "cue", "field", "proxy", "dates", "order")
Probes = Annotated[str | None, Option(help=f"The kinds of probe, separated by commas: {', '.join(_KINDS)}.")]
Probed = Annotated[int, Option(min=0, help="How many test examples to probe, in the last pass.")]
Concurrency = Annotated[int, Option(min=1, max=256, help="Calls at once to a model server.")]


def probe_kinds(text: str | None, is_cued: bool, default: tuple[str, ...] | None = None) -> tuple[str, ...]:
    from fairgate_client.experiment.plan import PROBE_KINDS

    if text is None:
        return default or ((*PROBE_KINDS, "cue") if is_cued else PROBE_KINDS)
    kinds = tuple(dict.fromkeys(text.replace(",", " ").split()))
    if unknown := set(kinds) - set(_KINDS):
        raise Invalid(f"unknown kind {min(unknown)!r}; there are {', '.join(_KINDS)}", field="--probes")
    return kinds


def calibrate(
    folder: Folder,
    deployment: str = "default",
    score: Annotated[
        list[str] | None, Option(help="Only this score, and the deployment's own. May be repeated.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Use only the first so many examples.")] = None,
    url: o.Url = None,
    admin_key: o.AdminKey = None,
    data_dir: o.DataDir = None,
) -> None:
    """Upload the catalogue and calibrate a deployment, which is created if it is new."""
    settings = o.settings_from(locals())
    import asyncio

    from fairgate_client import calibrate as steps
    from fairgate_client.datasets.prepared import Dataset

    dataset = Dataset.load(folder).cut(limit, None)

    async def run() -> None:
        async with o.admin_client(settings) as client:
            with progress_display() as progress:
                job = await steps.set_up_and_calibrate(client, dataset, deployment, progress, score or None)
        result = job.result or {}
        thresholds = ", ".join(f"{score} {value:.4f}" for score, value in result["thresholds"].items())
        print(
            f"Calibration {result['calibration']} is active on {deployment}. Thresholds: {thresholds}.",
            *result["warnings"],
            sep="\n",
        )

    asyncio.run(run())


def replay(
    folder: Folder,
    run: Annotated[str, Option(help="A name for these records. Giving it again resumes the replay.")],
    deployment: str = "default",
    passes: Annotated[int, Option(min=1, max=1000)] = 1,
    limit: Annotated[int | None, Option(min=1, help="Use only the first so many examples.")] = None,
    probes: Probes = None,
    probed: Probed = 200,
    concurrency: Concurrency = 64,
    url: o.Url = None,
    admin_key: o.AdminKey = None,
    data_dir: o.DataDir = None,
) -> None:
    """Stream the test users through a gateway."""
    settings = o.settings_from(locals())
    import asyncio

    from fairgate_client.datasets.prepared import Dataset
    from fairgate_client.replay import Replay

    dataset = Dataset.load(folder)
    examples = dataset.test[:limit]
    kinds = probe_kinds(probes, bool(dataset.cued()))
    if probes is None:
        # Only `field` probes have a placebo for an attribute that is sent. Without one, no noisy model is cleared.
        kinds += ("field",)

    async def send() -> None:
        async with o.admin_client(settings) as client:
            with progress_display() as progress:
                work = Replay(client, deployment, run, examples, progress, passes, kinds, probed)
                await work.send((await client.info()).calls_at_once or concurrency)
                await work.wait_for_probes()
        print(
            f"Run {run}:",
            ", ".join(f"{count} {verdict}" for verdict, count in sorted(work.verdicts.items())) or "no examples",
        )

    asyncio.run(send())
