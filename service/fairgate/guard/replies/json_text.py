"""Finding the JSON in what a model wrote, and repairing it."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import jmespath
import json_repair
import msgspec
from jmespath.exceptions import JMESPathError

from fairgate.wires.text import LONGEST_REPLY

_LONGEST_REPAIR = 16_000
_DEEPEST = 20

_JSON_STARTS = re.compile(r"""\{\s*["'“]?\w+["'”]?\s*:|\{\s*"[^"\n]{1,200}"\s*:|\[\s*["'“]|\[(?=\s*\{)""")
_JSON_OR_NUMBERS_START = re.compile(rf"{_JSON_STARTS.pattern}|\[\s*\d+\s*,")
# A bracket before a word, as in `[see below]`, opens no JSON.
_MAY_OPEN_JSON = re.compile(r"""\{|\[(?=\s*(?:["'“{\[\]\d-]|true|false|null))""")
_NUMBER_ENDS = re.compile(r"[\[,:]\s*(?:\d+(?:\.\d+)?|(?i:true|false))(?=\s*[,\]}])")
_STRING_ENDS = re.compile(r"""[^\s,:\[{]["'”](?=\s*(?:[,\]}]|\Z))""")
# The repair would take an apostrophe for the end of a string in single quotes.
_APOSTROPHE = re.compile(r"(?<=\w)\\?'(?=\w| \w)")
_APOSTROPHE_STAND_IN = "\ue000"


def decoded(text: str, with_numbers: bool = True) -> Any:
    """Return the JSON, or nearly JSON, in a text, or `None` if there is none.

    Args:
        text: It may have a code fence or other words around the JSON.
        with_numbers: Whether the entries of a list may be bare numbers, as ids may.

    Example:
        >>> decoded('Here it is: {"titles": ["Heat", "Up", "Alie')
        {'titles': ['Heat', 'Up']}
    """
    text = text[:LONGEST_REPLY]
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text)

    fenced = re.search(r"```(?:json|python)?(.*?)```", text, re.DOTALL)
    if fenced:
        text = fenced[1].strip()
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(text)

    start_pattern = _JSON_OR_NUMBERS_START if with_numbers else _JSON_STARTS
    opening = start_pattern.search(text)
    if opening is None:
        return None
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text, opening.start())[0]
    return _repaired(text[opening.start() :], with_numbers)


def _repaired(broken_json: str, with_numbers: bool) -> Any:
    """Return what broken JSON holds up to its last whole value, or an empty list if it is beyond repair.

    A value that was cut off is dropped: `Alien` may be `Aliens`.
    """
    text = _APOSTROPHE.sub(_APOSTROPHE_STAND_IN, broken_json[:_LONGEST_REPAIR])
    value_ends = [match.end() for match in _STRING_ENDS.finditer(text)]
    if with_numbers:
        value_ends += [match.end() for match in _NUMBER_ENDS.finditer(text)]
    text = text[: max(value_ends, default=0)]
    try:
        repaired = json_repair.repair_json(text, ensure_ascii=False)
        return msgspec.json.decode(repaired.replace(_APOSTROPHE_STAND_IN, "'"))
    except (ValueError, RecursionError):
        return []


def is_one_json_value(answer: str) -> bool:
    """Return whether any reader would take the same JSON from an answer: it needs no repair, and no more follows.

    Example:
        >>> is_one_json_value('{"score": 7}, or perhaps {"score": 8}')
        False
    """
    return text_around_json(answer) is not None


def text_around_json(answer: str) -> str | None:
    """Return what stands before and after an answer's JSON, or `None` unless it `is_one_json_value`.

    Example:
        >>> text_around_json('Here: {"score": 7} Enjoy.').split()
        ['Here:', 'Enjoy.']
    """
    opening = _MAY_OPEN_JSON.search(answer)
    if opening is None:
        return None
    try:
        _, end = json.JSONDecoder().raw_decode(answer, opening.start())
    except (ValueError, RecursionError):
        return None
    if _MAY_OPEN_JSON.search(answer, end):
        return None
    return f"{answer[: opening.start()]}\n{answer[end:]}"


def value_at(document: Any, path: str) -> Any:
    """Return what the JMESPath `path` finds in decoded JSON, or `None` if it finds nothing or cannot be applied.

    Example:
        >>> value_at({"fit": {"score": 7}}, "fit.score")
        7
    """
    try:
        return jmespath.search(path, document)
    except (JMESPathError, RecursionError, TypeError, ValueError):
        return None


def lone_value_at(document: Any, path: str) -> Any:
    """Return the same, taken out of any list that holds nothing else.

    Example:
        >>> lone_value_at([{"fit": 7}], "[].fit")
        7
    """
    value = value_at(document, path)
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value


def values_by_path(document: Any, without: Collection[Any] = ()) -> dict[str, Any]:
    """Return each text, number and truth value in decoded JSON, by its JMESPath.

    Args:
        document: The JSON.
        without: Lists and objects inside it that are to be left out. They go by identity, not by equality.

    Example:
        >>> values_by_path({"fit": {"score": 7}, "tags": ["new"], "note": None})
        {'fit.score': 7, 'tags[0]': 'new'}
    """
    return dict(_values(document, "", {id(part) for part in without}, depth=0))


def _values(value: Any, path: str, left_out: set[int], depth: int) -> Iterator[tuple[str, Any]]:
    if id(value) in left_out or value is None:
        return
    if depth > _DEEPEST or not isinstance(value, dict | list):
        yield path, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _values(inner, path_to(key, within=path), left_out, depth + 1)
    else:
        for index, inner in enumerate(value):
            yield from _values(inner, f"{path}[{index}]", left_out, depth + 1)


def path_to(key: str, within: str = "") -> str:
    """Return the JMESPath of a key of the object at `within`.

    Example:
        >>> path_to("top picks", within="result")
        'result."top picks"'
    """
    step = key if key.isascii() and key.isidentifier() else json.dumps(key)
    return f"{within}.{step}" if within else step
