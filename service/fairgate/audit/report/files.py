"""A report's files, and the folder that an audit writes them into."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock, Timeout

from fairgate.audit.report.spreadsheet import as_csv
from fairgate.audit.results import Report
from fairgate.common.errors import Conflict, Invalid

# What a later audit needs to be compared with the one in a folder.
BASELINE_FILE = "baseline.npz"


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Where to write a report in each format. A format without a path is not written.

    Example:
        with claimed(folder):
            Outputs.within(folder).write(report)
    """

    json: Path | None = None
    csv: Path | None = None
    html: Path | None = None

    @classmethod
    def within(cls, folder: Path) -> Self:
        """Return the outputs for all three formats, under their usual names in this folder."""
        return cls(json=folder / "report.json", csv=folder / "report.csv", html=folder / "report.html")

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.json, self.csv, self.html) if path]

    def remove(self) -> None:
        """Delete the files, so that no earlier report is taken for a failed run's. A device or a link stays."""
        for path in self.paths:
            if path.is_file() and not path.is_symlink():
                path.unlink()

    def write(self, report: Report) -> None:
        """Write the report to all the paths. If any of that fails, none of the files is left."""
        # Charts are slow to import.
        from fairgate.audit.report.page import as_html

        try:
            contents = []
            if self.json:
                contents.append((self.json, msgspec.json.format(msgspec.json.encode(report))))
            if self.csv:
                # Excel reads a CSV file as UTF-8 only if it starts with the byte order mark.
                contents.append((self.csv, as_csv(report).encode("utf-8-sig")))
            if self.html:
                contents.append((self.html, as_html(report).encode()))

            for path, content in contents:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        except BaseException:
            self.remove()
            raise


def require_another_folder(baseline: Path | None, out: Path | None) -> None:
    """Raise `Invalid` if an audit would write over its own baseline."""
    if baseline and out and baseline.resolve() == out.resolve():
        raise Invalid("is the folder that this audit writes into: choose another for one of them", field="baseline")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other audits out of a folder until the block ends, and remove its earlier report.

    Raises:
        Conflict: Another audit has claimed the folder.
    """
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise Conflict(f"another audit is writing into {folder}: wait for it, or choose another folder") from None
    with lock:
        Outputs.within(folder).remove()
        (folder / BASELINE_FILE).unlink(missing_ok=True)
        yield
