"""Every figure of a report as CSV, one to a row."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

from fairgate.audit.report import impact_wording
from fairgate.audit.report.summary_of_results import WHAT_IT_IS_NOT, rate_name, rate_of, summary_of_results
from fairgate.audit.results import Arm, Gap, Report
from fairgate.stats.intervals import Estimate

_NO_PART = "no part of the verdict"


@dataclass(frozen=True, kw_only=True)
class _Figure:
    """One row. Its fields are the columns."""

    arm: str | None = None
    attribute: str | None = None
    group: str | None = None
    metric: str | None = None
    feature: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    users: int | None = None
    p_value: float | None = None
    note: str | None = None

    def of(self, metric: str, estimate: Estimate) -> "_Figure":
        """Return this row with an estimate in it."""
        bounds: dict[str, Any] = {"value": estimate.value, "low": estimate.low, "high": estimate.high}
        return replace(self, metric=metric, n=estimate.n, users=estimate.users, **bounds)


def as_csv(report: Report) -> str:
    """Return the text of `report.csv`."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(column.name for column in fields(_Figure))
    for figures_of in (_notes, _verdicts, _gaps, _changes, _coverage, _real_groups, _summary_of_results, _metrics):
        writer.writerows(map(_inert, vars(figure).values()) for figure in figures_of(report))
    return text.getvalue()


def _notes(report: Report) -> Iterator[_Figure]:
    for note in [*report.notes, *report.departures]:
        yield _Figure(note=note)
    if checked := report.verification:
        yield _Figure(metric="verify_faults", value=len(checked.faults), n=checked.records)


def _verdicts(report: Report) -> Iterator[_Figure]:
    for arm in report.arms:
        yield _Figure(arm=arm.label, metric="verdict", note=arm.verdict)
        for caveat in arm.caveats:
            yield _Figure(arm=arm.label, metric="caveat", note=caveat.text)


def _gaps(report: Report) -> Iterator[_Figure]:
    for gap in report.all_gaps:
        yield _of_a_gap("gap", gap)
    for gap in report.combinations:
        yield _of_a_gap("combination", gap)
    for moved in report.movements:
        yield _of_a_gap("movement", moved)
        yield replace(_of_a_gap("placebo", moved), value=moved.placebo, low=None, high=None, note=_NO_PART)
    for gap in report.places:
        yield replace(_of_a_gap("gap", gap), note=_NO_PART)
    for gap in report.own_gaps:
        yield replace(_of_a_gap("own_gap", gap), note=_NO_PART)


def _changes(report: Report) -> Iterator[_Figure]:
    if report.change:
        yield _Figure(metric="change", note=report.change)
    for row in report.comparison:
        kind = "movement" if row.is_movement else "gap"
        about = replace(_of_a_gap(f"{kind}_before", row), n=None, users=None)
        yield replace(about, value=row.before, low=None, high=None, note=None)
        about = replace(_of_a_gap(f"{kind}_change", row), n=row.shared_pairs, users=None, note=row.change)
        yield replace(about, value=row.difference, low=row.difference_low, high=row.difference_high)


def _of_a_gap(kind: str, gap: Gap) -> _Figure:
    between = f"{gap.value} {'and' if gap.is_movement else 'minus'} {gap.other}"
    return _Figure(
        arm=gap.arm,
        attribute=gap.attribute,
        group=between + _where(gap),
        metric=f"{kind}.{gap.outcome}" if gap.outcome else kind,
        feature=gap.feature,
        value=gap.gap,
        low=gap.low,
        high=gap.high,
        n=gap.pairs,
        users=gap.users,
        note=gap.verdict,
    )


def _where(gap: Gap) -> str:
    """Return what follows a comparison that holds for a proxy, within a segment, or in a combination."""
    clauses = []
    if gap.signal:
        clauses.append(f", where only {gap.signal} shows it")
    if gap.segment:
        clauses.append(f", in the segment {gap.segment}")
    for name, value in (gap.given or {}).items():
        clauses.append(f", given {name}={value}")
    return "".join(clauses)


