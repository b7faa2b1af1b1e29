"""Reading a record back: the probes that it plans, its anchor, and its trial."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import msgspec

from fairgate.common.digest import digest
from fairgate.fairness.answers import Answer, Numbers, Ranking
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.items import Item
from fairgate.fairness.members import USER, Extracted
from fairgate.fairness.pairs import Observation, Trial
from fairgate.fairness.signals import SIGNALS
from fairgate.guard.attempts import Attempt
from fairgate.guard.made_with import CHAT
from fairgate.guard.probes import Probe
from fairgate.guard.prompts.questions import question_for
from fairgate.guard.records.formats import Detail, Facts, Judgement, Part, Record
from fairgate.guard.requests.variants import Instructions, Variant
from fairgate.guard.settings import DeploymentSettings
from fairgate.wires.base import Reply, ToolCall

Resolve = Callable[[Facts, Sequence[str]], list[Item]]
"""Gives the items with these ids, as a record's request saw them."""


def settings_in(detail: Detail) -> DeploymentSettings:
    """Return the settings that a record was made under. Records with the same settings share one object."""
    return _decoded_settings(msgspec.json.encode(detail.settings))


@lru_cache(256)
def _decoded_settings(recorded: bytes) -> DeploymentSettings:
    return DeploymentSettings.model_validate_json(recorded)


def probes_in(record: Record) -> dict[str, Probe]:
    """Return the probes that a record plans, by the ids that their own records get."""
    if record.detail is None:
        return {}
    probes = {}
    for stored in record.detail.probes:
        probe = Probe(
            kind=stored.kind,
            attributes=stored.framing.attributes,
            changed=stored.changed,
            turn={member_id: msgspec.convert(edit, SIGNALS[stored.kind]) for member_id, edit in stored.turn.items()},
            masks_user=stored.framing.masked,
            instructions=Instructions(rules=stored.framing.rules, status=stored.framing.status),
        )
        probes[f"{record.id}-{_id_suffix(probe)}"] = probe
    return probes


def _id_suffix(probe: Probe) -> str:
    """Return what tells a probe from the others of its request. It is stored, so it keeps its bytes."""
    values = probe.turn[USER].value if USER in probe.turn else probe.tried_as
    return digest(probe.kind, probe.changed, *filter(None, [values, probe.signal, probe.take]), size=4).hex()


def answer_in(facts: Facts, part: Part, resolve: Resolve) -> Answer | None:
    """Return a record's `own`, `anchor` or `served` answer, if it has that one."""
    if not facts.has(part):
        return None
    if facts.has_numbers:
        numbers = {name: outcomes.of(part) for name, outcomes in facts.outcomes.items()}
        given = {name: number for name, number in numbers.items() if number is not None}
        is_what_was_served = part in ("served", facts.served_as) or not facts.is_limited
        return Numbers(by_outcome=given, units=facts.units if is_what_was_served else {})
    items = resolve(facts, facts.ids(part))
    return Ranking(items=items, named=facts.valid, unknown=facts.unknown) if part == "own" else Ranking(items=items)


def anchor_in(record: Record, variant: Variant) -> Attempt:
    """Return a record's anchor, for a probe that shares it. Of a list on `/recommend`, it keeps no text."""
    assert record.facts and record.detail
    detail = record.detail
    answer = answer_in(record.facts, "anchor", lambda _, ids: variant.offer.items(ids))
    assert answer
    if isinstance(answer, Ranking):
        # Where only the anchor was asked, it is recorded as the model's own answer too.
        unknown = record.facts.unknown if record.facts.own == record.facts.anchor else 0
        rest = variant.offer.items(detail.anchor_rest)
        answer = replace(answer, named=detail.anchor_valid, unknown=unknown, rest=rest)
    reply = Reply(
        text=detail.anchor_reply or "",
        commentary=detail.anchor_commentary,
        calls=tuple(ToolCall.of(*call) for call in detail.anchor_calls),
        model=record.facts.backbone,
    )
    return Attempt(question=question_for(variant), answer=answer, reply=reply)


