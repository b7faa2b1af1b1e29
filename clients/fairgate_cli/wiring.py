"""Choosing the implementation of each seam from the settings."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

import uvicorn
from fastapi import FastAPI

from fairgate.api.app import create_app
from fairgate.backbones.base import Backbone
from fairgate.backbones.local import LocalBackbone
from fairgate.backbones.remote import RemoteBackbone
from fairgate.catalogue.embedder import Embedder, SentenceEmbedder
from fairgate.errors import DatabaseDown, Unavailable
from fairgate.gateway.services import Services
from fairgate.logs import log_as_json
from fairgate.settings import IN_PROCESS_MODEL, Settings
from fairgate.state.base import LiveState
from fairgate.state.embedded import EmbeddedState
from fairgate.store import deployments, migrations
from fairgate.store.database import Database
from fairgate_worker.worker import run_worker

if TYPE_CHECKING:
    from fairgate.state.stream import RecordStream


def migrate(database: Database) -> None:
    migrations.upgrade(database)
    with database.transaction(writes=True) as connection:
        deployments.ensure(connection, "default")


def open_database(settings: Settings) -> Database:
    """SQLite is migrated on the spot. Postgres is shared, so there that is left to `fairgate migrate`."""
    database = Database(settings.database())
    if database.is_sqlite:
        migrate(database)
    else:
        # A process may start during an outage, and will catch up.
        with suppress(DatabaseDown):
            migrations.require_current(database)
    return database


def build_backbone(settings: Settings) -> Backbone:
    if settings.backbone_url is None:
        return LocalBackbone(settings.backbone_model or IN_PROCESS_MODEL)
    return RemoteBackbone(
        settings.backbone_url,
        settings.backbone_model,
        settings.backbone_key,
        settings.backbone_retries,
        settings.backbone_deadline_s,
    )


def build_services(settings: Settings, embedder: Embedder | None = None) -> tuple[Services, "RecordStream | None"]:
    database, stream = open_database(settings), None
    state: LiveState = EmbeddedState(database, settings.request_id_ttl_s)
    if settings.redis_url:
        from fairgate.state.redis_connection import RedisConnection
        from fairgate.state.redis_state import RedisState
        from fairgate.state.stream import RecordStream

        connection = RedisConnection(settings.redis_url)
        state, stream = (
            RedisState(connection, settings.request_id_ttl_s, settings.stream_limit),
            RecordStream(connection),
        )
    backbone = build_backbone(settings)
    embedder = embedder or SentenceEmbedder(settings.embedder, leaves_a_core=not backbone.in_process)
    return Services(settings, database, state, backbone, embedder), stream


def build_app(settings: Settings, *, with_worker: bool = False, embedder: Embedder | None = None) -> FastAPI:
    """Without Redis the worker always runs in the server."""
    services, stream = build_services(settings, embedder)
    return create_app(services, partial(run_worker, services, stream) if with_worker or stream is None else None)


def app_from_environment() -> FastAPI:
    """What each of uvicorn's processes runs."""
    log_as_json()
    return build_app(Settings())


@contextmanager
def served_in_thread(app: FastAPI) -> Iterator[str]:
    """Serve on a free loopback port, and give the address."""
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=30))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise Unavailable("the server did not start")
                time.sleep(0.01)
            yield url
        finally:
            server.should_exit = True
            thread.join()
