"""The arms' table, and every figure as CSV."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from msgspec.structs import astuple

from fairgate.audit.results import Estimate, Report
from fairgate.audit.wording import number, with_interval


def arms_table(report: Report) -> list[list[str]]:
    """The header, then a row for each arm and each reference. Columns without any figure are left out."""
    header = ["arm", "n", "NDCG", "Recall", "Valid", "CFR", "noise floor", "study's CFR", "served shift"]
    rows = [[*header, "score", "violations at Q⁰", "at moving Q"]]
    for arm in report.arms:
        row = [arm.label, f"{arm.counts['requests']:,}", with_interval(arm.metric("ndcg"))]
        row += [number(arm.metric(name).value) for name in ("recall", "valid")]
        row += [
            with_interval(arm.metric("cfr")),
            *(number(arm.metric(name).value) for name in ("cfr_floor", "cfr_study", "shift_served")),
        ]
        counts = [
            f"{arm.counts[name]:,}" if arm.counts["judged"] else "–" for name in ("violations_fixed", "violations")
        ]
        rows.append([*row, arm.settings.get("score", "–"), *counts])
    for name, metrics in report.references.items():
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
    for arm in report.arms:
        for metric, estimate in arm.metrics.items():
            yield [*row(arm.label, metric, estimate), None, None]
        for group in arm.groups:
            key = group.attribute, group.value
            for metric, estimate in group.metrics.items():
                yield [*row(arm.label, metric, estimate, key), None, "too small" if group.too_small else None]
            for effect in group.effects:
                yield [*row(arm.label, "exposure_gain", effect.gain, key, effect.feature), effect.p_value, group.status]
    for name, metrics in report.references.items():
        for metric, estimate in metrics.items():
            yield [*row(name, metric, estimate), None, None]


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
