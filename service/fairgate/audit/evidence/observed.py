"""What real groups of people got, with nothing varied."""

from collections.abc import Iterator
from math import comb

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.impact import MOST_GROUPS
from fairgate.audit.results import Observed
from fairgate.stats import intervals
from fairgate.stats.ratios import impact_ratios
from fairgate.stats.tables import crossed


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
            counts = [crossed(users, groups, one, len(kept)) for one in (np.ones(len(above)), above)]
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
