"""All that the dashboard says of one deployment, beside its settings and alarms."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, time
from typing import Any, TypeVar

from cachetools import LRUCache
from sqlalchemy import Connection

from fairgate.common.errors import BackboneError, StateDown
from fairgate.guard.deployment import Deployment
from fairgate.server.admin.health import Latest, Traffic, latest_of, traffic_in
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.store import jobs, traffic
from fairgate.server.store.database import Database
from fairgate.targets.backbones import Backbones
from fairgate.watch.sample import Measured, measure

T = TypeVar("T")
# An open dashboard may take one part in this many of a gateway's time.
_REST = 30
_BACKBONE_PATIENCE_S = 2
_QUIET_S = 60
_BEHIND_S = 10
_JOBS_SHOWN = 10
_MOST_MEASURED = 1000


@dataclass(frozen=True, kw_only=True)
class Overview:
    """`problems` need an operator now. `choices` has, for each attribute and group, a value to compare."""

    problems: list[str]
    model: str | None
    measured: Measured
    traffic: Traffic
    latest: Latest
    jobs: list[dict[str, Any]]
    choices: dict[str, dict[str, str]]


def measured_in(connection: Connection, deployment: Deployment, model: str | None) -> Measured:
    """Return the verdict on a deployment's latest probed requests."""
    requests, last_seq = traffic.latest(connection, deployment.name, _MOST_MEASURED)
    return measure(traffic.probed(connection, deployment.name, _MOST_MEASURED), requests, last_seq, deployment, model)


class Overviews:
    def __init__(self, database: Database, state: LiveState, registry: Registry, backbones: Backbones) -> None:
        self._database = database
        self._state = state
        self._registry = registry
        self._backbones = backbones
        self._kept: LRUCache[Hashable, tuple[float, Any]] = LRUCache(100)
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def of(self, name: str, hours: int) -> Overview:
        deployment = await self._registry.current(name)
        read = self._database.read
        latest = await read(latest_of, name)
        problems = [*await self._backbone_problems(deployment, latest), *await self._queue_problems()]
        model = self._backbones.model_of(deployment.settings.backbone)
        async with self._locks[name]:
            settings_and_model = name, deployment.version, model
            measured = await self._recent(settings_and_model, lambda: read(measured_in, deployment, model))
            counted = await self._recent((name, hours), lambda: read(traffic_in, name, hours))
        choices = {attribute: dict(deployment.schema.stand_ins(attribute)) for attribute in deployment.schema.sendable}
        return Overview(
            problems=problems,
            model=model,
            measured=measured,
            traffic=counted,
            latest=latest,
            jobs=await read(jobs.latest, name, _JOBS_SHOWN),
            choices=choices,
        )

    async def _recent(self, key: Hashable, compute: Callable[[], Awaitable[T]]) -> T:
        if key not in self._kept or self._kept[key][0] < monotonic():
            began = monotonic()
            result = await compute()
            self._kept[key] = began + (monotonic() - began) * _REST, result
        kept: T = self._kept[key][1]
        return kept

    async def _backbone_problems(self, deployment: Deployment, latest: Latest) -> list[str]:
        if latest.is_failing:
            return [
                f"The model gave no list for {latest.failed} of the last {latest.requests} requests: {latest.error}"
            ]
        if latest.at and time() - latest.at < _QUIET_S:
            return []
        try:
            await asyncio.wait_for(
                self._backbones.named(deployment.settings.backbone).listed_models(), _BACKBONE_PATIENCE_S
            )
        except TimeoutError:
            return [f"The model's server did not list its models within {_BACKBONE_PATIENCE_S} s."]
        except BackboneError as error:
            return [f"The model's server did not list its models: {error}"]
        return []

    async def _queue_problems(self) -> list[str]:
        with suppress(StateDown):
            backlog = await self._state.backlog()
            behind = f"This page lacks {backlog.records:,} records, which have waited up to {backlog.oldest_s:,.0f} s"
            return [f"{behind} for a worker."] if backlog.oldest_s > _BEHIND_S else []
        return ["Redis is down. Requests are served the anchor, unchecked, and are not probed."]
