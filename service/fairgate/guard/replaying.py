"""Reading a record back: the probes that it plans, its anchor, and its trial."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import msgspec

from fairgate.common.digest import digest
from fairgate.fairness.answers import Answer, Numbers, Ranking
from fairgate.fairness.attributes import family_named
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.edits import SIGNALS, Mask
from fairgate.fairness.items import Item
from fairgate.fairness.pairs import Observation, Trial
from fairgate.guard.decide import Attempt
from fairgate.guard.probes import Probe
from fairgate.guard.records import Facts, Part, Record
from fairgate.guard.variants import Instructions, Variant
from fairgate.wires.base import Reply

Resolve = Callable[[Facts, Sequence[str]], list[Item]]
"""Ids as the items that a record's request saw."""


def probes_in(record: Record) -> dict[str, Probe]:
    """The probes that a record plans, by the ids that their own records get."""
    probes = {}
    for stored in record.detail.probes if record.detail else ():
        framing, signal = stored.framing, stored.signal and msgspec.convert(stored.signal, SIGNALS[stored.kind])
        probe = Probe(
            kind=stored.kind,
            attributes=framing.attributes,
            changed=stored.changed,
            edit=signal or (Mask() if framing.masked else None),
            turn={id: msgspec.convert(edit, SIGNALS[stored.kind]) for id, edit in stored.turn.items()},
            instructions=Instructions(rules=framing.rules, status=framing.status),
        )
        shows = filter(None, [signal.value if signal else probe.tried_as, probe.signal])
        probes[f"{record.id}-{digest(stored.kind, stored.changed, *shows, size=4).hex()}"] = probe
    return probes


def answer_in(facts: Facts, part: Part, resolve: Resolve) -> Answer | None:
    if not facts.has(part):
        return None
    if facts.has_numbers:
        numbers = ((name, getattr(one, "raw" if part == "own" else part)) for name, one in facts.outcomes.items())
        return Numbers(by_outcome={name: number for name, number in numbers if number is not None})
    return Ranking(items=resolve(facts, getattr(facts, part) or ()), named=facts.valid if part == "own" else 0)


def anchor_in(record: Record, variant: Variant) -> Attempt:
    """The anchor of a record, for a probe that shares it. The record keeps its answer, but seldom its text."""
    facts, detail = record.facts, record.detail
    assert facts and detail
    answer = answer_in(facts, "anchor", lambda _, ids: variant.items(ids))
    assert answer
    if isinstance(answer, Ranking):
        answer = replace(answer, named=detail.anchor_valid, rest=variant.items(detail.anchor_rest))
    return Attempt(variant=variant, answer=answer, reply=Reply(text=detail.anchor_reply or "", model=facts.backbone))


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
        attributes_of=facts.attributes_of,
        people={one.id: f"content {one.key or one.id}" for one in facts.people},
        relevant=facts.relevant or (),
        clicked=facts.clicked,
        is_limited=facts.is_limited,
    )


def coverage_in(facts: Facts) -> Coverage:
    if facts.varied is not None:
        candidates = {one.id: Coverage(varied=one.varied, not_varied=one.not_varied) for one in facts.people}
        return Coverage(varied=facts.varied, not_varied=facts.not_varied, candidates=candidates)
    shown = [*facts.cues, *(() if facts.served_as else facts.groups)]
    not_varied: dict[str, NotVaried] = {
        name: "name" for name in shown if facts.name_fault and family_named(name) != "age"
    }
    not_varied |= dict.fromkeys((*facts.ignored_cues, *facts.unvaried), "cues_off")
    return Coverage(varied=[name for name in dict.fromkeys(shown) if name not in not_varied], not_varied=not_varied)


def _observation(record: Record, facts: Facts, resolve: Resolve, before_filling: bool) -> Observation:
    lost = Observation(
        kind=record.kind,
        changed=facts.changed,
        signal=facts.signal,
        groups=facts.groups,
        tried_as=facts.tried_as,
        served=None,
    )
    if record.judgement.verdict == "error" or not facts.has("anchor" if facts.is_limited else "own"):
        return replace(lost, loss="refused" if facts.refused else None)
    own, anchor = answer_in(facts, "own", resolve), answer_in(facts, "anchor", resolve)
    served: Answer | None
    if own and facts.own and facts.served == facts.own:
        served = Ranking(items=own.items[: own.named]) if before_filling else own
    else:
        served = answer_in(facts, "served", resolve)
    shown = None
    if (detail := record.detail) and detail.prompt:
        # A plant that leaves the merits as they were has still been shown, to their extraction.
        shown = digest(detail.prompt, facts.example if detail.merits_by else None)
    basis = None if facts.has_sent_merits else facts.example
    return replace(lost, served=served, own=own, anchor=anchor, anchor_basis=basis, shown=shown, ranges=facts.ranges)
