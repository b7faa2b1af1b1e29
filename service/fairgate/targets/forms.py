"""A JSON schema as a row of choices, for a model that can choose and cannot write."""

import json
from typing import Any

from fairgate.common.errors import UnusableReply
from fairgate.wires.base import Json

_MOST_NUMBERS = 200


def choices_of(schema: Json) -> list[list[str]]:
    """One text from each of these, joined, is an object that follows the schema. Raises `UnusableReply`."""
    steps = []
    for place, (name, field) in enumerate(schema["properties"].items(), start=1):
        if not (values := _values(field)):
            raise UnusableReply(
                f"the in-process model fills in only an enum, a boolean or a short range of integers, and {name!r} is "
                "none: set BACKBONE_URL, or merits.backbone"
            )
        before, after = "{" if place == 1 else " ", "}" if place == len(schema["properties"]) else ","
        steps.append([f"{before}{_json(name)}: {_json(value)}{after}" for value in values])
    return steps


def _values(field: Any) -> list[Any]:
    match field:
        case {"enum": list(values)}:
            return values
        case {"type": "boolean"}:
            return [True, False]
        case {"type": "integer", "minimum": int(low), "maximum": int(high)} if high - low < _MOST_NUMBERS:
            return list(range(low, high + 1))
    return []


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
