"""Deleting what has outlived its use."""

from time import time

from sqlalchemy import Connection, delete, select

from fairgate.server.store import schema
from fairgate.server.store.database import upsert
from fairgate.server.store.schema import erasures, expired_records, record_candidates, records, rejected_records

# The most records that are deleted at once.
BATCH = 5000
_DAY_S = 86_400


def expire(connection: Connection, retention_days: float | None, receipt_ttl_s: float = 0) -> int:
    """Delete one batch of what has outlived its use. Return how many of the rows held something of a person."""
    drafts = schema.calibration_drafts
    jobs = schema.jobs
    deleted = connection.execute(delete(drafts).where(drafts.c.created_at < time() - 7 * _DAY_S)).rowcount
    tests = schema.alarm_tests
    counted = schema.counted_users
    epoch = select(schema.deployments.c.epoch).where(schema.deployments.c.name == tests.c.deployment)
    connection.execute(delete(tests).where(tests.c.epoch < epoch.scalar_subquery()))
    connection.execute(delete(counted).where(counted.c.test.not_in(select(tests.c.id))))
    erasing = select(jobs.c.id).where(jobs.c.kind == "erase", jobs.c.status.in_(("queued", "running")))
    # An older copy of Redis may hold a person's receipts for as long as those live.
    outlived = erasures.c.created_at < time() - max(_DAY_S, receipt_ttl_s)
    deleted += connection.execute(delete(erasures).where(outlived, ~erasing.exists())).rowcount
    if retention_days is None:
        return deleted
    cutoff = time() - retention_days * _DAY_S
    for table in (schema.feedback, rejected_records, schema.lost_records):
        deleted += connection.execute(delete(table).where(table.c.created_at < cutoff)).rowcount
    old = select(records.c.position).where(records.c.created_at < cutoff).limit(BATCH)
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
    return deleted + len(gone)
