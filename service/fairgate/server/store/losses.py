"""What Redis may have lost: each time that it had to be resumed, and the records that never arrived."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, exists, select

from fairgate.guard.records.formats import Record
from fairgate.guard.records.receipts import Losses, Snapshot
from fairgate.server.store import deployments
from fairgate.server.store.database import insert_new
from fairgate.server.store.schema import expired_records, lost_records, records, rejected_records, resumptions

_FAR_FUTURE = 1e12


class Queued(NamedTuple):
    """A record that was put into Redis' stream. `entry` is the id of the stream's entry, and `id` the record's."""

    entry: str
    id: str
    deployment: str
    created_at: float


def resume(connection: Connection, deployment: str, halted_at_ms: int, found_seq: int) -> Snapshot:
    """Fix the sequence number from which a halted live state counts on, and return the durable state.

    Args:
        halted_at_ms: When Redis halted the state, by its own clock.
        found_seq: The sequence number that Redis had then, or -1 if it had none.
    """
    durable = deployments.snapshot(connection, deployment, lock=True)
    row = {
        "deployment": deployment,
        "halted_at_ms": halted_at_ms,
        "seq": max(durable.seq, found_seq),
        "found_seq": max(found_seq, 0),
    }
    insert_new(connection, resumptions, row)
    return durable


def still_due(connection: Connection, queued: Sequence[tuple[int, Record]]) -> list[Record]:
    """Return those of the queued records that the database has yet to take.

    An older copy of Redis holds records that have since been stored, and perhaps erased or expired. And a worker may
    hold one that Redis has forgotten and whose sequence number it has given out again: that one is kept, but without
    a number.

    Args:
        queued: For each record, the time at which it was queued in milliseconds, and the record.
    """
    # These reads are only for the deployments' locks.
    for name in sorted({record.deployment for _, record in queued}):
        deployments.snapshot(connection, name, lock=True)
    ids = [record.id for _, record in queued]
    stored_ids = set(connection.scalars(select(records.c.id).where(records.c.id.in_(ids), records.c.seq > 0)))
    last_expired_seq = {row.deployment: row.seq for row in connection.execute(select(expired_records))}
    first_queued_ms = min(queued_at_ms for queued_at_ms, _ in queued)
    halts = connection.execute(select(resumptions).where(resumptions.c.halted_at_ms > first_queued_ms)).all()

    due = []
    for queued_at_ms, record in queued:
        name = record.deployment
        seq = record.judgement.seq or 0
        number_was_reused = any(
            halt.deployment == name and queued_at_ms < halt.halted_at_ms and seq > halt.seq for halt in halts
        )
        if number_was_reused:
            unnumbered = replace(record.judgement, seq=None, epoch=None)
            due.append(replace(record, judgement=unnumbered))
        elif record.id not in stored_ids and seq > last_expired_seq.get(name, -1):
            due.append(record)
    return due


def missing(connection: Connection, queued: Sequence[Queued]) -> list[Queued]:
    """Return those of the records that the database has neither stored nor set aside as rejected."""
    ids = [record.id for record in queued]
    stored_ids = set(connection.scalars(select(records.c.id).where(records.c.id.in_(ids))))
    absent = [record for record in queued if record.id not in stored_ids]
    if not absent:
        return []
    entries = [record.entry for record in absent]
    rejected = set(connection.scalars(select(rejected_records.c.entry).where(rejected_records.c.entry.in_(entries))))
    return [record for record in absent if record.entry not in rejected]


def add_lost(connection: Connection, lost: Sequence[Queued]) -> None:
    """Note these records as lost."""
    rows = [{"id": record.id, "deployment": record.deployment, "created_at": record.created_at} for record in lost]
    insert_new(connection, lost_records, *rows)


def of(connection: Connection, deployment: str, since: float | None = None, until: float | None = None) -> Losses:
    """Return the ids of the deployment's lost records, and the times at which Redis was found behind the database.

    A record that a worker held, and wrote after all, is not lost.

    Args:
        since: The start of the period, in seconds since 1970, if it has one.
        until: Its end, which is not included, if it has one.

    Example:
        lost_ids = (await database.read(losses.of, "jobs", since=time() - 3600)).ids
    """
    since = since or 0
    until = until or _FAR_FUTURE
    lost_ids = (
        select(lost_records.c.id)
        .filter_by(deployment=deployment)
        .where(~exists().where(records.c.id == lost_records.c.id))
        .where(lost_records.c.created_at >= since, lost_records.c.created_at < until)
        .order_by(lost_records.c.id)
    )
    halts_behind = (
        select(resumptions.c.halted_at_ms)
        .filter_by(deployment=deployment)
        .where(resumptions.c.found_seq < resumptions.c.seq)
        .order_by(resumptions.c.halted_at_ms)
    )
    halt_times = [halted_at_ms / 1000 for halted_at_ms in connection.scalars(halts_behind)]
    halt_times_in_period = [halt_time for halt_time in halt_times if since <= halt_time < until]
    return Losses(list(connection.scalars(lost_ids)), halt_times_in_period)
