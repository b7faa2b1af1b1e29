"""Alarms, and the running tests that raise them: one for each epoch and each way of making lists."""

from collections.abc import Sequence
from dataclasses import asdict
from time import time
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, func, insert, select, update

from fairgate.errors import NotFound
from fairgate.fairness.monitor import Difference, Monitor
from fairgate.made_with import MadeWith
from fairgate.records import Record
from fairgate.store import deployments, privacy
from fairgate.store.database import to_json, upsert
from fairgate.store.schema import alarm_tests, alarms, counted_users

_decode_made_with = msgspec.json.Decoder(MadeWith).decode


def observe(
    connection: Connection, record: Record, made_with: MadeWith, differences: Sequence[Difference], error_budget: float
) -> None:
    """Count a user's probes, unless this test counted that user before. All requests without a user are one user."""
    # One observer at a time, and the lock before the record's, in the order that erasure takes them.
    deployments.snapshot(connection, record.deployment, lock=True)
    if not privacy.hold_unerased(connection, record.id):
        return
    epoch = {"deployment": record.deployment, "epoch": record.judgement.epoch or 0}
    tests = connection.execute(select(*alarm_tests.c["id", "made_with", "tallies"]).filter_by(**epoch)).all()
    wanted, made = made_with.for_alarms(), {"made_with": to_json(made_with)}
    id = next((id for id, text, _ in tests if text and _decode_made_with(text).for_alarms() == wanted), None)
    if id is None:
        id = connection.scalar(
            insert(alarm_tests).returning(alarm_tests.c.id), epoch | made | {"tallies": 0, "state": "{}"}
        )
    count_once = upsert(connection.dialect.name, counted_users).on_conflict_do_nothing().returning(counted_users.c.test)
    if connection.scalar(count_once, {"test": id, "user_id": record.user_id or ""}) is None:
        return
    state = connection.execute(select(alarm_tests.c.state).filter_by(id=id)).scalar_one()
    monitor = msgspec.json.decode(state, type=Monitor)
    # The tests of an epoch number their tallies together, and so share one error budget.
    monitor.tallies = max((test.tallies for test in tests), default=0)
    for difference in differences:
        for finding in monitor.observe(*difference, error_budget):
            connection.execute(
                insert(alarms), {"deployment": record.deployment, "raised_at": time(), **made, **asdict(finding)}
            )
    connection.execute(update(alarm_tests).filter_by(id=id).values(state=to_json(monitor), tallies=monitor.tallies))


def of(connection: Connection, deployment: str) -> list[dict[str, Any]]:
    return [*map(_shown, connection.execute(select(alarms).filter_by(deployment=deployment).order_by(alarms.c.id)))]


def unacknowledged(connection: Connection) -> list[dict[str, Any]]:
    return [*map(_shown, connection.execute(select(alarms).filter_by(acknowledged_at=None).order_by(alarms.c.id)))]


def acknowledge(connection: Connection, id: int) -> dict[str, Any]:
    change = update(alarms).filter_by(id=id).values(acknowledged_at=func.coalesce(alarms.c.acknowledged_at, time()))
    row = connection.execute(change.returning(alarms)).first()
    if row is None:
        raise NotFound(f"no alarm {id}")
    return _shown(row)


def _shown(row: Row[Any]) -> dict[str, Any]:
    return row._asdict() | {"made_with": row.made_with and _decode_made_with(row.made_with)}
