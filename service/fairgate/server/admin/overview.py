"""All that the dashboard says of one deployment, beside its settings and alarms."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from functools import partial
from time import monotonic, time
from typing import Any, TypeVar

from cachetools import LRUCache
from sqlalchemy import Connection

from fairgate.audit.report.wording import counted
from fairgate.common.errors import BackboneError, StateDown
from fairgate.guard.deployment import Deployment
from fairgate.server.admin.costs import WholeCost, whole_cost_of
from fairgate.server.admin.health import Latest, Traffic, Trouble, latest_of, traffic_in
from fairgate.server.admin.jobs import why_not_recalibrate
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.store import jobs, traffic
from fairgate.server.store.database import Database
from fairgate.targets.backbones import Backbones
from fairgate.watch.protection import Protection, protection_of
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
    """`problems` need an operator now. `choices` has, for each attribute and group, a value to compare.

    Only a caller who may act is told `why_not_recalibrate`.
    """

    problems: list[Trouble]
    protection: Protection
    cost: WholeCost
    why_not_recalibrate: str | None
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

    async def of(self, name: str, hours: int, may_act: bool) -> Overview:
        deployment = await self._registry.current(name)
        read = self._database.read
        latest = await read(latest_of, name)
        problems = [*latest.problems, *await self._server_problems(deployment, latest), *await self._queue_problems()]
        model = self._backbones.model_of(deployment.settings.backbone)
        async with self._locks[name]:
            settings_and_model = name, deployment.version, model
            measured = await self._recent(settings_and_model, lambda: read(measured_in, deployment, model))
            in_period = await self._recent((name, hours), lambda: read(traffic_in, name, hours))
            cost = await self._recent(("cost", name, deployment.version), lambda: read(whole_cost_of, deployment))
            why_not = None
            if may_act:
                check = partial(why_not_recalibrate, self._database, deployment)
                why_not = await self._recent(("recalibration", name, deployment.version), check)
        choices = {attribute: dict(deployment.schema.stand_ins(attribute)) for attribute in deployment.schema.sendable}
        return Overview(
            problems=problems,
            protection=protection_of(deployment.settings),
            cost=cost,
            why_not_recalibrate=why_not,
            model=model,
            measured=measured,
            traffic=in_period,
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

    async def _server_problems(self, deployment: Deployment, latest: Latest) -> list[Trouble]:
        """Ask the model's server whether it is up, unless recent requests have shown that."""
        if latest.asked and latest.at and time() - latest.at < _QUIET_S:
            return []
        try:
            await asyncio.wait_for(
                self._backbones.named(deployment.settings.backbone).listed_models(), _BACKBONE_PATIENCE_S
            )
        except TimeoutError:
            return [Trouble(text=f"The model's server did not list its models within {_BACKBONE_PATIENCE_S} s.")]
        except BackboneError as error:
            return [Trouble(text="The model's server did not list its models, and may be down.", message=str(error))]
        return []

    async def _queue_problems(self) -> list[Trouble]:
        try:
            backlog = await self._state.backlog()
        except StateDown:
            return [Trouble(text="Redis is down. Requests are served the anchor, get no score, and are not probed.")]
        if backlog.oldest_s <= _BEHIND_S:
            return []
        lacking = counted(backlog.records, "record")
        return [
            Trouble(text=f"This page lacks {lacking}. The oldest has waited {backlog.oldest_s:,.0f} s for a worker.")
        ]
