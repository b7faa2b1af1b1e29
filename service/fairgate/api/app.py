import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from fairgate.api import admin, audit, operations, serving
from fairgate.api.bodies import schemas
from fairgate.api.guard import Guard
from fairgate.api.keys import Keys
from fairgate.api.problems import Problem, problem_response
from fairgate.errors import BackboneError, Unavailable
from fairgate.gateway.job_admin import Recalibration
from fairgate.gateway.services import Services
from fairgate.requests import CatalogueUpload, Feedback

Background = Callable[[asyncio.Event], Coroutine[Any, Any, None]]

log = logging.getLogger(__name__)
_REFRESH_S = 1
_STOPPING_S = 20
_BODIES = (
    Feedback,
    CatalogueUpload,
    Recalibration,
    admin.DeploymentChange,
    admin.Activation,
    admin.Comparison,
    Problem,
)
_PROBLEM = {
    "description": "Problem",
    "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def create_app(services: Services, worker: Background | None = None) -> FastAPI:
    """`worker` runs beside the server until the event that it is given is set."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        stop = asyncio.Event()
        await _refresh(services)
        upkeep = [asyncio.create_task(_keep_fresh(services, stop)), asyncio.create_task(_meet_backbone(services))]
        working = asyncio.create_task(worker(stop)) if worker else None
        yield
        stop.set()
        for task in upkeep:
            task.cancel()
        await asyncio.wait([*upkeep, *([working] if working else [])], timeout=_STOPPING_S)
        await services.close()

    app = FastAPI(
        title="Fairgate",
        version=version("fairgate"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses={"default": _PROBLEM, 422: _PROBLEM},
        exception_handlers={HTTPException: _as_problem, RequestValidationError: _as_problem, Exception: _as_problem},
    )
    app.state.services = services
    for module in (serving, admin, audit, operations):
        app.include_router(module.router)
    # Outermost, so that `POST /recommend` passes through nothing else.
    app.middleware_stack = Guard(
        app.build_middleware_stack(), Keys(services.settings), services.settings.max_concurrency
    )
    document = app.openapi()
    document["components"]["schemas"] |= schemas(_BODIES)
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}]
    return app


async def _as_problem(_: Request, error: Exception) -> Response:
    return problem_response(error)


async def _refresh(services: Services) -> None:
    with suppress(Unavailable):
        await services.registry.refresh()


async def _keep_fresh(services: Services, stop: asyncio.Event) -> None:
    # Cancelling is not enough: on Python 3.11, `wait_for`, which redis-py uses, can swallow a cancellation.
    while not stop.is_set():
        await asyncio.sleep(_REFRESH_S)
        try:
            await _refresh(services)
        except Exception:
            log.exception("could not reload the deployments")


async def _meet_backbone(services: Services) -> None:
    """So that the first request need not wait for a model to load."""
    try:
        await services.asker.model()
    except BackboneError as error:
        log.warning("the backbone is not ready: %s", error)
