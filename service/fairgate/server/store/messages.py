"""Messages to the webhook. Each is written with its alarm, and stays due until it is delivered, or given up."""

from math import inf
from time import time
from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import Connection, func, insert, select, update

from fairgate.server.store.schema import alarms, messages

_UNDELIVERED = messages.c.delivered_at.is_(None)


class Message(NamedTuple):
    id: str
    body: str
    attempts: int


def add(connection: Connection, alarm: int, body: str) -> None:
    row = {"id": f"msg_{uuid4().hex}", "alarm": alarm, "body": body, "due_at": time(), "attempts": 0}
    connection.execute(insert(messages), row)


def claim(connection: Connection, lease_s: float) -> Message | None:
    """If its worker dies, the message is due again after the lease."""
    due = select(messages.c.id).where(_UNDELIVERED, messages.c.due_at <= time()).order_by(messages.c.due_at)
    if (id := connection.scalar(due.limit(1).with_for_update(skip_locked=True))) is None:
        return None
    lease = update(messages).filter_by(id=id).values(due_at=time() + lease_s, attempts=messages.c.attempts + 1)
    return Message(*connection.execute(lease.returning(*messages.c["id", "body", "attempts"])).one())


def delivered(connection: Connection, id: str) -> None:
    connection.execute(update(messages).filter_by(id=id).values(delivered_at=time(), error=None))


def postpone(connection: Connection, id: str, wait_s: float, error: str) -> None:
    connection.execute(
        update(messages).filter_by(id=id).where(_UNDELIVERED).values(due_at=time() + wait_s, error=error)
    )


def count_undelivered(connection: Connection) -> int:
    """One that was given up counts until someone has seen its alarm."""
    unseen = select(alarms.c.id).where(alarms.c.acknowledged_at.is_(None))
    is_owed = (messages.c.due_at < inf) | messages.c.alarm.in_(unseen)
    return connection.execute(select(func.count()).where(_UNDELIVERED, is_owed)).scalar_one()
