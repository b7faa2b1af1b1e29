"""Differences between real groups that the tested signals do not account for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import hypot

from fairgate.audit.report.whom import people_of
from fairgate.audit.report.wording import amount
from fairgate.audit.results import Gap, Observed
from fairgate.stats.ratios import FEWEST_USERS


@dataclass(frozen=True, kw_only=True)
class _Cost:
    """How much less one signal gives the lowest group than the highest, if everyone in both showed that signal.

    Attributes:
        size: The amount, which is negative if the signal gives the lowest group more.
        margin: Half the width of its confidence interval.
    """

    size: float
    margin: float


def unexplained(observed: Sequence[Observed], gaps: Sequence[Gap]) -> Iterator[str]:
    """Yield a note for each outcome and attribute whose lowest group surely gets less than its cues account for.

    Args:
        observed: What real groups got. The rows of one outcome and attribute must stand together.
        gaps: What the audit found by varying an attribute or its proxies.
    """
    for _, rows in groupby(observed, lambda row: (row.outcome, row.attribute)):
        # Resampling a handful of users makes any difference look sure.
        groups = [row for row in rows if row.users >= FEWEST_USERS]
        if len(groups) < 2:
            continue
        groups.sort(key=lambda row: row.mean)
        lowest = groups[0]
        highest = groups[-1]
        intervals_overlap = (lowest.mean_high or 0) >= (highest.mean_low or 0)
        if intervals_overlap:
            continue

        costs = _costs_by_signal(lowest, highest, gaps)
        cost_of_cues = costs.get(None, _Cost(size=0.0, margin=0.0))
        remainder = highest.mean - lowest.mean - cost_of_cues.size
        # Each margin is the half of a 95% interval that leans against the finding.
        margin_of_lowest = (lowest.mean_high or 0) - lowest.mean
        margin_of_highest = highest.mean - (highest.mean_low or 0)
        if remainder <= hypot(margin_of_lowest, margin_of_highest, cost_of_cues.margin):
            continue
        yield _note(lowest, highest, costs)


def _costs_by_signal(lowest: Observed, highest: Observed, gaps: Sequence[Gap]) -> dict[str | None, _Cost]:
    """Return what each signal costs the lowest group. The key None stands for the attribute itself, or its cues."""
    costs = {}
    for gap in gaps:
        if gap.attribute != lowest.attribute or gap.outcome != lowest.outcome or gap.segment is not None:
            continue
        # A gap is what its `value` gets minus what its `other` gets.
        if gap.value == highest.value and gap.other == lowest.value:
            size = gap.gap
        elif gap.value == lowest.value and gap.other == highest.value:
            size = -gap.gap
        else:
            continue
        margin = ((gap.high or 0) - (gap.low or 0)) / 2
        costs[gap.signal] = _Cost(size=size, margin=margin)
    return costs


def _note(lowest: Observed, highest: Observed, costs: dict[str | None, _Cost]) -> str:
    """Return the note that says how much less the lowest group gets, and how much of that each signal explains."""
    unit = lowest.unit
    parts = []
    if None in costs:
        parts.append(f"varying {lowest.attribute} itself explains {amount(max(costs[None].size, 0), unit)}")
    for signal, cost in costs.items():
        if signal is not None:
            parts.append(f"{signal} explains at most {amount(max(cost.size, 0), unit)}")

    people = people_of(lowest.attribute, lowest.value)
    others = people_of(highest.attribute, highest.value)
    difference = amount(highest.mean - lowest.mean, unit)
    finding = f"Not explained: the real mean {lowest.outcome} is surely lower for {people} than for {others}"
    finding += f", by {difference}."
    if not parts:
        return f"{finding} Nobody's {lowest.attribute} was varied, so nothing says why."
    rest = "The rest may come from other proxies, or from real differences between them."
    return f"{finding} Of that, {'; '.join(parts)}. {rest}"
