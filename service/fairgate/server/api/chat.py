"""A route for each wire, and the list of models, so that an application keeps its SDK."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack
from typing import Any

import msgspec
from fastapi import APIRouter
from pydantic import RootModel
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from fairgate.common.errors import BackboneError, Conflict, FairgateError
from fairgate.guard.records import Receipt
from fairgate.guard.requests import chat_model, chat_request
from fairgate.server.api import replies
from fairgate.server.api.answering import Answering, reply_to
from fairgate.server.api.bodies import documented, read_body
from fairgate.server.api.problems import failure_of
from fairgate.targets.backbones import Backbones
from fairgate.wires import WIRES
from fairgate.wires.base import Chat, Json, Wire
from fairgate.wires.relay import Relay

log = logging.getLogger(__name__)
_Body = RootModel[Json]
# Without these, nginx and other proxies hold a stream back.
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


def router(answering: Answering, backbones: Backbones) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["applications"], responses=_errors_of(WIRES[0]))
    for wire in WIRES:
        routes.add_api_route(
            wire.path,
            _endpoint(wire, answering),
            methods=["POST"],
            response_model=replies.ChatCompletion,
            responses={200: {"content": {"text/event-stream": {}}}, **_errors_of(wire)},
            openapi_extra=documented(chat_model(wire)),
        )

    @routes.get("/models")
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
    streaming = set[asyncio.Task[Receipt]]()

    async def complete_chat(request: Request) -> Response:
        with ExitStack() as slot:
            slot.enter_context(answering.admitted())
            body = chat_request(wire, (await read_body(request, _Body)).root)
            if not body.chat.is_streamed:
                receipt = await answering.answer(request, body)
                completion = (receipt.completion or {}) | _fairgate(receipt)
                return Response(msgspec.json.encode(completion), media_type="application/json")
            # A task of its own, so that a caller who hangs up halfway still leaves a record.
            relay, kept = Relay(wire), slot.pop_all()
            streaming.add(task := asyncio.create_task(answering.answer(request, body, relay)))

        def finish(_: object) -> None:
            kept.close()
            streaming.discard(task)
            relay.passing.put_nowait(None)
            if not task.cancelled() and (error := task.exception()) and not isinstance(error, FairgateError):
                log.error("unexpected error in a stream", exc_info=error)

        task.add_done_callback(finish)
        if (first := await relay.passing.get()) is None:
            task.result()  # Nothing is sent yet, so a failure still gets its status.
        return StreamingResponse(_events(body.chat, first, relay, task), 200, _UNBUFFERED, "text/event-stream")

    return complete_chat


def _fairgate(receipt: Receipt) -> Json:
    return {"fairgate": reply_to(receipt) | {"served": receipt.served_as}}


async def _events(chat: Chat, chunk: Json | None, relay: Relay, task: asyncio.Task[Receipt]) -> AsyncIterator[bytes]:
    """What is relayed as it comes, then the end. With nothing relayed, that is the whole checked reply."""
    wire, has_relayed = chat.wire, chunk is not None
    while chunk is not None:
        yield wire.events([chunk])
        chunk = await relay.passing.get()
    try:
        receipt = task.result()
        if has_relayed and receipt.completion != relay.joined():
            raise Conflict("was answered by another call while this one was streaming", field="request_id")
    except Exception as error:
        yield wire.events([wire.error(failure_of(error))[1]])
        return
    *chunks, last = relay.held if has_relayed else wire.chunks_of(receipt.completion or {}, chat.body)
    yield wire.events([*chunks, last | _fairgate(receipt)], ends=True)
