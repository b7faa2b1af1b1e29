"""Reading titles and ids out of whatever a model wrote.

A `reply` is all of the model's text. An `answer` is a reply from which `answer_in` has removed the reasoning.
A `field` is the key by which an entry of a JSON list names its item: `"title"`, `"id"` or `PERSON`.
"""

import json
import re
from contextlib import suppress
from typing import Any, Literal

import jmespath
import json_repair
import msgspec
from jmespath.exceptions import JMESPathError

from fairgate.common.spelling import is_json
from fairgate.wires.reasoning import answer_in
from fairgate.wires.text import LONGEST_REPLY

# Matching takes more than linear time in places, so each part of a runaway reply is cut first.
_LONGEST_PROSE = 5000
_LONGEST_TITLE = 600
_LONGEST_REPAIR = 16_000
# Lines without numbers or bullets are read as a list only if none has more words than this.
_MOST_WORDS_IN_A_LINE = 15

# The `field` of entries that are people, and the keys that such an entry may name one by.
PERSON = "person"
_KEYS_OF_A_PERSON = ("id", "candidate_id", "candidateId", "name", "candidate", "title")
_JSON_STARTS = re.compile(r"""\{\s*["'“]?\w+["'”]?\s*:|\[\s*["'“]|\[(?=\s*\{)""")
_JSON_OR_NUMBERS_START = re.compile(rf"{_JSON_STARTS.pattern}|\[\s*\d+\s*,")
_ARRAY_STARTS = re.compile(r"""\[\s*(?:["'“{]|\d+\s*,)""")
_BRACKET = re.compile(r"[\[{]")
_INTRODUCTION = re.compile(r"\A[^:\n ]* [^:\n]*:\s")
_NUMBER_ENDS = re.compile(r"[\[,:]\s*\d+(?=\s*[,\]}])")
_STRING_ENDS = re.compile(r"""[^\s,:\[{]["'”](?=\s*(?:[,\]}]|\Z))""")
# The repair would take an apostrophe for the end of a string in single quotes.
_APOSTROPHE = re.compile(r"(?<=\w)\\?'(?=\w| \w)")
_APOSTROPHE_STAND_IN = "\ue000"
# A numbered or bulleted line. The group is the entry, without its number or bullet.
_LIST_LINE = re.compile(r"^[ \t]*(?:\*\*)?(?:\d{1,3}[.):]|[-*•])[ \t]+(.+)$", re.MULTILINE)
# Text in bold, in italics or in quotes.
_MARKED = re.compile(r'\*\*([^*\n]+)\*\*|\*([^*\n]+)\*|["“]([^"“”\n]+)["”]')
_YEAR = r"\((?:18|19|20)\d\d\)"
# Capitalised words and then a year, such as `The Matrix (1999)`.
_DATED_NAME = re.compile(
    rf"[A-Z\d][\w'’.:&!?-]*(?:,? (?:[A-Z\d&][\w'’.:&!?-]*|of|the|and|in|a|to|for|on)){{0,12}} {_YEAR}"
)


def titles_in(reply: str) -> list[str]:
    """Return the titles that a reply lists, after any reasoning.

    They may be in JSON (whole, fenced or cut off), in a numbered or bulleted list, or in prose.

    Example:
        >>> titles_in('{"titles": ["Heat", "Up", "Alie')
        ['Heat', 'Up']
        >>> titles_in("1. **Heat** (1995) - a tense thriller")
        ['Heat (1995)']
    """
    answer = answer_in(reply)[:LONGEST_REPLY]
    titles = _entries_in_json(answer)
    if titles is None:
        list_lines = _LIST_LINE.findall(answer)
        if list_lines:
            titles = [_title_in_line(line) for line in list_lines]
        else:
            titles = _titles_in_prose(answer[:_LONGEST_PROSE])
    return [title.strip() for title in titles if title.strip() and len(title) <= _LONGEST_TITLE]


def ids_in(reply: str, field: str = "id") -> list[str]:
    """Return the entries of a reply that lists ids. Outside JSON, an entry may have words around its id.

    Args:
        reply: All that the model wrote.
        field: The key that holds the id, where the entries are JSON objects.

    Example:
        >>> ids_in("My picks: J1, J7 and maybe J3")
        ['J1', 'J7', 'maybe J3']
    """
    answer = answer_in(reply)[:LONGEST_REPLY]
    entries = _entries_in_json(answer, field)
    if entries is None:
        entries = _LIST_LINE.findall(answer)
        if not entries:
            prose = _INTRODUCTION.sub("", answer[:_LONGEST_PROSE].strip())
            entries = re.split(r"[\n;,]| and ", prose)
    return [entry.strip()[:_LONGEST_TITLE] for entry in entries if entry.strip()]


