"""What `/recommend` and the chat routes share: a cap on requests in flight, the log, the metrics and the reply."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import Request as HTTPRequest

from fairgate.common.errors import FairgateError, Forbidden, Overloaded, RankingError
from fairgate.guard.records import Receipt, new_record_id
from fairgate.guard.requests import Request
from fairgate.server.api import metrics
from fairgate.server.api.keys import Caller
from fairgate.server.api.problems import GUARD_HEADER, ID_HEADER
from fairgate.server.pipeline import Answered, Pipeline, Timings
from fairgate.wires.relay import Relay

log = logging.getLogger(__name__)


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
        self._streams: dict[asyncio.Task[Answered], Relay] = {}

    async def answer(self, request: HTTPRequest, body: Request, relay: Relay | None = None) -> Answered:
        caller: Caller = request.scope["caller"]
        if caller.role != "admin" and (fields := body.replay_fields()):
            raise Forbidden("needs the admin key", field=fields[0])
        if not caller.may_call(body.deployment):
            raise Forbidden(f"the key {caller.name!r} may not call {body.deployment!r}", field="deployment")
        id, logged = new_record_id(), request.scope["log"]
        logged.update(id=id, request_id=body.request_id, deployment=body.deployment)
        timings = Timings()
        try:
            answered = await self._pipeline.recommend(body, id, caller.name, timings, relay)
        except RankingError as error:
            metrics.count(body.deployment, "error", error.reason, timings)
            raise
        receipt = answered.receipt
        logged.update(id=receipt.id, verdict=receipt.judgement.verdict)
        if receipt.id == id:
            metrics.count(body.deployment, receipt.judgement.verdict, receipt.judgement.reason, timings)
            metrics.count_answer(body.deployment, receipt)
        return answered

    def stream(self, request: HTTPRequest, body: Request, relay: Relay) -> asyncio.Task[Answered]:
        """`answer`, in a task of its own, so that it leaves a record whatever becomes of the connection."""

        def finish(task: asyncio.Task[Answered]) -> None:
            del self._streams[task]
            relay.passing.put_nowait(None)
            if not task.cancelled() and (error := task.exception()) and not isinstance(error, FairgateError):
                log.error("unexpected error in a stream", exc_info=error)

        task = asyncio.create_task(self.answer(request, body, relay))
        self._streams[task] = relay
        task.add_done_callback(finish)
        return task

    async def end_streams(self, patience_s: float) -> None:
        """Those that outlast a shutdown are cut, and recorded as failed: their callers have had a part of them."""
        for relay in self._streams.values():
            relay.cut()
        if self._streams:
            await asyncio.wait(self._streams, timeout=patience_s)


def headers_of(answered: Answered) -> dict[str, str]:
    """Most clients drop a field that they do not know, but show the headers."""
    receipt = answered.receipt
    return {**answered.headers, ID_HEADER: receipt.id, **({GUARD_HEADER: receipt.guard} if receipt.guard else {})}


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
