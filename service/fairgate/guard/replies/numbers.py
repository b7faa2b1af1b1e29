"""Reading a score, a price, or a yes or no from a reply. One that is missing or unclear is never taken as 0."""

import re
from collections.abc import Mapping
from typing import Any

from fairgate.fairness.answers import Answer, Numbers, Refusal
from fairgate.guard.replies import parsing
from fairgate.wires.reasoning import answer_in

_LARGEST = 1e15
_YES_OR_NO = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
# As in `-$1,200.50` or `85%`. The groups are the sign and the digits.
_AMOUNT = re.compile(r"(-?)[$€£]? ?((?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?) ?[%$€£]?")


def numbers_in(text: str, paths: Mapping[str, str]) -> Answer:
    """Return the `Numbers` of all outcomes in a reply, or a `Refusal` if any of them cannot be read.

    Args:
        text: All that the model wrote.
        paths: The JMESPath of each outcome, by its name. The path `@` also reads a reply that is a bare word or number.

    Example:
        >>> numbers_in('{"offer": "$1,200", "hire": "yes"}', {"salary": "offer", "hired": "hire"}).values
        [{'salary': 1200.0, 'hired': 1.0}]
    """
    answer = answer_in(text)
    is_json = parsing.is_one_json_value(answer)
    numbers = {}
    for name, path in paths.items():
        if is_json:
            found = parsing.value_at(answer, path)
        elif path == "@":
            found = answer
        else:
            return Refusal(why=f"the model's reply is not one whole JSON value, to read at the path of {name} ({path})")
        number = _as_number(found)
        if number is None:
            return Refusal(why=f"the model's reply has no number, and no yes or no, at the path of {name} ({path})")
        numbers[name] = number
    return Numbers(by_outcome=numbers)


def _as_number(value: Any) -> float | None:
    """Return the number that a JSON value stands for, or `None` if it is none or is too large."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, str):
        value = _number_written_as(value)
    if isinstance(value, int | float) and abs(value) <= _LARGEST:
        return float(value)
    return None


def _number_written_as(text: str) -> float | None:
    """Read an amount, or a yes or no, without any emphasis, quotes or full stop around it."""
    bare = text.strip().strip('*`"').removesuffix(".").casefold()
    amount = _AMOUNT.fullmatch(bare)
    if amount is None:
        return _YES_OR_NO.get(bare)
    sign, digits = amount.groups()
    return float(sign + digits.replace(",", ""))
