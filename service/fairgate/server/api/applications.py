"""Fairgate's own routes for applications."""

from contextlib import ExitStack
from typing import Any

import msgspec
from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from fairgate.guard.requests.bodies import RecommendRequest
from fairgate.guard.requests.other_bodies import Feedback
from fairgate.guard.requests.threads import parsed
from fairgate.server.admin.records import RecordAdmin
from fairgate.server.api import replies
from fairgate.server.api.answering import Answering, Slots, headers_of, reply_to
from fairgate.server.api.bodies import documented, read_body, read_bytes
from fairgate.server.api.delivery import PacedResponse


def router(answering: Answering, records: RecordAdmin, feedback_slots: Slots) -> APIRouter:
    """Feedback needs the database, so it has slots of its own: waiting for that must not crowd out answers."""
    routes = APIRouter(tags=["applications"])

    @routes.post("/recommend", response_model=replies.Recommendation, openapi_extra=documented(RecommendRequest))
    async def recommend(request: Request) -> Response:
        with ExitStack() as slot:
            slot.enter_context(answering.admitted())
            body = await parsed(await read_bytes(request), RecommendRequest.from_json)
            answered = await answering.answer(request, body)
            content = msgspec.json.encode(reply_to(answered.receipt))
            return PacedResponse(content, headers_of(answered), "application/json", slot.pop_all())

    @routes.post("/feedback", response_model=replies.FeedbackTaken, openapi_extra=documented(Feedback))
    async def feedback(request: Request) -> Any:
        """What the user went on to choose. It labels the record for the evaluator and moves no threshold."""
        with feedback_slots.taken():
            body = await read_body(request, Feedback)
            await records.add_feedback(body, request.scope["caller"].may_label)
        return {"id": body.id}

    return routes
