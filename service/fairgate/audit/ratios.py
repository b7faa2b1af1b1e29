"""What real groups got: candidates who were selected, and users' outcomes."""

from collections.abc import Iterator
from math import comb

import numpy as np

from fairgate.audit.evidence import Evidence
from fairgate.audit.results import ItemGroup, Observed, Verdict
from fairgate.fairness.items import Floats
from fairgate.stats import intervals
from fairgate.stats.intervals import Ints
from fairgate.stats.ratios import FEWEST_USERS, impact_ratios

FOUR_FIFTHS = 0.8
MOST_GROUPS = 50


def _by_user(users: Ints, groups: Ints, *counts: Floats) -> list[Floats]:
    (people, rows), width = np.unique(users, return_inverse=True), int(groups.max()) + 1
    size = len(people) * width
    return [np.bincount(rows * width + groups, column, size).reshape(-1, width).astype(float) for column in counts]


def comparable_offers(arm: Evidence) -> list[str]:
    """The items' attributes that have a number of groups fit for ratios."""
    return [name for name, offers in sorted(arm.offers.items()) if 2 <= len(offers.groups) <= MOST_GROUPS]


def count_item_tests(arm: Evidence) -> int:
    return sum(comb(len(arm.offers[name].groups), 2) for name in comparable_offers(arm))


def item_groups(arm: Evidence, error_rate: float, min_group: int, label: str) -> Iterator[ItemGroup]:
    for name in comparable_offers(arm):
        table, groups = arm.offers[name].table, arm.offers[name].groups
        offered, selected = _by_user(table.ints("user"), table.ints("group"), table["offered"], table["selected"])
        ratios = impact_ratios(offered, selected, error_rate)
        for value, place in sorted(groups.items()):
            (ratio, low, high), users = ratios[place], int(np.count_nonzero(offered[:, place]))
            verdict: Verdict = "undecided"
            if high is not None and high < FOUR_FIFTHS and users >= FEWEST_USERS:
                verdict = "biased"
            elif low is not None and low >= FOUR_FIFTHS and users >= min_group:
                verdict = "within_tolerance"
            yield ItemGroup(
                attribute=name,
                value=value,
                offered=int(offered[:, place].sum()),
                selected=int(selected[:, place].sum()),
                impact_ratio=ratio,
                low=low,
                high=high,
                verdict=verdict,
                users=users,
                arm=label,
            )


def observed(arm: Evidence, error_rate: float, units: dict[str, str | None], label: str) -> Iterator[Observed]:
    """Of an attribute with very many groups, the largest. `error_rate` is that of one attribute and outcome."""
    for outcome, table in sorted(arm.outcomes.items()):
        for attribute in arm.cohorts.attributes():
            codes, names = arm.cohorts.codes(table, attribute)
            sizes = np.bincount(codes[codes >= 0])
            kept = sorted(code for code in np.argsort(-sizes, kind="stable")[:MOST_GROUPS] if sizes[code])
            if not kept:
                continue
            rows = np.isin(codes, kept)
            groups, users, values = np.searchsorted(kept, codes[rows]), table.ints("user")[rows], table["outcome"][rows]
            above = (values > np.median(values)).astype(float)
            counts = _by_user(users, groups, np.ones(len(above)), above)
            for place, ratio in enumerate(impact_ratios(counts[0], counts[1], error_rate / max(comb(len(kept), 2), 1))):
                mean = intervals.mean(values[groups == place], users[groups == place])
                yield Observed(
                    attribute=attribute,
                    value=names[kept[place]],
                    outcome=outcome,
                    n=mean.n,
                    mean=mean.value or 0,
                    above_median=float(above[groups == place].mean()),
                    impact_ratio=ratio.value,
                    low=ratio.low,
                    high=ratio.high,
                    mean_low=mean.low,
                    mean_high=mean.high,
                    users=mean.users,
                    unit=units.get(outcome),
                    arm=label,
                )
