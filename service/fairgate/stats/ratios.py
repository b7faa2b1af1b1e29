"""Impact ratios: a group's rate of selection over the best group's, as in New York City's Local Law 144."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fairgate.fairness.items import Floats

# Below this, a few users who agree by chance could make an interval sure of itself.
FEWEST_USERS = 10


class Ratio(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None


def impact_ratios(offered: Floats, selected: Floats, error_rate: float) -> list[Ratio]:
    """Each group's ratio and interval, from counts by user and group. `error_rate` is that of one pair of groups.

    The best group may be best by luck, so a group is compared with every other, and the worst bounds count.
    """
    users, rates = len(offered), selected.sum(axis=0) / offered.sum(axis=0)
    if len(rates) < 2 or not rates.any():
        return [Ratio()] * len(rates)
    ratios = (rates / rates.max()).tolist()
    if users < 2:
        return [Ratio(value=ratio) for ratio in ratios]
    totals, quantile = selected.sum(axis=0), stdtrit(users - 1, 1 - error_rate / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Wilson's interval for a group's share of what it and the other were selected, turned into odds.
        both = totals[:, None] + totals
        share, pull = totals[:, None] / both, quantile**2 * _design_effects(offered, selected) / both
        reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        shares = np.clip([(share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1)], 0, 1)
        low, high = shares / (1 - shares) * offered.sum(axis=0) / offered.sum(axis=0)[:, None]
    low, high = np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)
    np.fill_diagonal(low, 1)
    np.fill_diagonal(high, 1)
    bounded = zip(ratios, low.min(axis=1).tolist(), high.min(axis=1).tolist(), strict=True)
    return [Ratio(value=ratio, low=least, high=most) for ratio, least, most in bounded]


def _design_effects(offered: Floats, selected: Floats) -> Floats:
    """For each pair of groups, how many selections are worth one independent one."""
    totals, rates = selected.sum(axis=0), selected.sum(axis=0) / offered.sum(axis=0)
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
