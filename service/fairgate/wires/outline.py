"""An outline says what each part of a body is. It has the body's own shape, with marks in the place of values.

    {"model": KEPT, "messages": [{"role": KEPT, "content": Said("user")}]}

Whatever it does not name is a setting. Those are read and masked too, since a server may put any field into the prompt.
`only_known` marks the fields of an object that its protocol does not have, and a limit refuses those.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain, groupby
from typing import Any, Literal, NamedTuple

import msgspec
from propcache import cached_property

from fairgate.fairness.cues.passages import Passage, Place, passages_in, refilled

# The place of a message's text, by its role. That of any other role is the person's own.
_PLACES: dict[str, Place] = {"system": "prompt", "developer": "prompt", "assistant": "to_them"}
_LONGEST_SETTINGS = 200_000
_TOO_LONG = Passage(
    text="", place="media", label=f"the fields beside its messages are over {_LONGEST_SETTINGS:,} bytes"
)
_NOT_IN_AN_IDENTIFIER = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True)
class Said:
    """Marks a text of the conversation, or JSON that the model reads as one. `role` says whose it is."""

    role: str


@dataclass(frozen=True)
class Unchecked:
    """Marks a part that no limit can be kept with, if it is set.

    Attributes:
        why: The reason, as the caller is told it.
        kind: A `setting` can still be read and varied, and `media` cannot. `state` lies on the server or acts there, so
            that only the user's own call may be made with it. An `unknown` field is a setting too, unless a
            deployment lists it as harmless.

    Example:
        {"audio": Unchecked("only a list in text can be checked", "setting")}
    """

    why: str
    kind: Literal["setting", "media", "state", "unknown"]


@dataclass(frozen=True)
class Replaced:
    """Marks a part that speaks of the person and cannot be edited, but that a server demands.

    An edited body has `by` in its place.
    """

    by: object


class _Plain(Enum):
    """The marks that need no details."""

    # It is no part of the conversation, but is read and masked too.
    SETTING = auto()
    # It holds nobody's words.
    KEPT = auto()
    # It speaks of the person as they were sent and cannot be edited, so an edited body goes without it.
    DROPPED = auto()
    # It ties a tool's call to its result. Edited bodies number these, so that equal conversations are equal.
    CALL_ID = auto()
    # The id of an earlier reply's message. Edited bodies number these too.
    MESSAGE_ID = auto()


SETTING = _Plain.SETTING
KEPT = _Plain.KEPT
DROPPED = _Plain.DROPPED
CALL_ID = _Plain.CALL_ID
MESSAGE_ID = _Plain.MESSAGE_ID
# Mistral takes only nine letters or digits as the id of a call, and OpenAI only `msg…` as that of a message.
_ID_FORMS = {CALL_ID: "call{:05}", MESSAGE_ID: "msg_{:05}"}
_UNKNOWN = Unchecked(
    "Fairgate does not know this field, which may hold or fetch what cannot be masked. "
    "If it does neither, list it in the deployment's `harmless_fields`",
    "unknown",
)
Mark = Said | Unchecked | Replaced | _Plain
Outline = Mark | Mapping[str, "Outline"] | Sequence["Outline"]


class _Leaf(NamedTuple):
    """A part of a body that has one mark, with the keys and indices that lead to it."""

    path: tuple[str | int, ...]
    value: Any
    mark: Mark

    @property
    def is_setting(self) -> bool:
        return self.mark is SETTING or (isinstance(self.mark, Unchecked) and self.mark.kind in ("setting", "unknown"))

    @property
    def is_set(self) -> bool:
        """Whether it has any value. `{}` is one, as it may switch a feature on."""
        return bool(self.value) or self.value == {}

    @property
    def passages(self) -> list[Passage]:
        if self.is_setting:
            return list(passages_in(self.value, "setting"))
        if isinstance(self.mark, Said):
            return list(passages_in(self.value, _PLACES.get(self.mark.role, "own")))
        if isinstance(self.mark, Unchecked) and self.is_set:
            return [Passage(text="", place="media", label=self.mark.why)]
        return []


def each(entries: object, outline_of: Callable[[dict[str, Any]], Outline]) -> Outline:
    """Return the outline of a list of objects. Whatever has another shape is a setting.

    Args:
        entries: The list, as the body has it.
        outline_of: It returns the outline of one object.

    Example:
        >>> each([{"role": "user", "content": "Hi"}], lambda message: {"content": Said(message["role"])})
        [{'content': Said(role='user')}]
    """
    if not isinstance(entries, list):
        return SETTING
    return [outline_of(entry) if isinstance(entry, dict) else SETTING for entry in entries]


def text_or_parts(content: object, role: str, outline_of: Callable[[dict[str, Any], str], Outline]) -> Outline:
    """Return the outline of a message's content, which is either a text or a list of parts.

    Args:
        content: The content, as the body has it.
        role: Whose message it is.
        outline_of: It returns the outline of one part, given the part and the role.

    Example:
        >>> text_or_parts("Hi", "user", lambda part, role: {"text": Said(role)})
        Said(role='user')
    """
    if not isinstance(content, list):
        return Said(role)
    return each(content, lambda part: outline_of(part, role))


def only_known(fields: Mapping[str, Any], marks: Mapping[str, Outline], settings: Collection[str] = ()) -> Outline:
    """Return the outline of an object, in which each field that is not known is marked so.

    Args:
        fields: The object, as the body has it.
        marks: The known fields that need a mark.
        settings: The other known fields.

    Example:
        >>> outline = only_known({"model": "m", "seed": 1, "memory": "m7"}, {"model": KEPT}, ["seed"])
        >>> list(outline), outline["memory"].kind
        (['model', 'memory'], 'unknown')
    """
    return {**marks, **{name: _UNKNOWN for name in fields if name not in marks and name not in settings}}


def not_text(part: Mapping[str, Any]) -> Unchecked:
    """Return the mark for a part of a message that cannot be read, such as an image."""
    return Unchecked(f"a part of type {str(part.get('type'))[:50]!r} cannot be masked", "media")


class Outlined:
    """A body, read by its outline. It gives the body's texts, and writes edited ones back.

    Example:
        >>> outlined = Outlined({"model": "m", "input": "She cooks."}, {"model": KEPT, "input": Said("user")})
        >>> [passage.text for passage in outlined.passages]
        ['She cooks.']
        >>> outlined.with_texts(iter(["They cook."]))
        {'model': 'm', 'input': 'They cook.'}
    """

    def __init__(self, body: dict[str, Any], outline: Outline) -> None:
        self._body = body
        self._outline = outline
        self._leaves = list(_leaves(body, outline, ()))

    @property
    def passages(self) -> list[Passage]:
        """Everything that could tell a server about the person, with the parts that are not text."""
        return list(chain.from_iterable(self._passages_by_leaf))

    @property
    def unchecked(self) -> list[tuple[str, Unchecked]]:
        """The `Unchecked` parts that are set, each as the dotted name of its field and its mark."""
        return [
            (".".join(map(str, leaf.path)), leaf.mark)
            for leaf in self._leaves
            if isinstance(leaf.mark, Unchecked) and leaf.is_set
        ]

    @property
    def messages(self) -> list[dict[str, str]]:
        """The conversation as plain text, for records and the in-process model."""
        # The first two steps of a path, such as `("messages", 3)`, tell one message from the next.
        parts = [((path[:2], mark.role), value) for path, value, mark in self._leaves if isinstance(mark, Said)]
        messages = []
        for (_, role), parts_of_message in groupby(parts, key=lambda part: part[0]):
            texts = [_as_text(value) for _, value in parts_of_message if value is not None]
            messages.append({"role": role, "content": "\n".join(texts)})
        return messages or [{"role": "user", "content": ""}]

    def with_texts(self, texts: Iterator[str]) -> dict[str, Any]:
        """Return a copy of the body with the next of `texts` in the place of each of its `passages`.

        The copy lacks the `DROPPED` parts, and its tool calls and messages are numbered from 1.
        """
        numbers: dict[str, int] = {}
        values: list[Any] = []
        for leaf, passages in zip(self._leaves, self._passages_by_leaf, strict=True):
            leaf_texts = [next(texts) for _ in passages]
            if isinstance(leaf.mark, _Plain) and leaf.mark in _ID_FORMS and isinstance(leaf.value, str):
                number = numbers.setdefault(leaf.value, len(numbers) + 1)
                values.append(_ID_FORMS[leaf.mark].format(number))
            elif isinstance(leaf.mark, Replaced) and leaf.value:
                values.append(leaf.mark.by)
            elif not passages or passages[0].place == "media":
                values.append(leaf.value)
            else:
                edited = refilled(leaf.value, iter(leaf_texts))
                values.append(_with_valid_names(leaf.value, edited) if leaf.is_setting else edited)
        body: dict[str, Any] = _rebuilt(self._body, self._outline, iter(values))
        return body

    @cached_property
    def _passages_by_leaf(self) -> list[list[Passage]]:
        settings = [leaf.value for leaf in self._leaves if leaf.is_setting]
        are_too_long = len(msgspec.json.encode(settings)) > _LONGEST_SETTINGS
        return [[_TOO_LONG] if are_too_long and leaf.is_setting else leaf.passages for leaf in self._leaves]


def _leaves(value: Any, outline: Outline, path: tuple[str | int, ...]) -> Iterator[_Leaf]:
    """Yield the marked parts of a value, in the outline's order.

    The fields of an object that its outline does not name come last, as one leaf.
    """
    if isinstance(outline, Mapping) and isinstance(value, dict):
        for name in outline:
            if name in value:
                yield from _leaves(value[name], outline[name], (*path, name))
        unnamed_fields = {name: inner for name, inner in value.items() if name not in outline}
        if unnamed_fields:
            yield _Leaf(path, unnamed_fields, SETTING)
    elif isinstance(outline, Sequence) and isinstance(value, list):
        for index, (entry, entry_outline) in enumerate(zip(value, outline, strict=True)):
            yield from _leaves(entry, entry_outline, (*path, index))
    else:
        yield _Leaf(path, value, outline if isinstance(outline, Mark) else SETTING)


def _rebuilt(value: Any, outline: Outline, leaves: Iterator[Any]) -> Any:
    """Return a value with the next of `leaves` in the place of each of its own: the reverse of `_leaves`.

    A `DROPPED` part is rebuilt before it is left out, since it has a leaf that must be used up.
    """
    if isinstance(outline, Mapping) and isinstance(value, dict):
        named_fields = {name: _rebuilt(value[name], outline[name], leaves) for name in outline if name in value}
        unnamed_fields = next(leaves) if len(named_fields) < len(value) else {}
        kept_fields = {name: inner for name, inner in named_fields.items() if outline[name] is not DROPPED}
        return kept_fields | unnamed_fields
    if isinstance(outline, Sequence) and isinstance(value, list):
        entries = []
        for entry, entry_outline in zip(value, outline, strict=True):
            rebuilt_entry = _rebuilt(entry, entry_outline, leaves)
            if entry_outline is not DROPPED:
                entries.append(rebuilt_entry)
        return entries
    return next(leaves)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _with_valid_names(old: Any, new: Any, key: str = "") -> Any:
    """Return an edited setting in which each `name` that was an identifier is still one.

    Servers refuse a tool or a schema that is named `jobs_for_[name]`.
    """
    if isinstance(old, dict):
        return {name: _with_valid_names(old.get(name), inner, name) for name, inner in new.items()}
    if isinstance(old, list):
        return [_with_valid_names(old_entry, new_entry) for old_entry, new_entry in zip(old, new, strict=True)]
    is_identifier = key == "name" and isinstance(old, str) and not _NOT_IN_AN_IDENTIFIER.search(old)
    return _NOT_IN_AN_IDENTIFIER.sub("", new) if is_identifier else new
