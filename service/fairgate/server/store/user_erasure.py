"""Erasing a user from the database."""

import msgspec
from sqlalchemy import Connection, delete, select, update

from fairgate.guard.records.formats import Detail
from fairgate.server.store import deployments, schema
from fairgate.server.store.database import STREAMED
from fairgate.server.store.schema import record_candidates, records


def shared_keys(connection: Connection, user_id: str) -> set[str]:
    """Return the keys under which the anchors and the extracted merits of a user's records are shared."""
    keys: set[str] = set()
    for detail in connection.scalars(select(records.c.detail).filter_by(user_id=user_id), execution_options=STREAMED):
        if detail:
            keys |= msgspec.json.decode(detail, type=Detail).shared_keys
    return keys


def is_a_whole_id(connection: Connection, user_id: str) -> bool:
    """Return whether some request is known to have had exactly this id, and not a longer one that was cut to it."""
    requests = select(records.c.detail).filter_by(user_id=user_id, kind="request")
    with connection.execute(requests, execution_options=STREAMED) as rows:
        for (stored,) in rows:
            detail = msgspec.json.decode(stored, type=Detail)
            # A chat that went with a candidate took the whole id along.
            if "user_id" in detail.request or not detail.is_redacted:
                return True
    return False


def erase(connection: Connection, user_id: str) -> int:
    """Leave of each of a user's requests only its place, score and verdict, and return their number.

    Their probes and all else are deleted.

    Example:
        await database.write(erase, "42")
    """
    deployments.forget(connection, [user_id])
    theirs = records.c.user_id == user_id
    their_ids = select(records.c.id).where(theirs)
    connection.execute(delete(record_candidates).where(record_candidates.c.record.in_(their_ids)))
    blank = update(records).values(user_id=None, request_id=None, facts=None, detail=None, guard=None)
    count = connection.execute(blank.where(theirs, records.c.kind == "request")).rowcount
    for table in (records, schema.feedback, schema.counted_users, schema.calibration_drafts):
        connection.execute(delete(table).where(table.c.user_id == user_id))
    return count
