"""Keeping erased people out of records that arrive late, and deleting what has outlived its use."""

from collections.abc import Sequence
from hashlib import sha256
from time import time

from sqlalchemy import Connection, bindparam, delete, select

from fairgate.guard.records.formats import Record
from fairgate.guard.records.redaction import without
from fairgate.server.store import schema
from fairgate.server.store.database import upsert
from fairgate.server.store.schema import erasures, expired_records, record_candidates, records, rejected_records

_DAY_S = 86_400
_EXPIRY_BATCH = 5000
_ERASED_SINCE = select(erasures.c.user_digest, erasures.c.created_at).where(erasures.c.created_at >= bindparam("since"))
_UNERASED = (
    select(records.c.id).where(records.c.id == bindparam("id"), records.c.facts.is_not(None)).with_for_update(read=True)
)


def _digest(user_id: str) -> str:
    return sha256(user_id.encode()).hexdigest()


def announce_erasure(connection: Connection, owner: str) -> None:
    """Have records that are queued or in flight arrive without this person. `PersonId` explains `owner`."""
    row = {"user_digest": _digest(owner), "created_at": time()}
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
    """Return these records without anyone whose erasure began after their request came in."""
    since = min(record.created_at for record in arriving)
    erased_at = dict(connection.execute(_ERASED_SINCE, {"since": since}).all())
    if not erased_at:
        return list(arriving)

    def anonymised(record: Record) -> Record:
        return without(record, lambda owner: record.created_at <= erased_at.get(_digest(owner), 0))

    return [anonymised(record) for record in arriving]


def hold_unerased(connection: Connection, id: str | None) -> bool:
    """Return whether the record is still personal. If so, it stays so until this transaction ends."""
    return connection.scalar(_UNERASED, {"id": id}) is not None


def expire(connection: Connection, retention_days: float | None, receipt_ttl_s: float = 0) -> bool:
    """Delete one batch of what has outlived its use. Returns whether more may be left."""
    drafts = schema.calibration_drafts
    jobs = schema.jobs
    connection.execute(delete(drafts).where(drafts.c.created_at < time() - 7 * _DAY_S))
    tests = schema.alarm_tests
    counted = schema.counted_users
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
