"""One version of a catalogue, in memory. The next shares its items, so an upload reloads only what changed."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from threading import Lock

import numpy as np

from fairgate.fairness.item_names import ItemNames
from fairgate.fairness.items import Item, Vector, sorted_values
from fairgate.fairness.titles import TitleIndex

_SMALL_BATCH = 64


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Items that changed together. Their vectors are views of the rows of `vectors`."""

    items: list[Item]
    retired: set[str]
    vectors: Vector
    title_vectors: Vector | None = None


def _joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    titles = [batch.title_vectors for batch in batches if batch.title_vectors is not None]
    items, vectors = [item for batch in batches for item in batch.items], [batch.vectors for batch in batches]
    return Batch(
        items=items,
        retired=set(),
        vectors=np.concatenate(vectors),
        title_vectors=np.concatenate(titles) if titles else None,
    )


class Catalogue:
    """`items` includes retired ones, which histories may still name; `active` may be recommended. It never changes."""

    def __init__(self, name: str, embedder: str | None, version: int = 0) -> None:
        self.name = name
        self.embedder = embedder
        self.version = version
        self.items: dict[str, Item] = {}
        self.active: dict[str, Item] = {}
        self.features: set[str] = set()
        self.index: TitleIndex | None = None
        self._indexing = Lock()
        self._batches: list[Batch] = []

    @cached_property
    def values(self) -> dict[str, list[float]]:
        """Each value of the active items, in rising order."""
        return sorted_values(self.active.values())

    @cached_property
    def names(self) -> ItemNames:
        """Those of the active items. Only a chat without candidates needs them."""
        return ItemNames(self.active.values())

    def indexed(self) -> TitleIndex:
        """Only open generation needs the `index`, so it is made on first use, and then kept up by later versions."""
        with self._indexing:
            self.index = self.index or TitleIndex((item.id, item.title) for item in self.active.values())
            return self.index

    def updated(self, batches: Iterable[Batch], embedder: str, version: int) -> "Catalogue":
        new = Catalogue(self.name, embedder, version)
        new.items, new.active, new.index = self.items.copy(), self.active.copy(), self.index and self.index.copy()
        new.features, new._batches, unsorted = self.features.copy(), self._batches.copy(), 0
        for batch in batches:
            for item in batch.items:
                if (replaced := new.active.pop(item.id, None)) and new.index:
                    new.index.discard(replaced.id, replaced.title)
                new.items[item.id] = item
                new.features.update(item.features)
                if item.id not in batch.retired:
                    new.active[item.id] = item
                    if new.index:
                        new.index.add(item.id, item.title)
            new._batches.append(batch)
            # Seldom enough to cost no more than the loading, and often enough that old uploads do not pile up.
            if (unsorted := unsorted + len(batch.items)) > len(new.items):
                new._sort_out_batches()
                unsorted = 0
        new._sort_out_batches()
        return new

    def _sort_out_batches(self) -> None:
        """One is kept for its vectors only while one of its items is current. Small ones are searched together."""
        current = (batch for batch in self._batches if any(self.items[item.id] is item for item in batch.items))
        runs = groupby(current, lambda batch: len(batch.items) < _SMALL_BATCH)
        self._batches = [batch for is_small, run in runs for batch in ([_joined(list(run))] if is_small else run)]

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