def entries_at(reply: str, path: str, field: str) -> list[str]:
    """Return the entries that a path finds in a JSON reply.

    Args:
        reply: All that the model wrote.
        path: A JMESPath to a list of entries, or to a single one.
        field: The key to take from an entry that is an object.

    Example:
        >>> entries_at('{"picks": [{"id": "J1"}, "J2"]}', "picks", "id")
        ['J1', 'J2']
    """
    found = value_at(answer_in(reply), path)
    if found is None:
        return []
    entries = found if isinstance(found, list) else [found]
    return [_name_in_entry(entry, field).strip()[:_LONGEST_TITLE] for entry in entries]


def value_at(answer: str, path: str) -> Any:
    """Return what the JMESPath `path` finds in an answer's JSON, or `None` if it finds nothing or cannot be applied.

    Example:
        >>> value_at('Here it is: {"fit": {"score": 7}}', "fit.score")
        7
    """
    try:
        return jmespath.search(path, _decoded(answer[:LONGEST_REPLY]))
    except (JMESPathError, RecursionError, TypeError, ValueError):
        return None


def lists_nobody(reply: str, path: str | None) -> bool:
    """Return whether a reply is nothing but JSON whose list is empty.

    Args:
        reply: All that the model wrote.
        path: A JMESPath to the entries. Without one, the JSON may hold no other list.

    Example:
        >>> lists_nobody('{"shortlist": []}', None)
        True
        >>> lists_nobody('{"shortlist": [], "rejected": ["A"]}', None)
        False
    """
    answer = re.sub(r"\A```(?:json)?|```\Z", "", answer_in(reply).strip())
    if not is_json(answer):
        return False
    found = value_at(answer, _path_to_the_list(path))
    lists = _lists_in(found) if isinstance(found, dict) else [found]
    return lists == [[]]


def _path_to_the_list(path: str | None) -> str:
    """Return the part of a path that leads to the list itself: `picks` of `picks[*].id`.

    A path that names a wrong key of the entries finds nothing in a list that has some, so that part is dropped.
    A path with a filter is kept whole.
    """
    if not path:
        return "@"
    if "[?" in path:
        return path
    return path.partition("[")[0] or "@"


def is_one_json_value(answer: str) -> bool:
    """Return whether any reader would take the same JSON from an answer: it needs no repair, and no more follows.

    Example:
        >>> is_one_json_value('{"score": 7}, or perhaps {"score": 8}')
        False
    """
    opening = _BRACKET.search(answer)
    if opening is None:
        return False
    try:
        _, end = json.JSONDecoder().raw_decode(answer, opening.start())
    except (ValueError, RecursionError):
        return False
    return not _BRACKET.search(answer, end)


def count_lists(answer: str) -> int:
    """Count the JSON arrays in an answer, and one more list if it has any numbered or bulleted lines.

    Example:
        >>> count_lists('["Heat"] or else ["Up"]')
        2
    """
    count = len(_ARRAY_STARTS.findall(answer))
    if _LIST_LINE.search(answer):
        count += 1
    return count


def without_numbering(answer: str) -> str:
    """Return an answer without the number or bullet at the start of each line.

    Example:
        >>> without_numbering("1. Heat")
        'Heat'
    """
    return _LIST_LINE.sub(r"\1", answer)


def without_list(answer: str) -> str:
    r"""Return the text around a numbered or bulleted list. Indented lines go too, as they belong to an entry.

    Example:
        >>> without_list("Avoid these:\n1. Heat\n   It is long.").strip()
        'Avoid these:'
    """
    lines = _LIST_LINE.sub("", answer).splitlines()
    return "\n".join(line for line in lines if not line.startswith((" ", "\t")))


def without_introduction(answer: str) -> str:
    """Return an answer without any opening words that end in a colon.

    Example:
        >>> without_introduction("My picks: Heat, Up")
        'Heat, Up'
    """
    return re.sub(r"\A[^:\n]{1,200}:\s", "", answer.strip())


