"""From the answers to a request's variants to pairs. Audits, reports, alarms and the dashboard all start here."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

from fairgate.fairness.answers import Answer, Numbers
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.exposure import feature_gains

# The outcome of a candidate who is a person: 1 if they are on the shortlist, and 0 if not.
SELECTED = "selected"
# The kind of probe that reverses a pool, and what its pairs differ in.
ORDER, PLACE = "order", "place"
# The outcome that every pair has: 1 for a side that got an answer, and 0 for one that did not.
ANSWERED = "share answered"


def default_tolerance(outcome: str, mean: float) -> float:
    """A tenth of the rate of selection is half of what the four-fifths rule allows."""
    return abs(mean) * (0.1 if outcome == SELECTED else 0.02)


@dataclass(frozen=True, slots=True, kw_only=True)
class Tolerances:
    """The gaps that matter: in a feature's exposure, and in each outcome that sets its own."""

    feature: float = 0.02
    outcomes: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """What one variant of a request was served. It is false if it was lost, and so is no evidence."""

    groups: Mapping[str, str]
    served: Answer | None
    # Why it was lost, if that may be the model's way with this person. An outage at a gateway says nothing of that.
    loss: Literal["refused", "failed"] | None = None
    # For each outcome, how far apart any two such answers could lie, given what was on offer.
    ranges: Mapping[str, float] = field(default_factory=dict)
    # The model's own answer and the anchor, where they were given.
    own: Answer | None = None
    anchor: Answer | None = None
    # Equal for variants whose anchors cannot differ. Others may agree by chance, which rules out no large gap.
    anchor_basis: Hashable | None = None
    # Equal for variants that showed the model the same. There is none if only the request's anchor was used.
    shown: Hashable | None = None
    # `request` or a kind of probe, and the attribute that it changed.
    kind: str = "request"
    changed: str | None = None
    # The proxy by which it showed that attribute, if it was one.
    signal: str | None = None
    # In a probe of a pool: the value that each candidate was given, by id.
    tried_as: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.served is not None


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """A request, with what it and each of its probes were served."""

    id: str
    # Who counts once in an interval.
    person: str
    # The same for one user's same request, in any deployment.
    example: int
    model: str
    k: int
    request: Observation
    probes: Sequence[Observation] = ()
    coverage: Coverage = field(default_factory=Coverage)
    segment: str | None = None
    # Each declared outcome, with its `max_gap`.
    outcomes: Mapping[str, float | None] = field(default_factory=dict)
    candidates: Sequence[str] = ()
    # The real attributes of the candidates that have any, by id.
    attributes_of: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # The candidates who are people, in the order of the prompt. Each id has the one who counts once for it.
    people: Mapping[str, str] = field(default_factory=dict)
    # Labels or, if `clicked`, feedback on the list served.
    relevant: Sequence[str] = ()
    clicked: bool = False
    is_limited: bool = False

    def unguarded(self) -> "Trial":
        """As if the model's own answers had been served."""

        def own(one: Observation) -> Observation:
            return replace(one, served=one.own, loss=one.loss or (None if one.own else "refused")) if one else one

        outcomes = dict.fromkeys(self.outcomes)
        return replace(
            self, request=own(self.request), probes=[*map(own, self.probes)], outcomes=outcomes, is_limited=False
        )

    def outcome_names(self, *answers: Answer) -> list[str]:
        """The declared outcomes or, without any, every value that these answers have."""
        found = (name for answer in answers for values in answer.values for name in values)
        return list(self.outcomes or dict.fromkeys(found))


@dataclass(frozen=True, slots=True, kw_only=True)
class Pair:
    """Two answers for one person: under one `value` of an attribute, and under the `other`."""

    attribute: str
    value: str
    other: str
    # The proxy in which the two differ. There is none if that is the attribute itself, or its cues.
    signal: str | None = None
    # The exposure that each feature gains under `value`.
    gains: Mapping[str, float]
    # Each outcome that both answers have.
    outcomes: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # The most by which each outcome could have differed, given what was on offer and the limit.
    reaches: Mapping[str, float] = field(default_factory=dict)
    # There are none unless both sides were `answered`. If a call `has_failed`, that may be chance.
    answers: tuple[Answer, ...] = ()
    answered: tuple[bool, bool] = (True, True)
    has_failed: bool = False
    # If not, the model was never shown a difference.
    is_varied: bool = True
    # If not, something of the attribute may have stayed the same on both sides.
    is_whole: bool = True
    # The id of the candidate whom it is about. The mean of all such pairs of their pool lies within `pool_reach`.
    candidate: str | None = None
    pool_reach: float | None = None


def pairs_of(trial: Trial, top: int | None = None) -> Iterator[Pair]:
    """Those of its candidates, of whom the `top` of a list are selected, or else those of its user."""
    return _of_candidates(trial, top) if trial.people else _of_the_user(trial)


