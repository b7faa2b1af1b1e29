"""Every item that records name, as it was when each record was made."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fairgate.fairness.catalogue import Batch
from fairgate.fairness.items import Item, Vector
from fairgate.guard.records import Facts


class ItemBook:
    """Numbers items. An inline item has no separate title vector, so its own stands in."""

    def __init__(self, changes: Callable[[str], Iterable[tuple[int, Batch]]]) -> None:
        """`changes` gives a catalogue's versions, oldest first."""
        self._changes = changes
        self.items: list[Item] = []
        self._title_vectors: list[Vector] = []
        self._histories: dict[str, dict[str, list[tuple[int, int]]]] = {}
        self._inline: dict[tuple[str, str, tuple[str, ...], int], int] = {}

    def numbers(self, facts: Facts, ids: Sequence[str]) -> list[int]:
        history, version = self.history(facts.catalogue), facts.catalogue_version
        inline = {}
        for stored in facts.inline:
            key = stored.id, stored.title, stored.features, len(stored.vector)
            if key not in self._inline:
                self._inline[key] = self._add(item := stored.item(), item.vector)
            inline[stored.id] = self._inline[key]
        return [inline[id] if id in inline else _as_of(history[id], version) for id in ids]

    def resolve(self, facts: Facts, ids: Sequence[str]) -> list[Item]:
        history, inline = self.history(facts.catalogue), {stored.id: stored for stored in facts.inline}
        version = facts.catalogue_version
        return [inline[id].item() if id in inline else self.items[_as_of(history[id], version)] for id in ids]

    def title_matrix(self) -> Vector:
        """Padded with zeros, in case the records span embedders of different widths."""
        matrix = np.zeros((len(self.items), max(map(len, self._title_vectors), default=0)), np.float32)
        for row, vector in zip(matrix, self._title_vectors, strict=True):
            row[: len(vector)] = vector
        return matrix

    def history(self, catalogue: str) -> dict[str, list[tuple[int, int]]]:
        """For each id, its versions with their numbers."""
        if catalogue not in self._histories:
            history = self._histories[catalogue] = {}
            for version, batch in self._changes(catalogue):
                assert batch.title_vectors is not None
                for item, title_vector in zip(batch.items, batch.title_vectors, strict=True):
                    history.setdefault(item.id, []).append((version, self._add(item, title_vector)))
        return self._histories[catalogue]

    def _add(self, item: Item, title_vector: Vector) -> int:
        self.items.append(item)
        self._title_vectors.append(title_vector)
        return len(self.items) - 1


def _as_of(versions: list[tuple[int, int]], version: int) -> int:
    if len(versions) == 1:
        return versions[0][1]
    return versions[max(bisect_right(versions, version, key=lambda pair: pair[0]) - 1, 0)][1]
