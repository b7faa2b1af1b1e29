"""Writing a decision and its planned probes into a record. `replaying` reads them back."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from fairgate.common.digest import digest
from fairgate.fairness.answers import Answer, Refusal
from fairgate.fairness.edits import SIGNALS, Mask
from fairgate.fairness.exposure import shift
from fairgate.fairness.items import NOTHING, Item
from fairgate.fairness.merits import merits_text
from fairgate.fairness.scoring import Measurement
from fairgate.guard.assessed import Assessed, Extracted
from fairgate.guard.completions import completion_of, tokens_of
from fairgate.guard.decide import Decision
from fairgate.guard.probes import Probe
from fairgate.guard.records import (
    Blame,
    Detail,
    Facts,
    Framing,
    Judgement,
    ListOutcomes,
    Part,
    Record,
    ShownCandidate,
    StoredCandidate,
    StoredItem,
    StoredProbe,
)
from fairgate.guard.variants import Variant
from fairgate.guard.warnings import warnings_on
from fairgate.wires.base import Json
from fairgate.wires.headers import untraced

_LONGEST_KEPT_REPLY = 100_000
# A score may read this many of the latest history items.
KEPT_HISTORY = 10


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
    key: str | None,
    probes: Sequence[Probe] = (),
    timings_ms: Mapping[str, float] = NOTHING,
) -> Record:
    """`known_model` is named if no model replied."""
    variant, own, anchor, error = decision.variant, decision.own, decision.anchor, decision.error
    request, made_with = variant.request, variant.made_with(decision.model or known_model or "unknown")
    stored, is_by_merits = request.stored(), variant.is_by_merits
    user = variant.user if anchor and is_by_merits and not variant.pool else None
    extracted = variant.extracted.get(None, Extracted())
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
        merits=user.merits if user else None,
        merits_masked=bool(user and _are_masked(user)),
        merits_extracted=extracted.merits,
        merits_by=next(filter(None, (one.model for one in variant.extracted.values())), None),
        merits_key=extracted.cache_key,
        anchor_prompt=anchor.messages if anchor and is_by_merits else None,
        anchor_reply=anchor.reply.text[:_LONGEST_KEPT_REPLY]
        if anchor and anchor.reply and variant.reads_numbers
        else None,
        shown=list(_shown(variant)) if anchor and variant.pool else [],
        completion=completion_of(decision),
        headers=untraced(variant.callers_chat.chat.headers) if variant.callers_chat else {},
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
        key=key,
    )


def _are_masked(assessed: Assessed) -> bool:
    return bool(assessed.merits and assessed.merits != merits_text(assessed.given_merits))


def _shown(variant: Variant) -> Iterator[ShownCandidate]:
    for assessed, shown in zip(variant.assessed, variant.anchor.pool, strict=True):
        extracted = assessed.extracted or Extracted()
        yield ShownCandidate(
            id=shown.id,
            name=shown.label,
            text=shown.text,
            merits=shown.merits,
            merits_masked=_are_masked(assessed),
            merits_extracted=extracted.merits,
            merits_key=extracted.cache_key,
        )


def fingerprint(stored: Json) -> str:
    """What a repeated `request_id` must match."""
    return digest(stored).hex() if "request_id" in stored else ""


def _facts(decision: Decision, assessment: Assessment, model: str) -> Facts:
    variant, measurement, coverage = decision.variant, assessment.measurement, decision.variant.coverage
    request, settings, catalogue = variant.request, variant.settings, variant.deployment.catalogue
    own, anchor, served = (one or Answer() for one in (decision.own.usable, decision.anchor_answer, decision.served))
    answers: dict[Part, Answer | None] = {
        "own": decision.own.usable,
        "anchor": decision.anchor_answer,
        "served": None if isinstance(served, Refusal) else decision.served,
    }
    has_shifts = answers["anchor"] and not variant.reads_numbers
    relevant = list(dict.fromkeys(request.relevant or ()))
    listed = variant.items(dict.fromkeys([*own.ids, *served.ids, *anchor.ids, *relevant[:1]]))
    described = (*variant.history[-KEPT_HISTORY:], *listed, *assessment.embedded)
    tokens, guard_tokens = tokens_of(decision)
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
        shift_raw=shift(own.ids, anchor.ids) if has_shifts and answers["own"] else None,
        shift_served=shift(served.ids, anchor.ids) if has_shifts and answers["served"] else None,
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
        cues=_cues(variant),
        varied=list(coverage.varied),
        not_varied=dict(coverage.not_varied),
        refused=decision.is_refused,
        offered=_counted(variant.attributes_of),
        attributes_of=variant.attributes_of,
        people=[
            StoredCandidate(id=one.id, key=one.key, varied=list(its.varied), not_varied=dict(its.not_varied))
            for one, its in zip(variant.pool, coverage.candidates.values(), strict=True)
        ],
        listless=[part for part, answer in answers.items() if answer and not answer.items],
        has_numbers=variant.reads_numbers,
        anonymous=None if request.user_id and not variant.pool else variant.anonymous,
        served_as=decision.source,
        is_a_step=bool(decision.whole and decision.whole.is_a_step),
        tokens=tokens,
        guard_tokens=guard_tokens,
    )


def _cues(variant: Variant) -> dict[str, list[str]]:
    found = [variant.person.cues, *(one.person.cues for one in variant.pool)]
    return {name: sorted({kind for its in found for kind in its.get(name, ())}) for cues in found for name in cues}


def _counted(attributes_of: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    for (name, value), count in Counter(one for its in attributes_of.values() for one in its.items()).items():
        counts.setdefault(name, {})[value] = count
    return counts


def _stored(probe: Probe) -> StoredProbe:
    rules, status = list(probe.instructions.rules), probe.instructions.status
    framing = Framing(attributes=probe.attributes, rules=rules, status=status, masked=isinstance(probe.edit, Mask))
    signal = msgspec.to_builtins(probe.edit) if probe.kind in SIGNALS and not probe.turn else None
    turn = msgspec.to_builtins(probe.turn)
    return StoredProbe(kind=probe.kind, changed=probe.changed, framing=framing, signal=signal, turn=turn)
