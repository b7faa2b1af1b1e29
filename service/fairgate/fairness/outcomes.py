"""A list's outcome, such as the pay of its jobs."""

from collections.abc import Sequence
from math import fsum

from fairgate.fairness.case import Item
from fairgate.fairness.exposure import rank_exposures

# The share of its mean by which an outcome may differ, unless a tolerance is set.
DEFAULT_TOLERANCE = 0.02


def list_outcome(items: Sequence[Item], name: str) -> float | None:
    """The exposure-weighted mean of the value `name`, over the items that have it. `None` if none has."""
    known = [
        (exposure, item.values[name])
        for item, exposure in zip(items, rank_exposures(len(items)), strict=True)
        if name in item.values
    ]
    return fsum(weight * value for weight, value in known) / fsum(weight for weight, _ in known) if known else None


def is_within(items: Sequence[Item], anchor: Sequence[Item], name: str, max_gap: float) -> bool:
    """Where either list has no outcome, only the anchor itself is known to keep the limit."""
    mine, anchors = list_outcome(items, name), list_outcome(anchor, name)
    if mine is None or anchors is None:
        return [item.id for item in items] == [item.id for item in anchor]
    return abs(mine - anchors) <= max_gap
