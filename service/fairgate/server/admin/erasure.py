"""The erasure job. Every step can be repeated, so an interrupted one is simply run again."""

import asyncio
from dataclasses import asdict

from sqlalchemy import Connection

from fairgate.facter.fit import fit, without_user
from fairgate.guard.records import owner_for
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.store import calibrations, candidates, deployments, jobs, privacy
from fairgate.server.store.database import Database


class Eraser:
    def __init__(self, database: Database, state: LiveState, registry: Registry) -> None:
        self._database = database
        self._state = state
        self._registry = registry

    async def erase(self, job: jobs.Job) -> None:
        if "candidate_id" in job.payload:
            await self._erase_candidate(job, job.payload["candidate_id"])
        else:
            await self._erase_user(job, job.payload["user_id"])

    async def _erase_user(self, job: jobs.Job, user_id: str) -> None:
        database = self._database
        await self._state.drained()
        await database.write(privacy.claim_chats, user_id, await database.read(privacy.unclaimed_chats, user_id))
        await self._state.forget(user_id, await database.read(privacy.anchor_keys, user_id))
        job.total = await database.write(privacy.erase, user_id)
        # Once more, in case Redis was restored from the database in between.
        await self._state.forget(user_id, ())
        replaced = {
            str(id): await self._replace(id, user_id) for id in await database.read(calibrations.holding, user_id)
        }
        await self._finish(job, {"records": job.total, "calibrations": replaced})

    async def _erase_candidate(self, job: jobs.Job, id: str) -> None:
        """No calibration holds one."""
        database = self._database
        await self._state.drained()
        await self._state.forget(owner_for(id), await database.read(candidates.shared_keys, id))
        job.total = await database.write(candidates.erase, id)
        await self._finish(job, {"records": job.total})

    async def _finish(self, job: jobs.Job, result: dict[str, object]) -> None:
        await self._database.overwrite_deleted()
        await self._database.write(jobs.finish, job, result)
        # Until now, the job itself held the person's id.
        await self._database.overwrite_deleted()

    async def _replace(self, id: int, user_id: str) -> int | None:
        """Refit a calibration without the person. If too few are left, its deployments become uncalibrated."""
        old = await self._database.read(calibrations.summary, id)
        rest = without_user(await self._database.read(calibrations.examples, id), user_id)
        settings = DeploymentSettings.model_validate({"attributes": old.attributes, **asdict(old.parameters)})
        summary, rest = await asyncio.to_thread(fit, rest, old.made_with, settings, old.alpha)

        def switch(connection: Connection) -> tuple[int | None, list[str]]:
            successor = calibrations.add(connection, summary, rest) if summary.thresholds else None
            calibrations.withdraw(connection, id, successor)
            names = deployments.using(connection, id)
            for name in names:
                deployments.activate(connection, name, successor)
            return successor, names

        successor, names = await self._database.write(switch)
        await self._registry.announce(*names)
        return successor
