"""The queue of records that wait to be probed, and the count of those whose probes were lost."""

from collections import Counter
from collections.abc import Collection, Sequence
from time import time

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from fairgate.guard.records import Record
from fairgate.server.store.database import insert_new, upsert
from fairgate.server.store.schema import lost_probes, probe_queue, probers

_SAMPLES_EXPIRE_S = 3600
# Time for a worker that has only just learnt its model's name to say so.
_HEAD_START_S = 2


def enqueue(connection: Connection, records: Sequence[Record]) -> None:
    rows = [
        {"record": record.id, "deployment": record.deployment, "created_at": record.created_at}
        | {"backbone": record.facts.backbone, "sampled": not record.detail.request.get("probe")}
        | {"lease_until": 0, "attempts": 0}
        for record in records
        if record.facts and record.detail and record.detail.probes
    ]
    insert_new(connection, probe_queue, *rows)


def announce(connection: Connection, backbone: str) -> None:
    """Tell the workers of other backbones to leave this one's records alone."""
    row = {"backbone": backbone, "seen_at": time()}
    connection.execute(
        upsert(connection.dialect.name, probers).on_conflict_do_update(index_elements=["backbone"], set_=row), row
    )


def claim(connection: Connection, backbones: Collection[str], count: int, lease_s: float) -> Sequence[tuple[str, int]]:
    """Lease the oldest free records of these backbones, or of one that no worker has announced within `lease_s`.

    Returns each id with the number of its failed attempts.
    """
    queue, announced = probe_queue.c, select(probers.c.backbone).where(probers.c.seen_at > time() - lease_s)
    nobodys = queue.backbone.not_in(announced) & (queue.created_at < time() - _HEAD_START_S)
    free = select(queue.record, queue.attempts)
    free = free.where(queue.lease_until < time(), queue.backbone.in_(backbones) | nobodys).order_by(queue.created_at)
    rows = connection.execute(free.limit(count).with_for_update(skip_locked=True, of=probe_queue)).all()
    lease(connection, [row.record for row in rows], lease_s)
    return rows


def lease(connection: Connection, ids: Collection[str], lease_s: float) -> None:
    if ids:
        connection.execute(
            update(probe_queue).where(probe_queue.c.record.in_(ids)).values(lease_until=time() + lease_s)
        )


def postpone(connection: Connection, id: str, wait_s: float) -> None:
    values = {"lease_until": time() + wait_s, "attempts": probe_queue.c.attempts + 1}
    connection.execute(update(probe_queue).where(probe_queue.c.record == id).values(values))


def finish(connection: Connection, id: str, lost_to: str | None = None) -> None:
    _remove(connection, lost_to, probe_queue.c.record == id)


def drop_stale_samples(connection: Connection) -> None:
    """Workers that cannot keep up with `probe_rate` sample less, rather than fall ever further behind."""
    _remove(connection, "expired", probe_queue.c.sampled & (probe_queue.c.created_at < time() - _SAMPLES_EXPIRE_S))


def _remove(connection: Connection, lost_to: str | None, which: ColumnElement[bool]) -> None:
    removed = Counter(connection.scalars(delete(probe_queue).where(which).returning(probe_queue.c.deployment)))
    for deployment, count in sorted(removed.items()) if lost_to else ():
        add = upsert(connection.dialect.name, lost_probes).on_conflict_do_update(
            index_elements=["deployment", "reason"], set_={"requests": lost_probes.c.requests + count}
        )
        connection.execute(add, {"deployment": deployment, "reason": lost_to, "requests": count})


def pending(connection: Connection, deployment: str) -> int:
    return connection.execute(select(func.count()).where(probe_queue.c.deployment == deployment)).scalar_one()


def lost(connection: Connection, deployment: str) -> dict[str, int]:
    """For each reason, the requests that lost a probe to it since the live state was last reset."""
    query = select(lost_probes.c.reason, lost_probes.c.requests).filter_by(deployment=deployment)
    return dict(connection.execute(query).all())
