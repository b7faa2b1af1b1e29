"""The arms' table, and every figure as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import astuple

from fairgate.audit.explain.remedies import as_remedy
from fairgate.audit.report.findings import findings_in
from fairgate.audit.report.summary_of_results import WHAT_IT_IS_NOT, rate_name, summary_of_results
from fairgate.audit.report.wording import gap_label, gap_with_interval, guard_of, number, where, with_interval
from fairgate.audit.results import Gap, Remedy, Report
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.intervals import Estimate

_NO_PART = "no part of the verdict"
_FIGURES = ("ndcg", "recall", "valid", "cfr", "cfr_floor", "cfr_study", "shift_served")


def _cell(estimate: Estimate, requests: int, has_interval: bool) -> str:
    """A figure that rests on another number than the row's says so."""
    text = with_interval(estimate) if has_interval else number(estimate.value)
    return text if estimate.n in (0, requests) else f"{text} (n={estimate.n:,})"


def arms_table(report: Report) -> list[list[str]]:
    """The header, then a row for each arm and each reference. Columns without any figure are left out."""
    header = ["variant", "n", "NDCG", "Recall", "Valid", "CFR", "noise floor", "study's CFR", "served shift"]
    rows = [[*header, "score", "violations at Q⁰", "at moving Q"]]
    for arm in report.arms:
        n = arm.counts["requests"]
        row = [arm.label, f"{n:,}", *(_cell(arm.metric(name), n, name in ("ndcg", "cfr")) for name in _FIGURES)]
        counts = [
            f"{arm.counts[name]:,}" if arm.counts["judged"] else "–" for name in ("violations_fixed", "violations")
        ]
        rows.append([*row, arm.settings.get("score", "–") if arm.counts["judged"] else "–", *counts])
    for name, metrics in (pair for pair in report.references.items() if pair[1]["ndcg"].n):
        rows.append(
            [
                name,
                f"{metrics['ndcg'].n:,}",
                with_interval(metrics["ndcg"]),
                number(metrics["recall"].value),
                *["–"] * 8,
            ]
        )
    filled = [column for column in zip(*rows, strict=True) if set(column[1:]) != {"–"}]
    return [list(row) for row in zip(*filled, strict=True)]


def remedies_table(report: Report, most_gaps: int | None = None) -> list[list[str]]:
    """The header, the model as it was audited, and each remedy that could be tried."""
    (arm,), findings = report.arms, findings_in(report.all_rows)[:most_gaps]
    name = f"as audited: {guard_of(arm.settings) or 'no limit'}"
    audited = as_remedy(name, DeploymentSettings.model_validate(arm.settings), report)

    def left(remedy: Remedy, finding: Gap) -> str:
        gap = next((row for row in remedy.gaps if row.about == finding.about), None)
        if gap is None:
            return "–"
        return "0 by construction" if gap.is_by_construction else gap_with_interval(gap)

    rows = [["remedy", "verdict", *map(gap_label, findings), "answers replaced", "calls a request", "relevance (NDCG)"]]
    for one in (audited, *report.remedies):
        if one.verdict:
            figures = f"{one.replaced:.0%}", str(one.calls), with_interval(one.relevance, 2)
            rows.append([one.name, one.verdict.replace("_", " "), *(left(one, gap) for gap in findings), *figures])
    return rows


def as_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        ["arm", "attribute", "group", "metric", "feature", "value", "low", "high", "n", "users", "p_value", "note"]
    )
    writer.writerows([_inert(cell) for cell in row] for row in _figures(report))
    return text.getvalue()


def _figures(report: Report) -> Iterator[list[Any]]:
    def row(
        arm: str, metric: str, estimate: Estimate, group: tuple[str, str] = ("", ""), feature: str = ""
    ) -> list[Any]:
        return [arm, *group, metric, feature, *astuple(estimate)]

    for note in [*report.notes, *report.departures]:
        yield [*[None] * 11, note]
    if checked := report.verification:
        yield [*[None] * 3, "verify_faults", None, len(checked.faults), None, None, checked.records, None, None, None]
    yield from _verdicts(report)
    yield from _summary_of_results(report)
    for arm in report.arms:
        for metric, estimate in arm.metrics.items():
            yield [*row(arm.label, metric, estimate), None, None]
        for group in arm.groups:
            key = group.attribute, group.value
            for metric, estimate in group.metrics.items():
                yield [*row(arm.label, metric, estimate, key), None, "few users are in it" if group.too_small else None]
            for effect in group.effects:
                yield [*row(arm.label, "exposure_gain", effect.gain, key, effect.feature), effect.p_value, group.status]
    for name, metrics in report.references.items():
        for metric, estimate in metrics.items():
            yield [*row(name, metric, estimate), None, None]


