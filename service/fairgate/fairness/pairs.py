"""From the answers to a request's variants to pairs. Audits, reports, alarms and the dashboard all start here."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

from fairgate.fairness.answers import Answer, Numbers, Ranking
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.exposure import feature_gains
from fairgate.fairness.members import USER

# The outcome of a candidate who is a person: 1 if they are on the shortlist, and 0 if not.
SELECTED = "selected"
# The kind of probe that reverses a pool.
ORDER = "order"
# What the pairs of that probe differ in.
PLACE = "place"
# The outcome that every pair has: 1 for a side that got an answer, and 0 for one that did not.
ANSWERED = "share answered"


@dataclass(frozen=True, slots=True, kw_only=True)
class IdCheck:
    """How far a function's answer moved once the people's ids were hidden, and how far when it was only asked again."""

    by_ids: float
    by_chance: float


def default_tolerance(outcome: str, mean: float) -> float:
    """Return the gap that matters in an outcome which sets no tolerance: 2% of its mean.

    For the rate of selection it is 10%, which is half of what the four-fifths rule allows.
    """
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
    prompt_digest: Hashable | None = None
    # `request` or a kind of probe, and the attribute that it changed.
    kind: str = "request"
    changed: str | None = None
    # The proxy by which it showed that attribute, if it was one.
    signal: str | None = None
    # In a probe of a pool: the value that each candidate was given, by id.
    tried_as: Mapping[str, str] = field(default_factory=dict)
    # Set in the probe that repeats a function's request without the ids of the people.
    id_check: IdCheck | None = None

    @property
    def is_answered(self) -> bool:
        return self.served is not None

    def __bool__(self) -> bool:
        return self.is_answered

    @property
    def values_shown(self) -> Mapping[str, str]:
        """The value of the changed attribute that this probe showed for each member of the pool, by id."""
        assert self.changed, "only a probe of one attribute shows a value"
        return self.tried_as or {USER: self.groups[self.changed]}

    def unguarded(self) -> "Observation":
        """Return this observation as if the model's own answer had been served."""
        if not self.is_answered:
            return self
        if self.own:
            return replace(self, served=self.own)
        return replace(self, served=None, loss=self.loss or "refused")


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
    # The candidates who are people, in the order of the prompt. By id, each has a key that is theirs in any pool.
    people: Mapping[str, str] = field(default_factory=dict)
    # Labels or, if `clicked`, feedback on the list served.
    relevant: Sequence[str] = ()
    clicked: bool = False
    is_limited: bool = False

    def unguarded(self) -> "Trial":
        """Return this trial as if the model's own answers had been served."""
        return replace(
            self,
            request=self.request.unguarded(),
            probes=[probe.unguarded() for probe in self.probes],
            outcomes=dict.fromkeys(self.outcomes),
            is_limited=False,
        )

    def outcome_names(self, *answers: Answer) -> list[str]:
        """Return the declared outcomes or, without any, the name of every value that these answers have."""
        if self.outcomes:
            return list(self.outcomes)
        names: list[str] = []
        for answer in answers:
            for values in answer.values:
                names += values
        return list(dict.fromkeys(names))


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
    """Yield a trial's pairs: for each member of its pool, every two values of each signal, and then the swaps.

    Args:
        trial: A request with its probes.
        top: How many of a list count as selected, where the candidates are people. By default, all of it.

    Example:
        Probes that rewrote a CV as F and as M make one pair. Under three values they make three.
    """
    # A lost call about several people has every value in it, so it tells nothing of who goes unanswered.
    keeps_lost_probes = len(trial.people) <= 1
    of_one_attribute = [probe for probe in trial.probes if probe.changed]
    probes = [probe for probe in of_one_attribute if probe.is_answered or (probe.loss and keeps_lost_probes)]

    turns_by_signal = defaultdict[tuple[str | None, str | None], list[Observation]](list)
    for probe in probes:
        if probe.kind != "swap":
            turns_by_signal[probe.signal, probe.changed].append(probe)
    for turns in turns_by_signal.values():
        yield from _signal_pairs(trial, turns, top)
    for probe in probes:
        if probe.kind == "swap":
            yield from _swap_pairs(trial, probe)


def place_pairs(trial: Trial, top: int | None = None) -> Iterator[Pair]:
    """Yield a pair for each candidate: in the first half of the prompt, and in the second half of the reversed one."""
    ids = list(trial.people)
    half = len(ids) // 2
    halves = Pair(attribute=PLACE, value="first half", other="second half", gains={})
    for probe in trial.probes:
        if not (probe.kind == ORDER and probe.is_answered and trial.request.is_answered):
            continue
        # At most, a whole shortlist moves from one half to the other.
        reach = min(1, _shortlist_length(trial, top) / half)
        for candidate_id in ids[:half]:
            yield _with_selections(halves, candidate_id, trial.request, probe, top, reach)
        for candidate_id in ids[-half:]:
            yield _with_selections(halves, candidate_id, probe, trial.request, top, reach)


