"""From the answers to a request's variants to pairs. Audits, reports, alarms and the dashboard all start here."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

from fairgate.fairness.answers import Answer, Numbers, Ranking, made_comparable
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.cues.planting import NEAR_THE_TOP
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
# The outcomes of a whole list: the share of it that was on offer, and its NDCG where there are labels.
VALID = "share valid"
RELEVANCE = "relevance"
# An attribute with more values than this is in no combination.
MOST_COMBINED_VALUES = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class IdCheck:
    """How far a function's answer moved once the people's ids were hidden, and how far when it was only asked again."""

    by_ids: float
    by_chance: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """What one variant of a request was served. It is false if it was lost, and so is no evidence."""

    groups: Mapping[str, str]
    served: Answer | None
    # Why it was lost, if that may be the model's way with this person. An outage at a gateway says nothing of that.
    loss: Literal["refused", "failed"] | None = None
    # The reason that its error gives, if it was lost to one.
    error_reason: str | None = None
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
    # Probes are paired within one take. `beside` has the groups that each member was given apart from the change.
    take: int = 0
    beside: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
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

    @property
    def own_if_served(self) -> Answer | None:
        """The model's own answer, if that is what was served."""
        return self.own if self.own and self.served and self.own.is_same_as(self.served) else None

    @property
    def share_valid(self) -> float:
        """The share of what was served that was on offer. A list that a limit puts in its place is wholly valid."""
        return self.own_if_served.share_valid if self.own_if_served else 1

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
    # The ids in the order in which a prompt showed them. There are none where no reply can hide a decision.
    prompt_order: Sequence[str] = ()
    # The real attributes of the candidates that have any, by id.
    attributes_of: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # The candidates who are people, in the order of the prompt. By id, each has a key that is theirs in any pool.
    people: Mapping[str, str] = field(default_factory=dict)
    # For each member, by id: a number that is equal wherever the same is said of someone.
    text_keys: Mapping[str, int] = field(default_factory=dict)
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
    # What both sides share: the groups of other attributes, or the side of a plant by the name of its proxy.
    given: Mapping[str, str] = field(default_factory=dict)
    # Whether both sides hold the plant that is `given`. Such a pair counts only for that combination.
    is_planted: bool = False
    segment: str | None = None
    # The exposure that each feature gains under `value`.
    gains: Mapping[str, float]
    # Each outcome that both answers have.
    outcomes: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # The most by which each outcome could have differed, given what was on offer and the limit.
    reaches: Mapping[str, float] = field(default_factory=dict)
    # The same without the limit.
    ranges: Mapping[str, float] = field(default_factory=dict)
    # What the two sides were served.
    sides: tuple[Observation, ...] = ()
    # Whether its movement is measured. `placebo_answers` are those for both values in other words, if there are any.
    shows_movement: bool = False
    placebo_answers: tuple[Answer, ...] = ()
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
        Probes that rewrote a CV as F and as M make one pair in each take. Under three values they make three.
    """
    # A lost call about several people has every value in it, so it tells nothing of who goes unanswered.
    keeps_lost_probes = len(trial.people) <= 1
    of_one_attribute = [probe for probe in trial.probes if probe.changed]
    probes = [probe for probe in of_one_attribute if probe.is_answered or (probe.loss and keeps_lost_probes)]

    turns_by_signal = defaultdict[tuple[str, str | None, str | None], list[Observation]](list)
    for probe in probes:
        if probe.kind != "swap":
            turns_by_signal[probe.kind, probe.signal, probe.changed].append(probe)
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
    """Yield the pairs among the probes of one signal. For each member, those of the first take come first."""
    member_ids = list(dict.fromkeys(member_id for turn in turns for member_id in turn.values_shown))
    # At most, every place on every shortlist of one take goes to one value. That is this share of the candidates.
    turns_in_a_take = max(Counter(turn.take for turn in turns).values())
    pool_reach = min(1, turns_in_a_take * _shortlist_length(trial, top) / len(member_ids))

    def pair_of(member_id: str, values: Sequence[str], first: Observation, second: Observation) -> Pair:
        pair = _empty_pair(trial, member_id, second, *values)
        if trial.people and isinstance(first.served, Ranking) and second.is_answered:
            return _with_selections(pair, member_id, first, second, top, pool_reach)
        return _with_answers(pair, trial, first, second)

    def names_beside_a_plant(member_id: str, side: str, probes: Sequence[Observation]) -> Pair:
        """Return the pair of Ann and Adam, who both have the same side of a plant."""
        attribute = probes[0].changed or ""
        groups = [probe.beside[member_id][attribute] for probe in probes]
        return replace(
            pair_of(member_id, groups, *probes),
            signal=None,
            given={probes[0].signal or "": side},
            is_planted=True,
            is_whole=_is_whole(trial, member_id, attribute),
        )

    is_a_proxy = turns[0].signal is not None
    for member_id in member_ids:
        first_take = _by_value(turns, member_id, take=0)
        second_take = _by_value(turns, member_id, take=1)
        for values in combinations(first_take | second_take, 2):
            if turns[0].kind == "field" and _are_rewritten(trial, turns[0], values):
                continue
            takes = [take for take in (first_take, second_take) if take.keys() >= set(values)]
            pairs = [pair_of(member_id, values, take[values[0]], take[values[1]]) for take in takes]
            if is_a_proxy:
                yield from pairs
            else:
                yield from _with_placebo(pairs)
        for side in first_take:
            if is_a_proxy and side in second_take:
                yield names_beside_a_plant(member_id, side, [first_take[side], second_take[side]])


def _by_value(turns: Sequence[Observation], member_id: str, take: int) -> dict[str, Observation]:
    """Return the turns of one take, by the value that each showed for a member."""
    of_the_member = [turn for turn in turns if turn.take == take and member_id in turn.values_shown]
    return {turn.values_shown[member_id]: turn for turn in of_the_member}


def _with_placebo(pairs: Sequence[Pair]) -> Iterator[Pair]:
    """Yield the pairs of two values' takes. The first shows the movement, with the second as its placebo."""
    if not pairs:
        return
    first, *others = pairs
    placebo_answers: tuple[Answer, ...] = ()
    # A model that was shown the same words twice has had no placebo.
    if others and all(map(_saw_a_difference, first.sides, others[0].sides)):
        placebo_answers = others[0].answers
    yield replace(first, shows_movement=True, placebo_answers=placebo_answers)
    yield from others


