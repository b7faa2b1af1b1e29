"""The only wiring: it picks each seam's implementation from the settings, and hands each part what it needs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, FastAPI

from fairgate.common.errors import BackboneError, DatabaseDown, Unavailable
from fairgate.facter.collect import Collector
from fairgate.facter.vectors import RequestVectors
from fairgate.fairness.items import Embedder
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.server.admin.alarming import Watch
from fairgate.server.admin.calibrating import Calibrator
from fairgate.server.admin.deployments import DeploymentAdmin
from fairgate.server.admin.erasure import Eraser
from fairgate.server.admin.learning import Learner
from fairgate.server.admin.overview import Overviews
from fairgate.server.admin.records import RecordAdmin
from fairgate.server.anchors import SharedAnchors
from fairgate.server.api import admin, applications, audit, chat, dashboard_data, forwarding, public
from fairgate.server.api.answering import Answering, Slots
from fairgate.server.api.app import create_app
from fairgate.server.api.keys import Keys, Role
from fairgate.server.ledger import Ledger
from fairgate.server.pipeline import Pipeline
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.state.embedded import EmbeddedState
from fairgate.server.store import migrations
from fairgate.server.store.catalogue_cache import CatalogueCache
from fairgate.server.store.database import Database
from fairgate.settings import DEFAULT_BACKBONE, Settings
from fairgate.targets.backbones import Backbones
from fairgate.targets.embedder import open_embedder
from fairgate.watch.probing import Prober

if TYPE_CHECKING:
    from fairgate.server.state.stream import RecordStream
    from fairgate.server.store.request_ids import RequestIdFilter

log = logging.getLogger(__name__)
_STOPPING_S = 20
_CONFIRMING_S = 2


class Wiring:
    """The parts of one process. Only its entry points, the server and the worker, see this whole."""

    def __init__(self, settings: Settings, embedder: Embedder | None = None) -> None:
        self.settings = settings
        self.backbones = backbones = Backbones.of(settings)
        self.database = database = open_database(settings)
        self.state, self.stream = _live_state(settings, database)
        self.embedder = embedder = embedder or open_embedder(settings.embedder, leaves_a_core=not settings.in_process)
        self.catalogues = CatalogueCache(database)
        self.registry = registry = Registry(database, self.state, self.catalogues, backbones, embedder)
        self.vectors = RequestVectors(embedder)
        self.private_life = PrivateLife(embedder, settings.embedder_deadline_s)
        self.watch = Watch(database, registry, backbones, sends_messages=bool(settings.webhook_url))
        self.learner = Learner(database, registry, backbones, self.watch)

        # Jobs and probes share a target of their own, so that together they keep to one cap.
        self.lanes = max(target.calls_at_once or settings.worker_concurrency for target in backbones.by_name.values())
        capped = Backbones(backbones.by_name, self.lanes)
        self.prober = Prober(capped, embedder, self.vectors, self.private_life)
        calibrator = Calibrator(database, registry, Collector(self.vectors, self.private_life, capped, self.lanes))
        eraser = Eraser(database, self.state, registry)
        self.job_kinds = {"calibrate": calibrator.calibrate, "refit": calibrator.refit, "erase": eraser.erase}

    def app(self, worker: Callable[["Wiring", asyncio.Event], Coroutine[Any, Any, None]] | None = None) -> FastAPI:
        """`worker` runs beside the server until the event that it is given is set."""
        settings = self.settings
        database = self.database
        state = self.state
        registry = self.registry
        backbones = self.backbones
        request_ids = _request_id_filter(settings, database)
        ledger = Ledger(
            database, state, registry, settings.request_id_ttl_s, request_ids.may_know if request_ids else None
        )
        anchors = SharedAnchors(target=backbones, state=state, private_life=self.private_life)
        pipeline = Pipeline(ledger, backbones, anchors, self.vectors.within(settings.embedder_deadline_s))
        records = RecordAdmin(database, state, self.catalogues, settings.request_id_ttl_s)
        deployments = DeploymentAdmin(database, state, registry, backbones, anchors, self.watch)
        overviews = Overviews(database, state, registry, backbones)
        backbone = backbones.by_name[DEFAULT_BACKBONE]
        answering = Answering(pipeline, Slots(settings.max_concurrency))
        about = {"embedder": self.embedder.name, "in_process": settings.in_process}
        routers: list[tuple[Role, APIRouter]] = [
            ("application", applications.router(answering, records, Slots(settings.max_concurrency))),
            ("application", chat.router(answering, backbones)),
            ("application", forwarding.router(answering, registry, backbones)),
            ("anyone", public.router(database, state, registry, settings.stream_limit)),
            ("audit", audit.router(database, state, backbone, about, deployments, records)),
            ("audit", dashboard_data.router(database, records, overviews)),
            ("admin", admin.router(database, registry, self.embedder, deployments, self.watch)),
        ]

        @asynccontextmanager
        async def lifespan(_: FastAPI) -> AsyncIterator[None]:
            await registry.refresh()
            async with self.running() as stop:
                refreshing = asyncio.create_task(registry.keep_fresh(stop))
                working = [asyncio.create_task(worker(self, stop))] if worker else []
                yield
                await answering.end_streams(_CONFIRMING_S)
                stop.set()
                refreshing.cancel()
                await asyncio.wait([refreshing, *working], timeout=_STOPPING_S)
                with suppress(Unavailable, TimeoutError):
                    await asyncio.wait_for(state.confirm(), _CONFIRMING_S)
                if request_ids:
                    await request_ids.close()

        return create_app(routers, Keys(settings), lifespan)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[asyncio.Event]:
        """Gives the event that stops the process's loops, and closes every part at the end."""
        meetings = [asyncio.create_task(self._meet_backbone(name)) for name in self.backbones.by_name]
        yield asyncio.Event()
        for meeting in meetings:
            meeting.cancel()
        await self.backbones.close()
        await self.state.close()
        self.database.close()

    async def _meet_backbone(self, name: str) -> None:
        """So that the first request need not wait for a model to load."""
        try:
            await self.backbones.by_name[name].model()
        except BackboneError as error:
            log.warning("the backbone %s is not ready: %s", name, error)


def open_database(settings: Settings) -> Database:
    """SQLite is migrated on the spot. Postgres is shared, so there that is left to `fairgate migrate`."""
    database = Database(settings.database(), settings.database_timeout_s)
    if database.is_sqlite:
        migrations.upgrade(database)
    else:
        # A process may start during an outage, and will catch up.
        with suppress(DatabaseDown):
            migrations.require_current(database)
    return database


def _live_state(settings: Settings, database: Database) -> tuple[LiveState, "RecordStream | None"]:
    if settings.redis_url is None:
        return EmbeddedState(database, settings.request_id_ttl_s), None
    # Redis is an extra.
    from fairgate.server.state.redis_connection import RedisConnection
    from fairgate.server.state.redis_state import RedisState
    from fairgate.server.state.stream import RecordStream

    connection = RedisConnection(settings.redis_url)
    return RedisState(connection, database, settings.request_id_ttl_s, settings.stream_limit), RecordStream(connection)


def _request_id_filter(settings: Settings, database: Database) -> "RequestIdFilter | None":
    if settings.redis_url is None or database.is_sqlite:
        return None
    # psycopg is an extra.
    from fairgate.server.store.request_ids import RequestIdFilter

    return RequestIdFilter(settings.database(), settings.database_timeout_s)
