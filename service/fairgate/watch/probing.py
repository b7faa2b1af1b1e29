"""Asking a record's probes, and what they tell the alarms. Records go in and come out; nothing is stored here."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from time import time

from msgspec.structs import replace as replace_fields

from fairgate.common.errors import EmbedderError, OtherModel, RankingError
from fairgate.facter.vectors import RequestVectors
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.edits import SIGNALS
from fairgate.fairness.items import Embedder, Item
from fairgate.fairness.pairs import ANSWERED, SELECTED, Pair, pairs_of
from fairgate.guard.assessed import Extracted, Owner
from fairgate.guard.decide import Attempt, decide
from fairgate.guard.deployment import Deployment
from fairgate.guard.extraction import extraction_for, with_extracted
from fairgate.guard.grounding import maps_titles
from fairgate.guard.made_with import MadeWith
from fairgate.guard.prepare import prepare
from fairgate.guard.private_life import PrivateLife
from fairgate.guard.probes import Probe
from fairgate.guard.recording import Assessment, record_of
from fairgate.guard.records import Detail, Facts, Judgement, Record
from fairgate.guard.replaying import anchor_in, trial_of
from fairgate.guard.requests import ChatRequest, parse_request
from fairgate.guard.settings import DeploymentSettings
from fairgate.guard.threads import RequestReader
from fairgate.guard.variants import Variant
from fairgate.targets.backbones import Dispatcher


class Prober:
    def __init__(
        self, target: Dispatcher, embedder: Embedder, vectors: RequestVectors, private_life: PrivateLife
    ) -> None:
        self._private_life = private_life
        self._target = target
        self._embedder = embedder
        self._vectors = vectors

    async def probe(self, parent: Record, id: str, probe: Probe, catalogue: Catalogue, may_retry: bool) -> Record:
        """`catalogue` is the version that the parent names. A failure is recorded, unless a retry may mend it."""
        facts, detail, made_with, backbones = parent.facts, parent.detail, parent.made_with, self._target.backbones
        assert facts and detail and catalogue.version == facts.catalogue_version
        settings = DeploymentSettings.model_validate(detail.settings)
        deployment = Deployment(
            name=parent.deployment,
            settings=settings,
            catalogue=catalogue,
            embedder=self._embedder,
            precision=backbones.precision(settings.backbone),
        )
        request = parse_request(detail.request)
        request = request.with_headers(detail.headers) if isinstance(request, ChatRequest) else request
        reader, extracted = RequestReader(request), _extracted_in(detail)
        sent = await reader.read(prepare, request, deployment)
        variant = await self._with_merits(await reader.read(probe.variant_of, sent), sent, extracted)

        async def recorded_anchor(anchor: Variant) -> Attempt:
            return anchor_in(parent, anchor)

        # A shared anchor would be the record's own, however late the probe runs, unless the edit masks otherwise.
        is_alike = variant.example == facts.example
        if variant.is_by_merits:
            is_alike = variant.anchor.content == replace(sent, extracted=extracted).anchor.content
        shares_anchor = facts.has("anchor") and settings.anchor_ttl_s and is_alike and not variant.anchor.obstacle
        decision = await decide(variant, self._target, recorded_anchor if shares_anchor else None)
        now = variant.made_with(decision.model or "")
        if (
            not (decision.is_evidence or decision.is_refused)
            and may_retry
            and decision.error
            and decision.error.may_pass
        ):
            raise decision.error
        is_comparable = decision.model is None or _is_comparable(now, made_with)
        is_refused = decision.is_refused and is_comparable
        if not decision.is_evidence:
            decision = replace(decision, served=None, source=None)
        elif not is_comparable:
            error = OtherModel("the record was made with another backbone or precision, or read by another embedder")
            decision = replace(decision, served=None, source=None, error=error)
        embedded: Sequence[Item] = ()
        if decision.served and not (probe.kind in SIGNALS or variant.pool) and now.embedder == made_with.embedder:
            # CFR compares the vectors of both lists. They are made here, where no caller waits for them.
            with suppress(EmbedderError):
                embedded = await self._vectors.embedded(variant.items([*facts.served, *decision.served.ids]))
        assessment = Assessment(judgement=Judgement(verdict="unchecked", reason="probe"), embedded=embedded)
        model = backbones.known_model(settings.backbone)
        record = record_of(decision, assessment, id=id, created_at=time(), known_model=model, key=parent.key)
        assert record.facts and record.detail
        return replace_fields(
            record,
            kind=probe.kind,
            parent=parent.id,
            request_id=None,
            facts=replace_fields(
                record.facts,
                changed=probe.changed,
                signal=probe.signal,
                tried_as=probe.tried_as,
                candidates=facts.candidates if variant.pool else None,
                refused=is_refused,
                ranges=decision.ranges,
            ),
            detail=replace_fields(record.detail, completion=None),
        )

    async def _with_merits(self, variant: Variant, sent: Variant, extracted: Mapping[Owner, Extracted]) -> Variant:
        """The request's own where the extractor would be shown the same text, as a gateway would have kept those."""
        if "anchor" not in (settings := variant.settings).needed_answers:
            return variant
        known = {}
        for owner, text in sent.to_extract_from.items() if settings.anchor_ttl_s else ():
            with suppress(RankingError, KeyError):
                known[(await extraction_for(text, settings, self._private_life)).text] = extracted[owner]
        return await with_extracted(variant, lambda _: self._target, self._private_life, known)