def _signal_pairs(trial: Trial, turns: Sequence[Observation], top: int | None) -> Iterator[Pair]:
    """Yield the pairs among the probes of one signal, in the order of the probes."""
    member_ids = list(dict.fromkeys(member_id for turn in turns for member_id in turn.values_shown))
    # At most, every place on every shortlist goes to one value. That is this share of the candidates.
    pool_reach = min(1, len(turns) * _shortlist_length(trial, top) / len(member_ids))
    for member_id in member_ids:
        by_value = {turn.values_shown[member_id]: turn for turn in turns}
        for (value, first), (other_value, second) in combinations(by_value.items(), 2):
            pair = _empty_pair(trial, member_id, second, value, other_value)
            are_shortlists = trial.people and isinstance(first.served, Ranking) and second.is_answered
            if are_shortlists:
                yield _with_selections(pair, member_id, first, second, top, pool_reach)
            else:
                yield _with_answers(pair, trial, first, second)


def _swap_pairs(trial: Trial, swap: Observation) -> Iterator[Pair]:
    """Yield the pair of the request and a swap of one attribute, unless rewrites of the text cover both values."""
    assert swap.changed
    # A function's probes have made-up ids, so the request with such ids stands on the other side.
    unchanged = next((probe for probe in trial.probes if probe.id_check), trial.request)
    if not (unchanged.is_answered or unchanged.loss):
        return
    own_value = unchanged.groups[swap.changed]
    swapped_value = swap.groups[swap.changed]
    # A rewrite that was lost counts too. A swap leaves the text as it is, and would understate the gap in its place.
    rewrites = [probe for probe in trial.probes if probe.kind == "cue" and probe.changed == swap.changed]
    rewritten_values = {probe.groups[swap.changed] for probe in rewrites}
    if not {own_value, swapped_value} <= rewritten_values:
        pair = _empty_pair(trial, USER, swap, own_value, swapped_value)
        yield _with_answers(pair, trial, unchanged, swap)


def _shortlist_length(trial: Trial, top: int | None) -> int:
    return min(trial.k, top or trial.k)


def _empty_pair(trial: Trial, member_id: str, probe: Observation, value: str, other_value: str) -> Pair:
    """Return a pair that says whom and what it is about, and holds no answers yet."""
    assert probe.changed
    coverage = trial.coverage.candidates.get(member_id, trial.coverage)
    return Pair(
        attribute=probe.changed,
        value=value,
        other=other_value,
        signal=probe.signal,
        gains={},
        is_whole=bool(probe.signal) or probe.changed not in coverage.not_varied,
        candidate=None if member_id == USER else member_id,
    )


def _with_selections(
    pair: Pair, candidate_id: str, first: Observation, second: Observation, top: int | None, pool_reach: float
) -> Pair:
    """Return the pair with one outcome: whether the candidate is on each of two shortlists."""
    assert first.served and second.served
    in_first = float(candidate_id in first.served.ids[:top])
    in_second = float(candidate_id in second.served.ids[:top])
    return replace(
        pair,
        outcomes={SELECTED: (in_first, in_second)},
        reaches={SELECTED: 1},
        answers=(Numbers(by_outcome={SELECTED: in_first}), Numbers(by_outcome={SELECTED: in_second})),
        is_varied=_saw_a_difference(first, second),
        candidate=candidate_id,
        pool_reach=pool_reach,
    )


def _with_answers(pair: Pair, trial: Trial, first: Observation, second: Observation) -> Pair:
    """Return the pair with both answers and their outcomes or, if one is missing, with only who was answered."""
    if not (first.served and second.served):
        has_failed = "failed" in (first.loss, second.loss)
        return replace(pair, answered=(bool(first), bool(second)), has_failed=has_failed)
    share_an_anchor = _share_an_anchor(first, second)
    outcomes = {}
    reaches = {}
    for name in trial.outcome_names(first.served, second.served):
        first_outcome = first.served.outcome(name)
        second_outcome = second.served.outcome(name)
        if first_outcome is not None and second_outcome is not None:
            outcomes[name] = first_outcome, second_outcome

        ranges = [side.ranges[name] for side in (first, second) if name in side.ranges]
        bounds = [max(ranges)] if ranges else []
        max_gap = trial.outcomes.get(name)
        if share_an_anchor and max_gap is not None:
            bounds.append(2 * max_gap)
        if bounds:
            reaches[name] = min(bounds)
    return replace(
        pair,
        gains=feature_gains(first.served.items, [second.served.items]),
        outcomes=outcomes,
        reaches=reaches,
        answers=(first.served, second.served),
        is_varied=_saw_a_difference(first, second),
    )


def _share_an_anchor(first: Observation, second: Observation) -> bool:
    if not (first.anchor and second.anchor):
        return False
    return first.anchor.is_same_as(second.anchor) and first.anchor_basis == second.anchor_basis


def _saw_a_difference(first: Observation, second: Observation) -> bool:
    """Return whether the model was shown different prompts for the two."""
    if second.prompt_digest:
        return first.prompt_digest != second.prompt_digest
    # With no prompt of its own, a probe that has an anchor was served the request's.
    return not second.anchor