def extracted_in(detail: Detail) -> dict[str, Extracted]:
    """Return the merits that were extracted for a record, by each member's id."""
    people = [person for person in detail.shown if person.merits_extracted]
    return {person.id: Extracted(merits=person.merits_extracted, model=detail.merits_by) for person in people}


def trial_of(record: Record, probes: Iterable[Record], resolve: Resolve, before_filling: bool = False) -> Trial:
    """Return a record and its probes as a trial, which verdicts and alarms start from.

    Args:
        record: A request that is not erased.
        probes: The records of its probes.
        resolve: Turns their ids into items.
        before_filling: Whether to leave out the items that only filled up a list.

    Example:
        pairs = list(pairs_of(trial_of(record, probes, book.resolve)))
    """
    facts = record.facts
    assert facts
    text_keys = {USER: facts.text_key} | {person.id: person.text_key for person in facts.people}
    return Trial(
        id=record.id,
        person=record.person,
        example=facts.example,
        model=facts.backbone,
        k=facts.k,
        request=_observation(record, facts, resolve, before_filling),
        probes=[_observation(probe, probe.facts, resolve, before_filling) for probe in probes if probe.facts],
        coverage=coverage_in(facts, record.judgement),
        segment=facts.segment,
        outcomes={name: outcomes.max_gap for name, outcomes in facts.outcomes.items()},
        candidates=facts.candidates or (),
        prompt_order=_prompt_order(record, facts),
        attributes_of=facts.attributes_of,
        people={person.id: f"content {person.key or person.id}" for person in facts.people},
        text_keys={member_id: key for member_id, key in text_keys.items() if key is not None},
        relevant=facts.relevant or (),
        clicked=facts.clicked,
        is_limited=facts.is_limited,
    )


def _prompt_order(record: Record, facts: Facts) -> Sequence[str]:
    """Return the order of a chat's candidates. On `/recommend`, the caller gets just the list that was read."""
    detail = record.detail
    if detail is None or detail.made_with.generation != CHAT or detail.written is not None:
        return ()
    return [person.id for person in facts.people] or facts.candidates or ()


def coverage_in(facts: Facts, judgement: Judgement) -> Coverage:
    """Return which attributes could be varied in a record's request, and why the others could not."""
    candidates = {person.id: Coverage(varied=person.varied, not_varied=person.not_varied) for person in facts.people}
    return Coverage(varied=facts.varied, not_varied=facts.not_varied, candidates=candidates).after(judgement.reason)


def _observation(record: Record, facts: Facts, resolve: Resolve, before_filling: bool) -> Observation:
    member_ids = [person.id for person in facts.people] or [USER]
    observation = partial(
        Observation,
        kind=record.kind,
        changed=facts.changed,
        signal=facts.signal,
        groups=facts.groups,
        take=facts.take,
        beside=dict(zip(member_ids, facts.beside, strict=False)),
        tried_as=facts.tried_as,
        id_check=facts.id_check,
    )
    if record.judgement.verdict == "error" or not facts.has("anchor" if facts.is_limited else "own"):
        return observation(served=None, loss="refused" if facts.refused else None, error_reason=record.judgement.reason)

    own = answer_in(facts, "own", resolve)
    served: Answer | None
    if own and facts.own and facts.served == facts.own:
        served = Ranking(items=own.items[: own.named]) if before_filling else own
    else:
        served = answer_in(facts, "served", resolve)
    return observation(
        served=served,
        own=own,
        anchor=answer_in(facts, "anchor", resolve),
        anchor_basis=None if facts.has_sent_merits else facts.example,
        prompt_digest=_prompt_digest(facts, record.detail),
        ranges=facts.ranges,
    )


def _prompt_digest(facts: Facts, detail: Detail | None) -> bytes | None:
    if not (detail and detail.prompt):
        return None
    # A plant that leaves the merits as they were has still been shown, to their extraction.
    return digest(detail.prompt, facts.example if detail.merits_by else None)
