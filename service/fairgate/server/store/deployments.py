"""Deployments: their settings, and the durable copy of their live state."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from time import time
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, bindparam, delete, select, update

from fairgate.common.errors import NotFound
from fairgate.guard.records import Blame, Record, Snapshot
from fairgate.guard.settings import RESETS_STATE, DeploymentSettings
from fairgate.server.store import calibrations
from fairgate.server.store.database import insert_new, to_json
from fairgate.server.store.schema import deployments, lost_probes

_buffer_decoder = msgspec.json.Decoder(list[tuple[int, Blame]])
_BY_NAME = select(deployments).where(deployments.c.name == bindparam("deployment"))
_BY_NAME_LOCKED = _BY_NAME.with_for_update()
_IS_SERVED = deployments.c.deleted_at.is_(None)
_UPDATE = update(deployments).where(deployments.c.name == bindparam("deployment"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Stored:
    name: str
    settings: DeploymentSettings
    calibration: int | None
    state: Snapshot
    is_deleted: bool


def _row(connection: Connection, name: str, lock: bool = False) -> Row[Any]:
    row = connection.execute(_BY_NAME_LOCKED if lock else _BY_NAME, {"deployment": name}).first()
    if row is None:
        raise NotFound(f"no deployment {name!r}", field="deployment")
    return row


@lru_cache(16)
def _blames(buffer: str) -> Sequence[Blame]:
    """An unchanged buffer is the same object, which also spares its rules being mined again."""
    return [blame for _, blame in _buffer_decoder.decode(buffer)]


def _snapshot(row: Row[Any]) -> Snapshot:
    return Snapshot(
        version=row.version,
        epoch=row.epoch,
        seq=row.seq,
        threshold=row.threshold,
        requests=row.requests,
        violations=row.violations,
        buffer=_blames(row.buffer),
    )


def snapshot(connection: Connection, name: str, lock: bool = False) -> Snapshot:
    return _snapshot(_row(connection, name, lock))


def get(connection: Connection, name: str, lock: bool = False) -> Stored:
    row = _row(connection, name, lock)
    return Stored(
        name=name,
        settings=DeploymentSettings.model_validate_json(row.settings),
        calibration=row.calibration,
        state=_snapshot(row),
        is_deleted=row.deleted_at is not None,
    )


def versions(connection: Connection) -> dict[str, int]:
    rows = connection.execute(select(deployments.c.name, deployments.c.version).order_by(deployments.c.name))
    return dict(rows.all())


def served(connection: Connection) -> list[str]:
    """The names of those that are not deleted."""
    return list(connection.scalars(select(deployments.c.name).where(_IS_SERVED).order_by(deployments.c.name)))


def catalogues_in_use(connection: Connection) -> set[str]:
    return set(connection.scalars(select(deployments.c.catalogue).where(_IS_SERVED)))


def progress(connection: Connection) -> list[tuple[str, int, int]]:
    """Each deployment's name, version and last place."""
    return [*map(tuple, connection.execute(select(*deployments.c["name", "version", "seq"])))]


def ensure(connection: Connection, name: str) -> None:
    settings = DeploymentSettings()
    counters = dict.fromkeys(("version", "epoch", "seq", "requests", "violations"), 0)
    row = {"name": name, "settings": settings.model_dump_json(), "catalogue": settings.catalogue, "buffer": "[]"}
    insert_new(connection, deployments, row | counters)


def put(connection: Connection, name: str, changes: dict[str, Any]) -> None:
    """Create a deployment, or change it. One that was deleted starts afresh, and numbers its records on."""
    ensure(connection, name)
    if (stored := get(connection, name, lock=True)).is_deleted:
        fresh = DeploymentSettings()
        values = {"settings": fresh.model_dump_json(), "calibration": None, "deleted_at": None}
        _update(connection, name, **values, **_reset(connection, stored, fresh, None))
    change(connection, name, changes)


def remove(connection: Connection, name: str) -> None:
    if (stored := get(connection, name, lock=True)).is_deleted:
        raise deleted(name)
    _update(connection, name, deleted_at=time(), version=stored.state.version + 1)


def deleted(name: str) -> NotFound:
    return NotFound(f"the deployment {name!r} was deleted", field="deployment")


def change(connection: Connection, name: str, changes: dict[str, Any]) -> None:
    stored = get(connection, name, lock=True)
    settings = stored.settings.changed(changes)
    settings.alarmed()  # Refuses now what an alarm could not switch on later.
    values = {"settings": settings.model_dump_json(), "catalogue": settings.catalogue}
    if any(getattr(settings, key) != getattr(stored.settings, key) for key in RESETS_STATE):
        values |= _reset(connection, stored, settings, stored.calibration)
    _update(connection, name, version=stored.state.version + 1, **values)


def activate(connection: Connection, name: str, calibration: int | None) -> None:
    stored = get(connection, name, lock=True)
    values = _reset(connection, stored, stored.settings, calibration)
    _update(connection, name, version=stored.state.version + 1, calibration=calibration, **values)


def using(connection: Connection, calibration: int) -> list[str]:
    query = select(deployments.c.name).where(deployments.c.calibration == calibration)
    return list(connection.scalars(query.order_by(deployments.c.name)))


def _reset(
    connection: Connection, stored: Stored, settings: DeploymentSettings, calibration: int | None
) -> dict[str, Any]:
    threshold = calibrations.summary(connection, calibration).thresholds.get(settings.score) if calibration else None
    fresh = {"threshold": threshold.value if threshold else None, "requests": 0, "violations": 0, "buffer": "[]"}
    connection.execute(delete(lost_probes).filter_by(deployment=stored.name))
    return {"epoch": stored.state.epoch + 1, **fresh}


def _update(connection: Connection, name: str, **values: Any) -> None:
    connection.execute(_UPDATE, {"deployment": name, **values})


def advance(connection: Connection, name: str, records: Sequence[Record]) -> None:
    """Bring the durable state up to these records, which may come late, twice or out of order."""
    row = _row(connection, name, lock=True)
    last = max((record.judgement for record in records), key=lambda judgement: judgement.seq or 0)
    values: dict[str, Any] = {"seq": max(row.seq, last.seq or 0)}
    if (last.seq or 0) > row.seq and last.epoch == row.epoch:
        values |= {"threshold": last.threshold_after, "requests": last.requests, "violations": last.violations}
    blamed = {
        record.judgement.seq or 0: record.detail.blame
        for record in records
        if record.detail and record.detail.blame and record.judgement.epoch == row.epoch
    }
    if blamed:
        buffer = sorted((dict(_buffer_decoder.decode(row.buffer)) | blamed).items())
        values["buffer"] = to_json(buffer[-msgspec.json.decode(row.settings)["buffer_size"] :])
    _update(connection, name, **values)


def forget(connection: Connection, user_id: str) -> None:
    for name in versions(connection):
        buffer = _buffer_decoder.decode(_row(connection, name, lock=True).buffer)
        _update(connection, name, buffer=to_json([entry for entry in buffer if entry[1].user_id != user_id]))
