"""The erasure job. Every step can be repeated, so an interrupted one is simply run again."""

import asyncio
from dataclasses import asdict

from sqlalchemy import Connection

from fairgate.facter.fit import fit, without_user
from fairgate.guard.records.redaction import PersonId
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.store import calibrations, deployments, erasure, jobs
from fairgate.server.store.database import Database


class Eraser:
    def __init__(self, database: Database, state: LiveState, registry: Registry) -> None:
        self._database = database
        self._state = state
        self._registry = registry

    async def erase(self, job: jobs.Job) -> None:
        """Erase the user or the candidate whom the job names, from the live state, the records and the calibrations."""
        database = self._database
        person = PersonId(**job.payload)
        await self._state.drained()
        await self._state.forget(person.owner, await database.read(erasure.shared_keys, person))
        job.total = await database.write(erasure.erase, person)
        # Once more, in case Redis was restored from the database in between.
        await self._state.forget(person.owner, ())
        result: dict[str, object] = {"records": job.total}
        # Only users are examples of a calibration.
        if person.user_id:
            holding = await database.read(calibrations.holding, person.user_id)
            result["calibrations"] = {str(id): await self._replace(id, person.user_id) for id in holding}
        await database.overwrite_deleted()
        await database.write(jobs.finish, job, result)
        # Until now, the job itself held the person's id.
        await database.overwrite_deleted()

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
