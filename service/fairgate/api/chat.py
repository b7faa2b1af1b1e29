"""OpenAI's routes, so that an application keeps its SDK."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Any

import msgspec
from fastapi import APIRouter
from pydantic import RootModel
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from fairgate.api import replies
from fairgate.api.answering import Answering, reply_to
from fairgate.api.bodies import documented, read_body
from fairgate.api.problems import OpenAIProblem, openai_problem
from fairgate.backbones.named import Backbones
from fairgate.backbones.streams import Relay, chunks_of
from fairgate.chats import Json
from fairgate.errors import BackboneError, Conflict, FairgateError
from fairgate.records import Receipt
from fairgate.requests import ChatRequest, RecommendRequest, chat_fields

log = logging.getLogger(__name__)
_Body = RootModel[Json]
# Without these, nginx and other proxies hold a stream back.
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
_RESPONSES: dict[int | str, dict[str, Any]] = {status: {"model": OpenAIProblem} for status in ("4XX", "5XX")}


def router(answering: Answering, backbones: Backbones) -> APIRouter:
    routes, streaming = (
        APIRouter(prefix="/v1", tags=["applications"], responses=_RESPONSES),
        set[asyncio.Task[Receipt]](),
    )

    @routes.post(
        "/chat/completions",
        response_model=replies.ChatCompletion,
        responses={200: {"content": {"text/event-stream": {}}}},
        openapi_extra=documented(ChatRequest),
    )
    async def complete_chat(request: Request) -> Response:
        with ExitStack() as slot:
            slot.enter_context(answering.admitted())
            sent = (await read_body(request, _Body)).root
            body = RecommendRequest.model_validate(chat_fields(sent))
            if not sent.get("stream"):
                receipt = await answering.answer(request, body)
                completion = (receipt.completion or {}) | _fairgate(receipt)
                return Response(msgspec.json.encode(completion), media_type="application/json")
            # A task of its own, so that a caller who hangs up halfway still leaves a record.
            relay, kept = Relay(), slot.pop_all()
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
        with_usage = bool((sent.get("stream_options") or {}).get("include_usage"))
        return StreamingResponse(_events(first, relay, task, with_usage), 200, _UNBUFFERED, "text/event-stream")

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


def _fairgate(receipt: Receipt) -> Json:
    return {"fairgate": reply_to(receipt) | {"served": receipt.served_as}}


async def _events(
    chunk: Json | None, relay: Relay, task: asyncio.Task[Receipt], with_usage: bool
) -> AsyncIterator[bytes]:
    """What is relayed as it comes, then the end. With nothing relayed, that is the whole checked completion."""
    has_relayed = chunk is not None
    while chunk is not None:
        yield _event(chunk)
        chunk = await relay.passing.get()
    try:
        receipt = task.result()
        if has_relayed and receipt.completion != relay.completion():
            raise Conflict("was answered by another call while this one was streaming", field="request_id")
    except Exception as error:
        yield _event(openai_problem(error)[1].model_dump())
        return
    *chunks, last = relay.held if has_relayed else chunks_of(receipt.completion or {}, with_usage)
    yield b"".join(map(_event, [*chunks, last | _fairgate(receipt)])) + b"data: [DONE]\n\n"


def _event(data: Json) -> bytes:
    return b"data: " + msgspec.json.encode(data) + b"\n\n"
