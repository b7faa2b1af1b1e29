"""What `/recommend` and the chat routes share: a cap on requests in flight, the log, the metrics and the reply."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import Request as HTTPRequest

from fairgate.common.errors import FairgateError, Forbidden, Overloaded, RankingError
from fairgate.guard.records.formats import new_record_id
from fairgate.guard.records.receipts import Receipt
from fairgate.guard.requests.bodies import Request
from fairgate.server.api import metrics
from fairgate.server.api.keys import Caller
from fairgate.server.api.problems import GUARD_HEADER, ID_HEADER
from fairgate.server.pipeline import Answered, Pipeline, Timings
from fairgate.wires.relay import Relay

log = logging.getLogger(__name__)


class Slots:
    """Caps the number of requests in flight. A request beyond the cap is refused, not queued.

    Example:
        >>> slots = Slots(max_concurrency=1)
        >>> with slots.taken(), slots.taken():
        ...     pass
        Traceback (most recent call last):
        fairgate.common.errors.Overloaded: more than 1 requests are in flight
    """

    def __init__(self, max_concurrency: int) -> None:
        self._max_concurrency = max_concurrency
        self._in_flight = 0

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Hold a slot until the `with` block ends, or raise `Overloaded` if none is free."""
        if self._in_flight >= self._max_concurrency:
            raise Overloaded(f"more than {self._max_concurrency} requests are in flight")
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1


class Answering:
    """Runs a route's request through the pipeline, with its permission checks, log fields and metrics.

    Example:
        with answering.admitted():
            answered = await answering.answer(http_request, body)
        reply = reply_to(answered.receipt)
    """

    def __init__(self, pipeline: Pipeline, slots: Slots) -> None:
        self._pipeline = pipeline
        self.admitted = slots.taken
        self._streams: dict[asyncio.Task[Answered], Relay] = {}
        # The latest stream that is still running under each key's name and `request_id`.
        self._streams_by_request: dict[tuple[str, str], asyncio.Task[Answered]] = {}

    async def answer(self, request: HTTPRequest, body: Request) -> Answered:
        """Return the pipeline's answer, once its record is safe.

        Args:
            request: The HTTP request, whose scope holds the caller and the fields to log.
            body: What was asked, already validated.
        """
        return await self._answer(request, body, new_record_id(), relay=None)

    async def _answer(self, request: HTTPRequest, body: Request, record_id: str, relay: Relay | None) -> Answered:
        caller: Caller = request.scope["caller"]
        _require_permission(caller, body)
        log_fields = request.scope["log"]
        log_fields.update(id=record_id, request_id=body.request_id, deployment=body.deployment)
        timings = Timings()
        try:
            answered = await self._pipeline.recommend(body, record_id, caller.name, timings, relay)
        except RankingError as error:
            metrics.count(body.deployment, "error", error.reason, timings)
            raise
        receipt = answered.receipt
        log_fields.update(id=receipt.id, verdict=receipt.judgement.verdict)
        is_repeat = receipt.id != record_id
        if not is_repeat:
            metrics.count(body.deployment, receipt.judgement.verdict, receipt.judgement.reason, timings)
            metrics.count_answer(body.deployment, receipt)
        return answered

    def stream(self, request: HTTPRequest, body: Request, record_id: str, relay: Relay) -> asyncio.Task[Answered]:
        """Start `answer` in a task of its own, so that it leaves a record whatever becomes of the connection.

        The chunks go to the relay as they arrive. When the task ends, None is put into `relay.passing`.
        """

        request_key = request.scope["caller"].name, body.request_id or record_id
        earlier = self._streams_by_request.get(request_key)

        async def answer_in_turn() -> Answered:
            # A caller who hung up and asks again must get the first answer, which may still be being written.
            if earlier:
                await asyncio.wait([earlier])
            return await self._answer(request, body, record_id, relay)

        def finish(task: asyncio.Task[Answered]) -> None:
            del self._streams[task]
            if self._streams_by_request.get(request_key) is task:
                del self._streams_by_request[request_key]
            relay.passing.put_nowait(None)
            if task.cancelled():
                return
            error = task.exception()
            if error and not isinstance(error, FairgateError):
                log.error("unexpected error in a stream", exc_info=error)

        task = asyncio.create_task(answer_in_turn())
        self._streams[task] = relay
        self._streams_by_request[request_key] = task
        task.add_done_callback(finish)
        return task

    async def end_streams(self, patience_s: float) -> None:
        """Cut the streams that outlast a shutdown, and wait up to `patience_s` for their records.

        They are recorded as failed, since their callers have had a part of them.
        """
        for relay in self._streams.values():
            relay.cut()
        if self._streams:
            await asyncio.wait(self._streams, timeout=patience_s)


def _require_permission(caller: Caller, body: Request) -> None:
    """Raise `Forbidden` if the body uses a field or a deployment that the caller's key does not allow."""
    if caller.role != "admin":
        admin_fields = body.replay_fields()
        if admin_fields:
            raise Forbidden("needs the admin key", field=admin_fields[0])
    caller.require_deployment(body.deployment)


def headers_of(answered: Answered) -> dict[str, str]:
    """Return the reply's headers: the backbone's, the record's id, and what the guard did.

    Most clients drop a field of the body that they do not know, but show the headers.
    """
    receipt = answered.receipt
    headers = {**answered.headers, ID_HEADER: receipt.id}
    if receipt.guard:
        headers[GUARD_HEADER] = receipt.guard
    return headers


def reply_to(receipt: Receipt) -> dict[str, object]:
    """Return the body of the reply to `/recommend`. A chat's reply holds the same under `fairgate`."""
    judgement = receipt.judgement
    fairness: dict[str, object] = {}
    if receipt.guard:
        fairness["guard"] = receipt.guard
    fairness |= {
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
    if receipt.outcomes:
        fairness["outcomes"] = receipt.outcomes
    if receipt.cues:
        fairness["cues"] = receipt.cues
    items = [{"id": item_id, "title": title} for item_id, title in receipt.items]
    return {"id": receipt.id, "items": items, "warnings": receipt.warnings, "fairness": fairness}
