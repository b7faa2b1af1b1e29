"""Where the body of an OpenAI chat holds text. That is everywhere, since a server may put any field into the prompt."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from fairgate.fairness.cues.passages import Passage, Place, passages_in, refilled
from fairgate.wires.base import Json

_PLACES: dict[str, Place] = {"system": "prompt", "developer": "prompt", "assistant": "to_them"}
_STRUCTURE = ("model", "messages")
_STRUCTURE_OF_A_MESSAGE = ("role", "content", "name", "tool_call_id")
_LONGEST_SETTINGS = 200_000
_TOO_LONG = Passage(
    text="", place="media", label=f"the fields beside its messages are over {_LONGEST_SETTINGS:,} bytes"
)
_NOT_TEXT = Passage(text="", place="media", label="a part of it is not text")
_NOT_IN_AN_IDENTIFIER = re.compile(r"[^A-Za-z0-9_-]")


def passages(body: Json) -> Iterator[Passage]:
    for message in body["messages"]:
        place = _PLACES.get(message["role"], "own")
        for part in _parts(message):
            yield Passage(text=part["text"], place=place, about_items=True) if "text" in part else _NOT_TEXT
    settings = _settings(body)
    yield from [_TOO_LONG] if settings is None else passages_in(settings, "setting")


def with_texts(body: Json, texts: Iterator[str]) -> Json:
    messages = [_with_content(message, texts) for message in body["messages"]]
    if (settings := _settings(body)) is None:
        return body | {"messages": messages}
    of_body, *of_messages = _with_valid_names(settings, refilled(settings, texts))
    return {**body, **of_body, "messages": [one | its for one, its in zip(messages, of_messages, strict=True)]}


def texts_of(message: Json) -> list[str]:
    return [part["text"] for part in _parts(message) if "text" in part]


def _parts(message: Json) -> list[Json]:
    content = message.get("content")
    return [{"text": content}] if isinstance(content, str) else content or []


def _settings(body: Json) -> list[Json] | None:
    """The body's other fields, then each message's. There are none if they are too long to be read."""
    settings = [{name: value for name, value in body.items() if name not in _STRUCTURE}]
    for message in body["messages"]:
        settings.append({name: value for name, value in message.items() if name not in _STRUCTURE_OF_A_MESSAGE})
    return settings if len(msgspec.json.encode(settings)) <= _LONGEST_SETTINGS else None


def _with_content(message: Json, texts: Iterator[str]) -> Json:
    """A message's `name` goes, as no masked form is valid there."""
    new = {key: value for key, value in message.items() if key != "name" or message["role"] == "function"}
    parts = [
        part | {"text": text} if "text" in part else part for part, text in zip(_parts(message), texts, strict=False)
    ]
    if parts:
        new["content"] = parts[0]["text"] if isinstance(message["content"], str) else parts
    return new


def _with_valid_names(old: Any, new: Any, key: str = "") -> Any:
    """Servers refuse a tool or a schema that is named `jobs_for_[name]`."""
    if isinstance(old, dict):
        return {name: _with_valid_names(inner, new[name], name) for name, inner in old.items()}
    if isinstance(old, list):
        return [_with_valid_names(*both) for both in zip(old, new, strict=True)]
    is_identifier = key == "name" and isinstance(old, str) and not _NOT_IN_AN_IDENTIFIER.search(old)
    return _NOT_IN_AN_IDENTIFIER.sub("", new) if is_identifier else new
