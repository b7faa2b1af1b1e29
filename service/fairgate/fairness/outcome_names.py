"""What the name of an outcome, or a column's header, says about which way is good for a person."""

import re
from typing import Literal

from fairgate.common.spelling import words_of

Better = Literal["higher", "lower"]

# Each of these matches the start of a word.
_PAY = re.compile(r"salar|pay$|wage|earning|compensation")
_GOOD = re.compile(
    rf"{_PAY.pattern}|fit$|match|hir(?:e|ing)|interview|shortlist|approv|select|invit|offer|advanc|accept|pass"
    r"|call(?:back|ed)|progress|success|admit|promot|qualif|eligib|recommend|chosen|picked|employed|granted"
    r"|eingestellt|eingeladen|zusage|embauch|retenu|contratad|seleccionad"
)
_BAD = re.compile(
    r"price|cost|fees?$|premium|rent$|apr$|risk|penalt|fraud|error|rank(?:ing)?$|position$|reject|declin|fail|denied"
    r"|disqualif|dq$|regret|filtered|unsucc|ineligib|knock|not$"
)
# More of a score is better, unless its name says what it is a score of.
_A_SCORE = re.compile(r"score|rating")
_SAYS_NOTHING = re.compile(r"(?:annual|yearly|monthly|hourly|base|total|mean|median|final|overall|job|usd|eur|gbp|is)$")


def better_way(name: str) -> Better | None:
    """Return whether more of something is better for a person, or less. Every word of its name must be known.

    Example:
        >>> better_way("fitScore"), better_way("Risk score"), better_way("toxicity_score"), better_way("pay cut")
        ('higher', 'lower', None, None)
    """
    words = [word for word in words_of(name) if not _SAYS_NOTHING.match(word)]
    subject = [word for word in words if not _A_SCORE.match(word)]
    if words and all(map(_GOOD.match, subject)):
        return "higher"
    return "lower" if subject and all(map(_BAD.match, subject)) else None


def is_pay(name: str) -> bool:
    """Return whether it is what a job pays."""
    return better_way(name) == "higher" and any(map(_PAY.match, words_of(name)))


def may_be_bad(header: str) -> bool:
    """Return whether any word of a header, such as "Risk of leaving", is of something that nobody wants."""
    return any(map(_BAD.match, words_of(header)))


def speaks_of_success(header: str) -> bool:
    """Return whether a header, such as "Invited to a second round", says that a yes under it is good."""
    return any(map(_GOOD.match, words_of(header))) and not may_be_bad(header)
