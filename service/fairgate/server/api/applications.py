"""Fairgate's own routes for applications."""

from typing import Any

import msgspec
from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from fairgate.guard.requests import Feedback, RecommendRequest
from fairgate.server.admin.records import RecordAdmin
from fairgate.server.api import replies
from fairgate.server.api.answering import Answering, Slots, reply_to
from fairgate.server.api.bodies import documented, read_body


def router(answering: Answering, records: RecordAdmin, feedback_slots: Slots) -> APIRouter:
    """Feedback needs the database, so it has slots of its own: waiting for that must not crowd out answers."""
    routes = APIRouter(tags=["applications"])

    @routes.post("/recommend", response_model=replies.Recommendation, openapi_extra=documented(RecommendRequest))
    async def recommend(request: Request) -> Response:
        with answering.admitted():
            receipt = await answering.answer(request, await read_body(request, RecommendRequest))
        return Response(msgspec.json.encode(reply_to(receipt)), media_type="application/json")

    @routes.post("/feedback", response_model=replies.FeedbackTaken, openapi_extra=documented(Feedback))
    async def feedback(request: Request) -> Any:
        """What the user went on to choose. It labels the record for the evaluator and moves no threshold."""
        with feedback_slots.taken():
            body = await read_body(request, Feedback)
            await records.add_feedback(body)
        return {"id": body.id}

    return routes
