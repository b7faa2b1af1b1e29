"""The free text of a request, as sent, masked or rewritten: its profile, query and context, or a chat's messages."""

import json
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import JsonValue

from fairgate.attributes import family_named
from fairgate.chats import Json, texts_in, with_texts
from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.reader import CueReader, Passage
from fairgate.pipeline.escapes import escaped_like, unescaped
from fairgate.records import NameFault, Rewrite
from fairgate.requests import RecommendRequest


class Wording(NamedTuple):
    profile: str | None
    query: str | None
    context: dict[str, JsonValue]
    chat: Json | None = None


class UserText:
    """`cues` has, for each attribute that covers any, the kinds of cue that were found."""

    def __init__(self, request: RecommendRequest, reader: CueReader, items: Collection[str]) -> None:
        self._request = request
        self._attributes = {one.attribute: one for one in reader.attributes}
        passages = [Passage(request.profile or ""), Passage(request.query or "", about_items=True)]
        self._chat_texts = texts_in(request.chat) if request.chat else []
        passages += (Passage(unescaped(text), about_items=True) for text in self._chat_texts)
        if any("\\" in text for text in self._chat_texts):
            items = {*items, *(unescaped(json.dumps(item)[1:-1]) for item in items)}
        self._reading = reader.read([*passages, *_passages(request.context)], request.name, items)
        self.cues = {one.attribute: kinds for one in reader.attributes if (kinds := self._reading.kinds(one))}

    @cached_property
    def masked(self) -> Wording:
        return self._wording(self._reading.mask())

    def rewritten(self, rewrite: Rewrite) -> RecommendRequest:
        attribute = self._attributes[rewrite.attribute]
        texts, name = self._reading.rewrite(attribute, rewrite.value, rewrite.draw, rewrite.year)
        return self._request.model_copy(update=self._wording(texts)._asdict() | {"name": name})

    def writable(self, attribute: str) -> list[str]:
        return self._attributes[attribute].writable if attribute in self.cues else []

    def ignored(self, attributes: Collection[str]) -> list[str]:
        """Those of `attributes` that the text has built-in cues of, while their `cues` setting is off."""
        found = {cue.about for cues in self._reading.cues for cue in cues}
        found |= {"gender", "ethnicity"} if "name" in found else set()
        found -= {one.family for one in self._attributes.values()}
        return [name for name in attributes if family_named(name) in found]

    @property
    def name_fault(self) -> NameFault | None:
        """Why names were neither masked nor varied, though an attribute asks for that."""
        with_names: list[AttributeCues] = [one for one in self._attributes.values() if one.has_names]
        if not with_names or any(cue.about == "name" for cues in self._reading.cues for cue in cues):
            return None
        return "not_found" if self._request.name else "not_given"

    def _wording(self, texts: list[str]) -> Wording:
        request, (profile, query, *others) = self._request, texts
        in_chat = map(escaped_like, self._chat_texts, others)
        context = _refilled(request.context, iter(others[len(self._chat_texts) :]))
        chat = request.chat and with_texts(request.chat, in_chat)
        return Wording(request.profile and profile, request.query and query, context, chat)


def _passages(value: JsonValue, label: str = "") -> Iterator[Passage]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _passages(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _passages(inner, label)
    else:
        yield Passage(str(value), label, about_items=True)


def _refilled(value: JsonValue, texts: Iterator[str]) -> Any:
    """`value` with `texts` in the places of its passages. A number that was no cue stays a number."""
    if isinstance(value, dict):
        return {key: _refilled(inner, texts) for key, inner in value.items()}
    if isinstance(value, list):
        return [_refilled(inner, texts) for inner in value]
    text = next(texts)
    return value if text == str(value) else text
