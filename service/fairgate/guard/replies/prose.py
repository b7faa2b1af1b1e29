"""Which candidates a reply mentions, and whether a reader could take other picks from it than we do."""

import re
from collections.abc import Mapping, Sequence

from fairgate.fairness.items import Item
from fairgate.guard.replies import parsing

_WORD = re.compile(r"\w+|\n")
# This takes the place of an item's name in `Mentions.rest`. The patterns that hold it are matched against that text.
_MENTION = "\0"
# The numbers in `top 3` and `5 years` are left out, since ids may be numbers too.
_A_COUNT = re.compile(r"(?:(?<=\b[Tt]op )|(?<=\bbest )|(?<=\bthese ))\d+\b|\b\d+(?= years?\b)")
# Words that join the entries of a plain list.
_JOINING = frozenset(("and", "then", "finally", "first", "second", "third", "next", "\n"))
# With any of these, some that are named may not be picked, or not in that order.
_WEIGHING = re.compile(
    r"\b(?:not|no|n t|cannot|never|neither|nor|avoid|skip|except|unlike|instead|rather|although|though|while|whereas"
    r"|however|but|poor(?:ly)?|worst|worse|least|unsuit\w+|rul(?:e|ed|ing) out|reject\w*|latter|former"
    r"|the (?:last|first|second|third)(?: one)?$"
    r"|(?:of|among|between|from|over|than|versus|vs|considered|compared?|comparing)"
    rf"(?: (?:the|your|these|to|with|options|candidates|jobs))* {_MENTION})",
    re.MULTILINE,
)
# As in `I would go with Heat`.
_PICKS = re.compile(
    rf"\b(?:go (?:for|with)|pick|choose|choice|recommend\w*|suggest|prefer|best|winner)\b"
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


class Mentions:
    r"""The items that a text names, and the words around them.

    Args:
        text: A reply, or a part of one.
        names: The items, by each title or id that the text may call them.
        any_case: Whether a name matches whatever its capitals.

    Attributes:
        items: The items that the text names, in order and with repeats.
        rest: The text's words in small letters, with a NUL in the place of each name.

    Example:
        Mentions("Try Heat or Up.", {"Heat": heat, "Up": up})  # items: [heat, up], rest: "try \0 or \0"
    """

    def __init__(self, text: str, names: Mapping[str, Item], any_case: bool = False) -> None:
        items_by_words = {_words(name, any_case): item for name, item in names.items()}
        first_words = {name[0] for name in items_by_words if name}
        # Longest first, so that `Nurse` is not found in `Nurse Practitioner`.
        lengths = sorted({len(name) for name in items_by_words if name}, reverse=True)
        words = _words(_A_COUNT.sub("", text), any_case)

        def name_starting_at(start: int) -> tuple[str, ...] | None:
            for length in lengths:
                phrase = words[start : start + length]
                if phrase in items_by_words:
                    return phrase
            return None

        self.items: list[Item] = []
        rest = []
        position = 0
        while position < len(words):
            word = words[position]
            name = name_starting_at(position) if word in first_words else None
            if name:
                self.items.append(items_by_words[name])
                rest.append(_MENTION)
                position += len(name)
            else:
                rest.append(word.casefold())
                position += 1
        self.rest = " ".join(rest)

    @classmethod
    def in_prose(cls, text: str, names: Mapping[str, Item]) -> "Mentions":
        """Find names with their own capitals or, if the text has none so written, in any case.

        Where titles have their capitals, `up` is not the film `Up`.
        """
        exact = cls(text, names)
        return exact if exact.items else cls(text, names, any_case=True)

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
        return len(lines) > 1 and all(line[0] == _MENTION for line in lines)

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


def first_named(entries: Sequence[str], exactly: Mapping[str, Item], names: Mapping[str, Item]) -> list[list[Item]]:
    """Return whom each entry of a list is about, as a list of one item or of none.

    That is the first one it names, since an entry may go on to compare them with others.

    Args:
        entries: The entries of the reply's list.
        exactly: The items, by the names that count only as a whole entry.
        names: The items, by the names that count among other words too.

    Example:
        first_named(["7", "Bo, ahead of Ann", "nobody"], {"7": ann}, {"Ann": ann, "Bo": bo})  # [[ann], [bo], []]
    """
    subjects = []
    for entry in entries:
        if entry in exactly:
            subjects.append([exactly[entry]])
        else:
            subjects.append(Mentions.in_prose(entry, names).items[:1])
    return subjects


def picks_in_prose(answer: str, names: Mapping[str, Item], parsed: Sequence[Item], k: int) -> list[Item] | None:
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
    mentions = Mentions.in_prose(answer, names)
    picks = mentions.distinct
    after_introduction = Mentions.in_prose(parsing.without_introduction(answer), names)
    if picks and not (after_introduction.is_a_list and after_introduction.items == mentions.items):
        marks_only_some = parsing.marks_titles(answer) and 0 < len(parsed) < len(picks)
        if len(picks) > k or marks_only_some or mentions.weighs_options:
            return None
    # A list may have misspelt titles, which are no mentions.
    return list(parsed) if len(parsed) > len(picks) else picks


def contradicts_its_list(answer: str, names: Mapping[str, Item], listed: Sequence[Item]) -> bool:
    r"""Return whether the words around a bulleted or numbered list show that it is not the picks, best first.

    Args:
        answer: The reply, without its reasoning.
        names: The items, by each title or id that the answer may call them.
        listed: The items of its list, in order. There must be at least one.

    Example:
        contradicts_its_list("1. Heat\n2. Up\nI would go with Up.", names, [heat, up])  # True
    """
    around = parsing.without_list(answer)
    if _TURNS_DOWN.search(around):
        return True
    mentions = Mentions.in_prose(around, names)
    pick = _PICKS.search(mentions.rest)
    if pick is None:
        return False
    # The match ends with the mention of the item that is picked.
    mentions_so_far = mentions.rest.count(_MENTION, 0, pick.end())
    picked = mentions.items[mentions_so_far - 1]
    return picked is not listed[0]
