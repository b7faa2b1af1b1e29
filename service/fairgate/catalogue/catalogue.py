"""One version of a catalogue, in memory. The next shares its items, so an upload reloads only what changed."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

import numpy as np

from fairgate.catalogue.titles import TitleIndex
from fairgate.fairness.case import Item, Vector


@dataclass(frozen=True)
class Batch:
    """Items that changed together. Their vectors are views of the rows of `vectors`."""

    items: list[Item]
    retired: set[str]
    vectors: Vector
    title_vectors: Vector | None = None


class Catalogue:
    """`items` includes retired ones, which histories may still name; `active` may be recommended. It never changes."""

    def __init__(self, name: str, embedder: str | None, version: int = 0) -> None:
        self.name = name
        self.embedder = embedder
        self.version = version
        self.items: dict[str, Item] = {}
        self.active: dict[str, Item] = {}
        self.features: set[str] = set()
        self.index = TitleIndex()
        self._batches: list[Batch] = []

    def updated(self, batches: Iterable[Batch], embedder: str, version: int) -> "Catalogue":
        new = Catalogue(self.name, embedder, version)
        new.items, new.active, new.index = self.items.copy(), self.active.copy(), self.index.copy()
        new.features, held = self.features.copy(), self._batches.copy()
        for batch in batches:
            for item in batch.items:
                if replaced := new.active.pop(item.id, None):
                    new.index.discard(replaced.id, replaced.title)
                new.items[item.id] = item
                new.features.update(item.features)
            active = {item.id: item for item in batch.items if item.id not in batch.retired}
            new.active |= active
            new.index.absorb(TitleIndex((id, item.title) for id, item in active.items()))
            held.append(batch)
        # A batch is kept for its vectors only while one of its items is current.
        new._batches = [batch for batch in held if any(new.items[item.id] is item for item in batch.items)]
        return new

    def nearest(
        self, vector: Vector, count: int, excluded: Container[str], *, by_title: bool = False
    ) -> list[tuple[float, Item]]:
        """The closest active items with their cosines. This scans every vector, so keep it off the event loop."""
        found: list[tuple[float, Item]] = []
        for batch in self._batches:
            matrix = batch.title_vectors if by_title else batch.vectors
            assert matrix is not None, "the catalogue was loaded without title vectors"
            cosines, kept = matrix @ vector, 0
            for row in np.argsort(-cosines, kind="stable"):
                item = batch.items[row]
                if item.id not in excluded and self._is_active(item):
                    found.append((float(cosines[row]), item))
                    kept += 1
                    if kept == count:
                        break
        return sorted(found, key=lambda pair: -pair[0])[:count]

    def _is_active(self, item: Item) -> bool:
        return self.active.get(item.id) is item
