"""What `/recommend` and the chat route share: a cap on requests in flight, the log, the metrics and the reply."""

from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import Request as HTTPRequest

from fairgate.common.errors import Forbidden, Overloaded, RankingError
from fairgate.guard.records import Receipt, new_record_id
from fairgate.guard.requests import Request
from fairgate.server.api import metrics
from fairgate.server.pipeline import Pipeline, Timings
from fairgate.wires.relay import Relay


class Slots:
    def __init__(self, max_concurrency: int) -> None:
        self._max_concurrency = max_concurrency
        self._in_flight = 0

    @contextmanager
    def taken(self) -> Iterator[None]:
        if self._in_flight >= self._max_concurrency:
            raise Overloaded(f"more than {self._max_concurrency} requests are in flight")
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1


class Answering:
    def __init__(self, pipeline: Pipeline, slots: Slots) -> None:
        self._pipeline = pipeline
        self.admitted = slots.taken

    async def answer(self, request: HTTPRequest, body: Request, relay: Relay | None = None) -> Receipt:
        if request.scope["role"] != "admin" and (fields := body.replay_fields()):
            raise Forbidden("needs the admin key", field=fields[0])
        id, logged = new_record_id(), request.scope["log"]
        logged.update(id=id, request_id=body.request_id, deployment=body.deployment)
        timings = Timings()
        try:
            receipt = await self._pipeline.recommend(body, id, timings, relay)
        except RankingError as error:
            metrics.count(body.deployment, "error", error.reason, None, timings)
            raise
        logged.update(id=receipt.id, verdict=receipt.judgement.verdict)
        if receipt.id == id:
            metrics.count(body.deployment, receipt.judgement.verdict, receipt.judgement.reason, receipt.guard, timings)
        return receipt


def reply_to(receipt: Receipt) -> dict[str, object]:
    judgement = receipt.judgement
    fairness: dict[str, object] = {
        **({"guard": receipt.guard} if receipt.guard else {}),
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
