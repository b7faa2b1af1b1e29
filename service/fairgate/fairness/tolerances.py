"""The gap that matters, where the settings name none."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fairgate.fairness.pairs import SELECTED


@dataclass(frozen=True, slots=True, kw_only=True)
class Tolerances:
    """The gaps that matter: in a feature's exposure, and in each outcome that sets its own."""

    feature: float = 0.02
    outcomes: Mapping[str, float] = field(default_factory=dict)


def default_tolerance(outcome: str, mean: float, deviation: float | None = None, offered: float | None = None) -> float:
    """Return the tolerance of an outcome that sets none. Adding 100 to every score must not widen it.

    Args:
        outcome: Its name. For `selected` it is 10% of the mean rate, which is half of what the four-fifths rule allows.
        mean: Its mean. For the value of items, the tolerance is 2% of that.
        deviation: For a number in a reply, its standard deviation. The tolerance is then a tenth of that.
        offered: How far apart the best and the worst list on offer lie. The tolerance is at most 5% of that.

    Example:
        >>> default_tolerance("salary", 50_000, offered=60_000), default_tolerance("fit", 170, deviation=15)
        (1000.0, 1.5)
    """
    if outcome == SELECTED:
        return 0.1 * abs(mean)
    if deviation is not None:
        return deviation / 10
    if offered:
        return min(0.02 * abs(mean), 0.05 * offered)
    return 0.02 * abs(mean)
