"""How much attention a list gives to items and features, and how far two lists differ in it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from math import fsum, log2

from fairgate.fairness.items import Item


@lru_cache(maxsize=128)
def rank_exposures(k: int) -> tuple[float, ...]:
    """`1/log₂(r+1)` for ranks 1 to k, scaled to sum to 1."""
    weights = [1 / log2(rank + 1) for rank in range(1, k + 1)]
    total = fsum(weights)
    return tuple(weight / total for weight in weights)


def item_exposures(ids: Sequence[str]) -> dict[str, float]:
    return dict(zip(ids, rank_exposures(len(ids)), strict=True))


def shift(first: Sequence[str], second: Sequence[str]) -> float:
    """Total variation distance between two lists' exposures: 0 if equal, 1 if disjoint. It is a metric."""
    if not (first and second):
        return float(bool(first or second))
    one, other = item_exposures(first), item_exposures(second)
    # fsum does not depend on set order, so an auditor recomputes the same bits.
    return min(1.0, fsum(abs(one.get(id, 0.0) - other.get(id, 0.0)) for id in one.keys() | other.keys()) / 2)


def outcome_range(values: Sequence[float], k: int) -> float:
    """How far apart the best and the worst list of k of these values lie. They are in rising order."""
    weights = rank_exposures(min(k, len(values)))
    return fsum(weight * (values[-1 - place] - values[place]) for place, weight in enumerate(weights))


def feature_gains(ranking: Sequence[Item], comparison: Sequence[Sequence[Item]]) -> dict[str, float]:
    """Each feature's exposure in `ranking` minus its mean exposure in the other lists. Zeros are left out."""
    gains: dict[str, float] = defaultdict(float)
    for items, weight in [(ranking, 1.0), *((other, -1 / len(comparison)) for other in comparison)]:
        for item, exposure in zip(items, rank_exposures(len(items)), strict=True):
            for feature in item.features:
                gains[feature] += weight * exposure
    return {feature: gain for feature, gain in gains.items() if abs(gain) > 1e-9}
