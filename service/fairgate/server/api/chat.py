"""A route for each wire, and the list of models, so that an application keeps its SDK."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack
from functools import partial

import msgspec
from fastapi import APIRouter
from pydantic import RootModel
from starlette.requests import Request
from starlette.responses import Response

from fairgate.common.errors import BackboneError
from fairgate.guard.records.formats import new_record_id
from fairgate.guard.records.receipts import Receipt
from fairgate.guard.requests.bodies import ChatRequest
from fairgate.guard.requests.parse import chat_model, chat_request
from fairgate.guard.requests.threads import parsed
from fairgate.server.api import replies
from fairgate.server.api.addresses import DEPLOYMENT_PREFIX, with_deployment
from fairgate.server.api.answering import Answering, headers_of, reply_to
from fairgate.server.api.bodies import documented, read_bytes
from fairgate.server.api.delivery import PacedResponse
from fairgate.server.api.problems import GUARD_HEADER, ID_HEADER, error_responses, failure_of
from fairgate.server.pipeline import Answered
from fairgate.targets.backbones import Backbones
from fairgate.wires import WIRES
from fairgate.wires.base import Chat, Json, Wire
from fairgate.wires.headers import for_the_server
from fairgate.wires.relay import Relay

_Body = RootModel[Json]
# Without these, nginx and other proxies hold a stream back.
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


def router(answering: Answering, backbones: Backbones) -> APIRouter:
    """Return each wire's chat route and `/v1/models`, with and without a deployment in the address.

    Example:
        app.include_router(router(answering, backbones))
        # Serves POST /v1/chat/completions, POST /d/jobs/v1/chat/completions, and so on.
    """
    routes = APIRouter(tags=["applications"], responses=error_responses(WIRES[0]))
    for wire in WIRES:
        endpoint = _chat_endpoint(wire, answering)
        routes.add_api_route(
            f"/v1{wire.path}",
            endpoint,
            methods=["POST"],
            response_model=replies.ChatCompletion,
            responses={200: {"content": {"text/event-stream": {}}}, **error_responses(wire)},
            openapi_extra=documented(chat_model(wire)),
        )
        routes.add_api_route(f"{DEPLOYMENT_PREFIX}/v1{wire.path}", endpoint, methods=["POST"], include_in_schema=False)

    @routes.get("/v1/models")
    @routes.get(f"{DEPLOYMENT_PREFIX}/v1/models", include_in_schema=False)
    async def list_models() -> replies.ModelList:
        """Each model is `owned_by` its backbone. One that is down is left out, unless all are."""
        return replies.ModelList(data=await _listed_models(backbones))

    return routes


async def _listed_models(backbones: Backbones) -> list[replies.ListedModel]:
    """Return the models of the backbones that answer. Raise if none answers, or on an unexpected error."""
    listings = await asyncio.gather(
        *(backbone.listed_models() for backbone in backbones.by_name.values()), return_exceptions=True
    )
    failures = [listing for listing in listings if isinstance(listing, BaseException)]
    all_failed = len(failures) == len(listings)
    for failure in failures:
        if all_failed or not isinstance(failure, BackboneError):
            raise failure

    models: list[replies.ListedModel] = []
    for backbone_name, listing in zip(backbones.by_name, listings, strict=True):
        if isinstance(listing, list):
            models.extend(replies.ListedModel(id=model_id, owned_by=backbone_name) for model_id in listing)
    return models


def _chat_endpoint(wire: Wire, answering: Answering) -> Callable[[Request], Awaitable[Response]]:
    """Return the function that answers this wire's chats, whole or as a stream."""

    # FastAPI publishes this function's name, and would publish its docstring.
    async def complete_chat(request: Request) -> Response:
        with ExitStack() as slot:
            # An error frees the slot here. Otherwise `pop_all` hands it to the response, which frees it once sent.
            slot.enter_context(answering.admitted())
            body = await parsed(await read_bytes(request), partial(_chat_in, wire, request))

            if not body.chat.is_streamed:
                answered = await answering.answer(request, body)
                completion = answered.receipt.completion or {}
                content = msgspec.json.encode(completion | _fairgate_field(answered.receipt))
                return PacedResponse(content, headers_of(answered), "application/json", slot.pop_all())

            relay = Relay(wire)
            record_id = new_record_id()
            task = answering.stream(request, body, record_id, relay)
            first_chunk = await relay.passing.get()
            if first_chunk is None:
                # The task has ended and nothing is sent yet, so a failure that is raised here still gets its status.
                headers = headers_of(task.result())
            else:
                guard = "pending" if relay.is_limited else "off"
                headers = relay.headers | {ID_HEADER: record_id, GUARD_HEADER: guard}
            events = _events(body.chat, first_chunk, relay, task)
            return PacedResponse(events, headers | _UNBUFFERED, "text/event-stream", slot.pop_all())

    return complete_chat


def _chat_in(wire: Wire, request: Request, sent: bytes) -> ChatRequest:
    """Return the checked chat, with the deployment of its address and the headers that are for the model server."""
    addressed = with_deployment(_Body.model_validate_json(sent).root, request.path_params.get("deployment"))
    return chat_request(wire, addressed).with_headers(for_the_server(request.headers.items()))


def _fairgate_field(receipt: Receipt) -> Json:
    """Return the field that Fairgate adds to a chat's reply."""
    return {"fairgate": reply_to(receipt) | {"served": receipt.served_as}}


async def _events(
    chat: Chat, first_chunk: Json | None, relay: Relay, task: asyncio.Task[Answered]
) -> AsyncIterator[bytes]:
    """Yield the relayed chunks as they come, and then the stream's end.

    If nothing was relayed, the end is the whole checked reply.
    """
    wire = chat.wire
    has_relayed = first_chunk is not None
    chunk = first_chunk
    while chunk is not None:
        yield wire.events([chunk])
        chunk = await relay.passing.get()

    try:
        receipt = task.result().receipt
        rest_of = relay.rest if has_relayed else wire.chunks_of
        *chunks, last_chunk = rest_of(receipt.completion or {}, chat.body)
    except Exception as error:
        _, error_body = wire.error(failure_of(error))
        yield wire.events([error_body])
        return

    yield wire.events([*chunks, last_chunk | _fairgate_field(receipt)], ends=True)
