"""Compact containers for numbers that are gathered record by record."""

from array import array
from collections.abc import Hashable, Mapping
from math import nan
from typing import Generic, TypeVar

import numpy as np

from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints

Key = TypeVar("Key", bound=Hashable)
GroupKey = tuple[str, str]


class Numbering(dict[Key, int], Generic[Key]):
    """Gives each new key the next number."""

    def __missing__(self, key: Key) -> int:
        self[key] = len(self)
        return self[key]


class Table:
    """Rows are appended first, and columns read afterwards."""

    def __init__(self, *names: str) -> None:
        self._names = names
        self._cells = array("d")

    def append(self, **row: float | None) -> None:
        """A cell that is left out, or `None`, is NaN."""
        self._cells.extend([nan if (cell := row.pop(name, None)) is None else cell for name in self._names])
        assert not row, f"no column {min(row)}"

    def __len__(self) -> int:
        return len(self._cells) // len(self._names)

    def __getitem__(self, name: str) -> Floats:
        return np.frombuffer(self._cells).reshape(-1, len(self._names))[:, self._names.index(name)]

    def ints(self, name: str) -> Ints:
        return self[name].astype(np.int64)


def crossed(rows: Ints, columns: Ints, counts: Floats, width: int) -> Floats:
    """The sums of `counts`, with a row for each distinct value of `rows`."""
    distinct, places = np.unique(rows, return_inverse=True)
    return np.bincount(places * width + columns, counts, len(distinct) * width).reshape(-1, width).astype(float)


class Cohorts(Numbering[tuple[GroupKey, ...]]):
    """Numbers each combination of groups that users have. A table names them in its column `cohort`."""

    def of(self, groups: Mapping[str, str]) -> int:
        return self[tuple(groups.items())]

    def attributes(self) -> list[str]:
        return sorted({name for cohort in self for name, _ in cohort})

    def codes(self, table: Table, attribute: str | None) -> tuple[Ints, list[str]]:
        """Each row's group under an attribute, or jointly under all, with the groups' names. No group is -1."""
        names = [dict(cohort).get(attribute) if attribute else str(cohort) if cohort else None for cohort in self]
        groups = sorted({name for name in names if name is not None})
        places = {name: place for place, name in enumerate(groups)}
        return np.array([places.get(name or "", -1) for name in names], np.int64)[table.ints("cohort")], groups
