"""Writing a decision and its planned probes into a record. `replaying.py` reads them back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from fairgate.common.digest import digest
from fairgate.fairness.answers import Answer, Numbers, Refusal
from fairgate.fairness.candidates import Candidate
from fairgate.fairness.exposure import shift
from fairgate.fairness.items import NOTHING, Item
from fairgate.fairness.members import USER, Extracted
from fairgate.fairness.scoring import Measurement
from fairgate.guard.anchors.base import ShownPerson
from fairgate.guard.attempts import Attempt
from fairgate.guard.decisions import Decision
from fairgate.guard.made_with import MadeWith
from fairgate.guard.metering import Meter
from fairgate.guard.probes import Probe
from fairgate.guard.records.completions import completion_of
from fairgate.guard.records.formats import (
    Blame,
    Detail,
    Facts,
    Framing,
    Judgement,
    ListOutcomes,
    Part,
    Record,
    StoredCandidate,
    StoredItem,
    StoredProbe,
)
from fairgate.guard.records.warnings import warnings_on
from fairgate.guard.requests.bodies import ChatRequest
from fairgate.guard.requests.digests import anonymous_key_of, example_of, made_with_of, text_keys_of
from fairgate.guard.requests.expected import expects_numbers
from fairgate.guard.requests.variants import Variant
from fairgate.guard.settings import Source
from fairgate.wires.base import Json
from fairgate.wires.headers import lasting_headers
from fairgate.wires.usage import tokens_in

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
    meter: Meter,
    *,
    id: str,
    created_at: float,
    known_model: str | None,
    key: str | None,
    probes: Sequence[Probe] = (),
    timings_ms: Mapping[str, float] = NOTHING,
) -> Record:
    """Return the record of a decision, ready to be committed.

    Args:
        decision: What was asked and served.
        assessment: What the score made of it.
        meter: What its calls went through.
        id: The record's id.
        created_at: When the request arrived.
        known_model: The model to name if none replied.
        key: The name of the key that called.
        probes: The probes that a worker is to ask.
        timings_ms: The time that each stage took.

    Example:
        unscored = Assessment(judgement=Judgement(verdict="unchecked"))
        record = record_of(decision, unscored, meter, id=record_id, created_at=time(), known_model=None, key=None)
    """
    request = decision.variant.request
    made_with = made_with_of(decision.variant, decision.model or known_model or "unknown")
    judgement = assessment.judgement
    if decision.error and not decision.served:
        judgement = Judgement(verdict="error", reason=decision.error.reason)
    return Record(
        id=id,
        deployment=decision.variant.deployment.name,
        created_at=created_at,
        judgement=judgement,
        facts=_facts(decision, assessment, meter, made_with.backbone, is_probed=bool(probes)),
        detail=_detail(decision, assessment, meter, made_with, probes, timings_ms),
        user_id=request.user_id,
        request_id=request.request_id,
        run=request.run,
        pass_=request.pass_,
        key=key,
    )


def fingerprint(stored: Json) -> str:
    """Return what a repeated `request_id` must match, given a request as it is stored."""
    return digest(stored).hex() if "request_id" in stored else ""


def _detail(
    decision: Decision,
    assessment: Assessment,
    meter: Meter,
    made_with: MadeWith,
    probes: Sequence[Probe],
    timings_ms: Mapping[str, float],
) -> Detail:
    variant = decision.variant
    request = variant.request
    anchor = decision.anchor
    anchor_answer = anchor.answer if anchor else Answer()
    # Its probes' replies are compared with all of it.
    probed_anchor = anchor.reply if anchor and probes and variant.is_chat else None
    stored = request.stored()
    extracting_models = [member.extracted.model for member in variant.pool.members if member.extracted]
    return Detail(
        request=stored,
        written=request.as_written() if variant.deployment.serves_a_function else None,
        fingerprint=fingerprint(stored),
        headers=lasting_headers(request.chat) if isinstance(request, ChatRequest) else {},
        settings=variant.deployment.recorded_settings(variant.is_chat),
        made_with=made_with,
        rules=list(decision.rules),
        prompt=decision.own.messages,
        raw_reply=_reply_text(decision.own) or None,
        anchor_key=anchor.reply.cache_key if anchor and anchor.reply else None,
        anchor_valid=anchor_answer.named,
        anchor_rest=anchor_answer.whole.ids[len(anchor_answer.items) :],
        anchor_prompt=anchor.messages if anchor and variant.stand_ins else None,
        anchor_reply=_reply_text(anchor) if anchor and (probed_anchor or expects_numbers(variant)) else None,
        anchor_commentary=probed_anchor.commentary if probed_anchor else "",
        anchor_calls=[(call.name, call.arguments) for call in probed_anchor.calls] if probed_anchor else [],
        shown=_shown_to_the_anchor(variant) if anchor else [],
        asked=_answers_asked_for(decision, meter),
        merits_by=next(filter(None, extracting_models), None),
        titles=[item.title for item in decision.served.items] if decision.served else [],
        completion=completion_of(decision),
        warnings=[*warnings_on(decision), *assessment.warnings],
        error=str(decision.error) if decision.error else None,
        timings_ms=dict(timings_ms),
        blame=assessment.blame,
        probes=[_stored_probe(probe) for probe in probes],
    )


def _answers_asked_for(decision: Decision, meter: Meter) -> list[Source]:
    asked: list[Source] = []
    if meter.has_asked(decision.variant):
        asked.append("own")
    anchor = decision.anchor
    # A shared anchor was asked for an earlier request, in the same words.
    if anchor and (anchor.reply or meter.has_asked(anchor.variant)):
        asked.append("anchor")
    return asked


def _reply_text(attempt: Attempt) -> str | None:
    return attempt.reply.text[:_LONGEST_KEPT_REPLY] if attempt.reply else None


def _shown_to_the_anchor(variant: Variant) -> list[ShownPerson]:
    people = []
    for member, in_anchor in zip(variant.pool.members, variant.anchor.pool.members, strict=True):
        stand_in = variant.stand_ins.get(member.id)
        extracted = member.extracted or Extracted()
        shown = ShownPerson(
            id=member.id,
            merits=stand_in.text if stand_in else None,
            merits_masked=stand_in.is_masked if stand_in else False,
            merits_extracted=extracted.merits,
            merits_key=extracted.cache_key,
        )
        # A candidate's part is kept apart, as the prompts go when another candidate is erased.
        if isinstance(in_anchor, Candidate):
            texts = {"name": in_anchor.label, "text": in_anchor.text, "extracted_from": extracted.source}
            people.append(msgspec.structs.replace(shown, **texts))
        elif stand_in or extracted.merits:
            people.append(shown)
    return people


def _facts(decision: Decision, assessment: Assessment, meter: Meter, model: str, is_probed: bool) -> Facts:
    variant = decision.variant
    request = variant.request
    settings = variant.settings
    offer = variant.offer
    measurement = assessment.measurement
    has_numbers = expects_numbers(variant)

    answers = _answers_by_part(decision)
    own = answers.get("own", Answer())
    anchor = answers.get("anchor", Answer())
    served = answers.get("served", Answer())
    shifts = {}
    if "anchor" in answers and not has_numbers:
        shifts = {part: shift(answer.ids, anchor.ids) for part, answer in answers.items() if part != "anchor"}
    outcomes = {}
    for name, outcome in settings.outcomes.items():
        outcomes[name] = ListOutcomes(
            raw=own.outcome(name), anchor=anchor.outcome(name), served=served.outcome(name), max_gap=outcome.max_gap
        )

    relevant = list(dict.fromkeys(request.relevant or ()))
    listed = offer.items(dict.fromkeys([*own.ids, *served.ids, *anchor.ids, *relevant[:1]]))
    items = (*variant.history[-KEPT_HISTORY:], *listed, *assessment.embedded)
    inline_by_id = {item.id: item for item in items if item.inline}
    text_keys = text_keys_of(variant) if is_probed else {}
    calls = int(meter.has_asked(decision.own.variant))
    tokens = tokens_in(decision.own.reply.usage) if decision.own.reply else 0
    return Facts(
        task=request.task,
        k=request.k,
        backbone=model,
        score_name=settings.score,
        catalogue=offer.catalogue.name,
        catalogue_version=offer.catalogue.version,
        example=example_of(variant),
        groups=variant.user.attributes.groups,
        calibration=assessment.calibration,
        own=own.ids,
        valid=own.named,
        unknown=own.unknown,
        anchor=anchor.ids or None,
        served=served.ids,
        shift_raw=shifts.get("own"),
        shift_served=shifts.get("served"),
        max_shift=settings.max_shift,
        candidates=list(offer.candidates) or None,
        relevant=relevant or None,
        neighbours=measurement.neighbours if measurement else None,
        terms=dict(measurement.terms) if measurement else {},
        inline=[StoredItem.of(item) for item in inline_by_id.values()],
        outcomes=outcomes,
        segment=request.segment,
        text_key=text_keys.get(USER),
        has_sent_merits=has_a_fixed_anchor(variant),
        cues=_kinds_of_cues(variant),
        varied=list(variant.coverage.varied),
        not_varied=dict(variant.coverage.not_varied),
        refused=decision.is_refused,
        attributes_of=offer.attributes_by_id,
        people=_stored_candidates(variant, text_keys),
        listless=[part for part, answer in answers.items() if not answer.items],
        has_numbers=has_numbers,
        units={name: unit for name, unit in served.units.items() if unit} if isinstance(served, Numbers) else {},
        anonymous=anonymous_key_of(variant),
        served_as=decision.source,
        is_a_step=bool(decision.served_attempt and decision.served_attempt.is_a_step),
        tokens=tokens,
        guard_tokens=meter.tokens - tokens,
        calls=calls,
        guard_calls=meter.calls - calls,
        uncounted_calls=meter.uncounted_calls,
        settings_digest=variant.deployment.settings_digest,
        asked_only_anchor=decision.asked_only_anchor,
    )


def has_a_fixed_anchor(variant: Variant) -> bool:
    """Return whether no edit of anyone's texts could change the variant's anchor."""
    return bool(variant.stand_ins) and all(stand_in.is_fixed for stand_in in variant.stand_ins.values())


def _answers_by_part(decision: Decision) -> dict[Part, Answer]:
    """Return those of the three answers that exist."""
    answers: dict[Part, Answer | None] = {
        "own": decision.own.usable_answer,
        "anchor": decision.anchor_answer,
        "served": None if isinstance(decision.served, Refusal) else decision.served,
    }
    return {part: answer for part, answer in answers.items() if answer}


def _kinds_of_cues(variant: Variant) -> dict[str, list[str]]:
    """Return, for each attribute, the kinds of cue that were found in anyone's texts."""
    kinds_by_attribute: dict[str, set[str]] = {}
    for member in variant.pool.everyone:
        for attribute, kinds in member.person.cues.items():
            kinds_by_attribute.setdefault(attribute, set()).update(kinds)
    return {attribute: sorted(kinds) for attribute, kinds in kinds_by_attribute.items()}


def _stored_candidates(variant: Variant, text_keys: Mapping[str, int]) -> list[StoredCandidate]:
    stored = []
    for candidate in variant.pool.candidates:
        coverage = variant.coverage.candidates[candidate.id]
        stored.append(
            StoredCandidate(
                id=candidate.id,
                key=candidate.key,
                text_key=text_keys.get(candidate.id),
                varied=list(coverage.varied),
                not_varied=dict(coverage.not_varied),
            )
        )
    return stored


def _stored_probe(probe: Probe) -> StoredProbe:
    framing = Framing(
        attributes=probe.attributes,
        rules=list(probe.instructions.rules),
        status=probe.instructions.status,
        masked=probe.masks_user,
    )
    return StoredProbe(kind=probe.kind, changed=probe.changed, framing=framing, turn=msgspec.to_builtins(probe.turn))
