"""The list in a reply that is JSON: its entries, and what each says beside its name.

A `field` is the key by which an entry names its item: `"title"`, `"id"` or `PERSON`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairgate.common.spelling import is_json
from fairgate.fairness.items import NOTHING
from fairgate.guard.replies import labels
from fairgate.guard.replies.json_text import decoded, path_to, value_at, values_by_path

# The `field` of entries that are people, and the keys that such an entry may name one by.
PERSON = "person"
_KEYS_OF_A_PERSON = ("id", "candidate_id", "candidateId", "name", "candidate", "title")
LONGEST_NAME = 600
# As in `ranking[].job.id`. The groups are the path to the entries, and that to the name within each.
_INTO_ENTRIES = re.compile(r'(.*\])\.([\w." ]+)')
_SORTS_OR_SELECTS = re.compile(r"[(?:]")


@dataclass(frozen=True, slots=True)
class JsonEntry:
    """One entry of a reply's list: the title, id or name that it gives, and all else that it says, by label."""

    name: str
    remarks: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class JsonList:
    """The entries of a list, and where they are.

    Attributes:
        document: All of the reply's JSON.
        parts: Its lists and objects that make up the entries.
        path: The JMESPath to the entries, where those are objects in a list.
        name_path: The JMESPath to the name within one of those.
        is_arranged: Whether the deployment's own path has sorted or selected the entries.
    """

    entries: Sequence[JsonEntry]
    document: Any
    parts: Sequence[Any] = ()
    path: str | None = None
    name_path: str | None = None
    is_arranged: bool = False

    @property
    def beside(self) -> dict[str, Any]:
        """The values that lie outside the entries, by their paths."""
        return values_by_path(self.document, without=self.parts)


def list_in(answer: str, field: str) -> JsonList | None:
    """Return the list in an answer, or `None` if the answer is not to be read as JSON.

    Example:
        >>> list_in('{"results": [{"id": "J1", "rank": 2}]}', "id").entries
        [JsonEntry(name='J1', remarks={'rank': 2})]
    """
    with_numbers = field != "title"
    document = decoded(answer, with_numbers)
    if isinstance(document, str):
        document = decoded(document, with_numbers)
    if isinstance(document, list):
        return _of_entries(document, document, "@", field)
    if not isinstance(document, dict):
        return None

    key = _asked_key(document, field) or next(iter(_lists_of_picks(document)), None)
    if key is None:
        inner_objects = [value for value in document.values() if isinstance(value, dict)]
        return _of_keys(document, inner_objects[0] if len(inner_objects) == 1 else document)
    if isinstance(document[key], str):
        # The list may be encoded a second time, inside a string.
        return list_in(document[key], field)
    if not isinstance(document[key], list):
        return None
    return _of_entries(document, document[key], path_to(key), field)


def list_at(answer: str, path: str, field: str) -> JsonList:
    """Return the list that a JMESPath finds in an answer. The path may also lead to a single entry.

    Example:
        >>> list_at('{"picks": [{"job": "J1", "rank": 2}]}', "picks[].job", "id").entries
        [JsonEntry(name='J1', remarks={'rank': 2})]
    """
    document = decoded(answer)
    into_entries = _INTO_ENTRIES.fullmatch(path)
    list_path, name_path = into_entries.groups() if into_entries else (path, None)
    found = value_at(document, list_path)
    if isinstance(found, dict) and not (name_path or _name_key(found, field)):
        return _of_keys(document, found)
    entries = found if isinstance(found, list) else [found]
    # `picks[]` and `picks[*]` make a copy of the list, and `beside` must know the list itself.
    if (original := value_at(document, list_path.removesuffix("[]").removesuffix("[*]") or "@")) == entries:
        entries = original
    if found is None or name_path:
        entries = [entry for entry in entries if name_path and _name_in(entry, name_path) is not None]
    return _of_entries(document, entries, list_path, field, name_path, bool(_SORTS_OR_SELECTS.search(path)))


def _of_entries(
    document: Any, listed: list[Any], path: str, field: str, name_path: str | None = None, is_arranged: bool = False
) -> JsonList:
    columns = _columns_beside(listed, document)
    entries = []
    name_paths = []
    for place, entry in enumerate(listed):
        remarks = {label: column[place] for label, column in columns.items()}
        if isinstance(entry, dict):
            its_name_path = name_path or _name_key(entry, field)
            name_paths.append(its_name_path)
            remarks |= {label: value for label, value in values_by_path(entry).items() if label != its_name_path}
            entry = _name_in(entry, its_name_path)
        entries.append(JsonEntry(_as_name(entry), remarks or NOTHING))
    return JsonList(
        entries=entries,
        document=document,
        parts=[listed, *(entry for entry in listed if isinstance(entry, dict)), *columns.values()],
        path=path if name_paths else None,
        name_path=next(iter(name_paths), None),
        is_arranged=is_arranged,
    )


