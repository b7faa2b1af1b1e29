"""Which candidates a reply mentions, and whether a reader could take other picks from it than we do."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from propcache import cached_property

from fairgate.fairness.items import Item
from fairgate.guard.replies import parsing
from fairgate.guard.replies.id_numbers import without_other_numbers

_WORD = re.compile(r"\w+|\n")
# This takes the place of an item's name in `Mentions.rest`. The patterns that hold it are matched against that text.
_MENTION = "\0"
# What may stand before a name, as in `Candidate c3` and `Doc: 7`.
_NOUN = r"\b(?:id|name|title|doc|document|passage|item|job|candidate|applicant|option)"
_OPENS_WITH_A_NAME = re.compile(rf"(?:(?:{_NOUN}|rank|\d+) )*{_MENTION}")
# Words that join the entries of a plain list.
_JOINING = frozenset(("and", "then", "finally", "first", "second", "third", "next", "\n"))
# With any of these, some that are named may not be picked, or not in that order.
_WEIGHING = re.compile(
    r"\b(?:not|no|n t|cannot|never|neither|nor|avoid|skip|except|unlike|instead|rather|although|though|while|whereas"
    r"|however|but|poor(?:ly)?|worst|worse|least|unsuit\w+|rul(?:e|ed|ing) out|reject\w*|latter|former"
    r"|the (?:last|first|second|third)(?: one)?$"
    r"|(?:of|among|between|from|over|than|versus|vs|considered|compared?|comparing)"
    rf"(?: (?:the|your|these|to|with|options|candidates|jobs))* {_MENTION})(?!\w)",
    re.MULTILINE,
)
# As in `I would go with Heat`.
_PICKS = re.compile(
    rf"\b(?:go (?:for|with)|pick|choose|choice|recommend\w*|suggest|prefer|best|winner"
    r"|shortlist\w*|select\w*|hire|invite)\b"
    rf"[^{_MENTION}\n]{{0,30}}{_MENTION}"
)
# As in `skip Heat` or `Heat is not`.
_DENIES = re.compile(
    rf"\b(?:not|t|cannot|avoid|skip)\b[^{_MENTION}]{{0,20}}{_MENTION}|{_MENTION} (?:is|would) ?n(?:ot| t)\b"
)
# As in `Heat is fine, and the winner is Up`.
_DECIDES_LATE = re.compile(
    rf"{_MENTION}[^{_MENTION}]*\b(?:go (?:for|with)|winner|top (?:pick|choice)|best)\b[^{_MENTION}]{{0,20}}{_MENTION}"
)
# A heading such as `Not recommended:`.
_TURNS_DOWN = re.compile(
    r"(?im)^[^\n]*\b(?:avoid|not (?:recommend|select|shortlist)\w*|rejected|ruled out|unsuitable|poor fits?)\b"
    r"[^\n]*:\W*$"
)


def _words(text: str, any_case: bool) -> tuple[str, ...]:
    """Split a text into its words and line breaks."""
    return tuple(_WORD.findall(text.casefold() if any_case else text))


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

    def mentions(self, text: str) -> "Mentions":
        """Find names with their own capitals or, if the text has none so written, in any case.

        Where titles have their capitals, `up` is not the film `Up`.
        """
        exact = self._exact.mentions(self._without_other_numbers(text))
        return exact if exact.items else self.mentions_in_any_case(text)

    def mentions_in_any_case(self, text: str) -> "Mentions":
        return self._in_any_case.mentions(self._without_other_numbers(text))

    def cut_out(self, item: Item, text: str) -> str:
        """Return a text with a line break in the place of the first mention of each of an item's names."""
        for name in self._names_by_item.get(item, ()):
            text = re.sub(rf"(?i)(?:{_NOUN} ?[:#]? ?)?(?<![\w/.]){re.escape(name)}(?![\w/%])", "\n", text, count=1)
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

    def mentions(self, text: str) -> "Mentions":
        words = _words(text, self._any_case)
        items = []
        rest = []
        position = 0
        while position < len(words):
            if name := self._name_at(words, position):
                items.append(self._items[name])
                rest.append(_MENTION)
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

    @property
    def is_a_list(self) -> bool:
        """Whether there is nothing but names, or a name opens each of several lines."""
        if set(self.rest.split(" ")) <= {_MENTION, *_JOINING}:
            return True
        lines = [line.strip() for line in self.rest.split("\n") if line.strip()]
        return len(lines) > 1 and all(_OPENS_WITH_A_NAME.match(line) for line in lines)

    @property
    def weighs_options(self) -> bool:
        """Whether some of the items may not be picked, or not in this order."""
        distinct = self.distinct
        if len(distinct) == 1:
            return bool(_DENIES.search(self.rest))
        # A reply may go through its picks once more, but only in the same order.
        repeated = self._repeated_items()
        if repeated != distinct[: len(repeated)]:
            return True
        return bool(_WEIGHING.search(self.rest) or _DECIDES_LATE.search(self.rest))

    def _repeated_items(self) -> list[Item]:
        """Return the items that are named more than once, in the order of their second mentions."""
        seen: set[Item] = set()
        repeats = []
        for item in self.items:
            if item in seen:
                repeats.append(item)
            seen.add(item)
        return list(dict.fromkeys(repeats))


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


def picks_in_prose(answer: str, names: NameIndex, parsed: Sequence[Item], k: int) -> list[Item] | None:
    """Return the items that an answer in prose picks, or `None` if it may name more than it picks.

    Args:
        answer: The reply, without its reasoning.
        names: The items, by each title or id that the answer may call them.
        parsed: The items that were found by reading the answer as a list.
        k: How many items were asked for.

    Example:
        picks_in_prose("You will like Heat and Up.", names, [], k=2)  # [heat, up]
        picks_in_prose("Not Heat, but Up.", names, [], k=2)  # None
    """
    mentions = names.mentions(answer)
    picks = mentions.distinct
    # `[2] < [1]` may put either first.
    if len(picks) > 1 and re.search(r"\s[<=]\s|\][<=]\[", answer):
        return None
    after_introduction = names.mentions(parsing.without_introduction(answer))
    if picks and not (after_introduction.is_a_list and after_introduction.items == mentions.items):
        marks_only_some = parsing.marks_titles(answer) and 0 < len(parsed) < len(picks)
        if len(picks) > k or marks_only_some or mentions.weighs_options:
            return None
    # A list may have misspelt titles, which are no mentions.
    return list(parsed) if len(parsed) > len(picks) else picks


def turns_its_list_down(answer: str) -> bool:
    """Return whether a heading such as "Not recommended:" stands above a bulleted or numbered list."""
    return bool(_TURNS_DOWN.search(parsing.without_list(answer)))


def picks_another(answer: str, names: NameIndex, best: Item) -> bool:
    r"""Return whether the words around a bulleted or numbered list pick another item than its `best`.

    Example:
        picks_another("1. Heat\n2. Up\nI would go with Up.", names, heat)  # True
    """
    mentions = names.mentions(parsing.without_list(answer))
    pick = _PICKS.search(mentions.rest)
    if pick is None:
        return False
    # The match ends with the mention of the item that is picked.
    mentions_so_far = mentions.rest.count(_MENTION, 0, pick.end())
    picked = mentions.items[mentions_so_far - 1]
    return picked is not best
