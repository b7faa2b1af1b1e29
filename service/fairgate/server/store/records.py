"""Writing and finding records. Every write is idempotent."""

from collections.abc import Sequence
from functools import cache
from time import time
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import JSON, ColumnElement, Connection, Insert, bindparam, cast, func, select, type_coerce

from fairgate.guard.records.formats import Detail, Facts, Judgement, Record
from fairgate.guard.records.receipts import Receipt
from fairgate.server.store import deployments, erased, probes
from fairgate.server.store.database import STREAMED, insert_new, to_json, upsert
from fairgate.server.store.schema import feedback, record_candidates, records, rejected_records

_PAGE_CHARACTERS = 16 << 20
# As much as may be sent to a recalibration.
_EXAMPLE_BYTES = 64 << 20
# Building a statement costs more than running it, so those on every request's way are built once.
_ANSWERED = (
    select(records)
    .filter_by(request_id=bindparam("request_id"), deployment=bindparam("deployment"))
    .where(records.c.verdict != "error", records.c.created_at > bindparam("since"))
    .where((records.c.key == bindparam("key")) | records.c.key.is_(None))
    .order_by(records.c.position)
)
_DETAIL_HELD = select(records.c.detail).filter_by(id=bindparam("id")).with_for_update(read=True)
_UNERASED = (
    select(records.c.id).where(records.c.id == bindparam("id"), records.c.facts.is_not(None)).with_for_update(read=True)
)
_decode_judgement = msgspec.json.Decoder(Judgement).decode
_decode_facts = msgspec.json.Decoder(Facts).decode
_decode_detail = msgspec.json.Decoder(Detail).decode


class _Redaction(msgspec.Struct):
    """The one field of a `Detail` that says whether a candidate was erased from it."""

    is_redacted: bool = False


_decode_redaction = msgspec.json.Decoder(_Redaction).decode


def add_judged(connection: Connection, judged: Sequence[Record]) -> list[Record]:
    """Store records that were committed. Returns them as they are kept, without whoever was erased meanwhile."""
    kept = [*map(_blamed_if_violation, erased.admitted(connection, judged))]
    # Locks come first and in one order, so that writers cannot deadlock.
    for name in sorted({record.deployment for record in kept}):
        deployments.advance(connection, name, [record for record in kept if record.deployment == name])
    connection.execute(_merge_judged(connection.dialect.name), [to_row(record) for record in kept])
    _link_candidates(connection, kept)
    probes.enqueue(connection, kept)
    return kept


def _link_candidates(connection: Connection, kept: Sequence[Record]) -> None:
    links = [{"candidate_id": id, "record": record.id} for record in kept for id in record.candidate_ids]
    if links:
        insert_new(connection, record_candidates, *links)


def with_candidate(candidate_id: str) -> ColumnElement[bool]:
    """Return the condition that a request lists this candidate."""
    return records.c.id.in_(select(record_candidates.c.record).filter_by(candidate_id=candidate_id))


def reason_column(dialect: str) -> ColumnElement[str]:
    """Return the `reason` in a record's judgement, for a query."""
    as_json = type_coerce if dialect == "sqlite" else cast
    reason: ColumnElement[str] = as_json(records.c.judgement, JSON)["reason"].as_string()
    return reason


def has_reason(reasons: Sequence[str], dialect: str) -> ColumnElement[bool]:
    """Return the condition that a record has one of these reasons. It is false, and not null, if it has none."""
    return func.coalesce(reason_column(dialect), "").in_(reasons)


def _blamed_if_violation(record: Record) -> Record:
    if record.detail is None or record.judgement.verdict == "violation":
        return record
    return replace(record, detail=replace(record.detail, blame=None))


@cache
def _merge_judged(dialect: str) -> Insert:
    """If the gateway gave up on the step and wrote the record itself, its list stands and gains its place in order."""
    insert = upsert(dialect, records)
    judgement = {name: insert.excluded[name] for name in ("seq", "verdict", "judgement")}
    return insert.on_conflict_do_update(index_elements=["id"], set_=judgement, where=records.c.seq.is_(None))


def add_unjudged(connection: Connection, record: Record, receipt_ttl_s: float) -> Receipt:
    """Store a record that was served without the live state, unless its `request_id` is already answered."""
    deployments.snapshot(connection, record.deployment, lock=True)
    earlier = receipt(connection, record.deployment, record.request_id, record.key, receipt_ttl_s)
    if earlier and earlier.id != record.id:
        return earlier
    (kept,) = erased.admitted(connection, [record])
    insert = upsert(connection.dialect.name, records)
    lists = {name: insert.excluded[name] for name in ("facts", "detail", "guard")}
    connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=lists), to_row(kept))
    _link_candidates(connection, [kept])
    return Receipt.of(record)


