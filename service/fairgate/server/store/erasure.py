"""Erasing a person from the database: from the records that they asked for, and from those that list them."""

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, select, update

from fairgate.guard.records.formats import Detail
from fairgate.guard.records.redaction import PersonId, without
from fairgate.server.store import deployments, records, schema
from fairgate.server.store.database import STREAMED
from fairgate.server.store.schema import record_candidates, rejected_records

_TABLE = schema.records


def shared_keys(connection: Connection, person: PersonId) -> set[str]:
    """Return the keys under which the anchors and the extracted merits of a person's records are shared."""
    keys: set[str] = set()
    for theirs in (_asked_by(person), records.with_candidate(person.candidate_id)):
        for detail in connection.scalars(select(_TABLE.c.detail).where(theirs), execution_options=STREAMED):
            if detail:
                keys |= msgspec.json.decode(detail, type=Detail).shared_keys
    return keys


def erase(connection: Connection, person: PersonId) -> int:
    """Erase a person, and return the number of requests that they were in.

    Example:
        await database.write(erase, PersonId(user_id="42"))
    """
    deployments.forget(connection, person.owner)
    count = _blank_their_requests(connection, person) + _redact_where_listed(connection, person)
    _drop_rejected(connection, person)
    return count


def _asked_by(person: PersonId) -> ColumnElement[bool]:
    return _TABLE.c.user_id == person.owner


def _blank_their_requests(connection: Connection, person: PersonId) -> int:
    """Leave of each of a user's requests only its place, score and verdict. Delete their probes and all else."""
    theirs = _asked_by(person)
    their_ids = select(_TABLE.c.id).where(theirs)
    connection.execute(delete(record_candidates).where(record_candidates.c.record.in_(their_ids)))
    blank = update(_TABLE).values(user_id=None, request_id=None, facts=None, detail=None, guard=None)
    count = connection.execute(blank.where(theirs, _TABLE.c.kind == "request")).rowcount
    for table in (_TABLE, schema.feedback, schema.counted_users, schema.calibration_drafts):
        connection.execute(delete(table).where(table.c.user_id == person.owner))
    return count


def _redact_where_listed(connection: Connection, person: PersonId) -> int:
    links = record_candidates.c.candidate_id == person.candidate_id
    request_ids = list(connection.scalars(select(record_candidates.c.record).where(links).order_by("record")))
    for request_id in request_ids:
        # The lock keeps out a probe that is being stored, and the erasure of another candidate.
        connection.execute(select(_TABLE.c.id).where(_TABLE.c.id == request_id).with_for_update())
        for record in records.where(connection, (_TABLE.c.id == request_id) | (_TABLE.c.parent == request_id)):
            row = records.to_row(without(record, lambda owner: owner == person.owner))
            changed = {name: row[name] for name in ("request_id", "facts", "detail")}
            connection.execute(update(_TABLE).where(_TABLE.c.id == record.id).values(changed))
        connection.execute(delete(schema.feedback).where(schema.feedback.c.record == request_id))
    connection.execute(delete(record_candidates).where(links))
    return len(request_ids)


def _drop_rejected(connection: Connection, person: PersonId) -> None:
    """Delete the records that were set aside and mention the person. They may not be JSON, so they are searched."""
    field = b'"user_id":' if person.user_id else b'"id":'
    mention = field + msgspec.json.encode(person.user_id or person.candidate_id)
    set_aside = connection.execute(select(*rejected_records.c["entry", "payload"]), execution_options=STREAMED)
    for entry in [entry for entry, payload in set_aside if mention in payload]:
        connection.execute(delete(rejected_records).where(rejected_records.c.entry == entry))