def _of_keys(document: Any, by_name: dict[str, Any]) -> JsonList:
    """Return the entries of an object such as `{"scores": {"J1": 7, "J2": 9}}`."""
    holders = document.items() if isinstance(document, dict) else ()
    label = next((key for key, value in holders if value is by_name), labels.NONE)
    entries = []
    for name, value in by_name.items():
        remarks = values_by_path(value) if isinstance(value, dict) else {label: value}
        entries.append(JsonEntry(_as_name(name), remarks))
    return JsonList(entries=entries, document=document, parts=[by_name])


def _columns_beside(listed: list[Any], document: Any) -> dict[str, list[Any]]:
    """Return the lists that judge the entries place by place, as in `{"ids": ["J1", "J2"], "scores": [7, 9]}`."""
    if not isinstance(document, dict):
        return {}
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value is not listed}
    return {key: value for key, value in lists.items() if len(value) == len(listed) and labels.is_a_column(key)}


def _asked_key(document: dict[str, Any], field: str) -> str | None:
    """Return `titles` or `ids`, under which our own prompts ask for the list, if the document has that."""
    keys = ("ids", "titles") if field == PERSON else (f"{field}s",)
    return next((key for key in keys if document.get(key)), None)


def _name_key(entry: dict[str, Any], field: str) -> str | None:
    keys = _KEYS_OF_A_PERSON if field == PERSON else (field,)
    return next((key for key in keys if key in entry), None)


def _name_in(entry: Any, name_path: str | None) -> Any:
    """Return the value that names an entry. A plain key is looked up directly, which is far quicker."""
    if not (name_path and isinstance(entry, dict)):
        return None
    return entry.get(name_path) if name_path.isidentifier() else value_at(entry, name_path)


def _as_name(value: Any) -> str:
    """Return a title or an id as text. Any other value names nothing."""
    if isinstance(value, str | int) and not isinstance(value, bool):
        return str(value).strip()[:LONGEST_NAME]
    return ""


def _lists_of_picks(document: dict[str, Any]) -> list[str]:
    """Return the keys of those lists that may be the picks. `"rejected": […]` and `"scores": […]` are not."""
    keys = [key for key, value in document.items() if isinstance(value, list)]
    return [key for key in keys if labels.asks_for(key) is not False and not _is_a_column(key, document[key])]


def _is_a_column(key: str, values: list[Any]) -> bool:
    return labels.is_a_column(key) and not any(isinstance(value, dict) for value in values)


def rival_lists(document: Any, field: str) -> dict[str, list[str]]:
    """Return the names in each list of a JSON object, by the list's path, unless one has the key that we ask for.

    Example:
        >>> rival_lists({"good": ["J1"], "bad": ["J2"]}, "id")
        {'good': ['J1'], 'bad': ['J2']}
        >>> rival_lists({"ids": ["J1"], "bad": ["J2"]}, "id")
        {}
    """
    if not isinstance(document, dict) or _asked_key(document, field):
        return {}
    names_by_path = {}
    for key, value in document.items():
        if isinstance(value, list) and not _is_a_column(key, value):
            names_by_path[path_to(key)] = [entry.name for entry in _of_entries(None, value, key, field).entries]
    return names_by_path


def lists_nobody(answer: str, path: str | None) -> bool:
    """Return whether an answer is nothing but JSON whose list is empty.

    Args:
        answer: The reply, without its reasoning.
        path: A JMESPath to the entries. Without one, the JSON may hold no other list.

    Example:
        >>> lists_nobody('{"shortlist": []}', None)
        True
        >>> lists_nobody('{"shortlist": [], "rejected": ["A"]}', None)
        False
    """
    answer = re.sub(r"\A```(?:json)?|```\Z", "", answer.strip())
    if not is_json(answer):
        return False
    found = value_at(decoded(answer), _path_to_the_list(path))
    if not isinstance(found, dict):
        return isinstance(found, list) and not found
    lists = [value for value in found.values() if isinstance(value, list)]
    return lists == [[]] and bool(_lists_of_picks(found))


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
