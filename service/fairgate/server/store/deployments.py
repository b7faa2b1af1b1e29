"""Deployments: their settings, and the durable copy of their live state."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from time import time
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, bindparam, delete, select, update

from fairgate.common.errors import NotFound
from fairgate.guard.learned import Learned
from fairgate.guard.records.formats import Blame, Record
from fairgate.guard.records.receipts import Snapshot
from fairgate.guard.settings import RESETS_STATE, DeploymentSettings
from fairgate.server.store import calibrations
from fairgate.server.store.database import insert_new, to_json
from fairgate.server.store.schema import deployments, lost_probes

# A stored buffer holds each violation with the sequence number of its record.
_buffer_decoder = msgspec.json.Decoder(list[tuple[int, Blame]])
_BY_NAME = select(deployments).where(deployments.c.name == bindparam("deployment"))
_BY_NAME_LOCKED = _BY_NAME.with_for_update()
_IS_SERVED = deployments.c.deleted_at.is_(None)
_UPDATE = update(deployments).where(deployments.c.name == bindparam("deployment"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Stored:
    """A deployment as the database holds it. `calibration` is the id of the one in force."""

    name: str
    settings: DeploymentSettings
    calibration: int | None
    state: Snapshot
    is_deleted: bool
    learned: Learned


def _row(connection: Connection, name: str, lock: bool = False) -> Row[Any]:
    row = connection.execute(_BY_NAME_LOCKED if lock else _BY_NAME, {"deployment": name}).first()
    if row is None:
        raise NotFound(f"no deployment {name!r}", field="deployment")
    return row


@lru_cache(16)
def _blames(buffer: str) -> Sequence[Blame]:
    """Return the violations in a stored buffer.

    An unchanged buffer gives the same object, which also spares its rules being mined again.
    """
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
    """Return the durable copy of the deployment's live state, or raise `NotFound`.

    Args:
        lock: Whether to lock the deployment until the transaction ends.
    """
    return _snapshot(_row(connection, name, lock))


def get(connection: Connection, name: str, lock: bool = False) -> Stored:
    """Return the deployment, even if it is deleted. Raise `NotFound` if it never existed.

    Args:
        lock: Whether to lock the deployment until the transaction ends.

    Example:
        settings = (await database.read(deployments.get, "jobs")).settings
    """
    return _stored(_row(connection, name, lock))


def all_served(connection: Connection) -> list[Stored]:
    """Return the deployments that are not deleted."""
    return [_stored(row) for row in connection.execute(select(deployments).where(_IS_SERVED))]


def _stored(row: Row[Any]) -> Stored:
    return Stored(
        name=row.name,
        settings=DeploymentSettings.model_validate_json(row.settings),
        calibration=row.calibration,
        state=_snapshot(row),
        is_deleted=row.deleted_at is not None,
        learned=msgspec.json.decode(row.learned or "{}", type=Learned),
    )


def versions(connection: Connection) -> dict[str, int]:
    """Return each deployment's version by its name, the deleted ones included."""
    rows = connection.execute(select(deployments.c.name, deployments.c.version).order_by(deployments.c.name))
    return dict(rows.all())


def served(connection: Connection) -> list[str]:
    """Return the names of the deployments that are not deleted."""
    return list(connection.scalars(select(deployments.c.name).where(_IS_SERVED).order_by(deployments.c.name)))


def catalogues_in_use(connection: Connection) -> set[str]:
    """Return the names of the catalogues of the deployments that are not deleted."""
    return set(connection.scalars(select(deployments.c.catalogue).where(_IS_SERVED)))


def progress(connection: Connection) -> list[tuple[str, int, int]]:
    """Return each deployment's name, version and last sequence number."""
    rows = connection.execute(select(deployments.c.name, deployments.c.version, deployments.c.seq))
    return [(row.name, row.version, row.seq) for row in rows]


def ensure(connection: Connection, name: str) -> None:
    """Create the deployment with the default settings, unless it exists."""
    settings = DeploymentSettings()
    row = {"name": name, "settings": settings.model_dump_json(), "catalogue": settings.catalogue, "buffer": "[]"}
    counters = {"version": 0, "epoch": 0, "seq": 0, "requests": 0, "violations": 0}
    insert_new(connection, deployments, row | counters)


