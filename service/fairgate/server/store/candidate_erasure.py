"""Finding a candidate in the database, and erasing them there. No index says who is quoted, so all records are read."""

from collections.abc import Callable, Sequence

import msgspec
from sqlalchemy import Connection, delete, select, update

from fairgate.guard.records.formats import Record
from fairgate.guard.records.mentions import CandidateFinder
from fairgate.guard.records.redaction import redacted
from fairgate.guard.records.traces import Words
from fairgate.server.store import records, schema
from fairgate.server.store.database import STREAMED, to_json
from fairgate.server.store.schema import calibration_drafts, items, jobs, record_candidates
from fairgate.wires.base import Json

_TABLE = schema.records
_PAGE = 200


def visit_page(connection: Connection, after: int, visit: Callable[[Record], None], holding: str = "") -> int | None:
    """Call `visit` with each of the next requests. Return the position to go on after, or `None` at the end.

    A probe is visited only if its request has expired, as it is otherwise erased with that.

    Args:
        after: 0, or what the last call returned.
        holding: Only records whose JSON has this text are visited.
    """
    parents = _TABLE.alias()
    has_a_parent = select(parents.c.id).where(parents.c.id == _TABLE.c.parent).exists()
    query = select(_TABLE).where(_TABLE.c.position > after, _TABLE.c.detail.is_not(None), ~has_a_parent)
    last = None
    for row in connection.execute(query.order_by(_TABLE.c.position).limit(_PAGE), execution_options=STREAMED):
        last = row.position
        if holding in row.detail:
            visit(records.from_row(row))
    return last


def in_catalogues(connection: Connection, item_id: str) -> list[tuple[str, Json]]:
    """Return each version of a catalogue's item with this id as an entry, after the name of its catalogue."""
    rows = connection.execute(select(*items.c["catalogue", "title", "details"]).where(items.c.id == item_id))
    return [
        (row.catalogue, {"id": item_id, "title": row.title} | msgspec.json.decode(row.details or "{}")) for row in rows
    ]


def redact(connection: Connection, record_ids: Sequence[str], finder: CandidateFinder) -> None:
    """Erase the candidate from these requests, and from their probes."""
    for record_id in record_ids:
        # The lock keeps out a probe that is being stored.
        connection.execute(select(_TABLE.c.id).where(_TABLE.c.id == record_id).with_for_update())
        request = records.get(connection, record_id)
        mention = finder.mention_in_record(request) if request else None
        if not (request and mention):
            continue
        for record in (request, *records.probes_of(connection, record_id)):
            row = records.to_row(redacted(record, mention))
            changed = {name: row[name] for name in ("request_id", "facts", "detail")}
            connection.execute(update(_TABLE).where(_TABLE.c.id == record.id).values(changed))
        if mention.ids:
            connection.execute(delete(schema.feedback).where(schema.feedback.c.record == record_id))
            links = delete(record_candidates).filter_by(record=record_id)
            connection.execute(links.where(record_candidates.c.candidate_id.in_(mention.ids)))


def waiting_examples(connection: Connection) -> dict[str, Json]:
    """Return the payload of each calibration that has not run yet, by its job's id."""
    waiting = select(jobs.c.id, jobs.c.payload).where(jobs.c.kind == "calibrate", jobs.c.payload.is_not(None))
    return {job_id: msgspec.json.decode(payload) for job_id, payload in connection.execute(waiting)}


def drop_waiting_examples(connection: Connection, finder: CandidateFinder) -> int:
    """Take the examples that hold the candidate out of calibrations that have not run yet, and return their number."""
    dropped = 0
    for job_id, payload in waiting_examples(connection).items():
        kept = [example for example in payload["examples"] if not finder.mention_in(example)]
        if gone := len(payload["examples"]) - len(kept):
            payload |= {"examples": kept, "erased": payload.get("erased", 0) + gone}
            connection.execute(update(jobs).where(jobs.c.id == job_id).values(payload=to_json(payload)))
            dropped += gone
    return dropped


def drop_drafts(connection: Connection, candidate_id: str, finder: CandidateFinder) -> None:
    """Delete the replies that name the candidate, among those that an unfinished calibration has paid for."""
    id_words = Words(candidate_id)
    for draft in connection.execute(select(calibration_drafts)).all():
        words = Words(draft.ranking)
        if finder.traces.may_be_in(words) or (id_words.words and words.has_phrase(id_words.as_phrase())):
            connection.execute(delete(calibration_drafts).filter_by(deployment=draft.deployment, key=draft.key))
