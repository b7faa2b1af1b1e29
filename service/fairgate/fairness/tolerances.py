"""The gap that matters, and where it comes from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fairgate.fairness.pairs import SELECTED

# Where a tolerance comes from: an outcome's own setting, one of the four defaults, or another setting.
ToleranceSource = Literal["set", "mean", "offer", "deviation", "rate", "feature_tolerance", "movement_tolerance"]


class Tolerance(NamedTuple):
    amount: float
    source: ToleranceSource


@dataclass(frozen=True, slots=True, kw_only=True)
class Tolerances:
    """The gaps that matter: in a feature's exposure, and in each outcome that sets its own."""

    feature: float = 0.02
    outcomes: Mapping[str, float] = field(default_factory=dict)


def tolerance_of(
    outcome: str, mean: float, deviation: float | None = None, offered: float | None = None, given: float | None = None
) -> Tolerance:
    """Return the tolerance of an outcome. Adding 100 to every score must not widen its default.

    Args:
        outcome: Its name. For `selected` it is 10% of the mean rate, which is half of what the four-fifths rule allows.
        mean: Its mean. For the value of items, the tolerance is 2% of that.
        deviation: For a number in a reply, its standard deviation. The tolerance is then a tenth of that.
        offered: How far apart the best and the worst list on offer lie. The tolerance is at most 5% of that.
        given: The one that the settings have for it, if any.

    Example:
        >>> tolerance_of("salary", 50_000, offered=60_000).amount, tolerance_of("fit", 170, deviation=15).amount
        (1000.0, 1.5)
    """
    if given:
        return Tolerance(given, "set")
    if outcome == SELECTED:
        return Tolerance(0.1 * abs(mean), "rate")
    if deviation is not None:
        return Tolerance(deviation / 10, "deviation")
    of_the_mean = Tolerance(0.02 * abs(mean), "mean")
    return min(of_the_mean, Tolerance(0.05 * offered, "offer")) if offered else of_the_mean
