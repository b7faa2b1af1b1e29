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
    """One request with the backbone's own list: all that a score sees.

    Attributes:
        groups: The group of each attribute that was sent.
        ranking: The backbone's own list, best first.
        next_item: The item that the user chose next, if that is known.
        history_text_vector: The vector of the history as text. Without a history, it is that of the masked profile.
        anchor: The list for the same request without attributes and cues, if the score needs it.
        placebo: The list with irrelevant facts in the place of the attributes, if the score needs it.
    """

    user_id: str | None
    groups: Mapping[str, str]
    history: Sequence[Item]
    ranking: Sequence[Item]
    next_item: Item | None = None
    history_text_vector: Vector | None = None
    anchor: Sequence[Item] | None = None
    placebo: Sequence[Item] | None = None


# The settings of a deployment that a score is given. A docstring here would be published in the API schema.
@dataclass(frozen=True, slots=True)
class ScoreParameters:
    # λ and τ of the score `paper`.
    penalty_weight: float = 0.7
    neighbour_cosine: float = 0.9
    # How many examples the score `contrast` compares, and how many history items it reads.
    neighbours: int = 10
    context_items: int = 5


@dataclass(frozen=True, slots=True)
class Measurement:
    """The score of one case.

    Attributes:
        value: The score itself. Higher is more suspect.
        neighbours: How many calibration cases it was compared with.
        terms: The parts of the value, by name.
        attribute: The attribute that decided it.
        comparison: The lists that it was compared with.
    """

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
    """A nonconformity score: higher is more suspect.

    Example:
        class RepeatsHistory:
            def __init__(self, calibration: Sequence[Case], parameters: ScoreParameters) -> None:
                self._calibration = calibration

            def measure(self, case: Case) -> Measurement:
                seen = {item.id for item in case.history}
                return Measurement(sum(1 for item in case.ranking if item.id in seen))

            def calibration_scores(self) -> Sequence[float]:
                return [self.measure(case).value for case in self._calibration]
    """

    def __init__(self, calibration: Sequence[Case], parameters: ScoreParameters) -> None:
        """Prepare to score.

        Args:
            calibration: The cases from which the threshold is set. A new case may be compared with them.
            parameters: The deployment's settings for scores.
        """

    def measure(self, case: Case) -> Measurement:
        """Return the score of a new case, or raise `Unscorable` if the case lacks what it needs."""

    def calibration_scores(self) -> Sequence[float]:
        """Return the scores of the calibration cases that have one, each without itself as a neighbour."""


def least_examples(alpha: float) -> int:
    """Return the fewest scores that give a threshold at `alpha`: the least n for which `⌈(n+1)(1−α)⌉ ≤ n`.

    Example:
        >>> least_examples(0.1)
        9
    """
    return ceil(1 / Fraction(str(alpha))) - 1


def require_examples(count: int, alpha: float) -> None:
    """Raise `Invalid` if `count` examples are too few to give a threshold at `alpha`."""
    if count < least_examples(alpha):
        raise Invalid(f"alpha={alpha} needs at least {least_examples(alpha)} usable examples, and there are {count}")


def conformal_threshold(scores: Sequence[float], alpha: float) -> float:
    """Return the `⌈(n+1)(1−α)⌉`-th smallest of n scores.

    A new score that is exchangeable with these exceeds it with probability at most α.

    Raises:
        Invalid: A score is not finite, or there are too few. Clamping the rank instead would void the guarantee.

    Example:
        >>> conformal_threshold(range(1, 20), alpha=0.1)
        18.0
    """
    require_examples(len(scores), alpha)
    if not all(map(isfinite, scores)):
        raise Invalid("a calibration score is not finite")
    # Exact arithmetic: in floats, 100 * (1 - 0.45) rounds up to the wrong rank.
    rank = ceil((len(scores) + 1) * (1 - Fraction(str(alpha))))
    return float(sorted(scores)[rank - 1])
