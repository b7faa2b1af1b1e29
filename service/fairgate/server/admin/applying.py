"""Making a deployment's settings exactly those of a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from fairgate.guard.settings import RESETS_STATE, DeploymentSettings
from fairgate.server.store import deployments


@dataclass(frozen=True, kw_only=True)
class Change:
    """`setting` is a path, such as `outcomes.salary.max_gap`. What is not set is `None`."""

    setting: str
    before: Any
    after: Any


@dataclass(frozen=True, kw_only=True)
class Difference:
    is_new: bool
    changes: list[Change]
    resets_state: bool


def difference(connection: Connection, name: str, wanted: DeploymentSettings) -> Difference:
    is_new = name not in deployments.served(connection)
    now = DeploymentSettings() if is_new else deployments.get(connection, name).settings
    return Difference(
        is_new=is_new,
        changes=list(_changes(now.model_dump(), wanted.model_dump(), ())),
        resets_state=not is_new and any(getattr(now, key) != getattr(wanted, key) for key in RESETS_STATE),
    )


def _changes(before: Any, after: Any, path: tuple[str, ...]) -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _changes(before.get(name), after.get(name), (*path, name))
    elif before != after:
        yield Change(setting=".".join(path), before=_as_given(before), after=_as_given(after))


def _as_given(value: Any) -> Any:
    return {name: one for name, one in value.items() if one is not None} if isinstance(value, dict) else value
