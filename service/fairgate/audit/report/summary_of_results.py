"""Rates and impact ratios in the form that New York City's Local Law 144 asks of a summary of results."""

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
    """The table of one attribute, or of two. Each row has its plain ratio, which compares all people with all."""

    arm: str
    attribute: str
    rows: list[tuple[ItemGroup, float | None]]
    unknown: int


def summary_of_results(report: Report) -> list[Categories]:
    unknown, tables = {(one.arm, one.attribute): one.people for one in report.unknown}, []
    for key, alike in groupby(report.item_groups, lambda row: (row.arm, row.attribute)):
        groups = list(alike)
        best = max(group.rate for group in groups if not group.is_small)
        rows = [(group, group.rate / best if best else None) for group in groups]
        tables.append(Categories(arm=key[0], attribute=key[1], rows=rows, unknown=unknown.get(key, 0)))
    return tables


def rate_name(report: Report) -> str:
    return "selection rate" if report.median_score is None else "scoring rate"
