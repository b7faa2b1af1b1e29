"""The long-running processes."""

import asyncio
import gc
import ipaddress
import logging
import os
import signal
import tempfile
from importlib.util import find_spec
from typing import Any

import uvicorn

from fairgate.api.keys import Keys
from fairgate.errors import Invalid
from fairgate.logs import log_as_json
from fairgate.settings import Settings
from fairgate_cli import wiring
from fairgate_worker.worker import run_worker

log = logging.getLogger("fairgate")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def serve_gateway(settings: Settings, host: str, port: int, workers: int) -> None:
    if not is_loopback(host) and not settings.api_keys:
        raise Invalid(f"refusing to listen on {host!r} without keys: set FAIRGATE_API_KEYS")
    if workers > 1 and settings.redis_url is None:
        raise Invalid("several workers need shared live state: set FAIRGATE_REDIS_URL")
    if settings.backbone_url is None and find_spec("torch") is None:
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
    # Longer than the backbone's deadline, so that SIGTERM lets every request finish.
    options |= {"timeout_graceful_shutdown": int(2 * settings.backbone_deadline_s) + 10, "timeout_keep_alive": 75}
    if workers == 1:
        app = wiring.build_app(settings)
        log.info("starting", extra={"fields": fields})
        gc.freeze()
        uvicorn.run(app, **options)
        return
    wiring.open_database(settings).close()
    for name, value in settings.model_dump(exclude_none=True).items():
        os.environ[f"FAIRGATE_{name.upper()}"] = ",".join(value) if isinstance(value, list) else str(value)
    with tempfile.TemporaryDirectory(prefix="fairgate-metrics-") as shared:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        log.info("starting", extra={"fields": fields})
        uvicorn.run(
            "fairgate_cli.wiring:app_from_environment",
            factory=True,
            workers=workers,
            timeout_worker_healthcheck=60,
            **options,
        )


def work(settings: Settings) -> None:
    services, stream = wiring.build_services(settings)
    log_as_json()

    async def run() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        log.info("the worker is running")
        await run_worker(services, stream, stop)
        await services.close()

    asyncio.run(run())
