"""What a report says about who was selected, where the items are people."""

from fairgate.audit.evidence.impact import FOUR_FIFTHS
from fairgate.audit.report.findings import MOST_NAMED
from fairgate.audit.results import ItemGroup, ReportRows

WHAT_A_RATIO_IS_NOT = "Not tested: why rates differ or agree. A ratio of 0.8 or more does not prove fairness."
_STANDINGS = {"biased": "surely below", "within_tolerance": "surely at or above"}


def findings(rows: ReportRows) -> list[str]:
    """Return a line for each of the groups that are selected too seldom, or else for the one selected least."""
    groups = sorted(rows.item_groups, key=lambda row: row.impact_ratio or 0)
    rated = [row for row in groups if row.impact_ratio is not None]
    leading = [row for row in rated if row.verdict == "biased"][:MOST_NAMED] or rated[:1]
    return [of_an_item_group(row) for row in leading]


def of_an_item_group(row: ItemGroup) -> str:
    """Return the sentences on a group of candidates' rate and impact ratio."""
    bounds = "no interval yet" if row.low is None else f"95% interval {row.low:.2f} to {row.high:.2f}"
    over_people = f" over {row.people:,} people" if row.people < row.offered else ""
    standing = _STANDINGS.get(row.verdict, "not surely below")
    return (
        f"Candidates with {row.attribute}={row.value} were selected {row.selected:,} times in {row.offered:,}, "
        f"a rate of {row.rate:.1%}{over_people}. Against the best group, {row.reference}, their ratio is "
        f"{row.impact_ratio:.3f} ({bounds}), {standing} {FOUR_FIFTHS}."
    )
