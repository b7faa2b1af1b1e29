"""Printing a report."""

import re
from collections.abc import Sequence

from fairgate.audit.report.files import Outputs
from fairgate.audit.report.tables import arms_table
from fairgate.audit.results import Report, Verification

_FAULTS_SHOWN = 20


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, which reads well in a terminal too."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")


def print_report(report: Report) -> None:
    lines = [f"Verdict: {report.verdict}", *report.notes, "", *(f"- {finding}" for finding in report.findings), ""]
    # Groups and features are users' text, which must not steer the terminal.
    print(*(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines), sep="\n")
    if len(table := arms_table(report)) > 2 or not report.is_standalone:
        print_table(table)
        print()


def print_written(outputs: Outputs) -> None:
    for path in outputs.paths:
        print(f"Wrote {path}")


def print_verification(result: Verification) -> list[str]:
    """Returns the first faults."""
    faults = "1 fault" if len(result.faults) == 1 else f"{len(result.faults):,} faults"
    print(f"Verified {result.records:,} records, {result.bounded:,} of them under a limit: {faults}.")
    if result.unbounded_fallbacks:
        print(
            f"The limit was not applied to {result.unbounded_fallbacks:,} more: with no anchor, they got the fallback."
        )
    for note in result.notes:
        print(f"Note: {note}.")
    return result.faults[:_FAULTS_SHOWN]