def add_probe(connection: Connection, probe: Record) -> None:
    """Store a probe's record, unless someone was erased from its request while it was asked."""
    # The lock keeps an erasure out until this transaction ends.
    parents_detail = connection.scalar(_DETAIL_HELD, {"id": probe.parent})
    if parents_detail and not _decode_redaction(parents_detail).is_redacted:
        insert_new(connection, records, to_row(probe))


def hold_unerased(connection: Connection, id: str) -> bool:
    """Return whether the record is still personal. If so, it stays so until this transaction ends."""
    return connection.scalar(_UNERASED, {"id": id}) is not None


def count_rejected(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(rejected_records)).scalar_one()


def receipt(
    connection: Connection, deployment: str, request_id: str | None, key: str | None, ttl_s: float
) -> Receipt | None:
    """Return the answer that this `request_id` got within `ttl_s`. A record that names no key answers any."""
    if request_id is None:
        return None
    wanted = {"request_id": request_id, "deployment": deployment, "key": key, "since": time() - ttl_s}
    row = connection.execute(_ANSWERED, wanted).first()
    return Receipt.of(from_row(row)) if row else None


def get(connection: Connection, id: str) -> Record | None:
    return next(iter(where(connection, records.c.id == id)), None)


def probes_of(connection: Connection, id: str) -> list[Record]:
    return where(connection, records.c.parent == id)


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Record]:
    return [
        from_row(row) for row in connection.execute(select(records).where(*conditions).order_by(records.c.position))
    ]


def page(
    connection: Connection,
    equal: dict[str, Any],
    since: float | None,
    until: float | None,
    cursor: int | None,
    limit: int,
    *conditions: ColumnElement[bool],
) -> tuple[list[Record], int | None]:
    """Return matching records, newest first, with the next page's cursor. Large ones make a page shorter."""
    equal = {name: value for name, value in equal.items() if value is not None}
    theirs = [with_candidate(equal.pop("candidate_id"))] if "candidate_id" in equal else []
    query = select(records).filter_by(**equal).where(*theirs, *conditions)
    if cursor is not None:
        query = query.where(records.c.position < cursor)
    query = query.where(*between(since, until)).order_by(records.c.position.desc()).limit(limit + 1)
    found: list[Record] = []
    size = 0
    last = None
    with connection.execute(query, execution_options=STREAMED) as rows:
        for row in rows:
            if len(found) == limit or size > _PAGE_CHARACTERS:
                return found, last
            found.append(from_row(row))
            size += len(row.facts or "") + len(row.detail or "")
            last = row.position
    return found, None


def between(since: float | None, until: float | None) -> list[ColumnElement[bool]]:
    after = [] if since is None else [records.c.created_at >= since]
    return after if until is None else [*after, records.c.created_at < until]


def latest_requests(connection: Connection, deployment: str, users: int) -> list[tuple[dict[str, Any], list[str]]]:
    """Return the last request of each of the most recent users, with their feedback on it."""
    last = func.max(records.c.position)
    answered = records.c.kind == "request", records.c.verdict != "error", records.c.user_id.is_not(None)
    newest = select(last).where(records.c.deployment == deployment, *answered).group_by(records.c.user_id)
    query = (
        select(records.c.detail, feedback.c.relevant)
        .outerjoin(feedback, feedback.c.record == records.c.id)
        .where(records.c.position.in_(newest.order_by(last.desc()).limit(users)))
    )
    latest = []
    size = 0
    with connection.execute(query.order_by(records.c.position.desc()), execution_options=STREAMED) as rows:
        for detail, relevant in rows:
            fields = msgspec.json.decode(detail)
            # What is left after a candidate's erasure is not what was asked.
            if fields.get("is_redacted"):
                continue
            request = fields.get("written") or fields["request"]
            size += len(msgspec.json.encode(request))
            if size > _EXAMPLE_BYTES:
                break
            latest.append((request, msgspec.json.decode(relevant or "[]")))
    return latest[::-1]


def to_row(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "deployment": record.deployment,
        "created_at": record.created_at,
        "kind": record.kind,
        "parent": record.parent,
        "user_id": record.user_id,
        "request_id": record.request_id,
        "run": record.run,
        "pass": record.pass_,
        "seq": record.judgement.seq,
        "verdict": record.judgement.verdict,
        "judgement": to_json(record.judgement),
        "facts": to_json(record.facts) if record.facts else None,
        "detail": to_json(record.detail) if record.detail else None,
        "guard": record.guard,
        "key": record.key,
    }


def from_row(row: Sequence[Any]) -> Record:
    """Return the record in a row that has all the table's columns, in their order."""
    _, id, deployment, created_at, kind, parent, user_id, request_id, run, pass_, *rest = row
    _seq, _verdict, judgement, facts, detail, _guard, key = rest
    return Record(
        id=id,
        deployment=deployment,
        created_at=created_at,
        judgement=_decode_judgement(judgement),
        facts=facts and _decode_facts(facts),
        detail=detail and _decode_detail(detail),
        kind=kind,
        parent=parent,
        user_id=user_id,
        request_id=request_id,
        run=run,
        pass_=pass_,
        key=key,
    )
