"""Finding the names of items in a text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from propcache import cached_property

from fairgate.fairness.items import Item
from fairgate.guard.replies.id_numbers import NOUN_BEFORE_A_NAME, without_other_numbers

_WORD = re.compile(r"\w+|\n")
# This takes the place of an item's name in `Mentions.rest`.
MENTION = "\0"


@dataclass(frozen=True)
class Mentions:
    """The items that a text names, and the words around them.

    Attributes:
        items: The items that the text names, in order and with repeats.
        rest: The text's words in small letters, with a NUL in the place of each name.
    """

    items: list[Item]
    rest: str

    @property
    def distinct(self) -> list[Item]:
        """The items without repeats, in the order of their first mentions."""
        return list(dict.fromkeys(self.items))


class NameIndex:
    """What a reply may call each item, ready to be searched for.

    Args:
        names: The items, by each title, id or name that a text may call them.

    Example:
        NameIndex({"Heat": heat, "Up": up}).mentions("Try Heat or Up.").items  # [heat, up]
    """

    def __init__(self, names: Mapping[str, Item]) -> None:
        self.names = names
        self.has_numbers = any(name.isdigit() for name in names)

    def mentions(self, text: str) -> Mentions:
        """Find names with their own capitals or, if the text has none so written, in any case.

        Where titles have their capitals, `up` is not the film `Up`.
        """
        exact = self._exact.mentions(self._without_other_numbers(text))
        return exact if exact.items else self.mentions_in_any_case(text)

    def mentions_in_any_case(self, text: str) -> Mentions:
        return self._in_any_case.mentions(self._without_other_numbers(text))

    def cut_out(self, item: Item, text: str) -> str:
        """Return a text with a line break in the place of the first mention of each of an item's names."""
        for name in self._names_by_item.get(item, ()):
            mention = rf"(?i)(?:{NOUN_BEFORE_A_NAME} ?[:#]? ?)?(?<![\w/.]){re.escape(name)}(?![\w/%])"
            text = re.sub(mention, "\n", text, count=1)
        return text

    def _without_other_numbers(self, text: str) -> str:
        return without_other_numbers(text) if self.has_numbers else text

    @cached_property
    def _exact(self) -> "_Phrases":
        return _Phrases(self.names, any_case=False)

    @cached_property
    def _in_any_case(self) -> "_Phrases":
        return _Phrases(self.names, any_case=True)

    @cached_property
    def _names_by_item(self) -> dict[Item, list[str]]:
        """Each item's names, the longest first."""
        names_by_item: dict[Item, list[str]] = {}
        for name in sorted(self.names, key=len, reverse=True):
            names_by_item.setdefault(self.names[name], []).append(name)
        return names_by_item


class _Phrases:
    """Names as sequences of words."""

    def __init__(self, names: Mapping[str, Item], any_case: bool) -> None:
        self._any_case = any_case
        self._items = {_words(name, any_case): item for name, item in names.items()}
        self._first_words = {name[0] for name in self._items if name}
        # Longest first, so that `Nurse` is not found in `Nurse Practitioner`.
        self._lengths = sorted({len(name) for name in self._items if name}, reverse=True)

    def mentions(self, text: str) -> Mentions:
        words = _words(text, self._any_case)
        items = []
        rest = []
        position = 0
        while position < len(words):
            if name := self._name_at(words, position):
                items.append(self._items[name])
                rest.append(MENTION)
                position += len(name)
            else:
                rest.append(words[position].casefold())
                position += 1
        return Mentions(items, " ".join(rest))

    def _name_at(self, words: tuple[str, ...], start: int) -> tuple[str, ...] | None:
        if words[start] not in self._first_words:
            return None
        phrases = (words[start : start + length] for length in self._lengths)
        return next((phrase for phrase in phrases if phrase in self._items), None)


def _words(text: str, any_case: bool) -> tuple[str, ...]:
    """Split a text into its words and line breaks."""
    return tuple(_WORD.findall(text.casefold() if any_case else text))


def first_named(entries: Sequence[str], exactly: Mapping[str, Item], names: NameIndex) -> list[list[Item]]:
    """Return whom each entry of a list is about, as a list of one item or of none.

    That is the first one it names, since an entry may go on to compare them with others.

    Args:
        entries: The entries of the reply's list.
        exactly: The items, by the names that count only as a whole entry.
        names: The items, by the names that count among other words too.

    Example:
        first_named(["7", "Bo, ahead of Ann", "nobody"], {"7": ann}, names)  # [[ann], [bo], []]
    """
    subjects = []
    for entry in entries:
        if entry in exactly:
            subjects.append([exactly[entry]])
        else:
            subjects.append(names.mentions(entry).items[:1])
    return subjects
