"""Printing a report."""

import re
from collections.abc import Sequence

from typer import echo, style

from fairgate.audit.inputs.settings_text import as_toml
from fairgate.audit.report.files import Outputs
from fairgate.audit.report.tables import arms_table, remedies_table
from fairgate.audit.report.wording import cause_in_words
from fairgate.audit.results import Report, Verification

_FAULTS_SHOWN = 20


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, which reads well in a terminal too."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")


def print_report(report: Report) -> None:
    findings = [*report.findings, *(f"Why, for {one.gap.attribute}: {cause_in_words(one)}" for one in report.causes)]
    calls = [f"The verdict took {report.calls:,} calls."] if report.calls else []
    _print_lines(f"Verdict: {report.verdict}", *calls, *report.notes, "", *(f"- {finding}" for finding in findings), "")
    if report.change:
        _print_lines(f"Against the baseline: {report.change}", *(f"- {line}" for line in report.topics.comparison), "")
    if len(table := arms_table(report)) > 2 or not report.is_standalone:
        print_table(table)
        print()
    if steps := report.topics.next_steps:
        _print_lines("What to do:", *(f"- {step}" for step in steps), "")
    if report.remedies:
        print_table([[_inert(cell) for cell in row] for row in remedies_table(report, most_gaps=1)])
        print()
        _print_lines(
            *(f"No result for {remedy.name}: {remedy.obstacle}." for remedy in report.remedies if remedy.obstacle)
        )
    if report.edited_line:
        _print_lines("The edited line:", "", report.edited_line, "")
    if settings := report.settings_to_use:
        _print_lines("Save these settings as settings.toml, and audit with `--settings settings.toml` to check them.")
        _print_lines("The whole settings file is then:", "", *as_toml(settings).splitlines(), "")


def print_changes(heading: str, steps: Sequence[tuple[str, str]]) -> None:
    """As git shows changed words. Colours go only to a terminal."""

    def marked(before: str, after: str) -> str:
        before, after = ("\n    ".join(map(_inert, text.split("\n"))) for text in (before, after))
        removed = before and style(f"[-{before}-]", fg="red")
        return before if before == after else removed + (after and style(f"{{+{after}+}}", fg="green"))

    text = "".join(marked(*step) for step in steps)
    echo(style(_inert(heading), bold=True) + (f":\n    {text}\n" if text else "\n"))


def _print_lines(*lines: str) -> None:
    print(*map(_inert, lines), sep="\n")


def _inert(text: str) -> str:
    """Users' text must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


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
