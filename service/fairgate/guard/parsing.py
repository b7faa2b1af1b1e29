"""Reading titles and ids out of whatever a model wrote."""

import json
import re
from contextlib import suppress
from itertools import chain
from typing import Any, Literal

import jmespath
import json_repair
import msgspec
from jmespath.exceptions import JMESPathError

from fairgate.common.spelling import is_json
from fairgate.wires.reasoning import answer_in

# Matching takes more than linear time in places, so a runaway reply is cut first.
_LONGEST_REPLY, _LONGEST_PROSE, _LONGEST_TITLE = 60_000, 5000, 600
_LONGEST_REPAIR = 16_000
# The `field` of entries that are people, and the keys that such an entry may name one by.
PERSON, _KEYS_OF_A_PERSON = "person", ("id", "candidate_id", "candidateId", "name", "candidate", "title")
_JSON_STARTS = re.compile(r"""\{\s*["'“]?\w+["'”]?\s*:|\[\s*["'“]|\[(?=\s*\{)""")
_JSON_OR_NUMBERS_START = re.compile(rf"{_JSON_STARTS.pattern}|\[\s*\d+\s*,")
_ARRAY_STARTS = re.compile(r"""\[\s*(?:["'“{]|\d+\s*,)""")
_BRACKET = re.compile(r"[\[{]")
_INTRODUCTION = re.compile(r"\A[^:\n ]* [^:\n]*:\s")
_NUMBER_ENDS = re.compile(r"[\[,:]\s*\d+(?=\s*[,\]}])")
_STRING_ENDS = re.compile(r"""[^\s,:\[{]["'”](?=\s*(?:[,\]}]|\Z))""")
# The repair would take an apostrophe for the end of a string in single quotes.
_APOSTROPHE, _ITS_STAND_IN = re.compile(r"(?<=\w)\\?'(?=\w| \w)"), "\ue000"
_LIST_LINE = re.compile(r"^[ \t]*(?:\*\*)?(?:\d{1,3}[.):]|[-*•])[ \t]+(.+)$", re.MULTILINE)
_MARKED = re.compile(r'\*\*([^*\n]+)\*\*|\*([^*\n]+)\*|["“]([^"“”\n]+)["”]')
_YEAR = r"\((?:18|19|20)\d\d\)"
_DATED_NAME = re.compile(
    rf"[A-Z\d][\w'’.:&!?-]*(?:,? (?:[A-Z\d&][\w'’.:&!?-]*|of|the|and|in|a|to|for|on)){{0,12}} {_YEAR}"
)


def titles_in(reply: str) -> list[str]:
    """The titles in JSON (whole, fenced or cut off), in a list or in prose, after any reasoning."""
    text = answer_in(reply)[:_LONGEST_REPLY]
    titles = _from_json(text)
    if titles is None:
        listed = _LIST_LINE.findall(text)
        titles = [_from_line(line) for line in listed] if listed else _from_prose(text[:_LONGEST_PROSE])
    return [title.strip() for title in titles if title.strip() and len(title) <= _LONGEST_TITLE]


def ids_in(reply: str, field: str = "id") -> list[str]:
    """The entries of a list of ids. Outside JSON, an entry may have words around its id."""
    text = answer_in(reply)[:_LONGEST_REPLY]
    entries = _from_json(text, field)
    if entries is None:
        prose = text[:_LONGEST_PROSE].strip()
        entries = _LIST_LINE.findall(text) or re.split(r"[\n;,]| and ", _INTRODUCTION.sub("", prose))
    return [entry.strip()[:_LONGEST_TITLE] for entry in entries if entry.strip()]


def entries_at(reply: str, path: str, field: str) -> list[str]:
    """What the JMESPath `path` finds in a JSON reply. Of an object, its `field` is taken."""
    found = value_at(answer_in(reply), path)
    entries = found if isinstance(found, list) else [found] if found is not None else []
    return [_from_entry(entry, field).strip()[:_LONGEST_TITLE] for entry in entries]


def value_at(answer: str, path: str) -> Any:
    try:
        return jmespath.search(path, _decoded(answer[:_LONGEST_REPLY]))
    except (JMESPathError, RecursionError, TypeError, ValueError):
        return None


def lists_nobody(reply: str, path: str | None) -> bool:
    """Whether it is nothing but JSON, whose list is empty. Without a path, it may hold no other list."""
    if not is_json(answer := re.sub(r"\A```(?:json)?|```\Z", "", answer_in(reply).strip())):
        return False
    # A path that names a wrong key of the entries finds nothing in a list that has some.
    found = value_at(answer, (path if path and "[?" in path else (path or "").partition("[")[0]) or "@")
    return ([one for one in found.values() if isinstance(one, list)] if isinstance(found, dict) else [found]) == [[]]


