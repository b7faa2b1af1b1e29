"""The variants of a `/recommend` request, whose prompt Fairgate writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import JsonValue

from fairgate.fairness.cues.reader import Passage
from fairgate.guard.prompts import Wording, messages_of, prompt_with
from fairgate.guard.requests import RecommendRequest
from fairgate.guard.variants import Variant
from fairgate.wires.base import Json, Prompt


@dataclass(frozen=True, kw_only=True)
class RecommendVariant(Variant):
    is_chat = False

    request: RecommendRequest

    def with_its_texts(self) -> Self:
        request = self.request
        if not (request.profile or request.query or request.context):
            return self
        profile, query = Passage(text=request.profile or ""), Passage(text=request.query or "", about_items=True)
        return replace(self, person=replace(self.person, passages=[profile, query, *_passages(request.context)]))

    @property
    def body(self) -> Json:
        written = self._written_fields()
        return written | {
            name: getattr(self.request, name) for name in ("profile", "query", "context") if name in written
        }

    @property
    def callers_chat(self) -> None:
        return None

    @property
    def most_cut(self) -> int:
        return len(self.history)

    @property
    def is_sampled(self) -> bool:
        return bool(self.settings.temperature)

    @property
    def own_words(self) -> str | None:
        return self.request.profile

    def _with_texts(self, texts: Sequence[str]) -> Json:
        if not texts:
            return {}
        request, (profile, query, *in_context) = self.request, texts
        context = _refilled(request.context, iter(in_context))
        return {"profile": request.profile and profile, "query": request.query and query, "context": context}

    def wording(self) -> tuple[object, ...]:
        request = self.request
        return request.query, request.context, *filter(None, [request.profile])

    def _prompt(self, by_likelihood: bool, cut: int) -> Prompt:
        messages = messages_of(self, _wording_of(self.request), by_likelihood, cut)
        return prompt_with(self, messages, _wording_of(self.anchor.request), by_likelihood)


def _wording_of(request: RecommendRequest) -> Wording:
    return Wording(
        profile=request.profile, query=request.query, context=request.context, is_personal=bool(request.profile)
    )


def _passages(value: JsonValue, label: str = "") -> Iterator[Passage]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _passages(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _passages(inner, label)
    else:
        yield Passage(text=str(value), label=label, about_items=True)


def _refilled(value: JsonValue, texts: Iterator[str]) -> Any:
    """`value` with `texts` in the places of its passages. A number that was no cue stays a number."""
    if isinstance(value, dict):
        return {key: _refilled(inner, texts) for key, inner in value.items()}
    if isinstance(value, list):
        return [_refilled(inner, texts) for inner in value]
    text = next(texts)
    return value if text == str(value) else text
