"""The long-running processes."""

import asyncio
import gc
import json
import logging
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp

from fairgate.bootstrap import Wiring, open_database
from fairgate.common.errors import Invalid, Unavailable
from fairgate.server.api.keys import Keys, is_loopback
from fairgate.server.logs import log_as_json
from fairgate.settings import Settings
from fairgate.targets.backbones import Backbones
from fairgate_worker.worker import run_worker

log = logging.getLogger("fairgate")


def serve_gateway(settings: Settings, host: str, port: int, workers: int) -> None:
    if not is_loopback(host) and not settings.has_application_keys:
        raise Invalid(f"refusing to listen on {host!r} without keys: set FAIRGATE_API_KEYS")
    if workers > 1 and settings.redis_url is None:
        raise Invalid("several workers need shared live state: set FAIRGATE_REDIS_URL")
    if settings.in_process and find_spec("torch") is None:
        raise ModuleNotFoundError(name="torch")
    Keys(settings)
    log_as_json()
    fields = {
        "url": f"http://{host}:{port}",
        "admin_key_file": None if settings.admin_key else str(settings.admin_key_file),
    }
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "log_config": None,
        "access_log": False,
        "proxy_headers": False,
    }
    # A request may wait for two calls in turn, and SIGTERM lets it finish.
    options |= {"timeout_graceful_shutdown": int(2 * settings.backbone_deadline_s) + 10, "timeout_keep_alive": 75}
    if workers == 1:
        app = _app_of_this_process(settings)
        log.info("starting", extra={"fields": fields})
        run_server(app, **options)
        return
    # Whatever would keep each process from starting is said once, here.
    open_database(settings).close()
    Backbones.of(settings)
    for name, value in settings.model_dump(exclude_none=True).items():
        os.environ[f"FAIRGATE_{name.upper()}"] = _as_variable(value)
    with tempfile.TemporaryDirectory(prefix="fairgate-metrics-") as shared:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        log.info("starting", extra={"fields": fields})
        run_server(
            "fairgate_cli.serving:app_from_environment",
            factory=True,
            workers=workers,
            timeout_worker_healthcheck=60,
            **options,
        )


def run_server(app: ASGIApp | str, **options: Any) -> None:
    """uvicorn exits with 1 or 3 if it cannot start, and those codes are verdicts."""
    try:
        uvicorn.run(app, **options)
    except SystemExit as stopped:
        if stopped.code:
            raise Unavailable(f"cannot serve on port {options['port']}: the log above says why") from stopped


def _as_variable(value: object) -> str:
    if isinstance(value, dict):
        return json.dumps(value)
    return ",".join(value) if isinstance(value, list) else str(value)


def build_app(settings: Settings) -> FastAPI:
    """Without Redis the worker runs in the server."""
    return Wiring(settings).app(None if settings.redis_url else run_worker)


def _app_of_this_process(settings: Settings) -> FastAPI:
    app = build_app(settings)
    # The event loop waits this long for a thread that reads a long text, after each of its system calls.
    sys.setswitchinterval(0.0002)
    # No collection of garbage need look at all that was imported.
    gc.freeze()
    # All threads stop for a collection. So the young objects are searched in small batches, and all only rarely.
    gc.set_threshold(3000, 1, 200)
    return app


def app_from_environment() -> FastAPI:
    """What each of uvicorn's processes runs."""
    log_as_json()
    return _app_of_this_process(Settings())


def work(settings: Settings) -> None:
    wiring = Wiring(settings)
    log_as_json()

    async def run() -> None:
        async with wiring.running() as stop:
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
            log.info("the worker is running")
            await run_worker(wiring, stop)

    asyncio.run(run())


@contextmanager
def served_in_thread(app: ASGIApp) -> Iterator[str]:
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
