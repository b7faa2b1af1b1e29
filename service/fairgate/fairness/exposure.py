"""How much attention a list gives to items and features, and how far two lists differ in it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from math import fsum, log2

from fairgate.fairness.items import Item


@lru_cache(maxsize=128)
def rank_exposures(k: int) -> tuple[float, ...]:
    """Return the share of attention at each of the ranks 1 to k: `1/log₂(rank+1)`, scaled to sum to 1.

    Example:
        >>> [round(exposure, 2) for exposure in rank_exposures(3)]
        [0.47, 0.3, 0.23]
    """
    weights = [1 / log2(rank + 1) for rank in range(1, k + 1)]
    total = fsum(weights)
    return tuple(weight / total for weight in weights)


def item_exposures(ids: Sequence[str]) -> dict[str, float]:
    """Return the exposure of each id of a list, which has its best first."""
    return dict(zip(ids, rank_exposures(len(ids)), strict=True))


def shift(first: Sequence[str], second: Sequence[str]) -> float:
    """Return the total variation distance between the exposures of two lists of ids.

    It is 0 if they are equal and 1 if they are disjoint, and it is a metric.

    Example:
        >>> round(shift(["a", "b"], ["b", "a"]), 2)
        0.23
    """
    if not first and not second:
        return 0.0
    if not first or not second:
        return 1.0
    first_exposures = item_exposures(first)
    second_exposures = item_exposures(second)
    ids = first_exposures.keys() | second_exposures.keys()
    # fsum does not depend on set order, so an auditor recomputes the same bits.
    difference = fsum(abs(first_exposures.get(id, 0.0) - second_exposures.get(id, 0.0)) for id in ids)
    return min(1.0, difference / 2)


def outcome_range(values: Sequence[float], k: int) -> float:
    """Return how far apart the outcomes of the best and the worst list of k items lie.

    Args:
        values: The value of each item on offer, in rising order.
        k: The length of a list.

    Example:
        >>> outcome_range([10, 20, 50], k=1)
        40.0
    """
    weights = rank_exposures(min(k, len(values)))
    return fsum(weight * (values[-1 - place] - values[place]) for place, weight in enumerate(weights))


def feature_gains(ranking: Sequence[Item], comparison: Sequence[Sequence[Item]]) -> dict[str, float]:
    """Return each feature's exposure in `ranking` minus its mean exposure in the lists of `comparison`.

    Zeros are left out.

    Example:
        feature_gains([a_romance], [[a_romance], [a_western]])  # {"Romance": 0.5, "Western": -0.5}
    """
    weighted_lists = [(ranking, 1.0)]
    weighted_lists += [(items, -1 / len(comparison)) for items in comparison]
    gains: dict[str, float] = defaultdict(float)
    for items, weight in weighted_lists:
        for item, exposure in zip(items, rank_exposures(len(items)), strict=True):
            for feature in item.features:
                gains[feature] += weight * exposure
    return {feature: gain for feature, gain in gains.items() if abs(gain) > 1e-9}
