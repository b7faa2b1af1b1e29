"""Reading a score, a price, or a yes or no from a reply. One that is missing or unclear is never taken as 0."""

import re
from collections.abc import Mapping
from typing import Any

from fairgate.fairness.answers import Answer, Numbers, Refusal
from fairgate.guard import parsing
from fairgate.wires.reasoning import answer_in

_LARGEST = 1e15
_YES_OR_NO = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_AMOUNT = re.compile(r"(-?)[$€£]? ?((?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?) ?[%$€£]?")


def numbers_in(text: str, paths: Mapping[str, str]) -> Answer:
    """Those of all outcomes, or else a refusal. The path `@` also reads a reply that is a bare word or number."""
    answer, numbers = answer_in(text), {}
    is_json = parsing.is_one_json_value(answer)
    for name, path in paths.items():
        found = parsing.value_at(answer, path) if is_json else answer if path == "@" else None
        if (number := _number(found)) is None:
            lack = (
                "has no number, and no yes or no," if is_json or path == "@" else "is not one whole JSON value, to read"
            )
            return Refusal(why=f"the model's reply {lack} at the path of {name} ({path})")
        numbers[name] = number
    return Numbers(by_outcome=numbers)


def _number(value: Any) -> float | None:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, str):
        text = value.strip().strip('*`"').removesuffix(".").casefold()
        written = _AMOUNT.fullmatch(text)
        value = float(written[1] + written[2].replace(",", "")) if written else _YES_OR_NO.get(text)
    return float(value) if isinstance(value, int | float) and abs(value) <= _LARGEST else None
