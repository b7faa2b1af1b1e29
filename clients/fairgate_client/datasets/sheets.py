"""CSV files as spreadsheets save them: any common delimiter, title rows, padding and empty rows."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from fairgate_client.datasets.files import numbered_lines
from fairgate_client.errors import DataError

_HEADER_WITHIN = 30


def plain_name(header: str) -> str:
    """`User ID`, `user_id` and `userId` are one name."""
    return re.sub(r"[\W_]+", "", header).casefold()


class Sheet:
    """`roles` maps each role to the headers that may hold it. The header row is the first with all `required`."""

    def __init__(self, path: Path, encoding: str, roles: Mapping[str, Sequence[str]], required: Sequence[str]) -> None:
        self.path = path
        self._encoding = encoding
        top = [line for _, line in islice(numbered_lines(path, encoding), _HEADER_WITHIN)]
        missing = list(required)
        for number, line in enumerate(top):
            for delimiter in ",;\t|":
                try:
                    headers = [
                        cell.strip()
                        for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                    ]
                except csv.Error:
                    continue
                places = {role: self._place(headers, names) for role, names in roles.items()}
                absent = [role for role in required if places[role] is None]
                if not absent:
                    self._skipped, self.delimiter, self.headers = number + 1, delimiter, headers
                    self.places = {role: place for role, place in places.items() if place is not None}
                    return
                missing = min(missing, absent, key=len)
        role = missing[0]
        raise DataError(
            f"{path} has no column {' or '.join(roles[role])} for the {role}: name it with --column {role}=HEADER"
        )

    def _place(self, headers: Sequence[str], names: Sequence[str]) -> int | None:
        plain = [plain_name(header) for header in headers]
        for name in map(plain_name, names):
            if plain.count(name) > 1:
                raise DataError(f"{self.path} has two columns named {headers[plain.index(name)]!r}")
            if name in plain:
                return plain.index(name)
        return None

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """Each filled row's place in the file, and its cells, as many as there are headers."""
        lines = (line for _, line in islice(numbered_lines(self.path, self._encoding), self._skipped, None))
        reader, width = (
            csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True),
            len(self.headers),
        )
        try:
            for row in reader:
                place, cells = f"{self.path}, line {self._skipped + reader.line_num}", [cell.strip() for cell in row]
                if any(cells[width:]):
                    raise DataError(
                        f"{place}: more cells than headers; put quotes around text that holds {self.delimiter!r}"
                    )
                if any(cells) and cells != self.headers:
                    yield place, (cells + [""] * width)[:width]
        except csv.Error as error:
            raise DataError(
                f"{self.path}, line {self._skipped + reader.line_num}: a quote is out of place ({error})"
            ) from error
