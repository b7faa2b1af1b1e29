"""CSV files as spreadsheets save them: any common delimiter, title rows, padding and empty rows."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from fairgate_client.datasets.files import numbered_lines
from fairgate_client.errors import DataError

Quotes = Literal["double", "backslash", "none"]

HEADER_WITHIN = 30
# RecBole's headers carry their column's type.
_TYPE = re.compile(r":(token|float)(_seq)?$")
_ID = re.compile(r"[\w.-]*\d[\w.-]*")
_OTHER_QUOTES = 'give --quotes none if quotes are plain text, or --quotes backslash if one inside a cell is \\"'


def plain_name(header: str) -> str:
    """`User ID`, `user_id`, `userId` and `user_id:token` are one name."""
    return re.sub(r"[\W_]+", "", _TYPE.sub("", header)).casefold()


class _Misquoted(DataError):
    pass


class MissingColumn(DataError):
    """`headers` are those of the row that came nearest to having all."""

    def __init__(self, path: Path, role: str, names: Sequence[str], headers: Sequence[str]) -> None:
        lack = f"{path} has no column {' or '.join(names)} for the {role}"
        super().__init__(f"{lack}: name it with --column {role}=HEADER")
        self.role, self.headers = role, headers


class Columns:
    """`roles` maps each role to the headers that may hold it. The header row is the first with all `required`."""

    def __init__(self, path: Path, roles: Mapping[str, Sequence[str]], required: Sequence[str]) -> None:
        self.path = path
        self.headers: list[str] = []
        self.places: dict[str, int] = {}
        self._roles, self._required, self._missing = roles, required, list(required)

    def takes_as_header(self, headers: list[str]) -> bool:
        places = {role: self._place(headers, names) for role, names in self._roles.items()}
        absent = [role for role in self._required if places[role] is None]
        if not absent or (len(absent), -sum(map(bool, headers))) < (len(self._missing), -sum(map(bool, self.headers))):
            self.headers, self._missing = headers, absent
            self.places = {role: place for role, place in places.items() if place is not None}
        return not absent

    def lacks_a_column(self) -> MissingColumn:
        role = self._missing[0]
        return MissingColumn(self.path, role, self._roles[role], self.headers)

    def _place(self, headers: Sequence[str], names: Sequence[str]) -> int | None:
        for name in names:
            # A name with a type fits only a header of that type.
            fitting = [
                place
                for place, header in enumerate(headers)
                if plain_name(header) == plain_name(name) and (_TYPE.search(header) or not _TYPE.search(name))
            ]
            if len(fitting) > 1:
                raise DataError(f"{self.path} has two columns named {headers[fitting[0]]!r}")
            if fitting:
                return fitting[0]
        return None


class Sheet(Columns):
    """A CSV file."""

    def __init__(
        self,
        path: Path,
        encoding: str,
        roles: Mapping[str, Sequence[str]],
        required: Sequence[str],
        quotes: Quotes | None = None,
    ) -> None:
        super().__init__(path, roles, required)
        self._encoding, self._given_quotes = encoding, quotes
        top = [line for _, line in islice(numbered_lines(path, encoding), HEADER_WITHIN)]
        if top and "\0" in top[0]:
            raise DataError(f"{path} has NUL characters in its first line: if it is UTF-16, give --encoding utf-16-le")

        for start in range(len(top)):
            for delimiter in ",;\t|":
                reader = _reader(top[start:], delimiter, quotes or "double", strict=False)
                try:
                    headers = [cell.strip() for cell in next(reader, [])]
                except csv.Error:
                    continue
                if self.takes_as_header(headers):
                    self._header_at, self.delimiter = start, delimiter
                    return
        raise self.lacks_a_column()

    def holds_words(self, role: str) -> bool:
        """Whether the column says that spaces part its entries."""
        return self.headers[self.places[role]].endswith(":token_seq")

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """Each filled row's place in the file, and its cells, as many as there are headers."""
        width = len(self.headers)
        for place, cells in self._records(self._quotes):
            if any(cells[width:]):
                raise DataError(
                    f"{place}: more cells than headers; put quotes around text that holds {self.delimiter!r}"
                )
            if any(cells) and cells != self.headers:
                yield place, (cells + [""] * width)[:width]

    @cached_property
    def _quotes(self) -> Quotes:
        """A spreadsheet quotes cells between tabs, but people and programs mostly do not."""
        if self._given_quotes or self.delimiter != "\t":
            return self._given_quotes or "double"
        try:
            for _ in self._records("double"):
                pass
        except _Misquoted:
            typed = (cells for _, cells in self._records("none") if any(cells))
            with suppress(DataError):
                if all(len(cells) == len(self.headers) and not _is_quoted(cells[0]) for cells in typed):
                    return "none"
            raise
        return "double"

    def _records(self, quotes: Quotes) -> Iterator[tuple[str, list[str]]]:
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for _, line in islice(numbered_lines(self.path, self._encoding), self._header_at, None):
                taken.append(line)
                yield line

        reader, first = _reader(lines(), self.delimiter, quotes, strict=True), self._header_at + 1
        try:
            for row in reader:
                place = f"{self.path}, line {first}"
                is_header = first == self._header_at + 1
                if len(taken) > 1 and not is_header and not self._given_quotes and self._look_like_rows(taken):
                    raise DataError(
                        f"{place}: a quote joins {len(taken)} lines that each look like a row: "
                        "give --quotes none if they are, or --quotes double if they are one"
                    )
                if not is_header:
                    yield place, [cell.strip() for cell in row]
                first += len(taken)
                taken.clear()
        except csv.Error as error:
            cause = "a quote is out of place" + (", or a cell too long" if "limit" in str(error) else "")
            raise _Misquoted(f"{self.path}, line {first}: {cause} ({error}): {_OTHER_QUOTES}") from error

    def _look_like_rows(self, lines: list[str]) -> bool:
        """A CV has commas enough, so between those a row must also start with an id."""
        rows = [line.split(self.delimiter) for line in lines[1:] if line.strip()]
        if self.delimiter == "\t":
            return any(len(cells) >= len(self.headers) > 1 for cells in rows)
        rows.append(lines[0].split(self.delimiter))
        return all(len(cells) == len(self.headers) > 1 and _ID.fullmatch(cells[0]) for cells in rows)


def _is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"'


def _reader(lines: Iterable[str], delimiter: str, quotes: Quotes, strict: bool) -> Any:
    if quotes == "backslash":
        # csv's own `escapechar` would also turn the missing value \N into the group N.
        lines = (re.sub(r'\\(["\\])', lambda found: '""' if found[1] == '"' else "\\", line) for line in lines)
    quoting: Any = csv.QUOTE_NONE if quotes == "none" else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict)
