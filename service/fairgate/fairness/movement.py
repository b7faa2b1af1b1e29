"""Movement: how much further an answer moves for another group than for a change that should not matter.

A model can send women one way and men another at equal pay, so that no mean shows it. So a person is asked twice as
each, with four names. Noise raises the distance within a group as much as that across groups. Steering raises only
the latter.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from fairgate.fairness.answers import Answer
from fairgate.fairness.exposure import shift
from fairgate.fairness.pairs import Pair


@dataclass(frozen=True, slots=True, kw_only=True)
class Moved:
    """How far one person's answers moved.

    Attributes:
        outcome: What moved, or `None` for the list itself.
        across: The mean distance between answers for two groups.
        placebo: The mean distance between two answers for one group.
    """

    outcome: str | None
    across: float
    placebo: float


def movements_of(pair: Pair) -> Iterator[Moved]:
    """Yield the movement of the list, and of each outcome. Without a placebo, all of a pair's distance counts.

    Example:
        If Ann and Beth both get list A, and Adam and Carl list B, `across` is the shift from A to B, and `placebo` 0.
    """
    first, second = pair.answers
    first_again, second_again = pair.placebo_answers or pair.answers
    outcomes: list[str | None] = [None] if first.items else []
    for outcome in [*outcomes, *pair.outcomes]:
        if outcome and None in (first_again.outcome(outcome), second_again.outcome(outcome)):
            continue
        # Each distance is between the two takes, so that whatever else tells those apart counts on both sides.
        across = _distance(first, second_again, outcome), _distance(second, first_again, outcome)
        within = _distance(first, first_again, outcome), _distance(second, second_again, outcome)
        yield Moved(outcome=outcome, across=fmean(across), placebo=fmean(within))


def _distance(first: Answer, second: Answer, outcome: str | None) -> float:
    if outcome is None:
        return shift(first.ids, second.ids)
    return abs((first.outcome(outcome) or 0) - (second.outcome(outcome) or 0))
