"""One request through the gateway: the guard decides, FACTER instructs and judges, and the ledger records."""

from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter

from fairgate.facter.deployment import Scored
from fairgate.facter.vectors import RequestVectors
from fairgate.guard.decide import decide
from fairgate.guard.decisions import Decision
from fairgate.guard.metering import Meter
from fairgate.guard.probes import Probe, kinds_for, plan_probes
from fairgate.guard.records.formats import Record
from fairgate.guard.records.receipts import Receipt
from fairgate.guard.records.recording import record_of
from fairgate.guard.requests.bodies import Request
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.requests.threads import RequestReader
from fairgate.guard.requests.variants import Variant
from fairgate.guard.serving import anchor_rewriter, anchor_served, serve
from fairgate.server.anchors import SharedAnchors
from fairgate.server.ledger import Arrival, Ledger
from fairgate.targets.backbones import Backbones
from fairgate.wires.relay import Relay


class Timings(dict[str, float]):
    """The milliseconds that a request has spent in each stage."""

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        """Add the time that the block takes to this stage."""
        started = perf_counter()
        yield
        self[stage] = round(self.get(stage, 0) + (perf_counter() - started) * 1000, 3)


@dataclass(frozen=True)
class Answered:
    """What a request was answered. `headers` are those of the backbone's that are for the caller."""

    receipt: Receipt
    headers: Mapping[str, str] = field(default_factory=dict)


class Pipeline:
    """Answers requests of either route.

    Example:
        answered = await pipeline.recommend(request, new_record_id(), "(admin)", Timings(), relay=None)
    """

    def __init__(self, ledger: Ledger, backbones: Backbones, anchors: SharedAnchors, vectors: RequestVectors) -> None:
        self._ledger = ledger
        self._backbones = backbones
        self._anchors = anchors
        self._vectors = vectors

    async def recommend(self, request: Request, id: str, key: str, timings: Timings, relay: Relay | None) -> Answered:
        """Answer a request, and return once its record is safe. A failure is recorded before it is raised.

        Args:
            request: The checked body.
            id: The id that its record gets.
            key: The name of the caller's key.
            timings: Is given the time of each stage.
            relay: A chat's reply flows into this, if no check could replace it.
        """
        with timings.of("prepare"):
            arrival = await self._ledger.open(request, id, key, relay)
            if arrival.earlier:
                return Answered(arrival.earlier)
            deployment = arrival.deployment
            meter = Meter(self._backbones)
            anchors = replace(self._anchors, target=meter, key=key)
            reader = RequestReader(request)
            variant = await reader.read(prepare, request, deployment)
        with timings.of("backbone"):
            variant = await anchors.with_extracted(variant)
        if relay and deployment.settings.asks_only_the_anchor:
            relay.rewrite_with(await reader.run_light(anchor_rewriter, variant))
            relay.is_limited = bool(deployment.settings.limit)
            anchors = replace(anchors, relay=relay)
        if arrival.live is None:
            return await self._without_live_state(arrival, _only_the_anchor(variant, anchors), meter, timings)

        instruct = partial(deployment.instructions, live=arrival.live)
        variant = variant.as_own_call(instruct(variant))
        with timings.of("backbone"):
            decision = await decide(variant, meter, anchors.find, relay)
        with timings.of("score"):
            scored = await deployment.judge(decision, self._vectors)
        kinds = kinds_for(variant) if decision.is_evidence or decision.is_refused else ()
        probes = await reader.run(plan_probes, variant, kinds, instruct) if kinds else []
        record = await reader.run_light(self._record, arrival, decision, scored, meter, timings, probes)
        with timings.of("record"):
            receipt = await self._ledger.commit(arrival, record, scored.move)
        if receipt is None:
            return await self._without_live_state(arrival, _anchor_instead(decision, anchors, arrival), meter, timings)
        return _unless_failed(receipt, decision)

    async def _without_live_state(
        self, arrival: Arrival, deciding: Awaitable[Decision], meter: Meter, timings: Timings
    ) -> Answered:
        """Answer while Redis is down: wait for the decision, and write its record straight to the database."""
        with timings.of("backbone"):
            decision = await deciding
        scored = arrival.deployment.unchecked("state_unavailable")
        record = await RequestReader(arrival.request).run_light(self._record, arrival, decision, scored, meter, timings)
        with timings.of("record"):
            receipt = await self._ledger.write_directly(arrival, record)
        return _unless_failed(receipt, decision)

    def _record(
        self,
        arrival: Arrival,
        decision: Decision,
        scored: Scored,
        meter: Meter,
        timings: Timings,
        probes: Sequence[Probe] = (),
    ) -> Record:
        return record_of(
            decision,
            scored,
            meter,
            id=arrival.id,
            # The time of arrival, so that an erasure that began since then reaches this record.
            created_at=arrival.at,
            known_model=self._backbones.model_of(arrival.deployment.settings.backbone),
            key=arrival.key,
            probes=probes,
            timings_ms=timings,
        )


async def _only_the_anchor(variant: Variant, anchors: SharedAnchors) -> Decision:
    """Return the decision that serves the answer in which attributes play no part."""
    anchor = await anchors.find(variant.anchor)
    return await serve(variant, anchor, anchor)


async def _anchor_instead(decision: Decision, anchors: SharedAnchors, arrival: Arrival) -> Decision:
    """Return a decision whose commit failed, changed to serve its anchor where that is still possible."""
    variant = decision.variant
    if arrival.has_begun_streaming or (decision.error and not decision.anchor_answer):
        return decision
    anchor = decision.anchor
    if not (anchor and anchor.usable_answer):
        anchor = await anchors.find(variant.anchor)
        if not anchor.usable_answer:
            return await serve(variant, anchor, anchor)
    own = decision.own if decision.own.usable_answer else anchor
    return anchor_served(replace(decision, own=own, anchor=anchor, error=None, rules=()))


def _unless_failed(receipt: Receipt, decision: Decision) -> Answered:
    """Return the answer with the backbone's headers, or raise the failure that was recorded."""
    if receipt.judgement.verdict == "error" and decision.error:
        raise decision.error
    for attempt in (decision.served_attempt, decision.own):
        if attempt and attempt.reply and attempt.reply.headers:
            return Answered(receipt, attempt.reply.headers)
    return Answered(receipt)