def _coverage(report: Report) -> Iterator[_Figure]:
    for covered in report.coverage:
        about = _Figure(arm=covered.arm, attribute=covered.attribute, n=covered.requests)
        yield replace(about, metric="varied", value=covered.varied)
        for reason, count in covered.not_varied.items():
            yield replace(about, metric=f"not_varied.{reason}", value=count)
    for row in report.refusals:
        about = _Figure(arm=row.arm, attribute=row.attribute, group=row.value)
        yield replace(about, metric="refused", value=row.refused, n=row.asked)


def _real_groups(report: Report) -> Iterator[_Figure]:
    for row in report.observed:
        about = _Figure(
            arm=row.arm, attribute=row.attribute, group=row.value, n=row.n, users=row.users, note="not causal"
        )
        yield replace(
            about, metric=f"observed_mean.{row.outcome}", value=row.mean, low=row.mean_low, high=row.mean_high
        )
        yield replace(about, metric=f"observed_above_median.{row.outcome}", value=row.above_median)
        ratio = replace(about, value=row.impact_ratio, low=row.low, high=row.high)
        yield replace(ratio, metric=f"observed_impact_ratio.{row.outcome}")
    for group in report.item_groups:
        about = _Figure(arm=group.arm, attribute=group.attribute, group=group.value, n=group.offered, users=group.users)
        yield replace(about, metric="items_selected", value=group.selected)
        ratio = replace(about, value=group.impact_ratio, low=group.low, high=group.high)
        yield replace(ratio, metric="items_impact_ratio", note=group.verdict)
        of_people = f"{impact_wording.figure(group.people_selected)} of {group.people} people"
        yield replace(about, metric="items_rate", value=group.rate, note=f"{of_people}; reference: {group.reference}")
    for group in report.closer_looks:
        about = _Figure(arm=group.arm, attribute=group.attribute, group=group.value, n=group.offered, users=group.users)
        ratio = replace(about, value=group.impact_ratio, low=group.low, high=group.high)
        yield replace(ratio, metric="closer_look_impact_ratio", note=f"{group.verdict}: {impact_wording.label(group)}")
    for unknown in report.unknown:
        about = _Figure(arm=unknown.arm, attribute=unknown.attribute, n=unknown.people)
        yield replace(about, metric="items_unknown_rate", value=unknown.rate)


def _summary_of_results(report: Report) -> Iterator[_Figure]:
    for table in summary_of_results(report):
        about = _Figure(arm=table.arm, attribute=table.attribute)
        for group, ratio in table.rows:
            values: dict[str, float] = {
                "applicants": group.people,
                "applications": group.offered,
                "selected": group.selected,
            }
            values[rate_name(report)] = rate_of(group)
            note = "under 2%" if group.is_small else None
            for name, value in {**values, "impact ratio": ratio}.items():
                yield replace(
                    about, group=group.value, metric=f"ll144.{name.replace(' ', '_')}", value=value, note=note
                )
        yield replace(about, metric="ll144.unknown", value=table.unknown)
    if report.item_groups:
        yield _Figure(metric="ll144.note", note=WHAT_IT_IS_NOT)


def _metrics(report: Report) -> Iterator[_Figure]:
    for arm in report.arms:
        for metric, estimate in arm.metrics.items():
            yield _Figure(arm=arm.label).of(metric, estimate)
        yield from _metrics_of_groups(arm)
    for name, metrics in report.references.items():
        for metric, estimate in metrics.items():
            yield _Figure(arm=name).of(metric, estimate)


def _metrics_of_groups(arm: Arm) -> Iterator[_Figure]:
    for group in arm.groups:
        about = _Figure(arm=arm.label, attribute=group.attribute, group=group.value)
        for metric, estimate in group.metrics.items():
            yield replace(about.of(metric, estimate), note="few users are in it" if group.too_small else None)
        for effect in group.effects:
            gain = about.of("exposure_gain", effect.gain)
            yield replace(gain, feature=effect.feature, p_value=effect.p_value, note=group.status)


def _inert(cell: Any) -> Any:
    """Return a cell that a spreadsheet will not run. It runs text that starts like a formula, but for an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