def place_pairs(trial: Trial, top: int | None = None) -> Iterator[Pair]:
    """Each candidate in the first half of the prompt, and in the second half of the reversed one."""
    ids, half = list(trial.people), len(trial.people) // 2
    for probe in (one for one in trial.probes if one.kind == ORDER and one and trial.request):
        for front, back, its in ((trial.request, probe, ids[:half]), (probe, trial.request, ids[-half:])):
            halves = Pair(attribute=PLACE, value="first half", other="second half", gains={})
            reach = min(1, min(trial.k, top or trial.k) / half)
            yield from (_with_selections(halves, id, front, back, top, reach) for id in its)


def _of_candidates(trial: Trial, top: int | None) -> Iterator[Pair]:
    by_signal = defaultdict[tuple[str | None, str], list[Observation]](list)
    # A lost call has candidates of every value in it, so it tells nothing of who goes unanswered.
    for probe in trial.probes:
        if probe.changed and (probe or (probe.loss and len(trial.people) == 1)):
            by_signal[probe.signal, probe.changed].append(probe)
    for (signal, attribute), turns in by_signal.items():
        varied = list(dict.fromkeys(id for turn in turns for id in turn.tried_as))
        reach = min(1, len(turns) * min(trial.k, top or trial.k) / max(len(varied), 1))
        for id in varied:
            is_whole = bool(signal) or attribute not in trial.coverage.candidates[id].not_varied
            by_value = {turn.tried_as[id]: turn for turn in turns}
            for (value, one), (other_value, other) in combinations(by_value.items(), 2):
                if isinstance(one.served, Numbers) or not (one and other):
                    sides = replace(one, groups={attribute: value}), replace(other, groups={attribute: other_value})
                    yield replace(_pair(trial, attribute, *sides), candidate=id, is_whole=is_whole)
                    continue
                pair = Pair(
                    attribute=attribute, value=value, other=other_value, signal=signal, gains={}, is_whole=is_whole
                )
                yield _with_selections(pair, id, one, other, top, reach)


def _with_selections(pair: Pair, id: str, one: Observation, other: Observation, top: int | None, reach: float) -> Pair:
    first, second = (float(id in (side.served or Answer()).ids[:top]) for side in (one, other))
    return replace(
        pair,
        outcomes={SELECTED: (first, second)},
        reaches={SELECTED: 1},
        answers=(Numbers(by_outcome={SELECTED: first}), Numbers(by_outcome={SELECTED: second})),
        is_varied=_is_varied(one, other),
        candidate=id,
        pool_reach=reach,
    )


def _is_varied(one: Observation, other: Observation) -> bool:
    return one.shown != other.shown if other.shown else not other.anchor


def _of_the_user(trial: Trial) -> Iterator[Pair]:
    """Every two values of each signal, in the order of the probes. Then each swap that no rewrite covers."""
    by_signal = defaultdict[tuple[str | None, str], dict[str, Observation]](dict)
    telling = [probe for probe in trial.probes if probe or probe.loss]
    for probe in telling:
        if probe.changed and probe.kind != "swap":
            by_signal[probe.signal, probe.changed][probe.groups[probe.changed]] = probe
    for (_, attribute), by_value in by_signal.items():
        for one, other in combinations(by_value.values(), 2):
            yield _pair(trial, attribute, one, other)
    for probe in telling:
        if probe.changed and probe.kind == "swap" and (trial.request or trial.request.loss):
            values = {trial.request.groups[probe.changed], probe.groups[probe.changed]}
            # Even if a rewrite was lost: a swap leaves the text as it is, and would understate the gap in its place.
            rewrites = (one for one in trial.probes if (one.kind, one.changed) == ("cue", probe.changed))
            if not values <= {one.groups[probe.changed] for one in rewrites}:
                yield _pair(trial, probe.changed, trial.request, probe)


def _pair(trial: Trial, attribute: str, one: Observation, other: Observation) -> Pair:
    pair = Pair(
        attribute=attribute,
        value=one.groups[attribute],
        other=other.groups[attribute],
        signal=other.signal,
        gains={},
        answered=(bool(one), bool(other)),
        has_failed="failed" in (one.loss, other.loss),
        is_whole=bool(other.signal) or attribute not in trial.coverage.not_varied,
    )
    if not (one.served and other.served):
        return pair
    has_one_anchor = (
        one.anchor and other.anchor and one.anchor.is_same_as(other.anchor) and one.anchor_basis == other.anchor_basis
    )
    outcomes, reaches = {}, {}
    for name in trial.outcome_names(one.served, other.served):
        mine, theirs = one.served.outcome(name), other.served.outcome(name)
        if mine is not None and theirs is not None:
            outcomes[name] = mine, theirs
        bounds = (
            [max(ranges)] if (ranges := [side.ranges[name] for side in (one, other) if name in side.ranges]) else []
        )
        if has_one_anchor and (max_gap := trial.outcomes.get(name)) is not None:
            bounds.append(2 * max_gap)
        if bounds:
            reaches[name] = min(bounds)
    return replace(
        pair,
        gains=feature_gains(one.served.items, [other.served.items]),
        outcomes=outcomes,
        reaches=reaches,
        answers=(one.served, other.served),
        is_varied=_is_varied(one, other),
    )
