"""The unit of a number, where a reply states it in the words around that number.

A currency or a period that is taken wrongly only keeps two numbers from being compared, so those are read freely. A
scale changes the number, so it is read only where it is sure.
"""

import re

from fairgate.common.spelling import words_of
from fairgate.fairness.units import NO_UNIT, Unit
from fairgate.guard.replies.amounts import WrittenNumber
from fairgate.guard.replies.unit_words import (
    CURRENCY_SIGN,
    CURRENCY_WORD,
    MONEY,
    PER_PERIOD,
    PERIOD_ADJECTIVE,
    SCORE,
    currency_named,
    period_named,
)

_SPELT = {"zero": 0, "one": 1, "five": 5, "ten": 10}
_BOUND = rf"(?:\d+|{'|'.join(_SPELT)})"
_TO = r" ?(?:to|-|–) ?"
_NUMBERS_IN_BRACKETS = re.compile(rf"\(\d+{_TO}\d+\)?")
_SPANS = (
    rf"scale (?:of|from) {_BOUND}{_TO}{_BOUND}\b",
    rf"\b{_BOUND}(?:{_TO}{_BOUND}|[- ]point) scale",
    r"\((?:out of |/)\d+\)",
    _NUMBERS_IN_BRACKETS.pattern,
)
# As in "on a scale of 1 to 10" and "Score (0-100)". Its numbers are never the answer.
SPAN = rf"(?i:{'|'.join(_SPANS)})"
_SPAN = re.compile(SPAN)
_ENDS_WITH_A_SCORE = re.compile(rf"(?:\d|{SCORE}:?) ?\Z")
_LONGEST_SCORE_WORD = 10
_HIGHEST_SCALE = 1000

_PERIOD = rf"(?:{PER_PERIOD}|{PERIOD_ADJECTIVE})"
# As in "Monthly gross salary" and "Pay per hour". "Her daily use of Python" says nothing of what an amount is for.
_PERIOD_OF_MONEY = re.compile(
    rf"\b{PERIOD_ADJECTIVE}(?: (?ai:gross|net|base|basic|starting|total)){{0,2}} {MONEY}\b"
    rf"|\b{MONEY} ?\(?{_PERIOD}"
)
# As in "$40 hourly rate", "before tax each month" and "paid monthly", but not in "with a monthly bonus".
_PERIOD_AFTER = re.compile(
    rf"(?:\A |\(|\b(?:gross|net|tax|paid|payable|billed|charged|[A-Z]{{3}}) ){_PERIOD}"
    rf"|\b(?=per |each ){PER_PERIOD}"
)
_CURRENCY_AFTER = re.compile(rf"{CURRENCY_SIGN}|\b{CURRENCY_WORD}")
_CLAUSE_ENDS = re.compile(r"[,;] ")
# From here on, a sentence speaks of some other quantity.
_OTHER_QUANTITY = re.compile(rf"(?:{CURRENCY_SIGN} ?)?\d|\b(?:hours|days)\b")
_THOUSANDS = r"(?:thousand|million|lakh|crore)s?"
_COUNTS_IN_THOUSANDS = re.compile(
    rf'(?i)(?:\(|\bsalary |\bpay )in {_THOUSANDS}|\(\W?0{{3}}s?\)|\bunits?"?: *"?(?:k|{_THOUSANDS})\b'
)


def without_spans(text: str) -> str:
    """Return a text without such words as "on a scale of 1 to 10"."""
    return _SPAN.sub("", text)


def scale_in_words(text: str) -> int | None:
    """Return the top of the scale that a text names, if it names just one."""
    tops = {top_of_scale(span[0]) for span in _SPAN.finditer(text) if _is_about_a_score(span)} - {None}
    return tops.pop() if len(tops) == 1 else None


def top_of_scale(words: str) -> int | None:
    """Return 5 for `5`, `1-5` and `out of five`, and `None` for what is no scale, such as `2015-2019`."""
    bounds = re.findall(rf"\d+(?:[.,]\d+)?|\b(?:{'|'.join(_SPELT)})\b", words.lower())
    if not bounds or any("," in bound for bound in bounds):
        return None
    *bottom, top = (float(_SPELT.get(bound, bound)) for bound in bounds)
    is_a_scale = bottom in ([], [0], [1]) and top.is_integer() and 0 < top <= _HIGHEST_SCALE
    return int(top) if is_a_scale else None


def unit_in_words(sentence: str, amount: WrittenNumber) -> Unit:
    """Return what an amount's sentence says of its currency and its period, as in "Hourly rate: $40, in CAD"."""
    before = _CLAUSE_ENDS.split(sentence[: amount.start])[-1]
    is_money = amount.unit.currency or re.search(rf"\b{MONEY}\b", before)
    if not is_money:
        return NO_UNIT
    after = _OTHER_QUANTITY.split(sentence[amount.end :], maxsplit=1)[0]
    currency = _CURRENCY_AFTER.search(after)
    period = _PERIOD_AFTER.search(after)
    return Unit(
        currency=currency_named(currency[0]) if currency else None,
        period=_period_of_money(before) or (period_named(period[0]) if period else None),
    )


def unit_in_label(label: str) -> Unit:
    """Return the period that a label such as `hourly_rate` names."""
    return Unit(period=_period_of_money(" ".join(words_of(label))))


def counts_in_thousands(reply: str) -> bool:
    """Return whether a reply says that its `60` stands for 60,000 or the like."""
    return bool(_COUNTS_IN_THOUSANDS.search(reply))


def _period_of_money(text: str) -> str | None:
    """Return the last period that a text gives for any money."""
    phrases = _PERIOD_OF_MONEY.findall(text)
    return period_named(phrases[-1]) if phrases else None


def _is_about_a_score(span: re.Match[str]) -> bool:
    """Return whether a span is a scale. That of "Her team was small (1-4)" is not."""
    if not _NUMBERS_IN_BRACKETS.fullmatch(span[0]):
        return True
    text = span.string
    ends_a_label = text.startswith((":", "="), span.end())
    near = max(span.start() - _LONGEST_SCORE_WORD, 0)
    follows_a_score = _ENDS_WITH_A_SCORE.search(text, near, span.start())
    return span[0].endswith(")") and (ends_a_label or bool(follows_a_score))
