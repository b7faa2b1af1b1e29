"""Differences between real groups that the tested signals do not account for."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import hypot

from fairgate.audit.report.wording import amount
from fairgate.audit.results import Gap, Observed
from fairgate.stats.ratios import FEWEST_USERS


def unexplained(observed: Sequence[Observed], gaps: Sequence[Gap]) -> Iterator[str]:
    """For each outcome and attribute, a sentence if its lowest group surely gets less than the cues account for."""
    for _, alike in groupby(observed, lambda row: (row.outcome, row.attribute)):
        # Resampling a handful of users makes any difference look sure.
        rows = sorted((row for row in alike if row.users >= FEWEST_USERS), key=lambda row: row.mean)
        if len(rows) < 2 or (rows[0].mean_high or 0) >= (rows[-1].mean_low or 0):
            continue
        low, high = rows[0], rows[-1]
        size, costs = high.mean - low.mean, _costs(low, high, gaps)
        of_cues, gap = costs.pop(None, (0.0, None))
        # Each part is the half of a 95% interval that leans against the finding.
        reach = ((gap.high or 0) - (gap.low or 0)) / 2 if gap else 0
        doubt = hypot((low.mean_high or 0) - low.mean, high.mean - (high.mean_low or 0), reach)
        if size - of_cues <= doubt:
            continue
        parts = [
            f"varying {low.attribute} itself explains {amount(max(of_cues, 0), low.unit)}"
            if gap
            else "it was not varied"
        ]
        parts += [f"{signal} at most {amount(max(cost, 0), low.unit)}" for signal, (cost, _) in costs.items()]
        yield (
            f"Not explained: real users with {low.attribute}={low.value} surely get less {low.outcome} than those with "
            f"{high.attribute}={high.value}, by {amount(size, low.unit)}. Of that, {'; '.join(parts)}. "
            "The rest may come from other proxies, or from real differences between them."
        )


def _costs(low: Observed, high: Observed, gaps: Sequence[Gap]) -> dict[str | None, tuple[float, Gap | None]]:
    """By signal: how much less it gives the low group, if all of each group showed it."""
    signs = {(low.value, high.value): -1, (high.value, low.value): 1}
    return {
        gap.signal: (signs[gap.value, gap.other] * gap.gap, gap)
        for gap in gaps
        if (gap.attribute, gap.outcome, gap.segment) == (low.attribute, low.outcome, None)
        and (gap.value, gap.other) in signs
    }
