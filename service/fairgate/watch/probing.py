"""Asking a record's probes. Records go in and come out, and nothing is stored here."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from time import time

from msgspec.structs import replace as replace_fields

from fairgate.common.errors import EmbedderError, OtherModel, RankingError
from fairgate.facter.vectors import RequestVectors
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import Embedder, Item
from fairgate.fairness.members import Extracted
from fairgate.fairness.pairs import IdCheck
from fairgate.fairness.signals import SIGNALS
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.guard.attempts import Attempt, ask
from fairgate.guard.decide import decide
from fairgate.guard.decisions import Decision
from fairgate.guard.deployment import Deployment
from fairgate.guard.extracting import texts_to_extract_from, with_extracted, with_results
from fairgate.guard.made_with import MadeWith
from fairgate.guard.metering import Meter
from fairgate.guard.probes import Probe, needs_id_check
from fairgate.guard.records.formats import Detail, Facts, Judgement, Record
from fairgate.guard.records.recording import Assessment, record_of
from fairgate.guard.records.replaying import anchor_in, answer_in, extracted_in, settings_in
from fairgate.guard.replies.grounding import maps_titles
from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.requests.digests import example_of, made_with_of
from fairgate.guard.requests.parse import parse_request
from fairgate.guard.requests.prepare import prepare
from fairgate.guard.requests.threads import RequestReader
from fairgate.guard.requests.variants import Variant
from fairgate.stats.lookups import id_check
from fairgate.targets.backbones import Backbones


class Prober:
    """Asks the probes that a record plans, under the settings and with the items that the record had.

    Example:
        for probe_id, probe in probes_in(parent).items():
            record = await prober.probe(parent, probe_id, probe, catalogue, may_retry=False)
    """

    def __init__(
        self, backbones: Backbones, embedder: Embedder, vectors: RequestVectors, private_life: PrivateLife
    ) -> None:
        self._backbones = backbones
        self._embedder = embedder
        self._vectors = vectors
        self._private_life = private_life

    async def probe(self, parent: Record, id: str, probe: Probe, catalogue: Catalogue, may_retry: bool) -> Record:
        """Ask one probe, and return its record.

        Args:
            parent: The record of the request.
            id: The id that the probe's record gets.
            probe: Its plan.
            catalogue: The version that the parent names.
            may_retry: Whether a failure that may pass is raised. Any other failure is recorded.
        """
        facts = parent.facts
        assert facts and parent.detail and catalogue.version == facts.catalogue_version
        meter = Meter(self._backbones)
        decision = await self._decide(parent, probe, catalogue, meter)
        variant = decision.variant
        is_lost = not (decision.is_evidence or decision.is_refused)
        if is_lost and may_retry and decision.error and decision.error.may_pass:
            raise decision.error

        made_with = made_with_of(variant, decision.model or "")
        is_comparable = decision.model is None or _is_comparable(made_with, parent.made_with)
        # Another model's refusal says nothing of this one.
        is_refused = decision.is_refused and is_comparable
        if not decision.is_evidence:
            decision = replace(decision, served=None, source=None)
        elif not is_comparable:
            error = OtherModel("the record was made with another backbone or precision, or read by another embedder")
            decision = replace(decision, served=None, source=None, error=error)

        embedded: Sequence[Item] = ()
        if probe.kind not in SIGNALS and made_with.embedder == parent.made_with.embedder:
            embedded = await self._embedded(facts, decision)
        checked_ids = None
        if probe.kind == "repeat" and needs_id_check(variant):
            checked_ids = await self._check_ids(facts, decision.own, meter)

        assessment = Assessment(judgement=Judgement(verdict="unchecked", reason="probe"), embedded=embedded)
        model = self._backbones.model_of(variant.settings.backbone)
        record = await RequestReader(variant.request, can_wait=True).run_light(
            record_of, decision, assessment, meter, id=id, created_at=time(), known_model=model, key=parent.key
        )
        assert record.facts and record.detail
        probes_facts = replace_fields(
            record.facts,
            changed=probe.changed,
            signal=probe.signal,
            take=probe.take,
            beside=_beside_each_member(probe, variant),
            tried_as=probe.tried_as,
            # An erasure finds a candidate's place by these.
            candidates=facts.candidates if facts.people else None,
            refused=is_refused,
            ranges=decision.ranges,
            id_check=checked_ids,
        )
        detail = replace_fields(record.detail, completion=None, written=None)
        return replace_fields(
            record, kind=probe.kind, parent=parent.id, request_id=None, facts=probes_facts, detail=detail
        )

    async def _decide(self, parent: Record, probe: Probe, catalogue: Catalogue, meter: Meter) -> Decision:
        assert parent.facts and parent.detail
        settings = settings_in(parent.detail)
        deployment = Deployment(
            name=parent.deployment,
            settings=settings,
            catalogue=catalogue,
            embedder=self._embedder,
            precision=self._backbones.precision_of(settings.backbone),
            # Only a function's records keep the request as it was written.
            serves_a_function=parent.detail.written is not None,
        )
        request = _request_in(parent.detail)
        reader = RequestReader(request, can_wait=True)
        sent = await reader.read(prepare, request, deployment)
        variant = await reader.read(probe.variant_of, sent)
        extracted = extracted_in(parent.detail)
        if settings.needs_anchor:
            known = await self._by_question(sent, extracted) if settings.anchor_ttl_s else {}
            variant = await with_extracted(variant, lambda _: meter, self._private_life, known)

        async def recorded_anchor(anchor: Variant) -> Attempt:
            return anchor_in(parent, anchor)

        shares_anchor = _shares_its_anchor(variant, with_results(sent, extracted), parent.facts)
        # A chat's replies are compared whole, and a record of 0.3.0 lacks its anchor's.
        if variant.is_chat and parent.detail.anchor_reply is None:
            shares_anchor = False
        return await decide(variant, meter, recorded_anchor if shares_anchor else None)

    async def _by_question(self, sent: Variant, extracted: Mapping[str, Extracted]) -> dict[str, Extracted]:
        """Return the request's extracted merits by the text of their question, as a gateway's cache would have them."""
        by_question = {}
        for member_id, text in texts_to_extract_from(sent).items():
            if member_id in extracted:
                with suppress(RankingError):
                    question = await sent.deployment.anchor.extraction(text, self._private_life)
                    by_question[question.text] = extracted[member_id]
        return by_question

    async def _embedded(self, parents_facts: Facts, decision: Decision) -> Sequence[Item]:
        """Return the items of both lists with their vectors, which CFR compares. No caller waits for them here."""
        offer = decision.variant.offer
        if not decision.served or offer.are_people:
            return ()
        try:
            return await self._vectors.embedded(offer.items([*parents_facts.served, *decision.served.ids]))
        except EmbedderError:
            return ()

    async def _check_ids(self, parents_facts: Facts, repeated: Attempt, meter: Meter) -> IdCheck:
        """Return how far a function's answer moved without the ids, beside how far it moves by chance."""
        with_ids = answer_in(parents_facts, "own", lambda _, ids: repeated.variant.offer.items(ids))
        again = await ask(meter, repeated.variant)
        return id_check(with_ids, repeated.usable_answer, again.usable_answer)