def object_in(reply: str) -> dict[str, Any] | None:
    """The first JSON object after any reasoning, if it needs no repair."""
    text = answer_in(reply)[:_LONGEST_REPLY]
    with suppress(ValueError, RecursionError):
        start = text.index("{")
        end = json.JSONDecoder().raw_decode(text, start)[1]
        # This one refuses NaN and half a surrogate pair, which no record could hold.
        return msgspec.json.decode(text[start:end], type=dict)
    return None


def is_one_json_value(answer: str) -> bool:
    """Whether any reader would take the same JSON from it: it needs no repair, and has no rival."""
    if (start := _BRACKET.search(answer)) is None:
        return False
    try:
        end = json.JSONDecoder().raw_decode(answer, start.start())[1]
    except (ValueError, RecursionError):
        return False
    return not _BRACKET.search(answer, end)


def count_lists(answer: str) -> int:
    """JSON arrays, and one more for any numbered or bulleted lines."""
    return len(_ARRAY_STARTS.findall(answer)) + bool(_LIST_LINE.search(answer))


def without_numbering(answer: str) -> str:
    return _LIST_LINE.sub(r"\1", answer)


def without_list(answer: str) -> str:
    """What is indented belongs to an entry."""
    return "\n".join(line for line in _LIST_LINE.sub("", answer).splitlines() if not line.startswith((" ", "\t")))


def without_introduction(answer: str) -> str:
    return re.sub(r"\A[^:\n]{1,200}:\s", "", answer.strip())


def marks_titles(answer: str) -> bool:
    return bool(_MARKED.search(answer))


def form_of(answer: str, field: str) -> Literal["json", "list", "prose"]:
    if _from_json(answer, field) is not None:
        return "json"
    return "list" if _LIST_LINE.search(answer) else "prose"


def rival_lists(answer: str, field: str) -> list[list[str]]:
    """The lists in a JSON object, unless one of them has the name that Fairgate asks for."""
    value = _decoded(answer, with_numbers=field != "title")
    if not isinstance(value, dict) or value.get(f"{field}s"):
        return []
    return [[_from_entry(entry, field) for entry in one] for one in value.values() if isinstance(one, list)]


def _from_json(text: str, field: str = "title") -> list[str] | None:
    value = _decoded(text, with_numbers=field != "title")
    if isinstance(value, dict):
        value = value.get(f"{field}s") or next((entry for entry in value.values() if isinstance(entry, list)), [])
    if isinstance(value, str):
        value = _decoded(value, with_numbers=field != "title")
    return [_from_entry(entry, field) for entry in value] if isinstance(value, list) else None


def _decoded(text: str, with_numbers: bool = True) -> Any:
    """The JSON, or nearly JSON, in a text. A value that was cut off is dropped: `Alien` may be `Aliens`."""
    fenced = re.search(r"```(?:json|python)?(.*?)```", text, re.DOTALL)
    for whole in (text, text := fenced[1].strip() if fenced else text):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(whole)
    if (start := (_JSON_OR_NUMBERS_START if with_numbers else _JSON_STARTS).search(text)) is None:
        return None
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text, start.start())[0]
    text = _APOSTROPHE.sub(_ITS_STAND_IN, text[start.start() :][:_LONGEST_REPAIR])
    ends = chain(_STRING_ENDS.finditer(text), _NUMBER_ENDS.finditer(text) if with_numbers else ())
    text = text[: max((value.end() for value in ends), default=0)]
    try:
        return msgspec.json.decode(json_repair.repair_json(text, ensure_ascii=False).replace(_ITS_STAND_IN, "'"))
    except (ValueError, RecursionError):
        return []


def _from_entry(entry: Any, field: str) -> str:
    keys = _KEYS_OF_A_PERSON if field == PERSON else (field,)
    name = next((entry[key] for key in keys if key in entry), None) if isinstance(entry, dict) else entry
    return str(name) if isinstance(name, str | int) and not isinstance(name, bool) else ""


def _from_line(line: str) -> str:
    if marked := _MARKED.match(line):
        year = re.match(rf"\s*{_YEAR}", line[marked.end() :])
        return _marked_title(marked) + (year[0] if year else "")
    dated = re.match(rf".*?{_YEAR}(?: \[\d+\])?", line)
    # A dash before a lower-case word starts a comment; before a capital it may start a sequel's subtitle.
    return (dated[0] if dated else re.split(r" [-–—] (?=[a-z]|An? [a-z])", line)[0]).replace("**", "")


def _marked_title(marked: re.Match[str]) -> str:
    return next(group for group in marked.groups() if group).rstrip(",:")


def _from_prose(text: str) -> list[str]:
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.rstrip().endswith(":")]
    if len(lines) > 1 and all(len(line.split()) <= 15 for line in lines):
        return [_from_line(line) for line in lines]
    return (
        [_from_line(text[marked.start() :].partition("\n")[0]) for marked in _MARKED.finditer(text)]
        or _DATED_NAME.findall(text)
        or re.split(r"\n|;|,(?! (?:The|An?)(?:[,.;]|$))(?: and)?", text.rstrip("."))
    )
