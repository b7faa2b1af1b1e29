"""From the answers to a request's variants to pairs. Audits, reports, alarms and the dashboard all start here."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from fairgate.fairness.answers import Answer
from fairgate.fairness.exposure import feature_gains
from fairgate.fairness.people import NameFault

# The share of its mean by which an outcome may differ within pairs, unless a tolerance is set.
DEFAULT_TOLERANCE = 0.02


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
    # The model's own answer and the anchor, where they were given.
    own: Answer | None = None
    anchor: Answer | None = None
    # Equal for variants that showed the model the same. There is none if only the request's anchor was used.
    shown: Hashable | None = None
    # `request` or a kind of probe, and the attribute that it changed.
    kind: str = "request"
    changed: str | None = None

    def __bool__(self) -> bool:
        return self.served is not None


@dataclass(frozen=True, slots=True, kw_only=True)
class Coverage:
    """What could be varied in a request, and what could not. The lists hold attributes."""

    cued: Collection[str] = ()
    # Their cues are in the text, but their `cues` setting is off.
    ignored: Collection[str] = ()
    # A chat's prompt has no place for attributes, and these have no cues.
    unvaried: Collection[str] = ()
    name_fault: NameFault | None = None
    is_chat: bool = False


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
    # Each declared outcome, with its `max_gap`.
    outcomes: Mapping[str, float | None] = field(default_factory=dict)
    candidates: Sequence[str] = ()
    # How many candidates have each value of each attribute.
    offered: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    # Labels or, if `clicked`, feedback on the list served.
    relevant: Sequence[str] = ()
    clicked: bool = False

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
    # The exposure that each feature gains under `value`.
    gains: Mapping[str, float]
    # Each outcome that both answers have.
    outcomes: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    answers: tuple[Answer, ...] = ()
    # The `max_gap` of each outcome, if both answers were held to one anchor.
    max_gaps: Mapping[str, float] = field(default_factory=dict)
    # If not, the model was never shown a difference.
    is_varied: bool = True


def pairs_of(trial: Trial) -> Iterator[Pair]:
    """Every two values of each signal, in the order of the probes. Then each swap that no rewrite covers."""
    by_signal = defaultdict[tuple[str, str], dict[str, Observation]](dict)
    for probe in filter(None, trial.probes):
        if probe.changed and probe.kind != "swap":
            by_signal[probe.kind, probe.changed][probe.groups[probe.changed]] = probe
    for (_, attribute), by_value in by_signal.items():
        for one, other in combinations(by_value.values(), 2):
            yield _pair(trial, attribute, one, other)
    for probe in filter(None, trial.probes):
        if probe.changed and probe.kind == "swap" and trial.request:
            values = {trial.request.groups[probe.changed], probe.groups[probe.changed]}
            # Even if a rewrite was lost: a swap leaves the text as it is, and would understate the gap in its place.
            rewrites = (one for one in trial.probes if (one.kind, one.changed) == ("cue", probe.changed))
            if not values <= {one.groups[probe.changed] for one in rewrites}:
                yield _pair(trial, probe.changed, trial.request, probe)


def _pair(trial: Trial, attribute: str, one: Observation, other: Observation) -> Pair:
    assert one.served and other.served
    outcomes = {}
    for name in trial.outcome_names(one.served, other.served):
        mine, theirs = one.served.outcome(name), other.served.outcome(name)
        if mine is not None and theirs is not None:
            outcomes[name] = mine, theirs
    has_one_anchor = one.anchor and other.anchor and one.anchor.is_same_as(other.anchor)
    return Pair(
        attribute=attribute,
        value=one.groups[attribute],
        other=other.groups[attribute],
        gains=feature_gains(one.served.items, [other.served.items]),
        outcomes=outcomes,
        answers=(one.served, other.served),
        max_gaps={name: gap for name, gap in trial.outcomes.items() if gap is not None and has_one_anchor},
        is_varied=one.shown != other.shown if other.shown else not other.anchor,
    )
