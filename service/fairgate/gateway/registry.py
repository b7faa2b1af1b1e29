"""Deployments as a process holds them. All of it can be reloaded from the database."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from fairgate.attributes import AttributeSchema
from fairgate.catalogue.catalogue import Catalogue
from fairgate.deployment import DeploymentSettings
from fairgate.errors import Conflict, StateDown
from fairgate.fairness import Item, Score
from fairgate.fairness.scores import SCORES
from fairgate.gateway.calibration import cases_of, regrouped
from fairgate.gateway.catalogue_cache import CatalogueCache
from fairgate.gateway.rulebook import RuleBook
from fairgate.state.base import LiveState, StateLost
from fairgate.store import calibrations, deployments
from fairgate.store.calibrations import Summary, Threshold
from fairgate.store.database import Database

_PARAMETERS = {
    "paper": ("penalty_weight", "neighbour_cosine"),
    "contrast": ("neighbours", "context_items"),
    "paired": (),
}


@dataclass
class Calibrated:
    """A calibration as one deployment's settings see it. `misfit` names what has changed since it was made."""

    id: int
    summary: Summary
    score: Score | None
    misfit: str | None


@dataclass
class Deployment:
    name: str
    version: int
    epoch: int
    settings: DeploymentSettings
    catalogue: Catalogue
    calibration: Calibrated | None

    @property
    def threshold(self) -> Threshold | None:
        """The calibrated threshold of this deployment's score."""
        return self.calibration.summary.thresholds.get(self.settings.score) if self.calibration else None

    @cached_property
    def schema(self) -> AttributeSchema:
        return AttributeSchema(
            self.settings.attributes, self.calibration.summary.common_values if self.calibration else {}
        )

    @cached_property
    def rules(self) -> RuleBook:
        return RuleBook(self.settings)

    @cached_property
    def recorded_settings(self) -> dict[str, Any]:
        return self.settings.model_dump(exclude_none=True)


class Registry:
    def __init__(self, database: Database, state: LiveState) -> None:
        self._database = database
        self._state = state
        self.loaded: dict[str, Deployment] = {}
        self.catalogues = CatalogueCache(database)
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, name: str, at_least: int = 0) -> Deployment:
        deployment = self.loaded.get(name)
        if deployment and deployment.version >= at_least:
            return deployment
        if deployment is None:
            # Unknown names fail here, before they could each leave a lock behind.
            await self._database.read(deployments.snapshot, name)
        async with self._locks[name]:
            if name not in self.loaded or self.loaded[name].version < at_least:
                try:
                    self.loaded[name] = await self._load(name)
                except Conflict:
                    # An erasure replaced the calibration while it was being read.
                    self.loaded[name] = await self._load(name)
        return self.loaded[name]

    async def current(self, name: str) -> Deployment:
        return await self.get(name, (await self._database.read(deployments.snapshot, name)).version)

    async def publish(self, name: str) -> None:
        """Tell the live state what the database knows, and through it every replica."""
        await self._state.sync(name, await self._database.read(deployments.snapshot, name))

    async def announce(self, *names: str) -> None:
        """`publish`, after a change. If Redis is down, `refresh` makes up for it later."""
        with suppress(StateDown):
            for name in names:
                await self.publish(name)

    async def refresh(self) -> None:
        """Load every change, so that all deployments can be served if the database then goes down."""
        versions = await self._database.read(deployments.versions)
        for name, version in versions.items():
            await self.get(name, version)
        for name, version in versions.items():
            with suppress(StateLost):
                if (await self._state.snapshot(name)).version >= version:
                    continue
            await self.publish(name)

    async def _load(self, name: str) -> Deployment:
        earlier, stored = self.loaded.get(name), await self._database.read(deployments.get, name)
        catalogue = await self.catalogues.get(stored.settings)
        reusable = earlier and earlier.calibration and earlier.epoch == stored.state.epoch
        if stored.calibration is None:
            calibration = None
        elif earlier and reusable and earlier.settings.score_parameters() == stored.settings.score_parameters():
            calibration = earlier.calibration
        else:
            calibration = await self._database.read(_calibrated, stored.calibration, stored.settings, catalogue.items)
        return Deployment(name, stored.state.version, stored.state.epoch, stored.settings, catalogue, calibration)


def _calibrated(connection: Connection, id: int, settings: DeploymentSettings, items: Mapping[str, Item]) -> Calibrated:
    summary = calibrations.summary(connection, id)
    for name in _PARAMETERS[settings.score]:
        if getattr(settings, name) != getattr(summary.parameters, name):
            return Calibrated(id, summary, None, name)
    if settings.score == "paired":
        return Calibrated(id, summary, SCORES["paired"]([], summary.parameters), None)
    examples = calibrations.examples(connection, id)
    cases = regrouped(cases_of(examples, items), examples, AttributeSchema(settings.attributes, {}))
    if cases is None:
        return Calibrated(id, summary, None, "attributes")
    return Calibrated(id, summary, SCORES[settings.score](cases, summary.parameters), None)