def put(connection: Connection, name: str, changes: dict[str, Any]) -> None:
    """Create a deployment, or change it. One that was deleted starts afresh, and numbers its records on.

    Example:
        await database.write(deployments.put, "jobs", {"catalogue": "vacancies"})
    """
    ensure(connection, name)
    stored = get(connection, name, lock=True)
    if stored.is_deleted:
        defaults = DeploymentSettings()
        new_epoch = _start_epoch(connection, stored, defaults, None)
        _update(connection, name, settings=defaults.model_dump_json(), calibration=None, deleted_at=None, **new_epoch)
        _update(connection, name, learned=None)
    change(connection, name, changes)


def remove(connection: Connection, name: str) -> None:
    """Mark the deployment as deleted. Raise `NotFound` if it already is."""
    stored = get(connection, name, lock=True)
    if stored.is_deleted:
        raise deleted(name)
    _update(connection, name, deleted_at=time(), version=stored.state.version + 1)


def deleted(name: str) -> NotFound:
    """Return the error to raise for a deployment that was deleted."""
    return NotFound(f"the deployment {name!r} was deleted", field="deployment")


def change(connection: Connection, name: str, changes: dict[str, Any]) -> None:
    """Change some of the deployment's settings. A change of one in `RESETS_STATE` starts a new epoch."""
    stored = get(connection, name, lock=True)
    settings = stored.settings.changed(changes)
    settings.alarmed()  # Refuses now what an alarm could not switch on later.
    values = {"settings": settings.model_dump_json(), "catalogue": settings.catalogue}
    if any(getattr(settings, key) != getattr(stored.settings, key) for key in RESETS_STATE):
        values |= _start_epoch(connection, stored, settings, stored.calibration)
    _update(connection, name, version=stored.state.version + 1, **values)


def learn(connection: Connection, name: str, before: Learned, after: Learned) -> None:
    """Store what the deployment has learned from its traffic, unless another worker has changed that meanwhile."""
    stored = get(connection, name, lock=True)
    if stored.learned == before:
        _update(connection, name, version=stored.state.version + 1, learned=to_json(after))


def activate(connection: Connection, name: str, calibration: int | None) -> None:
    """Put the calibration with this id in force, or none, and start a new epoch."""
    stored = get(connection, name, lock=True)
    new_epoch = _start_epoch(connection, stored, stored.settings, calibration)
    _update(connection, name, version=stored.state.version + 1, calibration=calibration, **new_epoch)


def using(connection: Connection, calibration: int) -> list[str]:
    """Return the names of the deployments in which this calibration is in force."""
    query = select(deployments.c.name).where(deployments.c.calibration == calibration)
    return list(connection.scalars(query.order_by(deployments.c.name)))


def _start_epoch(
    connection: Connection, stored: Stored, settings: DeploymentSettings, calibration: int | None
) -> dict[str, Any]:
    """Delete the deployment's counts of lost probes, and return the values that reset its live state."""
    threshold = None
    if calibration:
        threshold = calibrations.summary(connection, calibration).thresholds.get(settings.score)
    connection.execute(delete(lost_probes).filter_by(deployment=stored.name))
    return {
        "epoch": stored.state.epoch + 1,
        "threshold": threshold.value if threshold else None,
        "requests": 0,
        "violations": 0,
        "buffer": "[]",
    }


def _update(connection: Connection, name: str, **values: Any) -> None:
    connection.execute(_UPDATE, {"deployment": name, **values})


def advance(connection: Connection, name: str, records: Sequence[Record]) -> None:
    """Bring the durable state up to these records, which may come late, twice or out of order."""
    row = _row(connection, name, lock=True)
    latest = max((record.judgement for record in records), key=lambda judgement: judgement.seq or 0)
    latest_seq = latest.seq or 0
    values: dict[str, Any] = {"seq": max(row.seq, latest_seq)}
    if latest_seq > row.seq and latest.epoch == row.epoch:
        values |= {"threshold": latest.threshold_after, "requests": latest.requests, "violations": latest.violations}

    new_blames = {}
    for record in records:
        if record.detail and record.detail.blame and record.judgement.epoch == row.epoch:
            new_blames[record.judgement.seq or 0] = record.detail.blame
    if new_blames:
        blames_by_seq = dict(_buffer_decoder.decode(row.buffer)) | new_blames
        buffer_size = msgspec.json.decode(row.settings)["buffer_size"]
        values["buffer"] = to_json(sorted(blames_by_seq.items())[-buffer_size:])
    _update(connection, name, **values)


def forget(connection: Connection, user_ids: Collection[str]) -> None:
    """Remove these users' violations from every deployment's buffer."""
    for name in versions(connection):
        row = _row(connection, name, lock=True)
        kept = [(seq, blame) for seq, blame in _buffer_decoder.decode(row.buffer) if blame.user_id not in user_ids]
        _update(connection, name, buffer=to_json(kept))
