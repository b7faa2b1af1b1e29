"""Loading deployments from the database, and keeping every replica's copy current."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import Connection

from fairgate.common.errors import Conflict, Invalid, NotFound, StateLost, Unavailable
from fairgate.common.spelling import fold, is_missing
from fairgate.facter.deployment import Calibration, FacterDeployment
from fairgate.facter.scores import NEEDS, SCORES
from fairgate.fairness import Item
from fairgate.fairness.attributes import AttributeSchema
from fairgate.fairness.cues import language
from fairgate.fairness.items import Embedder
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.state.base import LiveState
from fairgate.server.store import calibrations, deployments
from fairgate.server.store.catalogue_cache import CatalogueCache
from fairgate.server.store.database import Database
from fairgate.targets.backbones import Backbones

log = logging.getLogger(__name__)
_REFRESH_S = 1


class Registry:
    """The deployments that this process has `loaded`."""

    def __init__(
        self, database: Database, state: LiveState, catalogues: CatalogueCache, backbones: Backbones, embedder: Embedder
    ) -> None:
        self._database = database
        self._state = state
        self._catalogues = catalogues
        self._backbones = backbones
        self._embedder = embedder
        self.loaded: dict[str, FacterDeployment] = {}
        self.is_ready = False
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, name: str, at_least: int = 0) -> FacterDeployment:
        """Return a deployment, loading it if this process has no copy of at least that version."""
        deployment = self.loaded.get(name)
        if deployment and deployment.version >= at_least:
            return deployment
        # A load may rightly take long, so a database that hangs must show here. So must an unknown name, before it
        # could leave a lock behind.
        async with self._database.promptly():
            await self._database.read(deployments.snapshot, name)
        async with self._locks[name]:
            if name not in self.loaded or self.loaded[name].version < at_least:
                try:
                    self.loaded[name] = await self._load(name)
                except Conflict:
                    # An erasure replaced the calibration while it was being read.
                    self.loaded[name] = await self._load(name)
        return self.loaded[name]

    async def current(self, name: str) -> FacterDeployment:
        """Return a deployment as the database has it now."""
        stored = await self._database.read(deployments.snapshot, name)
        return await self.get(name, stored.version)

    async def announce(self, *names: str) -> None:
        """Tell the live state of a change, and through it every replica. In an outage, `refresh` does so later."""
        with suppress(Unavailable):
            for name in names:
                await self._state.sync(name)

    async def refresh(self) -> None:
        """Load every change, so that all deployments can be served if the database then goes down."""
        with suppress(Unavailable):
            progress = await self._database.read(deployments.progress)
            served = await self._database.read(deployments.served)
            for name, version, _ in progress:
                if name in served or name in self.loaded:
                    with suppress(NotFound):
                        await self.get(name, version)
            self.is_ready = True
            for name, version, seq in progress:
                with suppress(StateLost):
                    live = await self._state.snapshot(name)
                    if live.version >= version and live.seq >= seq:
                        continue
                await self._state.sync(name)
            await self._state.confirm()

    async def keep_fresh(self, stop: asyncio.Event) -> None:
        # Cancelling is not enough: on Python 3.11, `wait_for`, which redis-py uses, can swallow a cancellation.
        while not stop.is_set():
            await asyncio.sleep(_REFRESH_S)
            try:
                await self.refresh()
            except Exception:
                log.exception("could not reload the deployments")

    async def _load(self, name: str) -> FacterDeployment:
        earlier = self.loaded.get(name)
        stored = await self._database.read(deployments.get, name)
        if stored.is_deleted:
            self.loaded.pop(name, None)
            raise deployments.deleted(name)
        settings = stored.settings
        state = stored.state
        catalogue = await self._catalogues.get(settings)
        if any(attribute.cues for attribute in settings.attributes.values()):
            # Or the first foreign text would hold up every request for a second.
            await asyncio.to_thread(language.identifier)
        if stored.calibration is None:
            calibration = None
        elif (
            earlier
            and earlier.epoch == state.epoch
            and earlier.settings.score_parameters() == settings.score_parameters()
        ):
            calibration = earlier.calibration
        else:
            calibration = await self._database.read(_calibration, stored.calibration, settings, catalogue.items)
        return FacterDeployment(
            name=name,
            settings=settings,
            catalogue=catalogue,
            embedder=self._embedder,
            precision=self._backbones.precision_of(settings.backbone),
            serves_a_function=self._backbones.has_function(settings.backbone),
            seen_values=calibration.summary.common_values if calibration else {},
            learned=stored.learned,
            calibration=calibration,
            version=state.version,
            epoch=state.epoch,
        )


def _calibration(
    connection: Connection, id: int, settings: DeploymentSettings, items: Mapping[str, Item]
) -> Calibration:
    summary = calibrations.summary(connection, id)
    cases = []
    for name in NEEDS[settings.score].parameters:
        if getattr(settings, name) != getattr(summary.parameters, name):
            return Calibration(id=id, summary=summary, score=None, changed=name)
    if NEEDS[settings.score].neighbours:
        examples = calibrations.examples(connection, id)
        schema = AttributeSchema(settings.attributes, {})
        try:
            groups = [schema.read(row.attributes).groups for row in examples.rows]
        except Invalid:
            return Calibration(id=id, summary=summary, score=None, changed="attributes")
        # The settings may spell the same groups otherwise.
        if any(_folded(row.groups) != _folded(now) for row, now in zip(examples.rows, groups, strict=True)):
            return Calibration(id=id, summary=summary, score=None, changed="attributes")
        cases = [replace(case, groups=now) for case, now in zip(examples.cases(items), groups, strict=True)]
    return Calibration(id=id, summary=summary, score=SCORES[settings.score](cases, summary.parameters))


def _folded(groups: Mapping[str, str]) -> set[tuple[str, str]]:
    return {(name.casefold(), fold(group)) for name, group in groups.items() if not is_missing(group)}
