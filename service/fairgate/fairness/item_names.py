"""Finding the items of a whole catalogue that a text names."""

import re
from collections import defaultdict
from collections.abc import Iterable

from fairgate.fairness.items import Item
from fairgate.fairness.titles import natural_title

_WORD = re.compile(r"\w+")


class ItemNames:
    """An index of ids and titles by their words, in any case.

    A search takes time for the text's length, not the catalogue's.

    Example:
        ItemNames([matrix, heat]).named_in("You may like the matrix.")  # [matrix]
    """

    def __init__(self, items: Iterable[Item]) -> None:
        self._items_by_name: dict[str, Item] = {}
        # For each word, how many words the names that start with it have.
        self._name_lengths: defaultdict[str, set[int]] = defaultdict(set)
        for item in items:
            for name in {item.id, item.title, natural_title(item.title)}:
                if words := _WORD.findall(name.casefold()):
                    self._items_by_name.setdefault(" ".join(words), item)
                    self._name_lengths[words[0]].add(len(words))

    def named_in(self, text: str) -> list[Item]:
        """Return the items whose id or title is in a text, each once, in the order of their first mentions."""
        words = _WORD.findall(text.casefold())
        named: dict[str, Item] = {}
        for start, word in enumerate(words):
            for length in self._name_lengths.get(word, ()):
                phrase = " ".join(words[start : start + length])
                if item := self._items_by_name.get(phrase):
                    named[item.id] = item
        return list(named.values())
