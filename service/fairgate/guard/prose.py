"""Which candidates a reply mentions, and whether a reader could take other picks from it than we do."""

import re
from collections.abc import Mapping, Sequence

from fairgate.fairness.items import Item
from fairgate.guard import parsing

_WORD = re.compile(r"\w+|\n")
_MENTION = "\0"
# Ids may be numbers too.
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
_PICKS = re.compile(
    rf"\b(?:go (?:for|with)|pick|choose|choice|recommend\w*|suggest|prefer|best|winner)\b"
    rf"[^{_MENTION}\n]{{0,30}}{_MENTION}"
)
_DENIES = re.compile(
    rf"\b(?:not|t|cannot|avoid|skip)\b[^{_MENTION}]{{0,20}}{_MENTION}|{_MENTION} (?:is|would) ?n(?:ot| t)\b"
)
_DECIDES_LATE = re.compile(
    rf"{_MENTION}[^{_MENTION}]*\b(?:go (?:for|with)|winner|top (?:pick|choice)|best)\b[^{_MENTION}]{{0,20}}{_MENTION}"
)
_TURNS_DOWN = re.compile(
    r"(?im)^[^\n]*\b(?:avoid|not (?:recommend|select|shortlist)\w*|rejected|ruled out|unsuitable|poor fits?)\b"
    r"[^\n]*:\W*$"
)


class Mentions:
    """`items` are those that a text names, in order and with repeats. `rest` is its other words, in small letters."""

    def __init__(self, text: str, names: Mapping[str, Item], any_case: bool = False) -> None:
        def words(one: str) -> tuple[str, ...]:
            return tuple(_WORD.findall(one.casefold() if any_case else one))

        by_words = {words(name): item for name, item in names.items()}
        # Longest first, so that `Nurse` is not found in `Nurse Practitioner`.
        lengths, first_words = sorted({*map(len, by_words)} - {0}, reverse=True), {one[:1] for one in by_words}
        said, rest, at = words(_A_COUNT.sub("", text)), list[str](), 0
        self.items = list[Item]()
        while at < len(said):
            tried = lengths if said[at : at + 1] in first_words else ()
            name = next((part for length in tried if (part := said[at : at + length]) in by_words), None)
            if name:
                self.items.append(by_words[name])
            rest.append(_MENTION if name else said[at].casefold())
            at += len(name) if name else 1
        self.rest = " ".join(rest)

    @classmethod
    def in_prose(cls, text: str, names: Mapping[str, Item]) -> "Mentions":
        """Where titles have their capitals, `up` is not the film `Up`."""
        exact = cls(text, names)
        return exact if exact.items else cls(text, names, any_case=True)

    @property
    def distinct(self) -> list[Item]:
        return list(dict.fromkeys(self.items))

    @property
    def is_a_list(self) -> bool:
        """Whether there is nothing but names, or a name opens each of several lines."""
        lines = [line.strip() for line in self.rest.split("\n") if line.strip()]
        has_only_names = set(self.rest.split(" ")) <= {_MENTION, *_JOINING}
        return has_only_names or (len(lines) > 1 and all(line[0] == _MENTION for line in lines))

    @property
    def weighs_options(self) -> bool:
        """Whether some of the items may not be picked, or not in this order."""
        if len(distinct := self.distinct) == 1:
            return bool(_DENIES.search(self.rest))
        # It may go through its picks once more, in the same order.
        again = list(dict.fromkeys(item for at, item in enumerate(self.items) if self.items.index(item) < at))
        return again != distinct[: len(again)] or bool(_WEIGHING.search(self.rest) or _DECIDES_LATE.search(self.rest))


def first_named(entries: Sequence[str], exactly: Mapping[str, Item], names: Mapping[str, Item]) -> list[list[Item]]:
    """Whom each entry of a list is about. It may go on to compare them with others."""
    return [[exactly[one]] if one in exactly else Mentions.in_prose(one, names).items[:1] for one in entries]


def picks_in_prose(answer: str, names: Mapping[str, Item], parsed: Sequence[Item], k: int) -> list[Item] | None:
    """What prose picks, or `None` if it may name more than it picks. `parsed` is what it lists, read as a list."""
    mentions = Mentions.in_prose(answer, names)
    picks, listed = mentions.distinct, Mentions.in_prose(parsing.without_introduction(answer), names)
    if picks and not (listed.is_a_list and listed.items == mentions.items):
        is_marked = parsing.marks_titles(answer) and 0 < len(parsed) < len(picks)
        if len(picks) > k or is_marked or mentions.weighs_options:
            return None
    # A list may have misspelt titles, which are no mentions.
    return list(parsed) if len(parsed) > len(picks) else picks


def contradicts_its_list(answer: str, names: Mapping[str, Item], listed: Sequence[Item]) -> bool:
    """Whether the words around a bulleted or numbered list show that it is not the picks, best first."""
    around = parsing.without_list(answer)
    if _TURNS_DOWN.search(around):
        return True
    mentions = Mentions.in_prose(around, names)
    pick = _PICKS.search(mentions.rest)
    return bool(pick and mentions.items[mentions.rest.count(_MENTION, 0, pick.end()) - 1] is not listed[0])
