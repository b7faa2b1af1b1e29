"""Compact containers for numbers that are gathered record by record."""

from collections.abc import Hashable, Mapping
from math import nan
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints

Key = TypeVar("Key", bound=Hashable)
GroupKey = tuple[str, str]

_PACKED_AT_ONCE = 64


class Numbering(dict[Key, int], Generic[Key]):
    """Gives each new key the next number."""

    def __missing__(self, key: Key) -> int:
        self[key] = len(self)
        return self[key]


class Table:
    """Rows are appended first, and columns read afterwards.

    Args:
        names: The columns that hold floats. In these, a cell that is left out, or `None`, is NaN.
        types: Further columns, each with its numpy type. In these, a cell that is left out is 0.

    Example:
        >>> table = Table("score", user=np.int32)
        >>> table.append(user=7)
        >>> table["user"].tolist(), table["score"].tolist()
        ([7], [nan])
    """

    def __init__(self, *names: str, **types: DTypeLike) -> None:
        self._row_type = np.dtype([*((name, np.float64) for name in names), *types.items()])
        self._blank_row: dict[str, float | None] = {**dict.fromkeys(names, nan), **dict.fromkeys(types, 0)}
        self._packed = bytearray()
        self._waiting: list[tuple[float | None, ...]] = []

    def append(self, **cells: float | None) -> None:
        row = self._blank_row | cells
        assert len(row) == len(self._blank_row), f"no column {min(row.keys() - self._blank_row.keys())}"
        self._waiting.append(tuple(row.values()))
        if len(self._waiting) == _PACKED_AT_ONCE:
            self._pack()

    def extend(self, count: int, **columns: ArrayLike) -> None:
        """Append this many rows. A column has a cell for each of them, or one for all."""
        self._pack()
        rows = np.empty(count, self._row_type)
        for name, cells in (self._blank_row | columns).items():
            rows[name] = cells
        self._packed += rows.tobytes()

    def __len__(self) -> int:
        return len(self._packed) // self._row_type.itemsize + len(self._waiting)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if self._waiting:
            self._pack()
        return np.frombuffer(self._packed, self._row_type)[name]

    def ints(self, name: str) -> Ints:
        return self[name].astype(np.int64)

    def _pack(self) -> None:
        self._packed += np.array(self._waiting, self._row_type).tobytes()
        self._waiting.clear()


def crossed(rows: Ints, columns: Ints, counts: Floats, width: int) -> Floats:
    """The sums of `counts`, with a row for each distinct value of `rows`."""
    distinct = np.unique(rows)
    # In place, as there may be millions.
    cells = np.searchsorted(distinct, rows)
    cells *= width
    cells += columns
    return np.bincount(cells, counts, len(distinct) * width).reshape(-1, width).astype(float, copy=False)


def first_rows(keys: Ints) -> Ints:
    """Return for each row the index of the first row with the same key.

    Example:
        >>> first_rows(np.array([70, 5, 70, 5, 9])).tolist()
        [0, 1, 0, 1, 4]
    """
    order = np.argsort(keys, kind="stable").astype(np.int32)
    is_first = np.ones(len(keys), bool)
    is_first[1:] = _are_changes(keys[order])
    firsts: NDArray[Any] = np.empty_like(order)
    firsts[order] = order[is_first][np.cumsum(is_first, dtype=np.int32) - 1]
    return firsts


def _are_changes(values: Ints) -> NDArray[np.bool_]:
    are_changes: NDArray[np.bool_] = values[1:] != values[:-1]
    return are_changes


def rows_where(is_wanted: NDArray[np.bool_]) -> NDArray[np.bool_] | slice:
    """Return an index for these rows. If that is all of them, it copies nothing."""
    return slice(None) if is_wanted.all() else is_wanted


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
        by_cohort: NDArray[Any] = np.array([places.get(name or "", -1) for name in names], np.int32)
        return by_cohort[table.ints("cohort")], groups
