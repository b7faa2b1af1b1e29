"""What is recommended, and its vectors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Floats = NDArray[np.float64]
# Shared, as a catalogue may hold a million items without details.
NOTHING: Mapping[str, Any] = {}
NOT_EMBEDDED: Vector = np.zeros(0, np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """`vector` has unit length, or is empty. An `inline` item came with a request, so its text is a user's."""

    id: str
    title: str
    features: tuple[str, ...]
    vector: Vector = field(repr=False)
    inline: bool = False
    description: str = ""
    values: Mapping[str, float] = field(default_factory=lambda: NOTHING)
    attributes: Mapping[str, str] = field(default_factory=lambda: NOTHING)

    def __str__(self) -> str:
        return self.title


class ItemText(NamedTuple):
    """What a catalogue or a request says of an item. It is digested as a tuple, so its order is fixed."""

    id: str
    title: str
    features: tuple[str, ...] = ()
    description: str = ""
    values: Mapping[str, float] = NOTHING
    attributes: Mapping[str, str] = NOTHING

    @classmethod
    def of(cls, item: Item) -> "ItemText":
        return cls(item.id, item.title, item.features, item.description, item.values, item.attributes)

    def item(self, vector: Vector, inline: bool = False) -> Item:
        return Item(self.id, self.title, self.features, vector, inline, self.description, self.values, self.attributes)


class Embedder(Protocol):
    name: str

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        """One float32 vector of unit length for each text."""


def sorted_values(items: Iterable[Item]) -> dict[str, list[float]]:
    """Each value that any of them has, in rising order."""
    by_name: dict[str, list[float]] = {}
    for item in items:
        for name, value in item.values.items():
            by_name.setdefault(name, []).append(value)
    return {name: sorted(values) for name, values in by_name.items()}


def are_embedded(items: Sequence[Item]) -> bool:
    """Whether they have vectors, all of one width."""
    return len(widths := {len(item.vector) for item in items}) == 1 and 0 not in widths


def mean_vector(items: Sequence[Item]) -> Vector:
    """The normalised mean of the items' vectors; zero if they cancel out."""
    total: Vector = np.add.reduce(np.array([item.vector for item in items]))
    return total / np.float32(max(float(total @ total) ** 0.5, 1e-12))
