"""Alarms, and the running test that raises them. The test starts afresh with each epoch of a deployment."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from time import time
from typing import Any

import msgspec
from sqlalchemy import Connection, func, insert, select, update

from fairgate.errors import NotFound
from fairgate.fairness.monitor import Monitor
from fairgate.records import Record
from fairgate.store import privacy
from fairgate.store.database import insert_new, to_json, upsert
from fairgate.store.schema import alarms, monitored_users, monitors

Difference = tuple[str, str, str, Mapping[str, float]]


def observe(connection: Connection, record: Record, differences: Sequence[Difference], error_budget: float) -> None:
    """Count a user's probes, unless that user was counted before. All requests without a user are one user."""
    if not differences or not privacy.hold_unerased(connection, record.id):
        return
    key = {"deployment": record.deployment, "epoch": record.judgement.epoch or 0}
    first_time = (
        upsert(connection.dialect.name, monitored_users).on_conflict_do_nothing().returning(monitored_users.c.user_id)
    )
    if connection.execute(first_time, {**key, "user_id": record.user_id or ""}).first() is None:
        return
    insert_new(connection, monitors, {**key, "state": "{}"})
    state = connection.execute(select(monitors.c.state).filter_by(**key).with_for_update()).scalar_one()
    monitor = msgspec.json.decode(state, type=Monitor)
    for difference in differences:
        for finding in monitor.observe(*difference, error_budget):
            connection.execute(
                insert(alarms), {"deployment": record.deployment, "raised_at": time(), **asdict(finding)}
            )
    connection.execute(update(monitors).filter_by(**key).values(state=to_json(monitor)))


def of(connection: Connection, deployment: str) -> list[dict[str, Any]]:
    rows = connection.execute(select(alarms).where(alarms.c.deployment == deployment).order_by(alarms.c.id))
    return [row._asdict() for row in rows]


def unacknowledged(connection: Connection) -> list[dict[str, Any]]:
    rows = connection.execute(select(alarms).where(alarms.c.acknowledged_at.is_(None)).order_by(alarms.c.id))
    return [row._asdict() for row in rows]


def acknowledge(connection: Connection, id: int) -> dict[str, Any]:
    change = (
        update(alarms).where(alarms.c.id == id).values(acknowledged_at=func.coalesce(alarms.c.acknowledged_at, time()))
    )
    row = connection.execute(change.returning(alarms)).first()
    if row is None:
        raise NotFound(f"no alarm {id}")
    return row._asdict()
