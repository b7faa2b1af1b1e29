"""Records boiled down to numbers, at about 200 bytes a request."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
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


def _requests() -> Table:
    return Table(
        *("user", "deployment", "seq", "score", "threshold", "fixed_threshold", "example", "profile", "length"),
        *("d", "delta", "valid", "shift_raw", "shift_served", "ndcg", "recall", "ndcg_next", "recall_next"),
    )


def _probes() -> Table:
    return Table("user", "example", "profile", "distance", "jaccard", "ndcg_lost")


@dataclass
class ArmColumns:
    """One arm in one pass. `probes` is keyed by kind, a swap as `swap.ATTRIBUTE`."""

    run: str | None
    name: str
    pass_: int | None
    first_records: list[str] = field(default_factory=list)
    last_record: str | None = None
    deployments: Numbering[str] = field(default_factory=Numbering)
    profiles: Numbering[tuple[GroupKey, ...]] = field(default_factory=Numbering)
    judged_with: set[tuple[str, int | None, str]] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    unchecked: Counter[str] = field(default_factory=Counter)
    requests: Table = field(default_factory=_requests)
    served: "array[int]" = field(default_factory=lambda: array("i"))
    probes: dict[str, Table] = field(default_factory=lambda: defaultdict(_probes))
    swaps: Table = field(default_factory=lambda: Table("user", "group", "other_group", "length"))
    swap_groups: Numbering[GroupKey] = field(default_factory=Numbering)
    swap_features: "array[int]" = field(default_factory=lambda: array("i"))
    swap_gains: "array[float]" = field(default_factory=lambda: array("d"))

    def attributes(self) -> list[str]:
        return sorted({name for profile in self.profiles for name, _ in profile})

    def codes(self, table: Table, attribute: str | None) -> tuple[Ints, list[str]]:
        """Each row's group under an attribute, or jointly under all, with the groups' names. No group is -1."""
        names = [
            dict(profile).get(attribute) if attribute else str(profile) if profile else None
            for profile in self.profiles
        ]
        groups = sorted({name for name in names if name is not None})
        places = {name: place for place, name in enumerate(groups)}
        return np.array([places.get(name or "", -1) for name in names], np.int64)[table.ints("profile")], groups

    def violations(self, threshold: str) -> Floats:
        """1 or 0 for each judged request, and NaN for the others."""
        scores = self.requests["score"]
        return np.where(np.isnan(scores), np.nan, scores > self.requests[threshold])
