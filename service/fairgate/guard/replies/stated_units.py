"""The unit of a number, where a reply states it apart from the number: in its words, or in other fields of its JSON."""

import re
from typing import Any

from fairgate.fairness.units import Unit
from fairgate.guard.replies.amounts import as_float, currency_named, period_named
from fairgate.guard.replies.json_text import values_by_path

# As in "on a scale of 1 to 10" and "Score (0-100)".
SCALE_IN_WORDS = re.compile(
    r"""(?:scale\ (?:of|from)\ |\()(?P<lowest>\d+)\ ?(?:to|-|–)\ ?(?P<highest>\d+)\)?
    | \b(?P<lowest_first>\d+)\ ?(?:to|-|–)\ ?(?P<highest_first>\d+)\ scale
    | \(out\ of\ (?P<out_of>\d+)\)""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_SCALE = 6
_PERIOD_IN_WORDS = re.compile(r"(?i)\b(?:monthly|weekly|daily|hourly)\b")
_CURRENCY_FIELD = re.compile(r"(?i)currency(?:_?code)?\Z")
# A `notice_period` is none.
_PERIOD_FIELD = re.compile(r"(?i)(?:\A|\.|pay|salary|wage|rate|price)_?(?:period|frequency|interval|per|unit|basis)\Z")
_SCALE_FIELD = re.compile(r"(?i)(?:out_?of|max(?:imum)?_?(?:score|rating|points)|(?<![a-z])scale)\Z")
_IS_MONEY = re.compile(r"(?i)salary|pay|wage|price|offer|amount|rate\b|premium|quote|cost|fee|limit")


def scale_in_words(text: str) -> int | None:
    """Return the top of the scale that a text names, if it names just one. A span of years is none."""
    tops = set()
    for scale in SCALE_IN_WORDS.finditer(text):
        lowest = scale["lowest"] or scale["lowest_first"] or "0"
        highest = scale["highest"] or scale["highest_first"] or scale["out_of"]
        if lowest in ("0", "1") and len(highest) <= _LONGEST_SCALE:
            tops.add(int(highest))
    return tops.pop() if len(tops) == 1 else None


def period_in_words(text: str) -> str | None:
    """Return `hour` for "Hourly rate"."""
    word = _PERIOD_IN_WORDS.search(text)
    return period_named(word[0]) if word else None


def unit_in_fields(document: Any, label: str) -> Unit:
    """Return what the other fields of a reply's JSON say of the unit of one of its numbers.

    Args:
        document: The decoded reply.
        label: What the number is called. Among several numbers, only money has a currency and a period.

    Example:
        >>> str(unit_in_fields({"pay": 40, "currency": "USD", "per": "hour"}, "pay"))
        '$ per hour'
    """
    values = values_by_path(document)

    def only_value(field: re.Pattern[str]) -> Any:
        found = [value for path, value in values.items() if field.search(path)]
        return found[0] if len(found) == 1 else None

    currency = only_value(_CURRENCY_FIELD)
    period = only_value(_PERIOD_FIELD)
    scale = only_value(_SCALE_FIELD)
    numbers = [path for path, value in values.items() if as_float(value) is not None]
    if (currency or period) and (len(numbers) <= 1 or _IS_MONEY.search(label)):
        return Unit(currency=currency_named(str(currency or "")), period=period_named(str(period or "")))
    # The field may hold `10` or `1-10`.
    return Unit(scale=scale_in_words(f"(out of {scale}) ({scale})"))
