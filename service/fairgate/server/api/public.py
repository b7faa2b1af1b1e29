"""The routes that need no key: health, metrics, the schema, and the dashboard's empty page."""

import asyncio
from collections.abc import Awaitable
from importlib.resources import files
from typing import Any

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from fairgate.common.errors import NotFound, Unavailable
from fairgate.server.api import metrics, replies
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.store.database import Database

_ASSETS = files("fairgate.server.api") / "dashboard"
_PATIENCE_S = 2
_NO_KEY: dict[str, Any] = {"security": []}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "Cache-Control": "no-store",
}


def router(database: Database, state: LiveState, registry: Registry, stream_limit: int) -> APIRouter:
    routes = APIRouter(tags=["operations"])

    @routes.get("/healthz", response_model=replies.Health, openapi_extra=_NO_KEY)
    async def healthz() -> Any:
        return {"status": "ok"}

    @routes.get("/readyz", response_model=replies.Readiness, openapi_extra=_NO_KEY)
    async def readyz() -> Any:
        """Ready means that a request could be served and recorded, which takes one of Redis and the database."""
        database_fault, state_fault = await asyncio.gather(_fault(database.check(_PATIENCE_S)), _fault(state.check()))
        if state.writes_database:
            state_fault = database_fault
        faults = list(dict.fromkeys(filter(None, [database_fault, state_fault])))
        if database_fault and state_fault:
            raise Unavailable(f"no record could be kept: {'; '.join(faults)}")
        if not registry.is_ready:
            raise Unavailable("no deployment has been loaded from the database yet")
        if not state_fault and (await state.backlog()).records >= stream_limit:
            raise Unavailable("the queue of records is full")
        if database_fault and registry.loaded:
            # After a restart of Redis, the live state waits for the database.
            await state.snapshot(next(iter(registry.loaded)))
        up = {"database": not database_fault, "state": not state_fault}
        return {"status": "degraded" if faults else "ok", **up, "detail": database_fault or state_fault}

    @routes.get("/metrics", response_class=PlainTextResponse, openapi_extra=_NO_KEY)
    async def prometheus(request: Request) -> Response:
        """What the alarms found is shown only to the audit key and the admin key."""
        text = await metrics.scrape(database, state, [*registry.loaded.values()], _may_read(request))
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    @routes.get("/openapi.json", include_in_schema=False)
    async def openapi(request: Request) -> Any:
        return request.app.openapi()

    @routes.get("/dashboard", response_class=HTMLResponse)
    async def dashboard(request: Request) -> Response:
        """A browser cannot send a key with a page request, so the 401 carries the empty page, which asks."""
        if _may_read(request):
            return HTMLResponse(_asset("index.html"), headers=_PAGE_HEADERS)
        return HTMLResponse(_asset("index.html"), 401, _PAGE_HEADERS | {"WWW-Authenticate": "Bearer"})

    @routes.get("/dashboard/{name}", include_in_schema=False)
    async def dashboard_asset(name: str) -> Response:
        if name not in {asset.name for asset in _ASSETS.iterdir()} - {"index.html"}:
            raise NotFound("the dashboard has no such file")
        kind = "text/css" if name.endswith(".css") else "text/javascript"
        return Response(_asset(name), headers={"Cache-Control": "no-cache"}, media_type=kind)

    return routes


def _may_read(request: Request) -> bool:
    return request.scope["caller"].role in ("admin", "audit")


async def _fault(check: Awaitable[None]) -> str | None:
    try:
        await check
    except Unavailable as error:
        return str(error)
    return None


def _asset(name: str) -> bytes:
    return (_ASSETS / name).read_bytes()
