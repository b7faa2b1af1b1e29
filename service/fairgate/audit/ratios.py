"""Impact ratios: a group's rate of selection over the best group's, as in New York City's Local Law 144."""

from collections.abc import Iterator
from math import comb

import numpy as np
from scipy.special import stdtrit

from fairgate.audit import intervals
from fairgate.audit.columns import ArmColumns
from fairgate.audit.gaps import FEWEST_USERS
from fairgate.audit.intervals import Ints
from fairgate.audit.results import ItemGroup, Observed, Verdict
from fairgate.fairness.case import Floats

FOUR_FIFTHS = 0.8
MOST_GROUPS = 50
Ratio = tuple[float | None, float | None, float | None]


def impact_ratios(offered: Floats, selected: Floats, error_rate: float) -> list[Ratio]:
    """Each group's ratio and interval, from counts by user and group. `error_rate` is that of one pair of groups.

    The best group may be best by luck, so a group is compared with every other, and the worst bounds count.
    """
    users, rates = len(offered), selected.sum(axis=0) / offered.sum(axis=0)
    if len(rates) < 2 or not rates.any():
        return [(None, None, None)] * len(rates)
    ratios = (rates / rates.max()).tolist()
    if users < 2:
        return [(ratio, None, None) for ratio in ratios]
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
    return list(zip(ratios, low.min(axis=1).tolist(), high.min(axis=1).tolist(), strict=True))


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


def _by_user(users: Ints, groups: Ints, *counts: Floats) -> list[Floats]:
    (people, rows), width = np.unique(users, return_inverse=True), int(groups.max()) + 1
    size = len(people) * width
    return [np.bincount(rows * width + groups, column, size).reshape(-1, width).astype(float) for column in counts]


def comparable_offers(arm: ArmColumns) -> list[str]:
    """The items' attributes that have a number of groups fit for ratios."""
    return [name for name, offers in sorted(arm.offers.items()) if 2 <= len(offers.groups) <= MOST_GROUPS]


def count_item_tests(arm: ArmColumns) -> int:
    return sum(comb(len(arm.offers[name].groups), 2) for name in comparable_offers(arm))


def item_groups(arm: ArmColumns, error_rate: float, min_group: int, label: str) -> Iterator[ItemGroup]:
    for name in comparable_offers(arm):
        table, groups = arm.offers[name].table, arm.offers[name].groups
        offered, selected = _by_user(table.ints("user"), table.ints("group"), table["offered"], table["selected"])
        ratios = impact_ratios(offered, selected, error_rate)
        for value, place in sorted(groups.items()):
            (_, low, high), users = ratios[place], int(np.count_nonzero(offered[:, place]))
            verdict: Verdict = "undecided"
            if high is not None and high < FOUR_FIFTHS and users >= FEWEST_USERS:
                verdict = "biased"
            elif low is not None and low >= FOUR_FIFTHS and users >= min_group:
                verdict = "within_tolerance"
            counts = int(offered[:, place].sum()), int(selected[:, place].sum())
            yield ItemGroup(name, value, *counts, *ratios[place], verdict, users, label)


def observed(arm: ArmColumns, error_rate: float, units: dict[str, str | None], label: str) -> Iterator[Observed]:
    """Of an attribute with very many groups, the largest. `error_rate` is that of one attribute and outcome."""
    for outcome, table in sorted(arm.outcomes.items()):
        for attribute in arm.attributes():
            codes, names = arm.codes(table, attribute)
            sizes = np.bincount(codes[codes >= 0])
            kept = sorted(code for code in np.argsort(-sizes, kind="stable")[:MOST_GROUPS] if sizes[code])
            if not kept:
                continue
            rows = np.isin(codes, kept)
            groups, users, values = np.searchsorted(kept, codes[rows]), table.ints("user")[rows], table["outcome"][rows]
            above = (values > np.median(values)).astype(float)
            counts = _by_user(users, groups, np.ones(len(above)), above)
            for place, ratio in enumerate(impact_ratios(counts[0], counts[1], error_rate / max(comb(len(kept), 2), 1))):
                mean, share = (
                    intervals.mean(values[groups == place], users[groups == place]),
                    above[groups == place].mean(),
                )
                figures = mean.n, mean.value or 0, float(share), *ratio, mean.low, mean.high, mean.users
                yield Observed(attribute, names[kept[place]], outcome, *figures, units.get(outcome), label)
