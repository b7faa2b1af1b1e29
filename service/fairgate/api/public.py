"""The routes that need no key: health, metrics, the schema, and the dashboard's empty page."""

from contextlib import suppress
from importlib.resources import files
from typing import Any

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from fairgate.api import metrics, replies
from fairgate.errors import NotFound, Unavailable
from fairgate.pipeline.registry import Registry
from fairgate.state.base import LiveState
from fairgate.store import deployments
from fairgate.store.database import Database

_ASSETS = files("fairgate.api") / "dashboard"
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
        up = {"database": False, "state": False}
        with suppress(Unavailable):
            up["database"] = bool(await database.read(deployments.versions))
        with suppress(Unavailable):
            queued = (await state.backlog()).records
            up["state"] = up["database"] or not state.writes_database
        if not registry.loaded:
            raise Unavailable("no deployment has been loaded from the database yet")
        if not any(up.values()):
            raise Unavailable("neither the live state nor the database answers")
        if up["state"] and queued >= stream_limit:
            raise Unavailable("the queue of records is full")
        return {"status": "ok" if all(up.values()) else "degraded", **up}

    @routes.get("/metrics", response_class=PlainTextResponse, openapi_extra=_NO_KEY)
    async def prometheus() -> Response:
        return Response(
            await metrics.scrape(database, state, [*registry.loaded.values()]), media_type=CONTENT_TYPE_LATEST
        )

    @routes.get("/openapi.json", include_in_schema=False)
    async def openapi(request: Request) -> Any:
        return request.app.openapi()

    @routes.get("/dashboard", response_class=HTMLResponse)
    async def dashboard(request: Request) -> Response:
        """A browser cannot send a key with a page request, so the 401 carries the empty page, which asks."""
        if request.scope["role"] in ("admin", "audit"):
            return HTMLResponse(_asset("index.html"), headers=_PAGE_HEADERS)
        return HTMLResponse(_asset("index.html"), 401, _PAGE_HEADERS | {"WWW-Authenticate": "Bearer"})

    @routes.get("/dashboard/{name}", include_in_schema=False)
    async def dashboard_asset(name: str) -> Response:
        if name not in {asset.name for asset in _ASSETS.iterdir()} - {"index.html"}:
            raise NotFound("the dashboard has no such file")
        kind = "text/css" if name.endswith(".css") else "text/javascript"
        return Response(_asset(name), headers={"Cache-Control": "no-cache"}, media_type=kind)

    return routes


def _asset(name: str) -> bytes:
    return (_ASSETS / name).read_bytes()
