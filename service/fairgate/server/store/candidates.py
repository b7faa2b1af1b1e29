"""Erasing a candidate from the records that they are in."""

import msgspec
from sqlalchemy import Connection, delete, select, update

from fairgate.guard.redaction import without_candidates
from fairgate.server.store import privacy, records, schema
from fairgate.server.store.schema import record_candidates


def shared_keys(connection: Connection, candidate_id: str) -> set[str]:
    return privacy.shared_keys(connection, records.with_candidate(candidate_id))


def erase(connection: Connection, candidate_id: str) -> int:
    """Returns the number of their requests."""
    table, theirs = schema.records, record_candidates.c.candidate_id == candidate_id
    ids = list(connection.scalars(select(record_candidates.c.record).where(theirs).order_by("record")))
    for id in ids:
        # The lock keeps out a probe that is being stored, and the erasure of another candidate.
        connection.execute(select(table.c.id).where(table.c.id == id).with_for_update())
        for record in records.where(connection, (table.c.id == id) | (table.c.parent == id)):
            row = records.to_row(without_candidates(record, [candidate_id]))
            changed = {name: row[name] for name in ("request_id", "facts", "detail")}
            connection.execute(update(table).where(table.c.id == record.id).values(changed))
        connection.execute(delete(schema.feedback).where(schema.feedback.c.record == id))
    connection.execute(delete(record_candidates).where(theirs))
    privacy.drop_rejected(connection, b'"id":' + msgspec.json.encode(candidate_id))
    return len(ids)
