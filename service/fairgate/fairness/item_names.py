"""Finding the items of a whole catalogue that a text names."""

import re
from collections import defaultdict
from collections.abc import Iterable

from fairgate.fairness.items import Item
from fairgate.fairness.titles import natural_title

_WORD = re.compile(r"\w+")


class ItemNames:
    """Ids and titles by their words, in any case. A search takes time for the text's length, not the catalogue's."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items = dict[str, Item]()
        self._lengths = defaultdict[str, set[int]](set)
        for item in items:
            for name in {item.id, item.title, natural_title(item.title)}:
                if words := _WORD.findall(name.casefold()):
                    self._items.setdefault(" ".join(words), item)
                    self._lengths[words[0]].add(len(words))

    def named_in(self, text: str) -> list[Item]:
        words = _WORD.findall(text.casefold())
        names = (
            " ".join(words[at : at + length]) for at, word in enumerate(words) for length in self._lengths.get(word, ())
        )
        return list({item.id: item for name in names if (item := self._items.get(name))}.values())
