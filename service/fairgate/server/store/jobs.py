"""Jobs. A worker holds one by a lease, and another resumes it when the lease runs out."""

from dataclasses import dataclass
from time import time
from typing import Any
from uuid import uuid4

import msgspec
from sqlalchemy import Connection, Row, insert, select, update

from fairgate.common.errors import Conflict, NotFound
from fairgate.server.store import deployments
from fairgate.server.store.database import to_json
from fairgate.server.store.schema import jobs

_UNFINISHED = jobs.c.status.in_(("queued", "running"))
_SHOWN = [
    jobs.c[name] for name in ("id", "kind", "deployment", "created_at", "status", "done", "total", "error", "result")
]


class LeaseLost(Exception):
    """Another worker has taken the job over."""


@dataclass(kw_only=True)
class Job:
    """A job that this worker holds. It counts its progress here, and the lease's renewal reports that."""

    id: str
    kind: str
    deployment: str | None
    payload: dict[str, Any]
    owner: str
    attempts: int
    done: int = 0
    total: int = 0

    def advance(self) -> None:
        self.done += 1


def add(connection: Connection, kind: str, deployment: str | None, payload: dict[str, Any]) -> str:
    if deployment is not None:
        deployments.snapshot(connection, deployment, lock=True)
        if running := unfinished(connection, deployment):
            raise Conflict(f"deployment {deployment!r} is already being recalibrated by job {running['id']}")
    row = {"id": uuid4().hex, "kind": kind, "deployment": deployment, "created_at": time(), "status": "queued"}
    counters = dict.fromkeys(("done", "total", "lease_until", "attempts"), 0)
    connection.execute(insert(jobs), {**row, **counters, "payload": to_json(payload)})
    return str(row["id"])


def get(connection: Connection, id: str) -> dict[str, Any]:
    row = connection.execute(select(*_SHOWN).where(jobs.c.id == id)).first()
    if row is None:
        raise NotFound(f"no job {id!r}")
    return _shown(row)


def latest(connection: Connection, deployment: str, count: int) -> list[dict[str, Any]]:
    query = select(*_SHOWN).filter_by(deployment=deployment).order_by(jobs.c.created_at.desc())
    return [*map(_shown, connection.execute(query.limit(count)))]


def _shown(row: Row[Any]) -> dict[str, Any]:
    return row._asdict() | {"result": msgspec.json.decode(row.result or "null")}


def unfinished(connection: Connection, deployment: str) -> dict[str, Any] | None:
    id = connection.scalar(select(jobs.c.id).where(_UNFINISHED, jobs.c.deployment == deployment))
    return get(connection, id) if id else None


def claim(connection: Connection, lease_s: float) -> Job | None:
    """Take the oldest free job. An erasure runs alone and in turn, so no calibration can carry the person past it."""
    waiting = select(jobs.c.id, jobs.c.kind, jobs.c.lease_until).where(_UNFINISHED).order_by(jobs.c.created_at)
    unfinished = connection.execute(waiting).all()
    for position, row in enumerate(unfinished):
        # A younger job may have been committed, and begun, first.
        if row.kind == "erase" and (position > 0 or any(other.lease_until >= time() for other in unfinished)):
            break
        if row.lease_until < time():
            take = update(jobs).where(jobs.c.id == row.id, _UNFINISHED, jobs.c.lease_until < time())
            values = {"status": "running", "owner": uuid4().hex, "lease_until": time() + lease_s}
            taken = connection.execute(take.values(**values, attempts=jobs.c.attempts + 1).returning(jobs)).first()
            if taken:
                payload = msgspec.json.decode(taken.payload)
                return Job(
                    id=taken.id,
                    kind=taken.kind,
                    deployment=taken.deployment,
                    payload=payload,
                    owner=taken.owner,
                    attempts=taken.attempts,
                )
        if row.kind == "erase":
            break
    return None


def renew(connection: Connection, job: Job, lease_s: float) -> None:
    _update(connection, job, lease_until=time() + lease_s, done=job.done, total=job.total)


def release(connection: Connection, job: Job) -> None:
    """Hand a job back without counting the attempt."""
    _update(connection, job, lease_until=0, attempts=jobs.c.attempts - 1)


def finish(connection: Connection, job: Job, result: dict[str, Any]) -> None:
    counts = {"done": job.total, "total": job.total}
    _update(connection, job, status="done", result=to_json(result), payload=None, owner=None, **counts)


def fail(connection: Connection, job: Job, error: str) -> None:
    _update(connection, job, status="failed", error=error.replace("\0", " "), payload=None, owner=None)


def _update(connection: Connection, job: Job, **values: Any) -> None:
    if not connection.execute(
        update(jobs).where(jobs.c.id == job.id, jobs.c.owner == job.owner).values(values)
    ).rowcount:
        raise LeaseLost
