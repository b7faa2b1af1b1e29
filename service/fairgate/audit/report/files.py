"""A report's files, and the folder that an audit writes them into."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock, Timeout

from fairgate.audit.report.tables import as_csv
from fairgate.audit.results import Report
from fairgate.common.errors import Conflict


@dataclass(frozen=True, kw_only=True)
class Outputs:
    json: Path | None = None
    csv: Path | None = None
    html: Path | None = None

    @classmethod
    def within(cls, folder: Path) -> Self:
        return cls(json=folder / "report.json", csv=folder / "report.csv", html=folder / "report.html")

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.json, self.csv, self.html) if path]

    def remove(self) -> None:
        """So that no earlier report is taken for that of a run which fails. A device or a link stays."""
        for path in self.paths:
            if path.is_file() and not path.is_symlink():
                path.unlink()

    def write(self, report: Report) -> None:
        """All of them, or none."""
        # Charts are slow to import.
        from fairgate.audit.report.page import as_html

        writers: list[tuple[Path | None, Callable[[], bytes]]] = [
            (self.json, lambda: msgspec.json.format(msgspec.json.encode(report))),
            # Excel reads a CSV file as UTF-8 only if it starts with the byte order mark.
            (self.csv, lambda: as_csv(report).encode("utf-8-sig")),
            (self.html, lambda: as_html(report).encode()),
        ]
        try:
            for path, content in [(path, render()) for path, render in writers if path]:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        except BaseException:
            self.remove()
            raise


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keeps other audits out of a folder, and removes its earlier report."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise Conflict(f"another audit is writing into {folder}: wait for it, or choose another folder") from None
    with lock:
        Outputs.within(folder).remove()
        yield
