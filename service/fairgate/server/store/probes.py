"""The queue of records that wait to be probed, and the count of those whose probes were lost."""

from collections import Counter
from collections.abc import Collection, Sequence
from time import time

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from fairgate.guard.records.formats import Record
from fairgate.server.store.database import insert_new, upsert
from fairgate.server.store.schema import lost_probes, probe_queue, probers

_SAMPLES_EXPIRE_S = 3600
# This is the time for a worker that has only just learnt its model's name to say so.
_HEAD_START_S = 2


def enqueue(connection: Connection, records: Sequence[Record]) -> None:
    """Queue those of the records that have probes to ask. One that is queued already is left as it is."""
    rows = [
        {
            "record": record.id,
            "deployment": record.deployment,
            "created_at": record.created_at,
            "backbone": record.facts.backbone,
            # It was sampled by `probe_rate`, unless the request itself asked to be probed.
            "sampled": not record.detail.request.get("probe"),
            "lease_until": 0,
            "attempts": 0,
        }
        for record in records
        if record.facts and record.detail and record.detail.probes
    ]
    insert_new(connection, probe_queue, *rows)


def announce(connection: Connection, backbone: str) -> None:
    """Tell the workers of other backbones to leave this one's records alone."""
    row = {"backbone": backbone, "seen_at": time()}
    statement = upsert(connection.dialect.name, probers).on_conflict_do_update(index_elements=["backbone"], set_=row)
    connection.execute(statement, row)


def claim(connection: Connection, backbones: Collection[str], count: int, lease_s: float) -> Sequence[tuple[str, int]]:
    """Lease the oldest free records of these backbones, or of one that no worker has announced within `lease_s`.

    Args:
        count: The most records to lease.

    Returns:
        Each record's id, with the number of its failed attempts.

    Example:
        for record_id, failures in await database.write(probes.claim, ["llama"], count=4, lease_s=15):
            ...  # Ask the record's probes.
            await database.write(probes.finish, record_id)
    """
    queue = probe_queue.c
    announced = select(probers.c.backbone).where(probers.c.seen_at > time() - lease_s)
    has_no_worker = queue.backbone.not_in(announced) & (queue.created_at < time() - _HEAD_START_S)
    query = (
        select(queue.record, queue.attempts)
        .where(queue.lease_until < time(), queue.backbone.in_(backbones) | has_no_worker)
        .order_by(queue.created_at)
        .limit(count)
        .with_for_update(skip_locked=True, of=probe_queue)
    )
    rows = connection.execute(query).all()
    lease(connection, [row.record for row in rows], lease_s)
    return rows


def lease(connection: Connection, ids: Collection[str], lease_s: float) -> None:
    """Keep these records from other workers for `lease_s` seconds from now. A lease of 0 frees them."""
    if ids:
        connection.execute(
            update(probe_queue).where(probe_queue.c.record.in_(ids)).values(lease_until=time() + lease_s)
        )


def postpone(connection: Connection, id: str, wait_s: float) -> None:
    """Count a failed attempt at the record, and free it after `wait_s` seconds."""
    values = {"lease_until": time() + wait_s, "attempts": probe_queue.c.attempts + 1}
    connection.execute(update(probe_queue).where(probe_queue.c.record == id).values(values))


def finish(connection: Connection, id: str, lost_to: str | None = None) -> None:
    """Take the record off the queue.

    Args:
        lost_to: The reason why one of its probes was lost, if one was.
    """
    _remove(connection, lost_to, probe_queue.c.record == id)


def drop_stale_samples(connection: Connection) -> None:
    """Take the sampled records that have waited too long off the queue, and count them as lost.

    So workers that cannot keep up with `probe_rate` sample less, rather than fall ever further behind.
    """
    is_stale = probe_queue.c.created_at < time() - _SAMPLES_EXPIRE_S
    _remove(connection, "expired", probe_queue.c.sampled & is_stale)


def _remove(connection: Connection, lost_to: str | None, condition: ColumnElement[bool]) -> None:
    """Delete the queue's matching rows. If a reason is given, add them to their deployments' lost probes."""
    statement = delete(probe_queue).where(condition).returning(probe_queue.c.deployment)
    removed_by_deployment = Counter(connection.scalars(statement))
    if not lost_to:
        return
    for deployment, count in sorted(removed_by_deployment.items()):
        add_to_count = upsert(connection.dialect.name, lost_probes).on_conflict_do_update(
            index_elements=["deployment", "reason"], set_={"requests": lost_probes.c.requests + count}
        )
        connection.execute(add_to_count, {"deployment": deployment, "reason": lost_to, "requests": count})


def pending(connection: Connection, deployment: str) -> int:
    """Return how many of the deployment's records are in the queue."""
    return connection.execute(select(func.count()).where(probe_queue.c.deployment == deployment)).scalar_one()


def lost(connection: Connection, deployment: str) -> dict[str, int]:
    """Return, for each reason, how many requests lost a probe to it since the live state was last reset."""
    query = select(lost_probes.c.reason, lost_probes.c.requests).filter_by(deployment=deployment)
    return dict(connection.execute(query).all())
