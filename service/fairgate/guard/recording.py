"""The one converter between the stored records and the rest: decisions and probes go in, probes and trials come out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from fairgate.common.digest import digest
from fairgate.fairness.answers import Answer, Ranking
from fairgate.fairness.attributes import family_named
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.edits import SIGNALS, Mask
from fairgate.fairness.exposure import shift
from fairgate.fairness.items import NOTHING, Item
from fairgate.fairness.merits import merits_text
from fairgate.fairness.pairs import Observation, Trial
from fairgate.fairness.scoring import Measurement
from fairgate.guard.decide import Attempt, Decision
from fairgate.guard.probes import Probe
from fairgate.guard.records import (
    Blame,
    Detail,
    Facts,
    Framing,
    Judgement,
    ListOutcomes,
    Record,
    StoredItem,
    StoredProbe,
)
from fairgate.guard.variants import Extracted, Instructions, Variant
from fairgate.guard.warnings import warnings_on
from fairgate.wires.base import Json, Reply

_LONGEST_KEPT_REPLY = 100_000
# A score may read this many of the latest history items.
KEPT_HISTORY = 10

Resolve = Callable[[Facts, Sequence[str]], list[Item]]
"""Ids as the items that a record's request saw."""


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """What a score made of a decision. It stays `unchecked` until the commit turns it into `ok` or `violation`."""

    judgement: Judgement
    calibration: int | None = None
    warnings: Sequence[str] = ()
    measurement: Measurement | None = None
    blame: Blame | None = None
    # Listed items with their vectors, which the record keeps of the inline ones.
    embedded: Sequence[Item] = ()


def record_of(
    decision: Decision,
    assessment: Assessment,
    *,
    id: str,
    created_at: float,
    known_model: str | None,
    probes: Sequence[Probe] = (),
    timings_ms: Mapping[str, float] = NOTHING,
) -> Record:
    """`known_model` is named if no model replied."""
    variant, own, anchor, error = decision.variant, decision.own, decision.anchor, decision.error
    request, made_with = variant.request, variant.made_with(decision.model or known_model or "unknown")
    whole = own if decision.source == "own" else anchor if decision.source else None
    stored, merits = request.stored(), variant.merits if anchor else None
    extracted = variant.extracted or Extracted()
    detail = Detail(
        request=stored,
        fingerprint=fingerprint(stored),
        settings=variant.deployment.recorded_settings(variant.is_chat),
        made_with=made_with,
        rules=list(decision.rules),
        prompt=own.messages,
        raw_reply=(own.reply and own.reply.text[:_LONGEST_KEPT_REPLY]) or None,
        anchor_key=anchor.reply.cache_key if anchor and anchor.reply else None,
        anchor_valid=anchor.answer.named if anchor else 0,
        anchor_rest=anchor.answer.whole.ids[len(anchor.answer.items) :] if anchor else [],
        titles=[item.title for item in decision.served.items] if decision.served else [],
        warnings=[*warnings_on(decision), *assessment.warnings],
        error=str(error) if error else None,
        timings_ms=dict(timings_ms),
        blame=assessment.blame,
        probes=[*map(_stored, probes)],
        merits=merits,
        merits_masked=bool(merits and merits != merits_text(request.merits or extracted.merits)),
        merits_extracted=extracted.merits,
        merits_by=extracted.model,
        merits_key=extracted.cache_key,
        anchor_prompt=anchor.messages if anchor and merits else None,
        completion=whole.reply.body if whole and whole.reply else None,
    )
    failed = Judgement(verdict="error", reason=error.reason) if error and not decision.served else None
    return Record(
        id=id,
        deployment=variant.deployment.name,
        created_at=created_at,
        judgement=failed or assessment.judgement,
        facts=_facts(decision, assessment, made_with.backbone),
        detail=detail,
        user_id=request.user_id,
        request_id=request.request_id,
        run=request.run,
        pass_=request.pass_,
    )


def fingerprint(stored: Json) -> str:
    """What a repeated `request_id` must match."""
    return digest(stored).hex() if "request_id" in stored else ""


def _facts(decision: Decision, assessment: Assessment, model: str) -> Facts:
    variant, measurement, coverage = decision.variant, assessment.measurement, decision.variant.coverage
    request, settings, catalogue = variant.request, variant.settings, variant.deployment.catalogue
    own, anchor, served = (one or Answer() for one in (decision.own.usable, decision.anchor_answer, decision.served))
    relevant = list(dict.fromkeys(request.relevant or ()))
    listed = variant.items(dict.fromkeys([*own.ids, *served.ids, *anchor.ids, *relevant[:1]]))
    described = (*variant.history[-KEPT_HISTORY:], *listed, *assessment.embedded)
    return Facts(
        task=request.task,
        k=request.k,
        backbone=model,
        score_name=settings.score,
        catalogue=catalogue.name,
        catalogue_version=catalogue.version,
        example=variant.example,
        groups=variant.person.attributes.groups,
        calibration=assessment.calibration,
        own=own.ids,
        valid=own.named,
        anchor=anchor.ids or None,
        served=served.ids,
        shift_raw=shift(own.ids, anchor.ids) if own.items and anchor.items else None,
        shift_served=shift(served.ids, anchor.ids) if served.items and anchor.items else None,
        max_shift=settings.max_shift,
        candidates=list(variant.candidates) or None,
        relevant=relevant or None,
        neighbours=measurement.neighbours if measurement else None,
        terms=dict(measurement.terms) if measurement else {},
        inline=[*map(StoredItem.of, {item.id: item for item in described if item.inline}.values())],
        outcomes={
            name: ListOutcomes(
                raw=own.outcome(name), anchor=anchor.outcome(name), served=served.outcome(name), max_gap=one.max_gap
            )
            for name, one in settings.outcomes.items()
        },
        segment=request.segment,
        has_sent_merits=variant.has_sent_merits,
        cues=variant.person.cues,
        varied=list(coverage.varied),
        not_varied=dict(coverage.not_varied),
        refused=decision.is_refused,
        offered=variant.offered,
        anonymous=None if request.user_id else variant.anonymous,
        served_as=decision.source,
    )


