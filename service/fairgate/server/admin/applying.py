"""Making a deployment's settings exactly those of a file."""

from dataclasses import dataclass

from sqlalchemy import Connection

from fairgate.common.changes import Change, changes_between
from fairgate.guard.settings import RESETS_STATE, DeploymentSettings
from fairgate.server.store import deployments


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
        changes=list(changes_between(now.model_dump(), wanted.model_dump())),
        resets_state=not is_new and any(getattr(now, key) != getattr(wanted, key) for key in RESETS_STATE),
    )
