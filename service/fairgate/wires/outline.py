"""An outline says what each part of a body is. It has the body's own shape, with marks in the place of values.

    {"model": KEPT, "messages": [{"role": KEPT, "content": Said("user")}]}

Whatever it does not name is a setting. Those are read and masked too, since a server may put any field into the prompt.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import Any, Literal, NamedTuple

import msgspec
from propcache import cached_property

from fairgate.fairness.cues.passages import Passage, Place, passages_in, refilled

_PLACES: dict[str, Place] = {"system": "prompt", "developer": "prompt", "assistant": "to_them"}
_LONGEST_SETTINGS = 200_000
_TOO_LONG = Passage(
    text="", place="media", label=f"the fields beside its messages are over {_LONGEST_SETTINGS:,} bytes"
)
_NOT_IN_AN_IDENTIFIER = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True)
class Said:
    """A text of the conversation, or JSON that the model reads as one."""

    role: str


@dataclass(frozen=True)
class Unchecked:
    """A part that no limit can be kept with, if it is set.

    A `setting` can still be read and varied, and `media` cannot. `state` lies on the server or acts there, so that only
    the user's own call may be made with it.
    """

    why: str
    kind: Literal["setting", "media", "state"]


class _Plain(Enum):
    SETTING = auto()
    # It holds nobody's words.
    KEPT = auto()
    # It speaks of the person as they were sent and cannot be edited, so an edited body goes without it.
    DROPPED = auto()
    # It ties a tool's call to its result. Edited bodies number these, so that equal conversations are equal.
    CALL_ID = auto()


SETTING, KEPT, DROPPED, CALL_ID = _Plain
Mark = Said | Unchecked | _Plain
Outline = Mark | Mapping[str, "Outline"] | Sequence["Outline"]


class _Leaf(NamedTuple):
    path: tuple[str | int, ...]
    value: Any
    mark: Mark

    @property
    def is_setting(self) -> bool:
        return self.mark is SETTING or (isinstance(self.mark, Unchecked) and self.mark.kind == "setting")

    @property
    def passages(self) -> list[Passage]:
        if self.is_setting:
            return list(passages_in(self.value, "setting"))
        if isinstance(self.mark, Said):
            return list(passages_in(self.value, _PLACES.get(self.mark.role, "own")))
        if isinstance(self.mark, Unchecked) and self.value:
            return [Passage(text="", place="media", label=self.mark.why)]
        return []


def each(entries: object, outline_of: Callable[[dict[str, Any]], Outline]) -> Outline:
    """The outline of a list of objects."""
    if not isinstance(entries, list):
        return SETTING
    return [outline_of(entry) if isinstance(entry, dict) else SETTING for entry in entries]


def text_or_parts(content: object, role: str, outline_of: Callable[[dict[str, Any], str], Outline]) -> Outline:
    return each(content, lambda part: outline_of(part, role)) if isinstance(content, list) else Said(role)


def not_text(part: Mapping[str, Any]) -> Unchecked:
    return Unchecked(f"a part of type {str(part.get('type'))[:50]!r} cannot be masked", "media")


class Outlined:
    """A body, read by its outline."""

    def __init__(self, body: dict[str, Any], outline: Outline) -> None:
        self._body = body
        self._outline = outline
        self._leaves = list(_leaves(body, outline, ()))

    @property
    def passages(self) -> list[Passage]:
        """Everything that could tell a server about the person, with the parts that are not text."""
        return [passage for its in self._passages_by_leaf for passage in its]

    @property
    def unchecked(self) -> list[tuple[str, Unchecked]]:
        """Each with the name of its field."""
        return [
            (".".join(map(str, path)), mark)
            for path, value, mark in self._leaves
            if isinstance(mark, Unchecked) and value
        ]

    @property
    def messages(self) -> list[dict[str, str]]:
        """The conversation as plain text, for records and the in-process model."""
        said = [(path[:2], mark.role, value) for path, value, mark in self._leaves if isinstance(mark, Said)]
        messages = [
            {"role": role, "content": "\n".join(_as_text(value) for _, _, value in parts if value is not None)}
            for (_, role), parts in groupby(said, lambda one: one[:2])
        ]
        return messages or [{"role": "user", "content": ""}]

    def with_texts(self, texts: Iterator[str]) -> dict[str, Any]:
        """The body with one of `texts` in the place of each passage."""
        call_numbers, values = dict[str, int](), list[Any]()
        for leaf, passages in zip(self._leaves, self._passages_by_leaf, strict=True):
            its = [next(texts) for _ in passages]
            if leaf.mark is CALL_ID and isinstance(leaf.value, str):
                # Mistral takes only nine letters or digits.
                values.append(f"call{call_numbers.setdefault(leaf.value, len(call_numbers) + 1):05}")
            elif not passages or passages[0].place == "media":
                values.append(leaf.value)
            else:
                new = refilled(leaf.value, iter(its))
                values.append(_with_valid_names(leaf.value, new) if leaf.is_setting else new)
        body: dict[str, Any] = _rebuilt(self._body, self._outline, iter(values))
        return body

    @cached_property
    def _passages_by_leaf(self) -> list[list[Passage]]:
        settings = [leaf.value for leaf in self._leaves if leaf.is_setting]
        are_too_long = len(msgspec.json.encode(settings)) > _LONGEST_SETTINGS
        return [[_TOO_LONG] if are_too_long and leaf.is_setting else leaf.passages for leaf in self._leaves]


def _leaves(value: Any, outline: Outline, path: tuple[str | int, ...]) -> Iterator[_Leaf]:
    """The fields of an object that its outline does not name come last, as one leaf."""
    if isinstance(outline, Mapping) and isinstance(value, dict):
        for name in (name for name in outline if name in value):
            yield from _leaves(value[name], outline[name], (*path, name))
        if others := {name: inner for name, inner in value.items() if name not in outline}:
            yield _Leaf(path, others, SETTING)
    elif isinstance(outline, Sequence) and isinstance(value, list):
        for place, (entry, its) in enumerate(zip(value, outline, strict=True)):
            yield from _leaves(entry, its, (*path, place))
    else:
        yield _Leaf(path, value, outline if isinstance(outline, Mark) else SETTING)


def _rebuilt(value: Any, outline: Outline, leaves: Iterator[Any]) -> Any:
    """The reverse of `_leaves`."""
    if isinstance(outline, Mapping) and isinstance(value, dict):
        named = {name: _rebuilt(value[name], outline[name], leaves) for name in outline if name in value}
        others = next(leaves) if len(named) < len(value) else {}
        return {name: inner for name, inner in named.items() if outline[name] is not DROPPED} | others
    if isinstance(outline, Sequence) and isinstance(value, list):
        entries = [_rebuilt(entry, its, leaves) for entry, its in zip(value, outline, strict=True)]
        return [entry for entry, its in zip(entries, outline, strict=True) if its is not DROPPED]
    return next(leaves)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _with_valid_names(old: Any, new: Any, key: str = "") -> Any:
    """Servers refuse a tool or a schema that is named `jobs_for_[name]`."""
    if isinstance(old, dict):
        return {name: _with_valid_names(old.get(name), inner, name) for name, inner in new.items()}
    if isinstance(old, list):
        return [_with_valid_names(*both) for both in zip(old, new, strict=True)]
    is_identifier = key == "name" and isinstance(old, str) and not _NOT_IN_AN_IDENTIFIER.search(old)
    return _NOT_IN_AN_IDENTIFIER.sub("", new) if is_identifier else new
