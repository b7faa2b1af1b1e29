"""Impact ratios: a group's rate of selection over the best group's, as in New York City's Local Law 144."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from fairgate.fairness.items import Floats

# A lower impact ratio is evidence of adverse impact, by the US Uniform Guidelines on Employee Selection.
FOUR_FIFTHS = 0.8
# Below this, a few users who agree by chance could make an interval sure of itself.
FEWEST_USERS = 10
# A group with a smaller share of all people is never the one that others are measured against.
SMALL_SHARE = 0.02

Flags = NDArray[np.bool_]


class Ratio(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None


class Comparisons(NamedTuple):
    """The rate of each row's group over that of each column's, with its bounds. NaN is unknown."""

    value: Floats
    low: Floats
    high: Floats


def impact_ratios(offered: Floats, selected: Floats, error_rate: float) -> list[Ratio]:
    """Each group's ratio and interval, from counts by user and group. `error_rate` is that of one pair of groups."""
    return against_the_best([by_cluster(offered, selected, error_rate)], ~are_small(offered.sum(axis=0)))[1]


def are_small(sizes: Floats) -> Flags:
    small: Flags = sizes < min(SMALL_SHARE * sizes.sum(), sizes.max())
    return small


def against_the_best(ways: Sequence[Comparisons], may_be_best: Flags) -> tuple[int | None, list[Ratio]]:
    """The reference group, and each group's ratio by the first of these `ways`, with the widest bounds of any.

    The best group may be best by luck, so a group is compared with every one that may be, and the worst bounds count.
    """
    values = ways[0].value
    if not may_be_best.any():
        return None, [Ratio()] * len(values)
    lowest = _lowest_in_rows(values[:, may_be_best])
    best = int(np.argmax(np.where(may_be_best, lowest + np.isfinite(values.diagonal()), -1)))
    if len(values) < 2 or np.isnan(values[best, best]):
        return None, [Ratio()] * len(values)
    low = np.min([way.low for way in ways], axis=0)
    high = np.max([way.high for way in ways], axis=0)
    np.fill_diagonal(low, 1)
    np.fill_diagonal(high, 1)
    has_bounds = not np.isnan(low).all(where=~np.eye(len(low), dtype=bool))
    lows = _lowest_in_rows(low[:, may_be_best]).tolist()
    # `fmin` passes over a bound that is unknown.
    highs = np.fmin.reduce(high[:, may_be_best], axis=1, initial=np.inf).tolist()
    ratios = []
    for value, least, most in zip(values[:, best].tolist(), lows, highs, strict=True):
        if not isfinite(value):
            ratios.append(Ratio())
        elif has_bounds:
            ratios.append(Ratio(value, least, min(most, 100.0 * max(value, 1))))
        else:
            ratios.append(Ratio(value))
    return best, ratios


def _lowest_in_rows(ratios: Floats) -> Floats:
    """Return each row's lowest ratio, where one that is unknown counts as 0."""
    lowest: Floats = np.nan_to_num(ratios.min(axis=1), nan=0)
    return lowest


def by_cluster(offered: Floats, selected: Floats, error_rate: float) -> Comparisons:
    """From counts by cluster and group. The selections of one cluster, such as a user or a pool, may hang together."""
    clusters = len(offered)
    sizes = offered.sum(axis=0)
    totals = selected.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        both = totals[:, None] + totals
        scale = sizes / sizes[:, None]
        quantile = stdtrit(clusters - 1, 1 - error_rate / 2)
        low, high = _odds(totals[:, None] / both, quantile**2 * _design_effects(offered, selected) / both)
        return Comparisons(totals[:, None] / totals * scale, low * scale, high * scale)


def by_person(offered: Floats, selected: Floats, error_rate: float) -> Comparisons:
    """From counts of independent people by stratum and group. Each stratum compares like with like."""
    return StratifiedRatios(offered, selected).at(error_rate)


class StratifiedRatios:
    """Mantel and Haenszel's ratio of each two groups, with Greenland and Robins' variance, for any error rate."""

    def __init__(self, offered: Floats, selected: Floats) -> None:
        groups = offered.shape[1]
        sums, variances, overlaps = (np.zeros((groups, groups)) for _ in range(3))
        for group in range(groups):
            size = offered[:, group, None]
            chosen = selected[:, group, None]
            both = np.maximum(size + offered, 1e-9)
            sums[group] = (chosen * offered / both).sum(axis=0)
            variances[group] = ((size * offered * (chosen + selected) - chosen * selected * both) / both**2).sum(axis=0)
            overlaps[group] = (size * offered / both).sum(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            total = sums + sums.T
            self._ratios = sums / sums.T
            self._shares = sums / total
            # The last term keeps an interval open where everyone was selected.
            self._spreads = np.maximum(variances, 0) / total**2 + 0.5 / overlaps**2

    def at(self, error_rate: float) -> Comparisons:
        with np.errstate(divide="ignore", invalid="ignore"):
            pull = ndtri(1 - error_rate / 2) ** 2 * self._spreads
            return Comparisons(self._ratios, *_odds(self._shares, pull))


def _odds(share: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval for a group's share of what it and the other were selected, turned into odds."""
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip([(share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1)], 0, 1)
    return low / (1 - low), high / (1 - high)


def _design_effects(offered: Floats, selected: Floats) -> Floats:
    """For each pair of groups, how many selections are worth one independent one."""
    totals = selected.sum(axis=0)
    rates = selected.sum(axis=0) / offered.sum(axis=0)
    measured = _squared_sums((selected - rates * offered) / totals, -1) / (1 / totals[:, None] + 1 / totals)
    measured = np.maximum(measured, 1 - np.maximum(rates[:, None], rates))
    # Too few users to measure it by: assume the worst, that all of a user's selections go one way.
    assumed = _squared_sums(selected, 1) / (totals[:, None] + totals)
    has_enough = np.count_nonzero(selected, axis=0) >= FEWEST_USERS
    effects: Floats = np.where(has_enough[:, None] & has_enough, measured, assumed)
    return effects


def _squared_sums(columns: Floats, sign: int) -> Floats:
    """`Σ(a ± b)²` for every two columns."""
    products = columns.T @ columns
    sums: Floats = products.diagonal()[:, None] + products.diagonal() + 2 * sign * products
    return sums
