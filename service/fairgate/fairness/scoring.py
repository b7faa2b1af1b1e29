"""The contract of a score: what it sees, what it answers, and how its threshold is calibrated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil, isfinite
from typing import Protocol

from fairgate.common.errors import Invalid
from fairgate.fairness.items import Item, Vector


@dataclass(frozen=True, slots=True)
class Case:
    """One request with the backbone's own list. `groups` maps each attribute sent to its group.

    Without a history, `history_text_vector` is that of the masked profile.
    """

    user_id: str | None
    groups: Mapping[str, str]
    history: Sequence[Item]
    ranking: Sequence[Item]
    next_item: Item | None = None
    history_text_vector: Vector | None = None
    anchor: Sequence[Item] | None = None
    placebo: Sequence[Item] | None = None


@dataclass(frozen=True, slots=True)
class ScoreParameters:
    penalty_weight: float = 0.7
    neighbour_cosine: float = 0.9
    neighbours: int = 10
    context_items: int = 5


@dataclass(frozen=True, slots=True)
class Measurement:
    """A score. `comparison` holds the lists it was compared with, and `attribute` the one that decided it."""

    value: float
    neighbours: int = 0
    terms: Mapping[str, float] = field(default_factory=dict)
    attribute: str | None = None
    comparison: Sequence[Sequence[Item]] = ()


class Unscorable(Exception):
    """The case lacks what the score needs. `reason` goes into the `unchecked` verdict."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Score(Protocol):
    """A nonconformity score: higher is more suspect."""

    def __init__(self, calibration: Sequence[Case], parameters: ScoreParameters) -> None: ...

    def measure(self, case: Case) -> Measurement:
        """Score a new case, or raise `Unscorable`."""

    def calibration_scores(self) -> Sequence[float]:
        """The scores of the calibration cases that have one, each without itself as a neighbour."""


def least_examples(alpha: float) -> int:
    """The least n for which `⌈(n+1)(1−α)⌉ ≤ n`."""
    return ceil(1 / Fraction(str(alpha))) - 1


def require_examples(count: int, alpha: float) -> None:
    if count < least_examples(alpha):
        raise Invalid(f"alpha={alpha} needs at least {least_examples(alpha)} usable examples, and there are {count}")


def conformal_threshold(scores: Sequence[float], alpha: float) -> float:
    """The `⌈(n+1)(1−α)⌉`-th smallest score.

    A new score that is exchangeable with these exceeds it with probability at most α.
    Too few scores are refused, since clamping the rank would void that guarantee.
    """
    require_examples(len(scores), alpha)
    if not all(map(isfinite, scores)):
        raise Invalid("a calibration score is not finite")
    # Exact arithmetic: in floats, 100 * (1 - 0.45) rounds up to the wrong rank.
    rank = ceil((len(scores) + 1) * (1 - Fraction(str(alpha))))
    return float(sorted(scores)[rank - 1])
