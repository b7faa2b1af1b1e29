"""A sheet of an Excel or OpenDocument workbook, read as if it had been saved as CSV."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fairgate_client.datasets.sheets import HEADER_WITHIN, Columns
from fairgate_client.errors import DataError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Workbook(Columns):
    """Without the name of a `sheet`, it is the only one that has all the `roles`."""

    def __init__(self, path: Path, roles: Mapping[str, Sequence[str]], sheet: str | None = None) -> None:
        super().__init__(path, roles, list(roles))
        sheets, fitting = _sheets(path), {}
        if sheet is not None and sheet not in sheets:
            raise DataError(f"{path} has no sheet {sheet!r}, but only {', '.join(map(repr, sheets))}")
        for name in sheets if sheet is None else [sheet]:
            starts = (start for start, row in enumerate(sheets[name][:HEADER_WITHIN]) if self.takes_as_header(row))
            if (start := next(starts, None)) is not None:
                fitting[name] = start
        if len(fitting) > 1:
            raise DataError(f"{path} has these columns in the sheets {', '.join(map(repr, fitting))}: give --sheet")
        if not fitting:
            raise self.lacks_a_column()
        ((self._name, self._header_at),) = fitting.items()
        self._rows = sheets[self._name]

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        for number, cells in enumerate(self._rows[self._header_at + 1 :], start=self._header_at + 2):
            if any(cells) and cells != self.headers:
                yield f"{self.path}, sheet {self._name!r}, row {number}", cells


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    # Only the `server` extra has it.
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except (CalamineError, OSError) as error:
        raise DataError(f"cannot read {path} as a workbook: {error}") from error
    return {name: [[*map(_text, row)] for row in rows] for name, rows in sheets.items()}


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
