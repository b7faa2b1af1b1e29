"""Compact containers for numbers that are gathered record by record."""

from array import array
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np

from fairgate.audit.intervals import Ints
from fairgate.fairness.case import Floats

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

    def append(self, row: Sequence[float]) -> None:
        self._cells.extend(row)

    def __len__(self) -> int:
        return len(self._cells) // len(self._names)

    def __getitem__(self, name: str) -> Floats:
        return np.frombuffer(self._cells).reshape(-1, len(self._names))[:, self._names.index(name)]

    def ints(self, name: str) -> Ints:
        return self[name].astype(np.int64)
