"""Erasure and retention."""

from collections.abc import Sequence
from hashlib import sha256
from time import time

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, bindparam, delete, select, update

from fairgate.guard.records import Detail, Record, owner_for
from fairgate.guard.redaction import without_candidates
from fairgate.guard.requests import user_id_in
from fairgate.server.store import deployments, schema
from fairgate.server.store.database import STREAMED, upsert
from fairgate.server.store.schema import erasures, expired_records, record_candidates, records, rejected_records
from fairgate.wires import WIRES
from fairgate.wires.base import Chat

_DAY_S = 86_400
_EXPIRY_BATCH = 5000
_ERASED_SINCE = select(erasures.c.user_digest, erasures.c.created_at).where(erasures.c.created_at >= bindparam("since"))
_UNERASED = (
    select(records.c.id).where(records.c.id == bindparam("id"), records.c.facts.is_not(None)).with_for_update(read=True)
)


def _digest(user_id: str) -> str:
    return sha256(user_id.encode()).hexdigest()


def announce_erasure(connection: Connection, user_id: str) -> None:
    """From now on, records that are queued or in flight arrive without this user, or the `owner_for` a candidate."""
    row = {"user_digest": _digest(user_id), "created_at": time()}
    connection.execute(
        upsert(connection.dialect.name, erasures).on_conflict_do_update(index_elements=["user_digest"], set_=row), row
    )


class Erased(frozenset[str]):
    """Digests of user ids."""

    def holds(self, user_id: str | None) -> bool:
        return user_id is not None and _digest(user_id) in self


def recently_erased(connection: Connection) -> Erased:
    return Erased(connection.scalars(select(erasures.c.user_digest)))


def anonymise_erased(connection: Connection, arriving: Sequence[Record]) -> list[Record]:
    since = min(record.created_at for record in arriving)
    erased_at = dict(connection.execute(_ERASED_SINCE, {"since": since}).all())

    def is_erased(owner: str | None, record: Record) -> bool:
        return owner is not None and record.created_at <= erased_at.get(_digest(owner), 0)

    def anonymised(record: Record) -> Record:
        if is_erased(record.user_id, record):
            return replace(record, user_id=None, request_id=None, facts=None, detail=None)
        return without_candidates(record, (id for id in record.candidate_ids if is_erased(owner_for(id), record)))

    return [*map(anonymised, arriving)] if erased_at else list(arriving)


def hold_unerased(connection: Connection, id: str | None) -> bool:
    """Whether the record is still personal. If so, it stays so until this transaction ends."""
    return connection.scalar(_UNERASED, {"id": id}) is not None


def shared_keys(connection: Connection, which: ColumnElement[bool]) -> set[str]:
    """Where the anchors of these records are shared, and their extracted merits."""
    details = connection.scalars(select(records.c.detail).where(which), execution_options=STREAMED)
    return {key for detail in details if detail for key in msgspec.json.decode(detail, type=Detail).shared_keys}


def unclaimed_chats(connection: Connection, user_id: str) -> list[str]:
    """The records that name the user only in the protocol's own field. Releases up to 0.2.0 did not read that."""
    mention = msgspec.json.encode(user_id).decode()[1:-1]
    unclaimed = (
        records.c.key.is_(None),
        records.c.user_id.is_(None),
        records.c.detail.contains(mention, autoescape=True),
    )
    rows = connection.execute(select(*records.c["id", "detail"]).where(*unclaimed), execution_options=STREAMED)

    def is_theirs(detail: str) -> bool:
        request = msgspec.json.decode(detail, type=Detail).request
        chats = (Chat(wire=wire, body=request[wire.name]) for wire in WIRES if wire.name in request)
        return user_id in map(user_id_in, chats)

    return [id for id, detail in rows if is_theirs(detail)]


def claim_chats(connection: Connection, user_id: str, ids: Sequence[str]) -> None:
    for id in ids:
        connection.execute(
            update(records).where((records.c.id == id) | (records.c.parent == id)).values(user_id=user_id)
        )
        connection.execute(update(schema.feedback).filter_by(record=id).values(user_id=user_id))


def anchor_keys(connection: Connection, user_id: str) -> set[str]:
    return shared_keys(connection, records.c.user_id == user_id)


def erase(connection: Connection, user_id: str) -> int:
    """Leave of each request only its order, score and verdict. Returns how many there were."""
    deployments.forget(connection, user_id)
    theirs = records.c.user_id == user_id
    linked = record_candidates.c.record.in_(select(records.c.id).where(theirs))
    connection.execute(delete(record_candidates).where(linked))
    anonymous = update(records).values(user_id=None, request_id=None, facts=None, detail=None, guard=None)
    count = connection.execute(anonymous.where(theirs, records.c.kind == "request")).rowcount
    for table in (records, schema.feedback, schema.counted_users, schema.calibration_drafts):
        connection.execute(delete(table).where(table.c.user_id == user_id))
    drop_rejected(connection, b'"user_id":' + msgspec.json.encode(user_id))
    return count


def drop_rejected(connection: Connection, mention: bytes) -> None:
    aside = connection.execute(select(*rejected_records.c["entry", "payload"]), execution_options=STREAMED)
    for entry in [entry for entry, payload in aside if mention in payload]:
        connection.execute(delete(rejected_records).where(rejected_records.c.entry == entry))


def expire(connection: Connection, retention_days: float | None, receipt_ttl_s: float = 0) -> bool:
    """Delete one batch of what has outlived its use. Returns whether more may be left."""
    drafts, jobs = schema.calibration_drafts, schema.jobs
    connection.execute(delete(drafts).where(drafts.c.created_at < time() - 7 * _DAY_S))
    tests, counted = schema.alarm_tests, schema.counted_users
    epoch = select(schema.deployments.c.epoch).where(schema.deployments.c.name == tests.c.deployment)
    connection.execute(delete(tests).where(tests.c.epoch < epoch.scalar_subquery()))
    connection.execute(delete(counted).where(counted.c.test.not_in(select(tests.c.id))))
    erasing = select(jobs.c.id).where(jobs.c.kind == "erase", jobs.c.status.in_(("queued", "running")))
    # An older copy of Redis may hold a person's receipts for as long as those live.
    outlived = erasures.c.created_at < time() - max(_DAY_S, receipt_ttl_s)
    connection.execute(delete(erasures).where(outlived, ~erasing.exists()))
    if retention_days is None:
        return False
    cutoff = time() - retention_days * _DAY_S
    for table in (schema.feedback, rejected_records, schema.lost_records):
        connection.execute(delete(table).where(table.c.created_at < cutoff))
    old = select(records.c.position).where(records.c.created_at < cutoff).limit(_EXPIRY_BATCH)
    gone = connection.execute(
        delete(records).where(records.c.position.in_(old)).returning(*records.c["id", "deployment", "seq"])
    ).all()
    connection.execute(delete(record_candidates).where(record_candidates.c.record.in_([row.id for row in gone])))
    # `--verify` must tell what expired from what went missing.
    for deployment, seq in dict(sorted((name, seq) for _, name, seq in gone if seq)).items():
        note = upsert(connection.dialect.name, expired_records).on_conflict_do_update(
            index_elements=["deployment"], set_={"seq": seq}, where=expired_records.c.seq < seq
        )
        connection.execute(note, {"deployment": deployment, "seq": seq})
    return len(gone) == _EXPIRY_BATCH
