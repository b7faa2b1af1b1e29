"""Alarms. Those of a deployment change only under that deployment's lock."""

from dataclasses import replace
from time import time
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from fairgate.common.errors import NotFound
from fairgate.guard.made_with import MadeWith
from fairgate.server.store.database import to_json
from fairgate.server.store.schema import alarms, messages
from fairgate.stats.findings import Effect, Finding
from fairgate.watch.alarms import Alarm, Delivery, Related, Switched

_decode_finding = msgspec.json.Decoder(Finding).decode
_WITH_MESSAGE = select(alarms, *messages.c["attempts", "error", "delivered_at"]).outerjoin(
    messages, messages.c.alarm == alarms.c.id
)


def findings(connection: Connection, deployment: str, attribute: str) -> dict[int, Finding]:
    query = select(*alarms.c["id", "finding", "acknowledged_at"]).filter_by(deployment=deployment, attribute=attribute)
    rows = connection.execute(query.where(alarms.c.finding.is_not(None)).order_by(alarms.c.id))
    return {id: replace(_decode_finding(text), is_acknowledged=bool(seen_at)) for id, text, seen_at in rows}


def add(
    connection: Connection, deployment: str, attribute: str, finding: Finding, made_with: MadeWith, unit: str | None
) -> int:
    """It replaces the attribute's alarms of 0.1.0, which nothing else could close."""
    about = {"deployment": deployment, "attribute": attribute}
    if finding.signal is None:
        connection.execute(update(alarms).filter_by(**about, finding=None, closed_at=None).values(closed_at=time()))
    row = about | _columns(finding) | {"raised_at": time(), "made_with": to_json(made_with), "unit": unit}
    id: int = connection.execute(insert(alarms).returning(alarms.c.id), row).scalar_one()
    return id


def revise(connection: Connection, id: int, finding: Finding, made_with: MadeWith | None, unit: str | None) -> None:
    """`made_with` is given if the finding was measured under it."""
    measured = {"made_with": to_json(made_with), "unit": unit} if made_with else {}
    note(connection, id, **_columns(finding), **measured, closed_at=None if finding.closed_since is None else time())


def _columns(finding: Finding) -> dict[str, Any]:
    lead = finding.lead
    shown = {"value": lead.value, "feature": lead.measure.name, "size": lead.size, "users": lead.users}
    return shown | {"finding": to_json(finding)}


def note(connection: Connection, id: int, **values: Any) -> None:
    connection.execute(update(alarms).filter_by(id=id).values(values))


def acknowledge(connection: Connection, id: int) -> None:
    note(connection, id, acknowledged_at=func.coalesce(alarms.c.acknowledged_at, time()))


def get(connection: Connection, id: int) -> Alarm:
    for alarm in _where(connection, alarms.c.id == id):
        return alarm
    raise NotFound(f"no alarm {id}")


def of(connection: Connection, deployment: str) -> list[Alarm]:
    return _where(connection, alarms.c.deployment == deployment)


def unattended(connection: Connection) -> list[Alarm]:
    return _where(connection, alarms.c.acknowledged_at.is_(None) & alarms.c.closed_at.is_(None))


def _where(connection: Connection, condition: ColumnElement[bool]) -> list[Alarm]:
    return [*map(_shown, connection.execute(_WITH_MESSAGE.where(condition).order_by(alarms.c.id)))]


def _shown(row: Row[Any]) -> Alarm:
    fields = {column.name: row._mapping[column] for column in alarms.c if column.name != "finding"}
    fields |= {
        "made_with": row.made_with and msgspec.json.decode(row.made_with, type=MadeWith),
        "switched": row.switched and msgspec.json.decode(row.switched, type=Switched),
        "status": "closed" if row.closed_at else "current" if row.finding else "unconfirmed",
        "message": None
        if row.attempts is None
        else Delivery(attempts=row.attempts, error=row.error, delivered_at=row.delivered_at),
    }
    if row.finding is None:
        return Alarm(**fields)
    finding = _decode_finding(row.finding)
    lead = finding.lead
    return Alarm(
        **fields,
        outcome=_outcome(lead),
        other=finding.other,
        signal=finding.signal,
        low=lead.low,
        high=lead.high,
        tolerance=lead.tolerance,
        measured_at=finding.measured_at,
        related=tuple(
            Related(value=one.value, feature=one.measure.name, outcome=_outcome(one), size=one.size)
            for one in finding.related
        ),
    )


def _outcome(effect: Effect) -> str | None:
    return effect.measure.name if effect.measure.is_outcome else None
