"""The tables that a terminal and a page both show: the arms, and the remedies."""

from msgspec.structs import replace

from fairgate.audit.explain.remedies import as_remedy
from fairgate.audit.report.findings import findings_in
from fairgate.audit.report.wording import gap_label, gap_with_interval, guard_of, number, with_interval
from fairgate.audit.results import Arm, Gap, Price, Remedy, Report
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.intervals import Estimate

_NO_FIGURE = "–"
_HEADINGS_BY_METRIC = {
    "ndcg": "NDCG",
    "recall": "Recall",
    "valid": "Valid",
    "cfr": "CFR",
    "cfr_floor": "noise floor",
    "cfr_study": "study's CFR",
    "shift_served": "served shift",
}
_PRICE_HEADINGS = ("answers replaced", "different answers", "calls a request", "relevance (NDCG)")
_WITH_INTERVALS = ("ndcg", "cfr")


def arms_table(report: Report) -> list[list[str]]:
    """Return the header, then a row for each arm and each reference. Columns without any figure are left out."""
    header = ["variant", "n", *_HEADINGS_BY_METRIC.values(), "score", "violations at Q⁰", "at moving Q"]
    rows = [header, *map(_row_of_an_arm, report.arms)]
    for name, metrics in report.references.items():
        ndcg = metrics["ndcg"]
        if ndcg.n:
            cells = [name, f"{ndcg.n:,}", with_interval(ndcg), number(metrics["recall"].value)]
            rows.append(cells + [_NO_FIGURE] * (len(header) - len(cells)))
    filled_columns = [column for column in zip(*rows, strict=True) if set(column[1:]) != {_NO_FIGURE}]
    return [list(row) for row in zip(*filled_columns, strict=True)]


def _row_of_an_arm(arm: Arm) -> list[str]:
    requests = arm.counts["requests"]
    cells = [arm.label, f"{requests:,}"]
    for name in _HEADINGS_BY_METRIC:
        cells.append(_cell(arm.metric(name), requests, has_interval=name in _WITH_INTERVALS))
    if not arm.counts["judged"]:
        return cells + [_NO_FIGURE] * 3
    score = arm.settings.get("score", _NO_FIGURE)
    return [*cells, score, f"{arm.counts['violations_fixed']:,}", f"{arm.counts['violations']:,}"]


def _cell(estimate: Estimate, requests: int, has_interval: bool) -> str:
    """Return a figure. One that rests on another number than the row's says so."""
    text = with_interval(estimate) if has_interval else number(estimate.value)
    return text if estimate.n in (0, requests) else f"{text} (n={estimate.n:,})"


def remedies_table(report: Report, most_gaps: int | None = None) -> list[list[str]]:
    """Return the header, the model as it was audited, and each remedy that could be tried.

    Args:
        most_gaps: How many findings get a column. By default, all do.
    """
    (arm,) = report.arms
    findings = findings_in(report.all_rows)[:most_gaps]
    name = f"as audited: {guard_of(arm.settings) or 'no limit'}"
    audited = as_remedy(name, DeploymentSettings.model_validate(arm.settings), report)
    if price := next((remedy.price for remedy in report.remedies if remedy.price), None):
        unchanged = replace(price, different_after=price.different_before)
        audited = replace(audited, relevance=price.relevance_before, price=unchanged)

    rows = [["remedy", "verdict", *map(gap_label, findings), *_PRICE_HEADINGS]]
    for remedy in (audited, *report.remedies):
        if remedy.verdict:
            gaps_left = [_gap_left(remedy, finding) for finding in findings]
            costs = [
                f"{remedy.replaced:.0%}",
                _variety(remedy.price),
                str(remedy.calls),
                with_interval(remedy.relevance, 2),
            ]
            rows.append([remedy.name, remedy.verdict.replace("_", " "), *gaps_left, *costs])
    return rows


def _variety(price: Price | None) -> str:
    return f"{price.different_after:,} in {price.requests:,}" if price else _NO_FIGURE


def _gap_left(remedy: Remedy, finding: Gap) -> str:
    gap = next((row for row in remedy.gaps if row.about == finding.about), None)
    if gap is None:
        return _NO_FIGURE
    return "0 by construction" if gap.is_by_construction else gap_with_interval(gap)
