"""The routes that an application's key opens."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from fairgate.admin.records import RecordAdmin
from fairgate.api import metrics, replies
from fairgate.api.bodies import documented, read_body
from fairgate.errors import Forbidden, Overloaded, RankingError
from fairgate.pipeline.recommend import Pipeline
from fairgate.pipeline.timing import timings_ms
from fairgate.records import Receipt, new_record_id
from fairgate.requests import Feedback, RecommendRequest


def router(pipeline: Pipeline, records: RecordAdmin, max_concurrency: int) -> APIRouter:
    routes, in_flight = APIRouter(tags=["applications"]), 0

    @contextmanager
    def admitted() -> Iterator[None]:
        nonlocal in_flight
        if in_flight >= max_concurrency:
            raise Overloaded(f"more than {max_concurrency} requests are in flight")
        in_flight += 1
        try:
            yield
        finally:
            in_flight -= 1

    @routes.post("/recommend", response_model=replies.Recommendation, openapi_extra=documented(RecommendRequest))
    async def recommend(request: Request) -> Response:
        with admitted():
            body = await read_body(request, RecommendRequest)
            if request.scope["role"] != "admin" and (fields := body.replay_fields()):
                raise Forbidden("needs the admin key", field=fields[0])
            id, logged = new_record_id(), request.scope["log"]
            logged.update(id=id, request_id=body.request_id, deployment=body.deployment)
            timings_ms.set({})
            try:
                receipt = await pipeline.recommend(body, id)
            except RankingError as error:
                metrics.count(body.deployment, "error", error.reason, timings_ms.get())
                raise
        logged.update(id=receipt.id, verdict=receipt.judgement.verdict)
        if receipt.id == id:
            metrics.count(body.deployment, receipt.judgement.verdict, receipt.judgement.reason, timings_ms.get())
        return Response(msgspec.json.encode(_reply(receipt)), media_type="application/json")

    @routes.post("/feedback", response_model=replies.FeedbackTaken, openapi_extra=documented(Feedback))
    async def feedback(request: Request) -> Any:
        """What the user went on to choose. It labels the record for the evaluator and moves no threshold."""
        with admitted():
            body = await read_body(request, Feedback)
            await records.add_feedback(body)
        return {"id": body.id}

    return routes


def _reply(receipt: Receipt) -> dict[str, object]:
    judgement = receipt.judgement
    fairness: dict[str, object] = {
        "verdict": judgement.verdict,
        "reason": judgement.reason,
        "score": judgement.score,
        "threshold": judgement.threshold,
        "fixed_threshold": judgement.fixed_threshold,
        "neighbours": receipt.neighbours,
        "calibration": receipt.calibration,
        "rules": receipt.rules,
        "shift": receipt.shift,
    }
    fairness |= {name: found for name, found in (("outcomes", receipt.outcomes), ("cues", receipt.cues)) if found}
    items = [{"id": id, "title": title} for id, title in receipt.items]
    return {"id": receipt.id, "items": items, "warnings": receipt.warnings, "fairness": fairness}
