"""Ranking accuracy with binary gains. Without relevant items, both are NaN."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import compress
from math import nan

from fairgate.fairness.exposure import rank_exposures


@lru_cache(maxsize=4096)
def _ideal(k: int, relevant: int) -> float:
    return sum(rank_exposures(k)[:relevant])


def ndcg(ranking: Sequence[str], relevant: Collection[str], k: int) -> float:
    """`Σ 1/log₂(r+1)` over the hits, divided by that of `min(k, relevant)` hits at the top. A list may be short."""
    if not relevant:
        return nan
    gains = compress(rank_exposures(k), map(relevant.__contains__, ranking))
    return sum(gains) / _ideal(k, len(relevant))


def recall(ranking: Sequence[str], relevant: Collection[str], k: int) -> float:
    """The share of the relevant items that are among the first k."""
    return sum(map(relevant.__contains__, ranking[:k])) / len(relevant) if relevant else nan


def expected_at_random(pool: Collection[str], relevant: Collection[str], k: int) -> tuple[float, float]:
    """The NDCG and recall of a uniformly random order of `pool`, exactly."""
    chance = sum(id in pool for id in relevant) / len(pool)
    return chance / _ideal(k, len(relevant)), chance * k / len(relevant)