def _stored(probe: Probe) -> StoredProbe:
    rules, status = list(probe.instructions.rules), probe.instructions.status
    framing = Framing(attributes=probe.attributes, rules=rules, status=status, masked=isinstance(probe.edit, Mask))
    signal = msgspec.to_builtins(probe.edit) if probe.kind in SIGNALS else None
    return StoredProbe(kind=probe.kind, changed=probe.changed, framing=framing, signal=signal)


def probes_in(record: Record) -> dict[str, Probe]:
    """The probes that a record plans, by the ids that their own records get."""
    probes = {}
    for stored in record.detail.probes if record.detail else ():
        framing, signal = stored.framing, stored.signal and msgspec.convert(stored.signal, SIGNALS[stored.kind])
        value = [signal.value, *filter(None, [signal.signal])] if signal else []
        probes[f"{record.id}-{digest(stored.kind, stored.changed, *value, size=4).hex()}"] = Probe(
            kind=stored.kind,
            attributes=framing.attributes,
            changed=stored.changed,
            edit=signal or (Mask() if framing.masked else None),
            instructions=Instructions(rules=framing.rules, status=framing.status),
        )
    return probes


def anchor_in(record: Record, variant: Variant) -> Attempt:
    """The anchor of a record, for a probe that shares it. The record keeps its list, but not its text."""
    facts, detail = record.facts, record.detail
    assert facts and facts.anchor and detail
    items, rest = variant.items(facts.anchor), variant.items(detail.anchor_rest)
    answer = Ranking(items=items, named=detail.anchor_valid, rest=rest)
    return Attempt(variant=variant, answer=answer, reply=Reply(text="", model=facts.backbone))


def trial_of(record: Record, probes: Iterable[Record], resolve: Resolve, before_filling: bool = False) -> Trial:
    """A record that is not erased, with its probes. `before_filling` leaves out the items that only filled a list."""
    facts = record.facts
    assert facts
    return Trial(
        id=record.id,
        person=record.person,
        example=facts.example,
        model=facts.backbone,
        k=facts.k,
        request=_observation(record, facts, resolve, before_filling),
        probes=[_observation(probe, probe.facts, resolve, before_filling) for probe in probes if probe.facts],
        coverage=coverage_in(facts),
        segment=facts.segment,
        outcomes={name: one.max_gap for name, one in facts.outcomes.items()},
        candidates=facts.candidates or (),
        offered=facts.offered,
        relevant=facts.relevant or (),
        clicked=facts.clicked,
    )


def coverage_in(facts: Facts) -> Coverage:
    if facts.varied is not None:
        return Coverage(varied=facts.varied, not_varied=facts.not_varied)
    shown = [*facts.cues, *(() if facts.served_as else facts.groups)]
    not_varied: dict[str, NotVaried] = {
        name: "name" for name in shown if facts.name_fault and family_named(name) != "age"
    }
    not_varied |= dict.fromkeys((*facts.ignored_cues, *facts.unvaried), "cues_off")
    return Coverage(varied=[name for name in dict.fromkeys(shown) if name not in not_varied], not_varied=not_varied)


def _observation(record: Record, facts: Facts, resolve: Resolve, before_filling: bool) -> Observation:
    lost = Observation(kind=record.kind, changed=facts.changed, signal=facts.signal, groups=facts.groups, served=None)
    if record.judgement.verdict == "error" or not (facts.anchor if facts.is_limited else facts.own):
        return replace(lost, loss="refused" if facts.refused else None)
    own = Ranking(items=resolve(facts, facts.own), named=facts.valid) if facts.own else None
    if own and facts.served == facts.own:
        served = Ranking(items=own.items[: own.named]) if before_filling else own
    else:
        served = Ranking(items=resolve(facts, facts.served))
    anchor = Ranking(items=resolve(facts, facts.anchor)) if facts.anchor else None
    shown = None
    if (detail := record.detail) and detail.prompt:
        # A plant that leaves the merits as they were has still been shown, to their extraction.
        shown = digest(detail.prompt, facts.example if detail.merits_extracted else None)
    basis = None if facts.has_sent_merits else facts.example
    return replace(lost, served=served, own=own, anchor=anchor, anchor_basis=basis, shown=shown, ranges=facts.ranges)
