"""The unit of a number, where it has a field of its own: in JSON, or on a line such as `Currency: CAD`."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from fairgate.common.spelling import words_of
from fairgate.fairness.units import NO_UNIT, Unit
from fairgate.guard.replies.amounts import amounts_in
from fairgate.guard.replies.json_text import lone_value_at
from fairgate.guard.replies.stated_units import top_of_scale, unit_in_label
from fairgate.guard.replies.unit_words import MONEY, SCORE, currency_named, has_word, period_named
from fairgate.guard.requests.expected import WHOLE_REPLY

# These match the words of a label. A `notice_period` and a `max_years` are no units.
_CURRENCY_LABEL = re.compile(rf"(?:{MONEY} )?currency(?: code)?")
_PERIOD_LABEL = re.compile(rf"(?:(?:{MONEY}|payment) )?(?:period|per|unit|basis|frequency|interval|type)")
_SCALE_LABEL = re.compile(
    rf"(?:(?:{SCORE}|scale) )?(?:out ?of|scale|range|max(?:imum)?(?: possible)?(?: (?:{SCORE}|scale))?)"
)
_UNIT_LABELS = (_CURRENCY_LABEL, _PERIOD_LABEL, _SCALE_LABEL)
# The last step of a path is a key, which has quotation marks if it is no plain word.
_PATH_TO_A_FIELD = re.compile(r'(?:(?P<within>.+)\.)?"?(?P<label>[\w -]+)"?')
_LABELLED_LINE = re.compile(r"(?m)^[ \t-]*([\w -]{1,40})[:=](.+)$")
_LONGEST_VALUE = 30

Fields = Mapping[str, Any]
Stated = TypeVar("Stated")


def is_a_units_field(label: str) -> bool:
    """Return whether a field such as `max_score` gives a unit, and so is never the answer."""
    words = _in_words(label)
    return any(units_label.fullmatch(words) for units_label in _UNIT_LABELS)


def unit_in_fields(document: Any, path: str) -> Unit:
    """Return what a number's own label in JSON, and the fields beside it, say of its unit.

    Money that has no unit there takes that of the whole reply.

    Example:
        >>> str(unit_in_fields({"pay": 40, "currency": "USD", "per": "hour"}, "pay"))
        '$ per hour'
    """
    steps = _PATH_TO_A_FIELD.fullmatch(path)
    if steps is None:
        return NO_UNIT
    label = steps["label"]
    fields = _object_at(document, steps["within"] or WHOLE_REPLY)
    if not _is_a_number(fields.get(label)):
        return NO_UNIT
    if has_word(path, MONEY):
        outer = _object_at(document, WHOLE_REPLY)
        fields |= {key: value for key, value in outer.items() if key not in fields and is_a_units_field(key)}
    return _unit_of(label, fields)


def unit_in_lines(text: str, path: str, number: float) -> Unit:
    """Return the same for a text, whose labelled lines are its fields."""
    fields = {label.strip(): value.strip() for label, value in _LABELLED_LINE.findall(text)}
    for label, value in fields.items():
        may_be_its_line = not is_a_units_field(label) if path == WHOLE_REPLY else words_of(label) == words_of(path)
        if may_be_its_line and any(number in amount.readings for amount in amounts_in(value)):
            return _unit_of(label, fields | {label: number})
    # The number stands in a sentence.
    return _unit_of("", {"": number} | fields) if path == WHOLE_REPLY else NO_UNIT


def _unit_of(label: str, fields: Fields) -> Unit:
    units_fields = [(key, value) for key, value in _short_values(fields) if is_a_units_field(key)]

    def stated(units_label: re.Pattern[str], read: Callable[[str], Stated | None], suited: str) -> Stated | None:
        for key, value in units_fields:
            unit = read(value) if units_label.fullmatch(_in_words(key)) else None
            if unit and label in _numbers_meant(fields, key, suited):
                return unit
        return None

    of_money = Unit(
        currency=stated(_CURRENCY_LABEL, currency_named, MONEY),
        period=stated(_PERIOD_LABEL, period_named, MONEY) or unit_in_label(label).period,
    )
    # The `max` beside a salary is no scale.
    if of_money or (has_word(label, MONEY) and not has_word(label, SCORE)):
        return of_money
    return Unit(scale=stated(_SCALE_LABEL, top_of_scale, SCORE))


def _short_values(fields: Fields) -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            text = _bounds_in(value)
        elif key == "max":
            text = _bounds_in(fields)
        else:
            text = str(value)
        if len(text) <= _LONGEST_VALUE:
            yield key, text


def _bounds_in(fields: Fields) -> str:
    """Return `1 to 5` for `{"min": 1, "max": 5}`. The `min` tells a scale from a model's own margin, such as 3 to 5."""
    return f"{fields.get('min', 0)} to {fields['max']}" if "max" in fields else ""


def _numbers_meant(fields: Fields, units_key: str, suited: str) -> list[str]:
    """Return the labels of the numbers that a unit's field is about.

    A currency is that of the money, and a scale that of the scores. If no label says which number that is, it is the
    last one before the field, or else the first one after it.
    """
    numbers = [label for label, value in fields.items() if _is_a_number(value) and not is_a_units_field(label)]
    if suited_numbers := [label for label in numbers if has_word(label, suited)]:
        return suited_numbers
    labels = list(fields)
    earlier = set(labels[: labels.index(units_key)])
    return [label for label in numbers if label in earlier][-1:] or numbers[:1]


def _in_words(label: str) -> str:
    return " ".join(words_of(label))


def _is_a_number(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST_VALUE and any(amounts_in(value))
    return isinstance(value, int | float) and not isinstance(value, bool)


def _object_at(document: Any, path: str) -> dict[str, Any]:
    """Return a copy of the object that a path leads to. It is empty if there is none."""
    value = lone_value_at(document, path)
    return dict(value) if isinstance(value, dict) else {}
