"""The SDKs' routes that make no decision. They go to the deployment's model server, and leave no record."""

import re
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from urllib.parse import quote

import msgspec
from fastapi import APIRouter
from pydantic import RootModel
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.requests import Request
from starlette.responses import Response

from fairgate.common.errors import Invalid
from fairgate.guard.requests.fields import Name
from fairgate.server.api.addresses import DEPLOYMENT_PREFIX, with_deployment
from fairgate.server.api.answering import Answering
from fairgate.server.api.bodies import documented, read_body
from fairgate.server.api.delivery import PacedResponse
from fairgate.server.api.keys import Caller
from fairgate.server.api.problems import error_responses, wire_at, wire_for
from fairgate.server.registry import Registry
from fairgate.targets.backbones import Backbones
from fairgate.targets.connection import Call
from fairgate.targets.remote import RemoteBackbone
from fairgate.wires.base import Json, OpenBody, OpenObject
from fairgate.wires.headers import for_the_server

# OpenAI's largest batch of embeddings, in base64, has 32 MiB.
_LARGEST_REPLY_MIB = 64
# The SDKs' beta clients add this. Any other parameter could overrule one in the server's address, such as its key.
_QUERY_PASSED_ON = ("beta",)
_ID_PARAMETER = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}


@dataclass(frozen=True, kw_only=True)
class _Route:
    """A route that is forwarded.

    Attributes:
        path: Its address, under the gateway's /v1 and under the server's.
        is_about_a_chat: Whether its body is a chat's, and so names the model that the chat would be sent to.
    """

    name: str
    method: str
    path: str
    is_about_a_chat: bool = False


_ROUTES = (
    _Route(name="count_tokens", method="POST", path="/messages/count_tokens", is_about_a_chat=True),
    _Route(name="count_input_tokens", method="POST", path="/responses/input_tokens", is_about_a_chat=True),
    _Route(name="embed", method="POST", path="/embeddings"),
    _Route(name="get_model", method="GET", path="/models/{id:model_id}"),
)


class _ModelId(PathConvertor):
    """A model's id may have slashes, as in `meta-llama/Llama-3.1-8B`. Unlike a path, it is never empty."""

    regex = ".+"


register_url_convertor("model_id", _ModelId())


class ForwardedOptions(OpenObject):
    deployment: Name = "default"


class ForwardedBody(OpenBody):
    """The fields that the gateway reads. All but `fairgate` are passed on, with any others."""

    fairgate: ForwardedOptions | None = None


def router(answering: Answering, registry: Registry, backbones: Backbones) -> APIRouter:
    """Return the forwarded routes, with and without a deployment in the address.

    Example:
        app.include_router(router(answering, registry, backbones))
        # Serves POST /v1/embeddings, POST /d/jobs/v1/messages/count_tokens, and so on.
    """
    routes = APIRouter(tags=["applications"])
    for route in _ROUTES:
        endpoint = _endpoint(route, answering, registry, backbones)
        path = f"/v1{route.path}"
        wire = wire_at(path)
        assert wire
        routes.add_api_route(
            path,
            endpoint,
            methods=[route.method],
            name=route.name,
            description="Passed on to the deployment's model server.",
            responses=error_responses(wire),
            openapi_extra=documented(ForwardedBody) if route.method == "POST" else {"parameters": [_ID_PARAMETER]},
        )
        routes.add_api_route(DEPLOYMENT_PREFIX + path, endpoint, methods=[route.method], include_in_schema=False)
    return routes


def _endpoint(
    route: _Route, answering: Answering, registry: Registry, backbones: Backbones
) -> Callable[[Request], Awaitable[Response]]:
    """Return the function that checks a request to this route, and forwards it."""

    async def forward(request: Request) -> Response:
        with ExitStack() as slot:
            slot.enter_context(answering.admitted())
            body = (await read_body(request, RootModel[Json])).root if route.method == "POST" else {}
            checked = ForwardedBody.model_validate(with_deployment(body, request.path_params.get("deployment")))
            deployment = (checked.fairgate or ForwardedOptions()).deployment
            caller: Caller = request.scope["caller"]
            caller.require_deployment(deployment)
            request.scope["log"]["deployment"] = deployment

            backbone_name = (await registry.get(deployment)).settings.backbone
            server = backbones.named(backbone_name)
            if not isinstance(server, RemoteBackbone):
                raise Invalid(
                    f"this route is passed on to a model server, but the deployment {deployment!r} has a function or "
                    "the in-process model: set BACKBONE_URL, or give it a backbone that has a `url`"
                )

            sent = {name: value for name, value in body.items() if name != "fairgate"}
            if route.is_about_a_chat:
                sent["model"] = await server.model_for_chat(checked.model, backbone_name)
            exchange = await server.forward(_call_for(route, request, sent))
            return PacedResponse(exchange.body, exchange.headers, "application/json", slot.pop_all())

    return forward


def _call_for(route: _Route, request: Request, body: Json) -> Call:
    """Return the call that passes a request on with this body."""
    wire = wire_for(request.scope)
    assert wire
    is_a_post = route.method == "POST"
    return Call(
        path=route.path if is_a_post else _path_of_model(request.path_params["id"]),
        body=msgspec.json.encode(body) if is_a_post else None,
        model=body.get("model") or "",
        headers={**wire.default_headers, **for_the_server(request.headers.items())},
        query={name: value for name, value in request.query_params.items() if name in _QUERY_PASSED_ON},
        largest_mib=_LARGEST_REPLY_MIB,
    )


def _path_of_model(model_id: str) -> str:
    """Return the server's path for one model. Whatever the id holds, it stays one part of that path.

    Example:
        >>> _path_of_model("org/model?x=1")
        '/models/org%2Fmodel%3Fx%3D1'
    """
    # A proxy may decode the path, and would then follow these out of /models.
    if {".", ".."} & set(re.split(r"[/\\;]", model_id)):
        raise Invalid("may have no part that is `.` or `..`", field="model")
    return f"/models/{quote(model_id, safe=':@')}"
