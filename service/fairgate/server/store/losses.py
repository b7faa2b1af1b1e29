"""What Redis may have lost: each time that it had to be resumed, and the records that never arrived."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, exists, select

from fairgate.guard.records import Losses, Record, Snapshot
from fairgate.server.store import deployments
from fairgate.server.store.database import insert_new
from fairgate.server.store.schema import expired_records, lost_records, records, rejected_records, resumptions


class Queued(NamedTuple):
    entry: str
    id: str
    deployment: str
    created_at: float


def resume(connection: Connection, deployment: str, halted_at_ms: int, found_seq: int) -> Snapshot:
    """Fix the place from which a halted live state counts on. Returns the durable state."""
    durable = deployments.snapshot(connection, deployment, lock=True)
    places = {"seq": max(durable.seq, found_seq), "found_seq": max(found_seq, 0)}
    insert_new(connection, resumptions, {"deployment": deployment, "halted_at_ms": halted_at_ms, **places})
    return durable


def still_due(connection: Connection, queued: Sequence[tuple[int, Record]]) -> list[Record]:
    """Those of these records, each with the time that it was queued, that the database has yet to take.

    An older copy of Redis holds records that have since been stored, and perhaps erased or expired. And a worker may
    hold one that Redis has forgotten and whose place it has given out again: that one is kept, but without a place.
    """
    for name in sorted({record.deployment for _, record in queued}):
        deployments.snapshot(connection, name, lock=True)
    placed = select(records.c.id).where(records.c.id.in_([record.id for _, record in queued]), records.c.seq > 0)
    stored = set(connection.scalars(placed))
    expired = {row.deployment: row.seq for row in connection.execute(select(expired_records))}
    since = resumptions.c.halted_at_ms > min(at for at, _ in queued)
    resumed, due = connection.execute(select(resumptions).where(since)).all(), []
    for at, record in queued:
        name, seq = record.deployment, record.judgement.seq or 0
        if any(row.deployment == name and at < row.halted_at_ms and seq > row.seq for row in resumed):
            due.append(replace(record, judgement=replace(record.judgement, seq=None, epoch=None)))
        elif record.id not in stored and seq > expired.get(name, -1):
            due.append(record)
    return due


def missing(connection: Connection, queued: Sequence[Queued]) -> list[Queued]:
    stored = set(connection.scalars(select(records.c.id).where(records.c.id.in_([one.id for one in queued]))))
    absent = [one for one in queued if one.id not in stored]
    aside = select(rejected_records.c.entry).where(rejected_records.c.entry.in_([one.entry for one in absent]))
    rejected = set(connection.scalars(aside)) if absent else set()
    return [one for one in absent if one.entry not in rejected]


def add_lost(connection: Connection, lost: Sequence[Queued]) -> None:
    rows = ({"id": one.id, "deployment": one.deployment, "created_at": one.created_at} for one in lost)
    insert_new(connection, lost_records, *rows)


def of(connection: Connection, deployment: str, since: float | None = None, until: float | None = None) -> Losses:
    """A record that a worker held, and wrote after all, is not lost."""
    since, until = since or 0, until or 1e12
    lost, resumed = lost_records.c, resumptions.c
    ids = select(lost.id).filter_by(deployment=deployment).where(~exists().where(records.c.id == lost.id))
    ids = ids.where(lost.created_at >= since, lost.created_at < until).order_by(lost.id)
    behind = select(resumed.halted_at_ms).filter_by(deployment=deployment).where(resumed.found_seq < resumed.seq)
    times = [ms / 1000 for ms in connection.scalars(behind.order_by(resumed.halted_at_ms))]
    return Losses(list(connection.scalars(ids)), [at for at in times if since <= at < until])