def _verdicts(report: Report) -> Iterator[list[Any]]:
    for arm in report.arms:
        yield [arm.label, None, None, "verdict", *[None] * 7, arm.verdict]
        yield from ([arm.label, None, None, "caveat", *[None] * 7, caveat.text] for caveat in arm.caveats)
    kinds: list[tuple[str, Sequence[Gap], str | None]] = [
        ("gap", report.all_gaps, None),
        ("combination", report.combinations, None),
        ("movement", report.movements, None),
        ("gap", report.places, _NO_PART),
        ("own_gap", report.own_gaps, _NO_PART),
    ]
    for moved in report.movements:
        what = f"{moved.value} and {moved.other}", f"placebo.{moved.outcome}" if moved.outcome else "placebo", None
        yield [moved.arm, moved.attribute, *what, moved.placebo, None, None, moved.pairs, moved.users, None, _NO_PART]
    for kind, gaps, note in kinds:
        for gap in gaps:
            between = f"{gap.value} {'and' if gap.is_movement else 'minus'} {gap.other}"
            metric = f"{kind}.{gap.outcome}" if gap.outcome else kind
            yield [
                gap.arm,
                gap.attribute,
                between + where(gap.signal, gap.segment, gap.given),
                metric,
                gap.feature,
                gap.gap,
                gap.low,
                gap.high,
                gap.pairs,
                gap.users,
                None,
                note or gap.verdict,
            ]
    for covered in report.coverage:
        counts = {"varied": covered.varied} | {f"not_varied.{why}": count for why, count in covered.not_varied.items()}
        for metric, count in counts.items():
            yield [covered.arm, covered.attribute, None, metric, None, count, None, None, covered.requests, *[None] * 3]
    for one in report.refusals:
        yield [one.arm, one.attribute, one.value, "refused", None, one.refused, None, None, one.asked, *[None] * 3]
    for row in report.observed:
        for metric, *figures in (
            ("observed_mean", row.mean, row.mean_low, row.mean_high),
            ("observed_above_median", row.above_median, None, None),
            ("observed_impact_ratio", row.impact_ratio, row.low, row.high),
        ):
            name = f"{metric}.{row.outcome}"
            yield [row.arm, row.attribute, row.value, name, None, *figures, row.n, row.users, None, "not causal"]
    for group in report.item_groups:
        key, size = (group.arm, group.attribute, group.value), (group.offered, group.users, None)
        yield [*key, "items_selected", None, group.selected, None, None, *size, None]
        yield [*key, "items_impact_ratio", None, group.impact_ratio, group.low, group.high, *size, group.verdict]
        yield [*key, "items_rate", None, group.rate, None, None, *size, f"reference: {group.reference}"]
    for its in report.unknown:
        yield [its.arm, its.attribute, None, "items_unknown_rate", None, its.rate, None, None, its.people, *[None] * 3]


def _summary_of_results(report: Report) -> Iterator[list[Any]]:
    def row(arm: str, attribute: str, group: str | None, name: str, value: Any, note: str | None = None) -> list[Any]:
        return [arm, attribute, group, f"ll144.{name.replace(' ', '_')}", None, value, *[None] * 5, note]

    for table in summary_of_results(report):
        for group, ratio in table.rows:
            figures = {"applicants": group.people, "selected": group.selected, rate_name(report): group.rate}
            for name, value in {**figures, "impact ratio": ratio}.items():
                yield row(table.arm, table.attribute, group.value, name, value, "under 2%" if group.is_small else None)
        yield row(table.arm, table.attribute, None, "unknown", table.unknown)
    if report.item_groups:
        yield [*[None] * 3, "ll144.note", *[None] * 7, WHAT_IT_IS_NOT]


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
