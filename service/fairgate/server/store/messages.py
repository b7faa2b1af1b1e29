"""Messages to the webhook. Each is written with its alarm, and stays due until it is delivered, or given up."""

from math import inf
from time import time
from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import Connection, func, insert, select, update

from fairgate.server.store.schema import alarms, messages

_UNDELIVERED = messages.c.delivered_at.is_(None)


class Message(NamedTuple):
    """A message to deliver. `attempts` includes the one for which it was just claimed."""

    id: str
    body: str
    attempts: int


def add(connection: Connection, alarm: int, body: str) -> None:
    """Queue a message about the alarm with this id. It is due at once."""
    row = {"id": f"msg_{uuid4().hex}", "alarm": alarm, "body": body, "due_at": time(), "attempts": 0}
    connection.execute(insert(messages), row)


def claim(connection: Connection, lease_s: float) -> Message | None:
    """Lease the message that has been due for longest, and return it. Return None if none is due.

    If its worker dies, the message is due again after the lease.

    Example:
        message = await database.write(messages.claim, lease_s=30)
        if message:
            ...  # Post its body.
            await database.write(messages.delivered, message.id)
    """
    longest_due = (
        select(messages.c.id)
        .where(_UNDELIVERED, messages.c.due_at <= time())
        .order_by(messages.c.due_at)
        .limit(1)
        .with_for_update(skip_locked=True)
    )
    message_id = connection.scalar(longest_due)
    if message_id is None:
        return None
    lease = (
        update(messages)
        .filter_by(id=message_id)
        .values(due_at=time() + lease_s, attempts=messages.c.attempts + 1)
        .returning(messages.c.id, messages.c.body, messages.c.attempts)
    )
    return Message(*connection.execute(lease).one())


def delivered(connection: Connection, id: str) -> None:
    """Note that the webhook has taken the message."""
    connection.execute(update(messages).filter_by(id=id).values(delivered_at=time(), error=None))


def postpone(connection: Connection, id: str, wait_s: float, error: str) -> None:
    """Note why an attempt failed, and make the message due again after `wait_s`. An infinite wait gives it up."""
    connection.execute(
        update(messages).filter_by(id=id).where(_UNDELIVERED).values(due_at=time() + wait_s, error=error)
    )


def count_undelivered(connection: Connection) -> int:
    """Return how many messages are undelivered. One that was given up counts until someone has seen its alarm."""
    unseen_alarms = select(alarms.c.id).where(alarms.c.acknowledged_at.is_(None))
    is_owed = (messages.c.due_at < inf) | messages.c.alarm.in_(unseen_alarms)
    return connection.execute(select(func.count()).where(_UNDELIVERED, is_owed)).scalar_one()
