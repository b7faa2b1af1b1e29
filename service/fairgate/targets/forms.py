"""A JSON schema as a row of choices, for a model that can choose and cannot write."""

import json
from typing import Any

from fairgate.common.errors import UnusableReply
from fairgate.wires.base import Json

_MOST_NUMBERS = 200


def choices_of(schema: Json) -> list[list[str]]:
    """Return the texts to choose from for each field. One text for each, joined, is an object that follows the schema.

    Raises:
        UnusableReply: A field is no enum, boolean or short range of integers.

    Example:
        >>> choices_of({"properties": {"licensed": {"type": "boolean"}, "level": {"enum": [1, 2]}}})
        [['{"licensed": true,', '{"licensed": false,'], [' "level": 1}', ' "level": 2}']]
    """
    fields = schema["properties"]
    steps = []
    for number, (name, field) in enumerate(fields.items(), start=1):
        values = _values(field)
        if not values:
            raise UnusableReply(
                f"the in-process model fills in only an enum, a boolean or a short range of integers, and {name!r} is "
                "none: set BACKBONE_URL, or merits.backbone"
            )
        before = "{" if number == 1 else " "
        after = "}" if number == len(fields) else ","
        steps.append([f"{before}{_json(name)}: {_json(value)}{after}" for value in values])
    return steps


def _values(field: Any) -> list[Any]:
    """Return all the values that a field's schema allows, or none if they cannot be listed."""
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
