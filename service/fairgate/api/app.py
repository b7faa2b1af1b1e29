from collections.abc import Mapping, Sequence
from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Lifespan, Receive, Scope, Send

from fairgate.api.access_log import AccessLog
from fairgate.api.bodies import body_schemas
from fairgate.api.keys import Keys, RequireKey, Role
from fairgate.api.problems import Problem, problem_response

_PROBLEM = {
    "description": "Problem",
    "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def create_app(routers: Sequence[tuple[Role, APIRouter]], keys: Keys, lifespan: Lifespan[FastAPI]) -> FastAPI:
    """Each router comes with the role, beside the admin, that may call it."""
    app = FastAPI(
        title="Fairgate",
        version=version("fairgate"),
        lifespan=lifespan,
        openapi_url=None,
        responses={"default": _PROBLEM, 422: _PROBLEM},
        exception_handlers={HTTPException: _as_problem, RequestValidationError: _as_problem},
    )
    for _, router in routers:
        app.include_router(router)
    by_path = {route.path: route for _, router in routers for route in router.routes if isinstance(route, Route)}
    # Innermost first, so a key is checked on either way in.
    app.add_middleware(_SkipRouting, {path: by_path[path] for path in ("/recommend", "/v1/chat/completions")})
    app.add_middleware(RequireKey, keys, routers)
    app.add_middleware(AccessLog)
    document = app.openapi()
    document["components"]["schemas"] |= body_schemas(Problem)
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}]
    return app


class _SkipRouting:
    """Middleware that calls some POST routes itself: those where the cost of FastAPI's layers matters."""

    def __init__(self, app: ASGIApp, routes: Mapping[str, Route]) -> None:
        self._app = app
        self._routes = routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._app
        if scope.get("method") == "POST" and (route := self._routes.get(scope["path"])):
            scope["route"] = route
            respond = await route.endpoint(Request(scope, receive))
        await respond(scope, receive, send)


async def _as_problem(request: Request, error: Exception) -> Response:
    return problem_response(error, request.scope["path"])
