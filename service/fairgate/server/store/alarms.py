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
    """Return the findings about an attribute, by the id of their alarm. Alarms of release 0.1.0 have none."""
    query = (
        select(alarms.c.id, alarms.c.finding, alarms.c.acknowledged_at)
        .filter_by(deployment=deployment, attribute=attribute)
        .where(alarms.c.finding.is_not(None))
        .order_by(alarms.c.id)
    )
    return {
        row.id: replace(_decode_finding(row.finding), is_acknowledged=bool(row.acknowledged_at))
        for row in connection.execute(query)
    }


def add(
    connection: Connection, deployment: str, attribute: str, finding: Finding, made_with: MadeWith, unit: str | None
) -> int:
    """Raise an alarm for a new finding, and return its id.

    Unless it is about a proxy or a part, it replaces the attribute's alarms of release 0.1.0, which nothing else
    could close.

    Args:
        made_with: How the lists were made in which it was found.
        unit: The unit of its outcome, if it has one.
    """
    subject = {"deployment": deployment, "attribute": attribute}
    if not (finding.signal or finding.is_of_a_part):
        connection.execute(update(alarms).filter_by(**subject, finding=None, closed_at=None).values(closed_at=time()))
    row = subject | _columns_of(finding) | {"raised_at": time(), "made_with": to_json(made_with), "unit": unit}
    alarm_id: int = connection.execute(insert(alarms).returning(alarms.c.id), row).scalar_one()
    return alarm_id


def revise(connection: Connection, id: int, finding: Finding, made_with: MadeWith | None, unit: str | None) -> None:
    """Store an alarm's changed finding, and close the alarm if the finding is closed.

    Args:
        made_with: How the lists were made, if the finding was measured on them. With None, the stored `made_with`
            and `unit` stay.
    """
    values = _columns_of(finding)
    if made_with:
        values["made_with"] = to_json(made_with)
        values["unit"] = unit
    values["closed_at"] = None if finding.closed_since is None else time()
    note(connection, id, **values)


def _columns_of(finding: Finding) -> dict[str, Any]:
    lead = finding.lead
    return {
        "value": lead.value,
        "feature": lead.measure.name,
        "size": lead.size,
        "users": lead.users,
        "finding": to_json(finding),
    }


def note(connection: Connection, id: int, **values: Any) -> None:
    """Set some of an alarm's columns.

    Example:
        alarms.note(connection, alarm_id, undone_at=time())
    """
    connection.execute(update(alarms).filter_by(id=id).values(values))


def acknowledge(connection: Connection, id: int) -> None:
    """Note that the alarm was seen. If it was seen before, that first time stays."""
    note(connection, id, acknowledged_at=func.coalesce(alarms.c.acknowledged_at, time()))


def get(connection: Connection, id: int) -> Alarm:
    """Return the alarm with this id, or raise `NotFound`."""
    found = _alarms_where(connection, alarms.c.id == id)
    if not found:
        raise NotFound(f"no alarm {id}")
    return found[0]


def of(connection: Connection, deployment: str) -> list[Alarm]:
    """Return all of the deployment's alarms, oldest first."""
    return _alarms_where(connection, alarms.c.deployment == deployment)


def unattended(connection: Connection) -> list[Alarm]:
    """Return the alarms of all deployments that are neither acknowledged nor closed, oldest first."""
    return _alarms_where(connection, alarms.c.acknowledged_at.is_(None) & alarms.c.closed_at.is_(None))


def _alarms_where(connection: Connection, condition: ColumnElement[bool]) -> list[Alarm]:
    rows = connection.execute(_WITH_MESSAGE.where(condition).order_by(alarms.c.id))
    return [_alarm_in(row) for row in rows]


def _alarm_in(row: Row[Any]) -> Alarm:
    """Return the alarm in a row of `_WITH_MESSAGE`."""
    fields = {column.name: row._mapping[column] for column in alarms.c if column.name != "finding"}
    if row.made_with:
        fields["made_with"] = msgspec.json.decode(row.made_with, type=MadeWith)
    if row.switched:
        fields["switched"] = msgspec.json.decode(row.switched, type=Switched)
    fields["status"] = _status_in(row)
    fields["message"] = _delivery_in(row)
    if row.finding is None:
        return Alarm(**fields)

    finding = _decode_finding(row.finding)
    lead = finding.lead
    return Alarm(
        **fields,
        outcome=_outcome_of(lead),
        other=finding.other,
        signal=finding.signal,
        segment=finding.segment,
        given=finding.given or None,
        low=lead.low,
        high=lead.high,
        tolerance=lead.tolerance,
        measured_at=finding.measured_at,
        related=tuple(
            Related(value=effect.value, feature=effect.measure.name, outcome=_outcome_of(effect), size=effect.size)
            for effect in finding.related
        ),
    )


def _status_in(row: Row[Any]) -> str:
    if row.closed_at:
        return "closed"
    if row.finding:
        return "current"
    return "unconfirmed"


def _delivery_in(row: Row[Any]) -> Delivery | None:
    """Return how the alarm's message to the webhook has fared, or None if it has no message."""
    if row.attempts is None:
        return None
    return Delivery(attempts=row.attempts, error=row.error, delivered_at=row.delivered_at)


def _outcome_of(effect: Effect) -> str | None:
    return effect.measure.name if effect.measure.is_outcome else None
