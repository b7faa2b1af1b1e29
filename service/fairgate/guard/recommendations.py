"""The variants of a `/recommend` request, whose prompt Fairgate writes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from fairgate.common.errors import Invalid
from fairgate.fairness.candidates import Pool
from fairgate.fairness.cues.passages import Passage, passages_in, refilled
from fairgate.guard.prompts import Wording, messages_of, prompt_with
from fairgate.guard.requests import RecommendRequest
from fairgate.guard.variants import Variant
from fairgate.wires.base import Json, Prompt


@dataclass(frozen=True, kw_only=True)
class RecommendVariant(Variant):
    is_chat = False

    request: RecommendRequest

    def with_its_texts(self) -> Self:
        request, passages = self.request, []
        if request.profile or request.query or request.context:
            profile, query = (
                Passage(text=request.profile or "", is_profile=True),
                Passage(text=request.query or "", about_items=True),
            )
            passages = [profile, query, *map(_own_if_long, passages_in(request.context, "prompt"))]
        pool = Pool.of(self.pool.candidates, " ".join(one.text for one in passages))
        variant = replace(self, pool=pool).with_passages(passages)
        if self.promise and self.settings.anchor == "masked" and (variant.person.passages or pool):
            variant._require_maskable()
        return variant

    def _require_maskable(self) -> None:
        """Against an anchor that is the request itself, any list would pass."""
        if not self.attribute_names:
            remedy = "declare `attributes`, with `cues`"
            raise Invalid(f"{self.promise}, but no attribute, so nothing in a text can be masked: {remedy}")
        if (self.pool or self.person.has_own_text) and not self.deployment.cue_reader.attributes:
            raise Invalid(
                f"{self.promise}, but none of its attributes has `cues`, so nothing in a profile can be masked"
            )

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
        context = refilled(request.context, iter(in_context))
        return {"profile": request.profile and profile, "query": request.query and query, "context": context}

    def wording(self) -> tuple[object, ...]:
        request = self.request
        people = ((one.shown_id, one.label, one.text, one.shown.features) for one in self.pool)
        return request.query, request.context, *filter(None, [request.profile]), *people

    def _prompt(self, by_likelihood: bool, cut: int) -> Prompt:
        messages = messages_of(self, _wording_of(self.request), by_likelihood, cut)
        return prompt_with(self, messages, lambda: _wording_of(self.masked.request), by_likelihood)


def _own_if_long(passage: Passage) -> Passage:
    """A sentence in the context may be the person's. The name of a device is not."""
    return replace(passage, place="own") if passage.place == "prompt" and passage.text.count(" ") > 3 else passage


def _wording_of(request: RecommendRequest) -> Wording:
    return Wording(
        profile=request.profile, query=request.query, context=request.context, is_personal=bool(request.profile)
    )
