"""Rates and impact ratios in the form that New York City's Local Law 144 asks of a summary of results."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from fairgate.audit.results import ItemGroup, Report

WHAT_IT_IS_NOT = (
    "This is not a bias audit under Local Law 144. That needs an independent auditor, the tool's own historical data, "
    "the EEO-1 categories as people gave them themselves, and the source of the data and the tool's distribution date. "
    "It is evidence for one, and no legal advice. A ratio of 0.8 or more does not prove that a tool is fair."
)


@dataclass(frozen=True, kw_only=True)
class Categories:
    """The table of one attribute, or of two that are crossed.

    Attributes:
        rows: Each group with its plain impact ratio, which compares all people with all, whatever their stratum.
            The ratio is None if the best rate is 0.
        unknown: The number of people whose group is not known.
    """

    arm: str
    attribute: str
    rows: list[tuple[ItemGroup, float | None]]
    unknown: int


def summary_of_results(report: Report) -> list[Categories]:
    """Return a table for each arm and attribute."""
    unknown_people = {(row.arm, row.attribute): row.people for row in report.unknown}
    tables = []
    for (arm, attribute), item_groups in groupby(report.item_groups, lambda group: (group.arm, group.attribute)):
        groups = list(item_groups)
        rows = list(zip(groups, overall_ratios(groups)[1], strict=True))
        unknown = unknown_people.get((arm, attribute), 0)
        tables.append(Categories(arm=arm, attribute=attribute, rows=rows, unknown=unknown))
    return tables


def rate_of(group: ItemGroup) -> float:
    """Return the law's rate: the applications that were selected, over all applications."""
    return group.selected / group.offered


def overall_ratios(groups: Sequence[ItemGroup]) -> tuple[ItemGroup, list[float | None]]:
    """Return the best of one attribute's groups, and each one's rate over its. It is neither small nor doubtful."""
    best = max(groups, key=lambda group: (not group.is_doubtful, not group.is_small, rate_of(group)))
    return best, [rate_of(group) / rate_of(best) if best.selected else None for group in groups]


def has_repeats(report: Report) -> bool:
    """Return whether anyone applied more than once, so that a rate of applications is not one of people."""
    return any(group.offered > group.people for group in report.item_groups)


def rate_name(report: Report) -> str:
    """Return the law's name for the report's rates, which depends on whether it audited decisions or scores."""
    return "selection rate" if report.median_score is None else "scoring rate"
