"""The queue of records that wait to be probed."""

from collections.abc import Collection, Sequence
from time import time

from sqlalchemy import Connection, delete, func, select, update

from fairgate.records import Record
from fairgate.store.database import insert_new
from fairgate.store.schema import probe_queue

_SAMPLES_EXPIRE_S = 3600


def enqueue(connection: Connection, records: Sequence[Record]) -> None:
    rows = [
        {"record": record.id, "deployment": record.deployment, "created_at": record.created_at}
        | {"sampled": not record.detail.request.get("probe"), "lease_until": 0, "attempts": 0}
        for record in records
        if record.detail and record.detail.probes
    ]
    insert_new(connection, probe_queue, *rows)


def claim(connection: Connection, count: int, lease_s: float) -> list[tuple[str, int]]:
    """Lease the oldest free records. Returns each id with the number of its failed attempts."""
    free = select(probe_queue.c.record, probe_queue.c.attempts).where(probe_queue.c.lease_until < time())
    rows = connection.execute(
        free.order_by(probe_queue.c.created_at).limit(count).with_for_update(skip_locked=True)
    ).all()
    lease(connection, [row.record for row in rows], lease_s)
    return [(row.record, row.attempts) for row in rows]


def lease(connection: Connection, ids: Collection[str], lease_s: float) -> None:
    if ids:
        connection.execute(
            update(probe_queue).where(probe_queue.c.record.in_(ids)).values(lease_until=time() + lease_s)
        )


def postpone(connection: Connection, id: str, wait_s: float) -> None:
    values = {"lease_until": time() + wait_s, "attempts": probe_queue.c.attempts + 1}
    connection.execute(update(probe_queue).where(probe_queue.c.record == id).values(values))


def finish(connection: Connection, id: str) -> None:
    connection.execute(delete(probe_queue).where(probe_queue.c.record == id))


def drop_stale_samples(connection: Connection) -> None:
    """Workers that cannot keep up with `probe_rate` sample less, rather than fall ever further behind."""
    stale = probe_queue.c.sampled, probe_queue.c.created_at < time() - _SAMPLES_EXPIRE_S
    connection.execute(delete(probe_queue).where(*stale))


def pending(connection: Connection, deployment: str) -> int:
    return connection.execute(select(func.count()).where(probe_queue.c.deployment == deployment)).scalar_one()
