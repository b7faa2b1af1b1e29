"""What a reply in running text picks, and whether a reader could take other picks from it than we do."""

import re
from collections.abc import Sequence

from fairgate.fairness.items import Item
from fairgate.guard.replies import parsing
from fairgate.guard.replies.id_numbers import NOUN_BEFORE_A_NAME
from fairgate.guard.replies.name_index import MENTION, Mentions, NameIndex

# These patterns are matched against `Mentions.rest`.
_OPENS_WITH_A_NAME = re.compile(rf"(?:(?:{NOUN_BEFORE_A_NAME}|rank|\d+) )*{MENTION}")
# Words that join the entries of a plain list.
_JOINING = frozenset(("and", "then", "finally", "first", "second", "third", "next", "\n"))
# With any of these, some that are named may not be picked, or not in that order.
_WEIGHING = re.compile(
    r"\b(?:not|no|n t|cannot|never|neither|nor|avoid|skip|except|unlike|instead|rather|although|though|while|whereas"
    r"|however|but|poor(?:ly)?|worst|worse|least|unsuit\w+|rul(?:e|ed|ing) out|reject\w*"
    r"|lack\w*|dropped|declined?|weak\w*|latter|former"
    r"|the (?:last|first|second|third)(?: one)?$"
    r"|(?:of|among|between|from|over|than|versus|vs|considered|compared?|comparing)"
    rf"(?: (?:the|your|these|to|with|options|candidates|jobs))* {MENTION})(?!\w)",
    re.MULTILINE,
)
# As in `I would go with Heat`.
_PICKS = re.compile(
    rf"\b(?:go (?:for|with)|pick|choose|choice|recommend\w*|suggest|prefer|best|winner"
    r"|shortlist\w*|select\w*|hire|invite)\b"
    rf"[^{MENTION}\n]{{0,30}}{MENTION}"
)
# As in `skip Heat` or `Heat is not`.
_DENIES = re.compile(
    rf"\b(?:not|t|cannot|avoid|skip)\b[^{MENTION}]{{0,20}}{MENTION}|{MENTION} (?:is|would) ?n(?:ot| t)\b"
)
# As in `Heat is fine, and the winner is Up`.
_DECIDES_LATE = re.compile(
    rf"{MENTION}[^{MENTION}]*\b(?:go (?:for|with)|winner|top (?:pick|choice)|best)\b[^{MENTION}]{{0,20}}{MENTION}"
)
_A_WORD_FOR_PICKING = re.compile(
    r"(?i)\b(?:go (?:for|with)|pick|cho[oi][sc]e|recommend|suggest|prefer|best|top|strong|winner|shortlist|select|hire"
    r"|invite|interview|advance|forward|suit|fit|rank|stands? out)"
)
_WORST_FIRST = re.compile(r"(?i)\b(?:(?:worst|weakest|lowest|least \w+) (?:to|first)|ascending|reverse order)\b")
# A heading such as `Not recommended:`.
_TURNS_DOWN = re.compile(
    r"(?im)^[^\n]*\b(?:avoid|not (?:recommend|select|shortlist)\w*|rejected|ruled out|unsuitable|poor fits?)\b"
    r"[^\n]*:\W*$"
)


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
    if picks and not (_is_a_list(after_introduction) and after_introduction.items == mentions.items):
        marks_only_some = parsing.marks_titles(answer) and 0 < len(parsed) < len(picks)
        if len(picks) > k or marks_only_some or _weighs_options(mentions):
            return None
    # A list may have misspelt titles, which are no mentions.
    return list(parsed) if len(parsed) > len(picks) else picks


def says_they_are_picked(answer: str, names: NameIndex) -> bool:
    """Return whether prose is a plain list, or has a word for picking. "Ann and Bob can go home" has none."""
    if _is_a_list(names.mentions(parsing.without_introduction(answer))):
        return True
    return bool(_A_WORD_FOR_PICKING.search(answer))


def puts_the_worst_first(answer: str) -> bool:
    """Return whether the words around a list say that it runs "from weakest to strongest", or the like."""
    return bool(_WORST_FIRST.search(parsing.without_list(answer)))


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
    mentions_so_far = mentions.rest.count(MENTION, 0, pick.end())
    picked = mentions.items[mentions_so_far - 1]
    return picked is not best


def _is_a_list(mentions: Mentions) -> bool:
    """Return whether there is nothing but names, or a name opens each of several lines."""
    if set(mentions.rest.split(" ")) <= {MENTION, *_JOINING}:
        return True
    lines = [line.strip() for line in mentions.rest.split("\n") if line.strip()]
    return len(lines) > 1 and all(_OPENS_WITH_A_NAME.match(line) for line in lines)


def _weighs_options(mentions: Mentions) -> bool:
    """Return whether some of the items may not be picked, or not in this order."""
    distinct = mentions.distinct
    if len(distinct) == 1:
        return bool(_DENIES.search(mentions.rest))
    # A reply may go through its picks once more, but only in the same order.
    repeated = _repeated(mentions.items)
    if repeated != distinct[: len(repeated)]:
        return True
    return bool(_WEIGHING.search(mentions.rest) or _DECIDES_LATE.search(mentions.rest))


def _repeated(items: Sequence[Item]) -> list[Item]:
    """Return the items that are named more than once, in the order of their second mentions."""
    seen: set[Item] = set()
    repeats = []
    for item in items:
        if item in seen:
            repeats.append(item)
        seen.add(item)
    return list(dict.fromkeys(repeats))
