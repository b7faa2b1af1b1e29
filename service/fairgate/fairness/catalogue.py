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
    """Items that changed together. Their vectors are views of the rows of `vectors`.

    Attributes:
        retired: The ids of those among `items` that may no longer be recommended.
        title_vectors: The vectors of the titles alone, if they were loaded.
    """

    items: list[Item]
    retired: set[str]
    vectors: Vector
    title_vectors: Vector | None = None


def _joined(batches: list[Batch]) -> Batch:
    """Return one batch with the items and the vectors of all of these, for searching."""
    if len(batches) == 1:
        return batches[0]
    items = []
    for batch in batches:
        items += batch.items
    title_vectors = [batch.title_vectors for batch in batches if batch.title_vectors is not None]
    return Batch(
        items=items,
        retired=set(),
        vectors=np.concatenate([batch.vectors for batch in batches]),
        title_vectors=np.concatenate(title_vectors) if title_vectors else None,
    )


class Catalogue:
    """One version of a catalogue. It never changes: `updated` returns the next.

    Attributes:
        embedder: The name of the embedder that made its vectors.
        items: All items by id, with the retired ones, which histories may still name.
        active: The items that may be recommended, by id.
        index: The active items by title, once `indexed` has been called.

    Example:
        batch = Batch(items=[heat, up], retired={up.id}, vectors=vectors)
        catalogue = Catalogue("films", embedder=None).updated([batch], embedder.name, version=1)
        list(catalogue.active.values())  # [heat]
    """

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
        """The values of the active items, by name and in rising order."""
        return sorted_values(self.active.values())

    @cached_property
    def names(self) -> ItemNames:
        """The ids and titles of the active items. Only a chat without candidates needs them."""
        return ItemNames(self.active.values())

    def indexed(self) -> TitleIndex:
        """Return the index of titles, and build it first if there is none.

        Only open generation needs it, so it is made on first use, and then kept up by later versions.
        """
        with self._indexing:
            if self.index is None:
                self.index = TitleIndex((item.id, item.title) for item in self.active.values())
            return self.index

    def updated(self, batches: Iterable[Batch], embedder: str, version: int) -> "Catalogue":
        """Return a new version with these batches applied in order. An item replaces any earlier one of its id."""
        new = Catalogue(self.name, embedder, version)
        new.items = self.items.copy()
        new.active = self.active.copy()
        new.index = self.index.copy() if self.index else None
        new.features = self.features.copy()
        new._batches = self._batches.copy()

        items_since_compacting = 0
        for batch in batches:
            new._apply(batch)
            items_since_compacting += len(batch.items)
            # Seldom enough to cost no more than the loading, and often enough that old uploads do not pile up.
            if items_since_compacting > len(new.items):
                new._compact_batches()
                items_since_compacting = 0
        new._compact_batches()
        return new

    def _apply(self, batch: Batch) -> None:
        """Add a batch in place. This is only for a version that `updated` has not returned yet."""
        for item in batch.items:
            replaced = self.active.pop(item.id, None)
            if replaced and self.index:
                self.index.discard(replaced.id, replaced.title)
            self.items[item.id] = item
            self.features.update(item.features)
            if item.id not in batch.retired:
                self.active[item.id] = item
                if self.index:
                    self.index.add(item.id, item.title)
        self._batches.append(batch)

    def _compact_batches(self) -> None:
        """Drop the batches whose items have all been replaced, and join each run of small ones.

        A batch is kept only for its vectors, and small ones are quicker to search together.
        """
        current = (batch for batch in self._batches if any(self.items[item.id] is item for item in batch.items))
        compacted = []
        for is_small, run in groupby(current, lambda batch: len(batch.items) < _SMALL_BATCH):
            if is_small:
                compacted.append(_joined(list(run)))
            else:
                compacted.extend(run)
        self._batches = compacted

    def nearest(
        self, vector: Vector, count: int, excluded: Container[str], *, by_title: bool = False
    ) -> list[tuple[float, Item]]:
        """Return the closest active items, each after its cosine, the closest first.

        This scans every vector, so keep it off the event loop.

        Args:
            vector: A vector of unit length, from the catalogue's embedder.
            count: How many items to return at most.
            excluded: The ids to pass over.
            by_title: Whether to compare with the vectors of the titles alone.

        Example:
            await asyncio.to_thread(catalogue.nearest, heat.vector, 1, {heat.id})  # [(0.83, ronin)]
        """
        found: list[tuple[float, Item]] = []
        for batch in self._batches:
            matrix = batch.title_vectors if by_title else batch.vectors
            assert matrix is not None, "the catalogue was loaded without title vectors"
            cosines = matrix @ vector
            kept = 0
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
