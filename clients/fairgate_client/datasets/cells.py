"""Ids, names, times and lists, as they stand in a cell."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime

from fairgate.common.spelling import fold, is_missing
from fairgate_client.datasets.amounts import number
from fairgate_client.errors import DataError

# MovieLens' way to write an empty list.
_NO_FEATURES = "(no genres listed)"


class KnownIds:
    """Finds an id also if a spreadsheet took its leading zeros in one file. `mended` holds those found so."""

    def __init__(self, ids: Collection[str]) -> None:
        self._ids, self._by_digits = ids, defaultdict[str, list[str]](list)
        self.mended: dict[str, str] = {}
        for id in filter(str.isdecimal, ids):
            self._by_digits[id.lstrip("0")].append(id)

    def find(self, cell: str, place: str) -> str | None:
        if (id := read_id(cell, place)) in self._ids:
            return id
        fitting = self._by_digits.get(id.lstrip("0"), []) if id.isdecimal() else []
        if len(fitting) > 1:
            raise DataError(f"{place}: the id {id} may have lost leading zeros, and fits {' and '.join(fitting[:2])}")
        return self.mended.setdefault(id, fitting[0]) if fitting else None


def read_features(cell: str, at_spaces: bool) -> list[str]:
    entries = cell.split() if at_spaces else re.split(r"[|;,\n]", cell)
    # A list as pandas, JSON or Postgres writes it.
    if cell[:1] + cell[-1:] in ("[]", "{}") and not re.search(r"[\]}]\s*[|;,]?\s*[\[{]", cell):
        entries = [entry.strip().strip("'\"") for entry in re.split(r",|(?<=')\s+(?=')", cell[1:-1])]
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # NumPy leaves out the commas, and Python would join the texts.
            if not re.search(r"'\s+'", cell) and isinstance(listed := ast.literal_eval(cell), list | set):
                entries = [*map(str, listed if isinstance(listed, list) else sorted(listed))]
    names = (" ".join(entry.split()) for entry in entries)
    return [name for name in names if not is_missing(name) and name.casefold() != _NO_FEATURES]


def read_label(cell: str, place: str) -> str:
    """The name of a group or of a feature."""
    if re.search(r"[\x00-\x1f]", label := " ".join(cell.split())):
        raise DataError(f"{place}: {label!r} holds a control character")
    return label


def commonest_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each label, the commonest of those that fold to the same."""
    folded: dict[str, str] = {}
    return {label: folded.setdefault(fold(label), label) for label, _ in Counter(labels).most_common()}


def read_id(cell: str, place: str) -> str:
    if re.fullmatch(r"\d[.,]\d+E\+\d+", cell):
        raise DataError(f"{place}: a spreadsheet has rounded the id {cell}; export that column as text")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)


def read_time(cell: str, date_format: str | None, place: str) -> float:
    """Only the order matters, so plain numbers may count in any unit."""
    if date_format is None and re.fullmatch(r"[+-]?\d+([.,]\d+)?", cell):
        return number(cell, place)
    try:
        moment = datetime.strptime(cell, date_format) if date_format else datetime.fromisoformat(cell.replace("/", "-"))
    except ValueError as error:
        wanted = (
            f"does not fit --date-format {date_format}"
            if date_format
            else "is not an ISO date: give --date-format, such as %d/%m/%Y"
        )
        raise DataError(f"{place}: {cell!r} {wanted}") from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