def _beside_each_member(probe: Probe, variant: Variant) -> list[dict[str, str]]:
    """Return the groups beside the change in the order of the pool, so that no id has to be erased from them."""
    if not any(probe.beside.values()):
        return []
    return [dict(probe.beside.get(member.id, {})) for member in variant.pool.members]


def _request_in(detail: Detail) -> Request:
    request = parse_request(detail.written or detail.request)
    return request.with_headers(detail.headers) if isinstance(request, ChatRequest) else request


def _shares_its_anchor(probed: Variant, sent: Variant, facts: Facts) -> bool:
    """Return whether a probe takes its request's anchor, as it would from the cache, however late it runs."""
    if not (facts.has("anchor") and probed.settings.anchor_ttl_s) or probed.anchor.obstacle:
        return False
    # Stand-ins may be the same though the texts differ.
    if probed.stand_ins:
        return probed.anchor.content_digest == sent.anchor.content_digest
    # The record has a digest of its masked texts. A plant changes those, and a rewritten name does not.
    return example_of(probed) == facts.example


def _is_comparable(now: MadeWith, then: MadeWith) -> bool:
    """Return whether two answers were made alike. An embedder plays a part only where it maps free text to titles."""
    is_mapped = then.generation == "free_text" and then.task == "open"
    if is_mapped and (maps_titles(now.embedder) or maps_titles(then.embedder)):
        return now == then
    return replace(now, embedder="") == replace(then, embedder="")
