"""The unit of a number, where a reply states it apart from the number: in its words, or in other fields of its JSON."""

import re
from typing import Any

from fairgate.fairness.units import NO_UNIT, Unit
from fairgate.guard.replies.amounts import PERIOD_WORDS, as_float, currency_named, period_named
from fairgate.guard.replies.json_text import value_at
from fairgate.guard.requests.expected import WHOLE_REPLY

_FROM_0_OR_1 = r"[01] ?(?:to|-|–) ?(\d{1,6})"
# As in "on a scale of 1 to 10" and "Score (0-100)". "(1-2 years)" is no scale.
_SCALE_IN_WORDS = re.compile(
    rf"(?i)scale (?:of|from) {_FROM_0_OR_1}\b|\({_FROM_0_OR_1}\)|\b{_FROM_0_OR_1} scale|\(out of (\d{{1,6}})\)"
)
_SCALE_IN_A_FIELD = re.compile(rf"{_FROM_0_OR_1}|([1-9]\d{{0,5}})(?:\.0)?")
_MONEY = "salary|pay|wage|compensation|price|offer|amount|rate|premium|quote|cost|fee|rent|limit"
# As in "Hourly rate". "Her daily use of Python" and "paid monthly" say nothing of what an amount is for.
_PERIOD_OF_MONEY = re.compile(rf"(?i)\b({PERIOD_WORDS}) (?:{_MONEY})\b")
_PERIOD_NEXT = re.compile(rf"(?i) ({PERIOD_WORDS})\b")
_CURRENCY_FIELD = re.compile(r"(?i)currency(?:_?code)?")
# A `notice_period` is none.
_PERIOD_FIELD = re.compile(rf"(?i)(?:(?:{_MONEY})_?)?(?:period|per|unit|basis)")
_SCALE_FIELD = re.compile(r"(?i)out_?of|max(?:imum)?_?(?:score|rating|points)|scale")
_IS_MONEY = re.compile(rf"(?i){_MONEY}")
_IS_A_SCORE = re.compile(r"(?i)score|rating|grade|points|stars|fit|match|value")
_PLAIN_PATH = re.compile(r"[\w.\[\]*]+")


def scale_in_words(text: str) -> int | None:
    """Return the top of the scale that a text names, if it names just one."""
    tops = {_top_of(scale) for scale in _SCALE_IN_WORDS.finditer(text)}
    return tops.pop() if len(tops) == 1 else None


def period_in_words(sentence: str, amount_end: int) -> str | None:
    """Return `hour` for the amount in "Hourly rate: $40" and in "$40 hourly"."""
    words = _PERIOD_NEXT.match(sentence, amount_end) or _PERIOD_OF_MONEY.search(sentence)
    return period_named(words[1]) if words else None


def unit_in_fields(document: Any, path: str) -> Unit:
    """Return what the fields beside a number of a reply's JSON say of its unit.

    Where an object has several numbers, its currency is that of the money, and its scale that of the scores.

    Example:
        >>> str(unit_in_fields({"pay": 40, "currency": "USD", "per": "hour"}, "pay"))
        '$ per hour'
    """
    fields = _object_around(document, path)

    def value_of(field: re.Pattern[str]) -> str:
        return next((str(value) for key, value in fields.items() if field.fullmatch(key)), "")

    label = path.rpartition(".")[2]
    is_the_only_number = sum(as_float(value) is not None for value in fields.values()) <= 1
    of_money = Unit(currency=currency_named(value_of(_CURRENCY_FIELD)), period=period_named(value_of(_PERIOD_FIELD)))
    if of_money and (is_the_only_number or _IS_MONEY.search(label)):
        return of_money
    scale = _SCALE_IN_A_FIELD.fullmatch(value_of(_SCALE_FIELD))
    if scale and (path == WHOLE_REPLY or _IS_A_SCORE.search(label)):
        return Unit(scale=_top_of(scale))
    return NO_UNIT


def _object_around(document: Any, path: str) -> dict[str, Any]:
    """Return the object that a path leads to, or else the one that holds its value. It is empty if there is none."""
    paths = [path]
    if _PLAIN_PATH.fullmatch(path):
        paths.append(path.rpartition(".")[0] or WHOLE_REPLY)
    for tried in paths:
        value = value_at(document, tried)
        while isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, dict):
            return value
    return {}


def _top_of(scale: re.Match[str]) -> int:
    """Each form of a scale has a group for its top."""
    return int(next(filter(None, scale.groups())))
