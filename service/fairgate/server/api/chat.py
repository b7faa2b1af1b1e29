"""A route for each wire, and the list of models, so that an application keeps its SDK."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack
from typing import Any

import msgspec
from fastapi import APIRouter
from pydantic import RootModel
from starlette.requests import Request
from starlette.responses import Response

from fairgate.common.errors import BackboneError, Conflict, Invalid
from fairgate.guard.records import Receipt
from fairgate.guard.requests import chat_model, chat_request
from fairgate.server.api import replies
from fairgate.server.api.answering import Answering, headers_of, reply_to
from fairgate.server.api.bodies import documented, read_body
from fairgate.server.api.delivery import PacedResponse
from fairgate.server.api.problems import GUARD_HEADER, ID_HEADER, failure_of
from fairgate.server.pipeline import Answered
from fairgate.targets.backbones import Backbones
from fairgate.wires import WIRES
from fairgate.wires.base import Chat, Json, Wire
from fairgate.wires.headers import for_the_server
from fairgate.wires.relay import Relay

# With this before it, a route needs no `fairgate` object.
_OF_A_DEPLOYMENT = "/d/{deployment}"
_Body = RootModel[Json]
# Without these, nginx and other proxies hold a stream back.
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


def router(answering: Answering, backbones: Backbones) -> APIRouter:
    routes = APIRouter(tags=["applications"], responses=_errors_of(WIRES[0]))
    for wire in WIRES:
        routes.add_api_route(
            f"/v1{wire.path}",
            endpoint := _endpoint(wire, answering),
            methods=["POST"],
            response_model=replies.ChatCompletion,
            responses={200: {"content": {"text/event-stream": {}}}, **_errors_of(wire)},
            openapi_extra=documented(chat_model(wire)),
        )
        routes.add_api_route(f"{_OF_A_DEPLOYMENT}/v1{wire.path}", endpoint, methods=["POST"], include_in_schema=False)

    @routes.get("/v1/models")
    @routes.get(f"{_OF_A_DEPLOYMENT}/v1/models", include_in_schema=False)
    async def list_models() -> replies.ModelList:
        """Each model is `owned_by` its backbone. One that is down is left out, unless all are."""
        listings = await asyncio.gather(*(one.listed_models() for one in backbones.values()), return_exceptions=True)
        failures = [one for one in listings if isinstance(one, BaseException)]
        for failure in failures:
            if len(failures) == len(listings) or not isinstance(failure, BackboneError):
                raise failure
        listed = ((name, ids) for name, ids in zip(backbones, listings, strict=True) if isinstance(ids, list))
        return replies.ModelList(data=[replies.ListedModel(id=id, owned_by=name) for name, ids in listed for id in ids])

    return routes


def _errors_of(wire: Wire) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": wire.error_model} for status in ("4XX", "5XX")}


def _endpoint(wire: Wire, answering: Answering) -> Callable[[Request], Awaitable[Response]]:
    async def complete_chat(request: Request) -> Response:
        with ExitStack() as slot:
            slot.enter_context(answering.admitted())
            given = _addressed((await read_body(request, _Body)).root, request.path_params.get("deployment"))
            body = chat_request(wire, given).with_headers(for_the_server(request.headers.items()))
            if not body.chat.is_streamed:
                answered = await answering.answer(request, body)
                content = msgspec.json.encode((answered.receipt.completion or {}) | _fairgate(answered.receipt))
                return PacedResponse(content, headers_of(answered), "application/json", slot.pop_all())
            task = answering.stream(request, body, relay := Relay(wire))
            if (first := await relay.passing.get()) is None:
                headers = headers_of(task.result())  # Nothing is sent yet, so a failure still gets its status.
            else:
                # Only what no limit applies to is relayed.
                headers = relay.headers | {ID_HEADER: request.scope["log"]["id"], GUARD_HEADER: "off"}
            events = _events(body.chat, first, relay, task)
            return PacedResponse(events, headers | _UNBUFFERED, "text/event-stream", slot.pop_all())

    return complete_chat


def _addressed(body: Json, deployment: str | None) -> Json:
    """The body, with the deployment that its address names."""
    options = {} if body.get("fairgate") is None else body["fairgate"]
    if deployment is None or not isinstance(options, dict):
        return body
    if options.get("deployment", deployment) != deployment:
        raise Invalid("is not the one in the address", field="fairgate.deployment")
    return body | {"fairgate": options | {"deployment": deployment}}


def _fairgate(receipt: Receipt) -> Json:
    return {"fairgate": reply_to(receipt) | {"served": receipt.served_as}}


async def _events(chat: Chat, chunk: Json | None, relay: Relay, task: asyncio.Task[Answered]) -> AsyncIterator[bytes]:
    """What is relayed as it comes, then the end. With nothing relayed, that is the whole checked reply."""
    wire, has_relayed = chat.wire, chunk is not None
    while chunk is not None:
        yield wire.events([chunk])
        chunk = await relay.passing.get()
    try:
        receipt = task.result().receipt
        if has_relayed and receipt.completion != relay.joined():
            raise Conflict("was answered by another call while this one was streaming", field="request_id")
    except Exception as error:
        yield wire.events([wire.error(failure_of(error))[1]])
        return
    *chunks, last = relay.held if has_relayed else wire.chunks_of(receipt.completion or {}, chat.body)
    yield wire.events([*chunks, last | _fairgate(receipt)], ends=True)