def _extracted_in(detail: Detail) -> dict[Owner, Extracted]:
    merits = {None: detail.merits_extracted} | {one.id: one.merits_extracted for one in detail.shown}
    return {owner: Extracted(merits=its, model=detail.merits_by) for owner, its in merits.items() if its}


def _is_comparable(now: MadeWith, then: MadeWith) -> bool:
    """An embedder plays a part in making a list only where it maps free text to titles."""
    is_mapped = then.generation == "free_text" and then.task == "open"
    if is_mapped and any(map(maps_titles, (now.embedder, then.embedder))):
        return now == then
    return replace(now, embedder="") == replace(then, embedder="")


def pairs_for_alarms(parent: Record, probes: Iterable[Record], catalogue: Catalogue) -> list[Pair]:
    """The first pair of each signal, as a user counts once. Values are probed in random order, so it is any."""

    def resolve(facts: Facts, ids: Sequence[str]) -> list[Item]:
        inline = {stored.id: stored for stored in facts.inline}
        return [inline[id].item() if id in inline else catalogue.items[id] for id in ids]

    trial, by_signal = trial_of(parent, probes, resolve), dict[tuple[str, str | None], list[Pair]]()
    for pair in pairs_of(trial):
        by_signal.setdefault((pair.attribute, pair.signal), []).append(pair)
    found = []
    for pair, *others in by_signal.values():
        if pair.pool_reach:
            found.append(_of_the_pool(pair, others))
            continue
        # Only names from the catalogue or the settings: an inline item's are a user's text, and without number.
        listed = (item for answer in pair.answers[:1] for item in answer.items if not item.inline)
        known = trial.outcomes or {name for item in listed for name in item.values}
        gains = {name: gain for name, gain in pair.gains.items() if name in catalogue.features}
        outcomes = {name: both for name, both in sorted(pair.outcomes.items()) if name in known}
        outcomes[ANSWERED] = float(pair.answered[0]), float(pair.answered[1])
        # No offer bounds a number. It could have fallen to nothing, unless a limit says otherwise.
        sizes = {
            name: max(map(abs, both)) for name, both in outcomes.items() if parent.facts and parent.facts.has_numbers
        }
        found.append(replace(pair, gains=gains, outcomes=outcomes, reaches={**sizes, **pair.reaches, ANSWERED: 1}))
    return found


def _of_the_pool(first: Pair, others: Iterable[Pair]) -> Pair:
    """The rates of selection under its two values. A pool counts once, as its candidates compete."""
    turns = {(first.value, first.other): 1, (first.other, first.value): -1}
    sides = [one.outcomes[SELECTED][::turn] for one in (first, *others) if (turn := turns.get((one.value, one.other)))]
    rates = fmean(one[0] for one in sides), fmean(one[1] for one in sides)
    return replace(first, outcomes={SELECTED: rates}, reaches={SELECTED: first.pool_reach or 1})
