"""Probing queued records under a lease, and feeding the alarms."""

import asyncio
import logging
from contextlib import suppress
from time import monotonic

from fairgate.common.errors import DatabaseDown
from fairgate.guard.records.replaying import probes_in, settings_in
from fairgate.server.admin.alarming import Watch
from fairgate.server.store import probes, records
from fairgate.server.store.catalogue_cache import CatalogueCache
from fairgate.server.store.database import Database
from fairgate.targets.backbones import Backbones
from fairgate.watch.alarm_pairs import pairs_for_alarms
from fairgate.watch.probing import Prober

log = logging.getLogger(__name__)
_LEASE_S = 15
_MOST_ATTEMPTS = 3
_RETRY_AFTER_S = 5


class ProbeRunner:
    """Takes records from the probe queue, asks their probes, and passes the pairs to the alarm tests.

    Each record is leased while it is probed, so another worker takes it over if this one dies.

    Args:
        at_once: How many records are probed at the same time.

    Example:
        while not stop.is_set():
            if not await runner.step():
                await asyncio.sleep(0.25)
        await runner.hand_back()
    """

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
        # The task that probes each leased record, by the record's id.
        self._running: dict[str, asyncio.Task[None]] = {}
        self._announced_models: list[str] = []
        self._renewed_at = monotonic()

    async def step(self) -> bool:
        """Renew the leases, and start on as many records as there is room for. Return whether more may be waiting."""
        models = self._backbones.known_models
        self._running = {record_id: task for record_id, task in self._running.items() if not task.done()}
        if models != self._announced_models or monotonic() - self._renewed_at > _LEASE_S / 3:
            await self._renew(models)
        await self._claim_more(models)
        if len(self._running) < self._at_once:
            return False
        await asyncio.wait(self._running.values(), timeout=1, return_when=asyncio.FIRST_COMPLETED)
        return True

    async def hand_back(self) -> None:
        """Cancel the running probes and end their leases, so that another worker can take them at once."""
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)
        with suppress(DatabaseDown):
            await self._database.write(probes.lease, list(self._running), 0)

    async def _renew(self, models: list[str]) -> None:
        """Announce the models that this worker has, and extend the leases of the records that it is probing."""
        for model in models:
            await self._database.write(probes.announce, model)
        await self._database.write(probes.lease, list(self._running), _LEASE_S)
        self._announced_models = models
        self._renewed_at = monotonic()

    async def _claim_more(self, models: list[str]) -> None:
        """Lease as many records as there is room for, and start a task for each."""
        room = self._at_once - len(self._running)
        if not room:
            return
        claimed = await self._database.write(probes.claim, models, room, _LEASE_S)
        for record_id, failures in claimed:
            if record_id not in self._running:
                may_retry = failures + 1 < _MOST_ATTEMPTS
                self._running[record_id] = asyncio.create_task(self._run(record_id, may_retry))

    async def _run(self, record_id: str, may_retry: bool) -> None:
        """Probe one record. After a failure, try it again later or give it up.

        An outage of the database counts as no attempt: the lease runs out, and the record is claimed again.
        """
        with suppress(DatabaseDown):
            try:
                await self._probe(record_id, may_retry)
            except DatabaseDown:
                raise
            except Exception as error:
                log.warning("a probe failed", extra={"fields": {"id": record_id, "error": type(error).__name__}})
                if may_retry:
                    await self._database.write(probes.postpone, record_id, _RETRY_AFTER_S)
                else:
                    await self._database.write(probes.finish, record_id, "internal_error")

    async def _probe(self, id: str, may_retry: bool) -> None:
        database = self._database
        parent, stored = await database.read(lambda c: (records.get(c, id), records.probes_of(c, id)))
        if parent is None or parent.facts is None or parent.detail is None:
            await database.write(probes.finish, id)
            return
        settings = settings_in(parent.detail)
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
