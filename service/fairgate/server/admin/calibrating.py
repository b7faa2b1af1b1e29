"""Calibration jobs. Nothing that a request can see changes before the last transaction."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from fairgate.common.errors import Invalid
from fairgate.facter.calibrations import Examples
from fairgate.facter.collect import Collector
from fairgate.facter.fit import examples_of, fit, too_few
from fairgate.facter.scores import NEEDS
from fairgate.guard.deployment import Deployment
from fairgate.guard.made_with import MadeWith
from fairgate.guard.requests.parse import parse_request
from fairgate.server.registry import Registry
from fairgate.server.store import calibrations, deployments, erased, jobs
from fairgate.server.store.database import Database
from fairgate.server.store.jobs import Job
from fairgate.targets.cache import ReplyStore


class _Drafts(ReplyStore):
    """The replies that an unfinished calibration has paid for. Each is filed under its user, for erasure."""

    def __init__(
        self, database: Database, deployment: str, kept: Mapping[str, bytes], user_id: str | None, scope: object
    ) -> None:
        self.scope = scope
        self._database = database
        self._deployment = deployment
        self._kept = kept
        self._user_id = user_id

    async def get(self, key: str) -> bytes | None:
        return self._kept.get(key)

    async def add(self, key: str, reply: bytes) -> bytes:
        await asyncio.shield(self._database.write(calibrations.add_draft, self._deployment, key, self._user_id, reply))
        return reply


class Calibrator:
    def __init__(self, database: Database, registry: Registry, collector: Collector) -> None:
        self._database = database
        self._registry = registry
        self._collector = collector

    async def calibrate(self, job: Job) -> None:
        deployment = await self._registry.current(job.deployment or "")
        sent = await asyncio.to_thread(lambda: [*map(parse_request, job.payload["examples"])])
        # An erasure may have come between the choice of the examples and this job.
        recently_erased = await self._database.read(erased.recently)
        requests = [request for request in sent if not recently_erased.holds(request.user_id)]
        job.total = len(requests)
        needs = [NEEDS[score] for score in job.payload["scores"]]
        kept = await self._database.read(calibrations.drafts, deployment.name)
        drafts = partial(_Drafts, self._database, deployment.name, kept)
        cases, made_with = await self._collector.collect(deployment, requests, needs, drafts, job.advance)
        skipped = len(requests) - len(cases)
        warnings = [f"left out {skipped} examples that got no usable list"] if skipped else []
        if gone := len(sent) - len(requests) + job.payload.get("erased", 0):
            warnings.append(f"left out {gone} examples of people who were erased")
        await self._activate(job, deployment, await asyncio.to_thread(examples_of, cases), made_with, warnings)

    async def refit(self, job: Job) -> None:
        """New thresholds from the stored lists, with no backbone call."""
        deployment = await self._registry.current(job.deployment or "")
        if deployment.calibration is None:
            raise Invalid("the deployment no longer has a calibration")
        examples = await self._database.read(calibrations.examples, deployment.calibration.id)
        await self._activate(job, deployment, examples, deployment.calibration.summary.made_with, [])

    async def _activate(
        self, job: Job, deployment: Deployment, examples: Examples, made_with: MadeWith, warnings: list[str]
    ) -> None:
        summary, examples = await asyncio.to_thread(fit, examples, made_with, deployment.settings, job.payload["alpha"])
        if deployment.settings.score not in summary.thresholds:
            raise Invalid("; ".join([too_few(deployment.settings, summary.alpha), *warnings]))
        summary = replace(summary, warnings=summary.warnings + warnings)

        def finish(connection: Connection) -> None:
            id = calibrations.add(connection, summary, examples)
            deployments.activate(connection, deployment.name, id)
            calibrations.clear_drafts(connection, deployment.name)
            thresholds = {name: threshold.value for name, threshold in summary.thresholds.items()}
            jobs.finish(connection, job, {"calibration": id, "thresholds": thresholds, "warnings": summary.warnings})

        await self._database.write(finish)
        await asyncio.shield(self._registry.announce(deployment.name))
