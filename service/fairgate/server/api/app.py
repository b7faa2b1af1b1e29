"""The FastAPI application: its routers, its middleware and its schema."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Lifespan

from fairgate.server.api.access_log import AccessLog
from fairgate.server.api.bodies import body_schemas
from fairgate.server.api.keys import Keys, RequireKey, Role
from fairgate.server.api.problems import Problem, problem_response

_PROBLEM = {
    "description": "Problem",
    "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
}

_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {"default": _PROBLEM, 422: _PROBLEM}


class _Gateway(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Return the API's schema, with the errors, the request bodies and the bearer key added.

        It is made when it is first asked for, so that no start waits for it.
        """
        if self.openapi_schema is None:
            for route in self.routes:
                if isinstance(route, APIRoute):
                    route.responses = _ERROR_RESPONSES | route.responses
            document = super().openapi()
            document["components"]["schemas"] |= body_schemas(Problem)
            document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
            document["security"] = [{"key": []}]
        return super().openapi()


def create_app(routers: Sequence[tuple[Role, APIRouter]], keys: Keys, lifespan: Lifespan[FastAPI]) -> FastAPI:
    """Return the application that serves these routers, behind the key check and the access log.

    Args:
        routers: Each router, with the role that may call it beside the admin.
        keys: The keys that callers may send.
        lifespan: What runs at start-up and at shutdown.

    Example:
        app = create_app([("application", chat.router(answering, backbones))], Keys(settings), lifespan)
    """
    app = _Gateway(
        title="Fairgate",
        version=version("fairgate"),
        lifespan=lifespan,
        openapi_url=None,
        exception_handlers={HTTPException: _as_problem, RequestValidationError: _as_problem},
    )
    for _, router in routers:
        # `include_router` would build each route a second time, which takes a third of a gateway's start.
        app.router.routes.extend(router.routes)
    app.add_middleware(RequireKey, keys, routers)
    app.add_middleware(AccessLog)
    return app


async def _as_problem(request: Request, error: Exception) -> Response:
    return problem_response(error, request.scope)