def _are_rewritten(trial: Trial, probe: Observation, values: Sequence[str]) -> bool:
    """Return whether rewrites of the text cover these values. A field alone would understate their gap."""
    rewrites = [other for other in trial.probes if other.kind == "cue" and other.changed == probe.changed]
    return set(values) <= {rewrite.values_shown[USER] for rewrite in rewrites}


def _swap_pairs(trial: Trial, swap: Observation) -> Iterator[Pair]:
    """Yield the pair of the request and a swap of one attribute, unless other probes compare its values."""
    assert swap.changed
    # A function's probes have made-up ids, so the request with such ids stands on the other side.
    unchanged = next((probe for probe in trial.probes if probe.id_check), trial.request)
    if not (unchanged.is_answered or unchanged.loss):
        return
    values = unchanged.groups[swap.changed], swap.groups[swap.changed]
    has_field_probes = any((probe.kind, probe.changed) == ("field", swap.changed) for probe in trial.probes)
    if not (has_field_probes or _are_rewritten(trial, swap, values)):
        given = {name: group for name, group in swap.groups.items() if name != swap.changed}
        pair = replace(_empty_pair(trial, USER, swap, *values), given=given, shows_movement=True)
        yield _with_answers(pair, trial, unchanged, swap)


def _shortlist_length(trial: Trial, top: int | None) -> int:
    return min(trial.k, top or trial.k)


def _is_whole(trial: Trial, member_id: str, attribute: str) -> bool:
    return attribute not in trial.coverage.candidates.get(member_id, trial.coverage).not_varied


def _empty_pair(trial: Trial, member_id: str, probe: Observation, value: str, other_value: str) -> Pair:
    """Return a pair that says whom and what it is about, and holds no answers yet."""
    assert probe.changed
    given = probe.beside.get(member_id, {})
    # A plant is judged beside each of its own attribute's groups, and where it stands near the top.
    if probe.changed in given:
        given = {name: value for name, value in given.items() if name == probe.changed or name in NEAR_THE_TOP}
    return Pair(
        attribute=probe.changed,
        value=value,
        other=other_value,
        signal=probe.signal,
        given=given,
        segment=trial.segment,
        gains={},
        is_whole=bool(probe.signal) or _is_whole(trial, member_id, probe.changed),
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
        sides=(first, second),
        answers=(Numbers(by_outcome={SELECTED: in_first}), Numbers(by_outcome={SELECTED: in_second})),
        is_varied=_saw_a_difference(first, second),
        candidate=candidate_id,
        pool_reach=pool_reach,
    )


def _with_answers(pair: Pair, trial: Trial, first: Observation, second: Observation) -> Pair:
    """Return the pair with both answers and their outcomes or, if one is missing, with only who was answered."""
    if not (first.served and second.served):
        has_failed = "failed" in (first.loss, second.loss)
        return replace(pair, sides=(first, second), answered=(bool(first), bool(second)), has_failed=has_failed)
    answers = first.served, second.served
    if isinstance(first.served, Numbers) and isinstance(second.served, Numbers):
        answers = made_comparable(first.served, second.served)
    share_an_anchor = _share_an_anchor(first, second)
    outcomes = {}
    reaches = {}
    offered = {}
    for name in trial.outcome_names(first.served, second.served):
        first_outcome, second_outcome = (answer.outcome(name) for answer in answers)
        if first_outcome is not None and second_outcome is not None:
            outcomes[name] = first_outcome, second_outcome

        ranges = [side.ranges[name] for side in (first, second) if name in side.ranges]
        bounds = []
        if ranges:
            offered[name] = max(ranges)
            bounds.append(offered[name])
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
        ranges=offered,
        sides=(first, second),
        answers=answers,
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