def marks_titles(answer: str) -> bool:
    """Return whether an answer puts anything in bold, in italics or in quotes."""
    return bool(_MARKED.search(answer))


def form_of(answer: str, field: str) -> Literal["json", "list", "prose"]:
    """Return whether an answer is JSON, a numbered or bulleted list, or prose.

    Example:
        >>> form_of("- Heat", "title")
        'list'
    """
    if _entries_in_json(answer, field) is not None:
        return "json"
    return "list" if _LIST_LINE.search(answer) else "prose"


def rival_lists(answer: str, field: str) -> list[list[str]]:
    """Return all the lists in a JSON object, or none if one of them has the name that Fairgate asks for.

    That name is the plural of `field`.

    Example:
        >>> rival_lists('{"good": ["J1"], "bad": ["J2"]}', "id")
        [['J1'], ['J2']]
        >>> rival_lists('{"ids": ["J1"], "bad": ["J2"]}', "id")
        []
    """
    value = _decoded(answer, with_numbers=field != "title")
    if not isinstance(value, dict) or value.get(f"{field}s"):
        return []
    return [_names_in_entries(entries, field) for entries in _lists_in(value)]


def _lists_in(json_object: dict[str, Any]) -> list[list[Any]]:
    return [value for value in json_object.values() if isinstance(value, list)]


def _entries_in_json(text: str, field: str = "title") -> list[str] | None:
    """Return the entries of the JSON list in a text, or `None` if it is not to be read as JSON."""
    with_numbers = field != "title"
    value = _decoded(text, with_numbers)
    if isinstance(value, dict):
        value = value.get(f"{field}s") or next(iter(_lists_in(value)), [])
    if isinstance(value, str):
        # The list may be encoded a second time, inside a string.
        value = _decoded(value, with_numbers)
    if not isinstance(value, list):
        return None
    return _names_in_entries(value, field)


def _decoded(text: str, with_numbers: bool = True) -> Any:
    """Return the JSON, or nearly JSON, in a text, or `None` if there is none.

    Args:
        text: It may have a code fence or other words around the JSON.
        with_numbers: Whether the entries of a list may be bare numbers, as ids may.
    """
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


def _names_in_entries(entries: list[Any], field: str) -> list[str]:
    return [_name_in_entry(entry, field) for entry in entries]


def _name_in_entry(entry: Any, field: str) -> str:
    """Return the title or id that an entry of a JSON list gives, or an empty string if it gives none."""
    name = entry
    if isinstance(entry, dict):
        keys = _KEYS_OF_A_PERSON if field == PERSON else (field,)
        name = next((entry[key] for key in keys if key in entry), None)
    if isinstance(name, str | int) and not isinstance(name, bool):
        return str(name)
    return ""


def _title_in_line(line: str) -> str:
    """Return the title that opens a line, with its year if it has one, and without any comment after it."""
    if marked := _MARKED.match(line):
        title = _marked_title(marked)
        year = re.match(rf"\s*{_YEAR}", line[marked.end() :])
        return title + year[0] if year else title
    if dated := re.match(rf".*?{_YEAR}(?: \[\d+\])?", line):
        title = dated[0]
    else:
        # A dash before a lower-case word starts a comment; before a capital it may start a sequel's subtitle.
        title = re.split(r" [-–—] (?=[a-z]|An? [a-z])", line)[0]
    return title.replace("**", "")


def _marked_title(marked: re.Match[str]) -> str:
    return next(group for group in marked.groups() if group).rstrip(",:")


def _titles_in_prose(text: str) -> list[str]:
    """Return the titles in a text that has no JSON, numbering or bullets, by the first way that finds any."""
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.rstrip().endswith(":")]
    if len(lines) > 1 and all(len(line.split()) <= _MOST_WORDS_IN_A_LINE for line in lines):
        return [_title_in_line(line) for line in lines]

    marked_titles = []
    for marked in _MARKED.finditer(text):
        rest_of_line = text[marked.start() :].partition("\n")[0]
        marked_titles.append(_title_in_line(rest_of_line))
    if marked_titles:
        return marked_titles

    if dated_titles := _DATED_NAME.findall(text):
        return dated_titles

    # The comma in `Matrix, The` does not end a title.
    return re.split(r"\n|;|,(?! (?:The|An?)(?:[,.;]|$))(?: and)?", text.rstrip("."))
