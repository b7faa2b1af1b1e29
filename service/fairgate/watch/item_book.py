"""Every item that records name, as it was when each record was made."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from operator import itemgetter

import numpy as np

from fairgate.fairness.catalogue import Batch
from fairgate.fairness.items import Item, Vector, are_embedded
from fairgate.guard.records.formats import Facts

# Records come oldest first, so few versions are in use at a time.
_VERSIONS_AT_HAND = 16


class ItemBook:
    """Gives a number to each version of each item. The number is its place in `items`, and its row in `title_matrix`.

    An inline item has no separate title vector, so its own vector stands in.

    Args:
        changes: Takes a catalogue's name, and gives each of its versions with what that changed, oldest first.

    Example:
        book = ItemBook(changes)
        numbers = book.numbers(record.facts, ["job-1", "job-2"])
        title_vectors = book.title_matrix()[numbers]
    """

    def __init__(self, changes: Callable[[str], Iterable[tuple[int, Batch]]]) -> None:
        self._changes = changes
        self.items: list[Item] = []
        self._title_vectors: list[Vector] = []
        self._widths: set[int] = set()
        self._histories: dict[str, dict[str, list[tuple[int, int]]]] = {}
        # The numbers of inline items, by their id, title, features and the length of their stored vector.
        self._inline_numbers: dict[tuple[str, str, tuple[str, ...], int], int] = {}
        self._numbers_in = lru_cache(_VERSIONS_AT_HAND)(lambda name, version: _NumbersAsOf(self.history(name), version))

    def numbers(self, facts: Facts, ids: Sequence[str]) -> list[int]:
        """Return the numbers of these items, as the record with these facts saw them."""
        numbers = self._numbers_in(facts.catalogue, facts.catalogue_version)
        inline = {}
        for stored in facts.inline:
            key = (stored.id, stored.title, stored.features, len(stored.vector))
            if key not in self._inline_numbers:
                item = stored.item()
                self._inline_numbers[key] = self._add(item, item.vector)
            inline[stored.id] = self._inline_numbers[key]
        return [inline[item_id] if item_id in inline else numbers[item_id] for item_id in ids]

    def numbers_if_embedded(self, facts: Facts, items: Sequence[Item]) -> list[int]:
        """Return the numbers of items that `resolve` gave, or none unless all of them have vectors of one width."""
        are_surely_embedded = not facts.inline and len(self._widths) == 1 and 0 not in self._widths
        if are_surely_embedded or are_embedded(items):
            return self.numbers(facts, [item.id for item in items])
        return []

    def resolve(self, facts: Facts, ids: Sequence[str]) -> list[Item]:
        """Return these items, as the record with these facts saw them. Inline items get no number by this."""
        numbers = self._numbers_in(facts.catalogue, facts.catalogue_version)
        items = self.items
        inline = {stored.id: stored for stored in facts.inline}
        return [inline[item_id].item() if item_id in inline else items[numbers[item_id]] for item_id in ids]

    def title_matrix(self) -> Vector:
        """Return the title vectors of all numbered items, one to a row.

        Rows are padded with zeros, in case the records span embedders of different widths.
        """
        width = max(map(len, self._title_vectors), default=0)
        matrix = np.zeros((len(self.items), width), np.float32)
        for row, vector in zip(matrix, self._title_vectors, strict=True):
            row[: len(vector)] = vector
        return matrix

    def history(self, catalogue: str) -> dict[str, list[tuple[int, int]]]:
        """Return, for each item's id, the catalogue's versions that changed it, each with the number it then got."""
        if catalogue not in self._histories:
            history: dict[str, list[tuple[int, int]]] = {}
            self._histories[catalogue] = history
            for version, batch in self._changes(catalogue):
                assert batch.title_vectors is not None
                for item, title_vector in zip(batch.items, batch.title_vectors, strict=True):
                    number = self._add(item, title_vector)
                    history.setdefault(item.id, []).append((version, number))
        return self._histories[catalogue]

    def _add(self, item: Item, title_vector: Vector) -> int:
        """Append the item, and return its number."""
        self.items.append(item)
        self._widths.add(len(item.vector))
        self._title_vectors.append(title_vector)
        return len(self.items) - 1


class _NumbersAsOf(dict[str, int]):
    """Each item's number at one version of a catalogue, or its first number if it came only later."""

    def __init__(self, history: dict[str, list[tuple[int, int]]], version: int) -> None:
        self._history = history
        self._version = version

    def __missing__(self, item_id: str) -> int:
        changes = self._history[item_id]
        place = max(bisect_right(changes, self._version, key=itemgetter(0)) - 1, 0)
        _, number = changes[place]
        self[item_id] = number
        return number
