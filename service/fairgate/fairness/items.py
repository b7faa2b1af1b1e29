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
    """Something that can be recommended. Two items are equal only if they are the same object.

    Attributes:
        features: Labels such as genres, whose exposure is measured.
        vector: Its embedding, which has unit length or is empty.
        inline: Whether it came with a request, so that its text is a user's.
        values: Numbers such as a salary, from which outcomes are computed.

    Example:
        >>> str(Item("m1", "Heat (1995)", ("Crime",), NOT_EMBEDDED))
        'Heat (1995)'
    """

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
        """Return all that an item says, without its vector."""
        return cls(item.id, item.title, item.features, item.description, item.values, item.attributes)

    def item(self, vector: Vector, inline: bool = False) -> Item:
        """Return the item with this text and this vector.

        Example:
            >>> ItemText("m1", "Heat").item(NOT_EMBEDDED, inline=True).inline
            True
        """
        return Item(self.id, self.title, self.features, vector, inline, self.description, self.values, self.attributes)


class Embedder(Protocol):
    """Turns texts into vectors, so that the dot product of two is the cosine of their texts.

    Attributes:
        name: The model's name. A catalogue keeps it, since the vectors of two models cannot be compared.

    Example:
        class MyEmbedder:
            name = "my-model"

            async def embed(self, texts: Sequence[str]) -> list[Vector]:
                return list(await asyncio.to_thread(my_model.encode, texts, normalize_embeddings=True))
    """

    name: str

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        """Return one float32 vector of unit length for each text, in order. It must not block the event loop."""


def sorted_values(items: Iterable[Item]) -> dict[str, list[float]]:
    """Return, for the name of each value that any item has, all the items' values in rising order.

    Example:
        sorted_values([nurse, cook])  # {"salary": [28_000, 41_000]}
    """
    by_name: dict[str, list[float]] = {}
    for item in items:
        for name, value in item.values.items():
            by_name.setdefault(name, []).append(value)
    return {name: sorted(values) for name, values in by_name.items()}


def are_embedded(items: Sequence[Item]) -> bool:
    """Return whether there are items, and all of them have vectors of one width."""
    widths = {len(item.vector) for item in items}
    return len(widths) == 1 and 0 not in widths


def mean_vector(items: Sequence[Item]) -> Vector:
    """Return the mean of the items' vectors, scaled to unit length. It is zero if they cancel out."""
    total: Vector = np.add.reduce(np.array([item.vector for item in items]))
    length = float(total @ total) ** 0.5
    return total / np.float32(max(length, 1e-12))
