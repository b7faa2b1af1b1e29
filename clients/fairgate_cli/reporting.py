"""Printing a report and writing its files."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

import msgspec

from fairgate.audit.report.page import as_html
from fairgate.audit.report.tables import arms_table, as_csv
from fairgate.audit.results import Report, Verification
from fairgate.errors import NotFound
from fairgate.records import Selection
from fairgate.settings import Settings
from fairgate.store import migrations
from fairgate.store.archive import StoredArchive
from fairgate.store.database import Database

_FAULTS_SHOWN = 20


@dataclass(frozen=True)
class Outputs:
    json: Path | None = None
    csv: Path | None = None
    html: Path | None = None

    @classmethod
    def within(cls, folder: Path) -> "Outputs":
        return cls(folder / "report.json", folder / "report.csv", folder / "report.html")


@contextmanager
def open_archive(settings: Settings, selection: Selection) -> Iterator[StoredArchive]:
    """Reading needs no right to write, so nothing is created or migrated."""
    if settings.database_url is None and not (settings.data_dir / "fairgate.db").exists():
        raise NotFound(f"no database in {settings.data_dir}: give --data-dir or --database-url")
    with closing(Database(settings.database(), only_reads=True)) as database:
        migrations.require_current(database, or_earlier=True)
        with database.transaction() as connection:
            yield StoredArchive(connection, selection)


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


def write_report(report: Report, outputs: Outputs) -> None:
    writers: list[tuple[Path | None, Callable[[], bytes]]] = [
        (outputs.json, lambda: msgspec.json.format(msgspec.json.encode(report))),
        # Excel reads a CSV file as UTF-8 only if it starts with the byte order mark.
        (outputs.csv, lambda: as_csv(report).encode("utf-8-sig")),
        (outputs.html, lambda: as_html(report).encode()),
    ]
    for path, render in writers:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(render())


def print_written(outputs: Outputs) -> None:
    for path in filter(None, astuple(outputs)):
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
