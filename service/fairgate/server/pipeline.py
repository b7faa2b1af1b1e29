"""One request through the gateway: the guard decides, FACTER instructs and judges, and the ledger records."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter

from fairgate.facter.deployment import Scored
from fairgate.facter.vectors import RequestVectors
from fairgate.guard.decide import Decision, anchor_served, decide, serve
from fairgate.guard.prepare import prepare
from fairgate.guard.probes import Probe, kinds_for, plan_probes
from fairgate.guard.recording import record_of
from fairgate.guard.records import Receipt, Record
from fairgate.guard.requests import Request
from fairgate.guard.threads import RequestReader
from fairgate.guard.variants import Variant
from fairgate.server.anchors import SharedAnchors
from fairgate.server.ledger import Arrival, Ledger
from fairgate.targets.backbones import Dispatcher
from fairgate.wires.relay import Relay


class Timings(dict[str, float]):
    """The milliseconds that a request has spent in each stage."""

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        started = perf_counter()
        yield
        self[stage] = round(self.get(stage, 0) + (perf_counter() - started) * 1000, 3)


@dataclass(frozen=True)
class Answered:
    """`headers` are those of the backbone's that are for the caller."""

    receipt: Receipt
    headers: Mapping[str, str] = field(default_factory=dict)


class Pipeline:
    def __init__(self, ledger: Ledger, target: Dispatcher, anchors: SharedAnchors, vectors: RequestVectors) -> None:
        self._ledger = ledger
        self._target = target
        self._anchors = anchors
        self._vectors = vectors

    async def recommend(self, request: Request, id: str, key: str, timings: Timings, relay: Relay | None) -> Answered:
        """Returns once the record is safe. A failure to get a list is recorded before it is raised.

        `key` is the name of the caller's. A chat's own answer flows into `relay`, if no check could replace it.
        """
        with timings.of("prepare"):
            arrival = await self._ledger.open(request, id, key)
            if arrival.earlier:
                return Answered(arrival.earlier)
            deployment, live, anchors = arrival.deployment, arrival.live, replace(self._anchors, key=key)
            reader = RequestReader(request)
            variant = await reader.read(prepare, request, deployment)
        with timings.of("backbone"):
            variant = await anchors.with_merits(variant)
        decision = None
        if live:
            instruct = partial(deployment.instructions, live=live)
            relay = relay if deployment.settings.needed_answers == ("own",) else None
            variant = variant.as_own_call(instruct(variant), relay)
            with timings.of("backbone"):
                decision = await decide(variant, self._target, anchors.find)
            with timings.of("score"):
                scored = await deployment.judge(decision, self._vectors)
            is_probed = decision.is_evidence or decision.is_refused
            kinds = kinds_for(variant) if is_probed else ()
            probes = await reader.run(plan_probes, variant, kinds, instruct) if kinds else []
            record = self._record(arrival, decision, scored, timings, probes)
            with timings.of("record"):
                receipt = await self._ledger.commit(arrival, record, scored.move)
            if receipt:
                return _unless_failed(receipt, decision)
        with timings.of("backbone"):
            decision = await _anchor_instead(variant, decision, anchors)
        record = self._record(arrival, decision, deployment.unchecked("state_unavailable"), timings)
        with timings.of("record"):
            return _unless_failed(await self._ledger.write_directly(arrival, record), decision)

    def _record(
        self, arrival: Arrival, decision: Decision, scored: Scored, timings: Timings, probes: Sequence[Probe] = ()
    ) -> Record:
        model = self._target.backbones.known_model(decision.variant.backbone)
        # The time of arrival, so that an erasure that began since then reaches this record.
        return record_of(
            decision,
            scored,
            id=arrival.id,
            created_at=arrival.at,
            known_model=model,
            key=arrival.key,
            probes=probes,
            timings_ms=timings,
        )


async def _anchor_instead(variant: Variant, decision: Decision | None, anchors: SharedAnchors) -> Decision:
    """What is served while the live state is down: the answer in which attributes play no part."""
    if decision and variant.relay and variant.relay.has_started:
        return decision
    if decision is None or not (decision.anchor_answer or decision.error):
        anchor = await anchors.find(variant.anchor)
        if decision is None or not anchor.usable:
            return await serve(variant, anchor, anchor)
        decision = replace(decision, anchor=anchor)
    if not (decision.anchor and decision.anchor_answer):
        return decision
    own = decision.own if decision.own.usable else decision.anchor
    return anchor_served(replace(decision, own=own, error=None, rules=()))


def _unless_failed(receipt: Receipt, decision: Decision) -> Answered:
    if receipt.judgement.verdict == "error" and decision.error:
        raise decision.error
    replies = (one.reply for one in (decision.whole, decision.own) if one and one.reply)
    return Answered(receipt, next(filter(None, (reply.headers for reply in replies)), {}))
