"""What real groups of people got, with nothing varied."""

from collections.abc import Iterator
from math import comb

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.offers import MOST_GROUPS
from fairgate.audit.results import Observed
from fairgate.fairness.items import Floats
from fairgate.stats import intervals
from fairgate.stats.intervals import Ints
from fairgate.stats.ratios import Ratio, impact_ratios
from fairgate.stats.tables import crossed


def observed(arm: Evidence, error_rate: float, units: dict[str, str | None], label: str) -> Iterator[Observed]:
    """Yield a row for each group in each outcome. Of an attribute with very many groups, only the largest get one.

    Args:
        arm: The evidence, with the outcomes that its users got.
        error_rate: The error rate for one attribute and outcome. All pairs of its groups share it.
        units: The unit of each outcome, by name.
        label: The arm's name in the report.
    """
    for outcome, table in sorted(arm.outcomes.items()):
        for attribute in arm.cohorts.attributes():
            codes, names = arm.cohorts.codes(table, attribute)
            kept_codes = _largest_groups(codes)
            if not kept_codes:
                continue

            is_kept = np.isin(codes, kept_codes)
            # Each row's group, as an index in `kept_codes`.
            groups = np.searchsorted(kept_codes, codes[is_kept])
            users = table.ints("user")[is_kept]
            values = table["outcome"][is_kept]
            above_median = (values > np.median(values)).astype(float)
            ratios = _ratios(users, groups, above_median, len(kept_codes), error_rate)

            for group, ratio in enumerate(ratios):
                in_group = groups == group
                mean = intervals.mean(values[in_group], users[in_group])
                yield Observed(
                    attribute=attribute,
                    value=names[kept_codes[group]],
                    outcome=outcome,
                    n=mean.n,
                    mean=mean.value or 0,
                    above_median=float(above_median[in_group].mean()),
                    impact_ratio=ratio.value,
                    low=ratio.low,
                    high=ratio.high,
                    mean_low=mean.low,
                    mean_high=mean.high,
                    users=mean.users,
                    unit=units.get(outcome),
                    arm=label,
                )


def _largest_groups(codes: Ints) -> list[int]:
    """Return the sorted codes of the groups with the most rows. An empty group is never among them."""
    sizes = np.bincount(codes[codes >= 0])
    largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
    return sorted(code for code in largest if sizes[code])


def _ratios(users: Ints, groups: Ints, above_median: Floats, group_count: int, error_rate: float) -> list[Ratio]:
    """Return each group's impact ratio, where an outcome above the median counts as selected."""
    offered = crossed(users, groups, np.ones(len(above_median)), group_count)
    selected = crossed(users, groups, above_median, group_count)
    pair_count = max(comb(group_count, 2), 1)
    return impact_ratios(offered, selected, error_rate / pair_count)
