"""Running jobs under a lease."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

from fairgate.common.errors import DatabaseDown, FairgateError, StateDown
from fairgate.server.store import jobs
from fairgate.server.store.database import Database
from fairgate.server.store.jobs import Job, LeaseLost

log = logging.getLogger(__name__)
_LEASE_S = 10
_HEARTBEAT_S = 0.5
_AT_ONCE = 4
_MOST_ATTEMPTS = 10


class JobRunner:
    def __init__(self, database: Database, kinds: Mapping[str, Callable[[Job], Coroutine[Any, Any, None]]]) -> None:
        self._database = database
        self._kinds = kinds
        self._running: set[asyncio.Task[None]] = set()

    async def step(self) -> bool:
        job = await self._database.write(jobs.claim, _LEASE_S) if len(self._running) < _AT_ONCE else None
        if job:
            task = asyncio.create_task(self._run(job))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
        return job is not None

    async def hand_back(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _run(self, job: Job) -> None:
        database = self._database
        with suppress(LeaseLost, DatabaseDown):
            try:
                if job.attempts > _MOST_ATTEMPTS:
                    raise FairgateError(f"gave up after {_MOST_ATTEMPTS} workers died on this job")
                await self._work(job)
            except asyncio.CancelledError:
                await database.write(jobs.release, job)
            except (DatabaseDown, StateDown):
                await asyncio.sleep(1)
                await database.write(jobs.release, job)
            except FairgateError as error:
                await database.write(jobs.fail, job, str(error))
            except LeaseLost:
                raise
            except Exception as error:
                log.exception("a job failed", extra={"fields": {"job": job.id}})
                await database.write(jobs.fail, job, f"internal error ({type(error).__name__}); see the worker's log")

    async def _work(self, job: Job) -> None:
        work = asyncio.create_task(self._kinds[job.kind](job))
        try:
            while not (await asyncio.wait([work], timeout=_HEARTBEAT_S))[0]:
                await self._database.write(jobs.renew, job, _LEASE_S)
            work.result()
        finally:
            work.cancel()
