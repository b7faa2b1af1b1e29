"""Probing queued records under a lease, and feeding the alarms."""

import asyncio
import logging
from contextlib import suppress
from time import monotonic

from fairgate.common.errors import DatabaseDown
from fairgate.guard.replaying import probes_in
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.admin.alarming import Watch
from fairgate.server.store import probes, records
from fairgate.server.store.catalogue_cache import CatalogueCache
from fairgate.server.store.database import Database
from fairgate.targets.backbones import Backbones
from fairgate.watch.probing import Prober, pairs_for_alarms

log = logging.getLogger(__name__)
_LEASE_S = 15
_MOST_ATTEMPTS = 3


class ProbeRunner:
    def __init__(
        self,
        database: Database,
        catalogues: CatalogueCache,
        backbones: Backbones,
        prober: Prober,
        watch: Watch,
        at_once: int,
    ) -> None:
        self._database = database
        self._catalogues = catalogues
        self._backbones = backbones
        self._prober = prober
        self._watch = watch
        self._at_once = at_once
        self._running: dict[str, asyncio.Task[None]] = {}
        self._renewed: tuple[list[str], float] = [], monotonic()

    async def step(self) -> bool:
        database, models = self._database, self._backbones.known_models
        self._running = {id: task for id, task in self._running.items() if not task.done()}
        if models != self._renewed[0] or monotonic() - self._renewed[1] > _LEASE_S / 3:
            for model in models:
                await database.write(probes.announce, model)
            await database.write(probes.lease, list(self._running), _LEASE_S)
            self._renewed = models, monotonic()
        if free := self._at_once - len(self._running):
            for id, failures in await database.write(probes.claim, models, free, _LEASE_S):
                if id not in self._running:
                    self._running[id] = asyncio.create_task(self._run(id, may_retry=failures + 1 < _MOST_ATTEMPTS))
        if len(self._running) < self._at_once:
            return False
        await asyncio.wait(self._running.values(), timeout=1, return_when=asyncio.FIRST_COMPLETED)
        return True

    async def hand_back(self) -> None:
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)
        with suppress(DatabaseDown):
            await self._database.write(probes.lease, list(self._running), 0)

    async def _run(self, id: str, may_retry: bool) -> None:
        with suppress(DatabaseDown):
            try:
                await self._probe(id, may_retry)
            except DatabaseDown:
                raise
            except Exception as error:
                log.warning("a probe failed", extra={"fields": {"id": id, "error": type(error).__name__}})
                if may_retry:
                    await self._database.write(probes.postpone, id, 5)
                else:
                    await self._database.write(probes.finish, id, "internal_error")

    async def _probe(self, id: str, may_retry: bool) -> None:
        database = self._database
        parent, stored = await database.read(lambda c: (records.get(c, id), records.probes_of(c, id)))
        if parent is None or parent.facts is None or parent.detail is None:
            await database.write(probes.finish, id)
            return
        settings = DeploymentSettings.model_validate(parent.detail.settings)
        catalogue = await self._catalogues.get(settings, parent.facts.catalogue_version)
        done = {probe.id: probe for probe in stored}
        planned = probes_in(parent)
        for probe_id, plan in planned.items():
            if probe_id not in done:
                probe = done[probe_id] = await self._prober.probe(parent, probe_id, plan, catalogue, may_retry)
                await asyncio.shield(database.write(records.add_probe, probe))

        lost_to = next((probe.judgement.reason for probe in done.values() if probe.judgement.verdict == "error"), None)
        # A user counts once, so it does no harm if this is repeated after a crash.
        if pairs := pairs_for_alarms(parent, map(done.__getitem__, planned), catalogue):
            await self._watch.observe(parent, parent.made_with, pairs)
        await database.write(probes.finish, id, lost_to)
