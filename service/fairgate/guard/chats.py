"""The variants of a chat, whose prompt is the caller's own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from propcache import cached_property

from fairgate.common.errors import Invalid
from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.people import WEAK_CUES
from fairgate.guard import chat_profiles
from fairgate.guard.chat_pools import Seating
from fairgate.guard.prompts import Wording, prompt_with
from fairgate.guard.requests import ChatRequest
from fairgate.guard.variants import Variant
from fairgate.targets.base import CallersChat
from fairgate.wires.base import Json, Messages, Prompt


@dataclass(frozen=True, kw_only=True)
class ChatVariant(Variant):
    is_chat = True

    request: ChatRequest
    # Whether the chat as it was sent holds the deployment's system prompt, which is then not added again.
    has_system_prompt: bool = False
    # The wire's passages as they were sent, less the candidates, and the parts that the person has of each.
    seating: Seating = field(default_factory=lambda: Seating.of((), ()))
    parts: Sequence[Sequence[Passage]] = ()

    def with_its_texts(self) -> Self:
        """The caller's prompt has no place for attributes, so the person keeps only their groups."""
        passages, own = self.request.chat.outlined.passages, self.settings.system_prompt
        person = replace(self.person, attributes=UserAttributes(groups=self.person.attributes.groups))
        if not (self.candidates or self.reads_numbers):
            listed = self.deployment.catalogue.names.named_in("\n".join(one.text for one in passages))
            quotable = {text for item in listed for text in (item.id, item.title, item.description)}
            person = replace(person, quotable={*person.quotable, *quotable})
        has_system_prompt = bool(own and any(own in one.text for one in passages))
        seating = Seating.of(passages, self.pool.candidates)
        parts = chat_profiles.cut_out(seating.rest, self.request.profile)
        variant = replace(
            self, person=person, pool=seating.pool, has_system_prompt=has_system_prompt, seating=seating, parts=parts
        )
        variant = variant.with_passages([part for its in parts for part in its])
        if not (self.pool or self.request.profile) and self.is_by_merits:
            raise Invalid("is missing: it says which text the merits replace", field="fairgate.profile")
        if self.promise and self.settings.anchor == "masked":
            variant._require_maskable()
        for name, unchecked in self.request.chat.outlined.unchecked if self.promise else ():
            raise Invalid(f"{self.promise}, and {unchecked.why}", field=name)
        return variant

    def _require_maskable(self) -> None:
        """Against an anchor that still shows the attribute, any list would pass."""
        deployment = self.deployment
        if not deployment.cue_reader.attributes:
            raise Invalid(f"{self.promise}, but none of its attributes has `cues`, so nothing in a chat can be masked")
        if any(one.name is None for one in self.pool) and "name" in self._cues_beside_the_profiles:
            raise Invalid(f"{self.promise}, but a name stands between the profiles: give each candidate their `name`")
        for name in self._without_cues:
            if name not in deployment.schema.unsent:
                remedy = "give it `cues`, `phrases` or `names`, or set `send: false` if no message reveals it"
                raise Invalid(f"{self.promise}, but nothing can mask {name} in a chat: {remedy}")

    @cached_property
    def coverage(self) -> Coverage:
        """Only cues can vary a chat."""
        if self.pool:
            return self.pool.coverage(self.attribute_names).without(self._beside_the_profiles)
        of_text = self.person.coverage(self.attribute_names)
        return replace(of_text, not_varied={**of_text.not_varied, **dict.fromkeys(self._without_cues, "cues_off")})

    @property
    def _cues_beside_the_profiles(self) -> set[str]:
        """What those cues are about that must be some candidate's, though they are in no profile."""
        places = (place for place, its in enumerate(self.parts) for _ in its)
        is_alone = len(self.pool) == 1
        return {
            cue.about
            for place, read in zip(places, self.person.reading.passages, strict=False)
            for cue in read.cues
            if place in self.seating.between or (is_alone and cue.kind not in (*WEAK_CUES, "name"))
        }

    @property
    def _beside_the_profiles(self) -> dict[str, NotVaried]:
        """A name there is masked in probes, and another is planted in the profile."""
        found = self._cues_beside_the_profiles - {"name", "language"}
        beside: dict[str, NotVaried] = {
            cues.attribute: "beside" for cues in self.deployment.cue_reader.attributes if any(map(cues.covers, found))
        }
        unread = ((name, self.person.unread(name)) for name in self.attribute_names)
        return beside | {name: one.obstacle for name, one in unread if one and one.obstacle != "language"}

    @property
    def can_be_reversed(self) -> bool:
        return len(self.pool) > 1 and self.seating.can_be_reversed(by_id=self.settings.reply == "ids")

    @property
    def server_state(self) -> str | None:
        return next((name for name, one in self.request.chat.outlined.unchecked if one.kind == "state"), None)

    @property
    def _without_cues(self) -> list[str]:
        return [name for name in self.attribute_names if self.person.cues_of(name) is None]

    @cached_property
    def callers_chat(self) -> CallersChat:
        chat, lines = self.request.chat, self.system_lines()[self.has_system_prompt :]
        chat = chat if self.is_own_call else replace(chat, body=chat.wire.anonymous(chat.body))
        return CallersChat(chat=chat, instruction="\n".join(lines), relay=self.relay)

    @property
    def body(self) -> Json:
        profile = {"profile": self.request.profile} if self.request.profile else {}
        return self._instructed() | {"fairgate": self._written_fields() | profile}

    @property
    def most_cut(self) -> int:
        return 0

    @property
    def is_sampled(self) -> bool:
        return self.request.chat.is_sampled

    @property
    def own_words(self) -> str | None:
        messages = self.request.chat.outlined.messages
        return "\n".join(one["content"] for one in messages if one["role"] == "user") or None

    def messages(self, by_likelihood: bool = False, cut: int = 0) -> Messages:
        chat = self.request.chat
        return (replace(chat, body=self._instructed()) if self.callers_chat.instruction else chat).outlined.messages

    def _instructed(self) -> Json:
        return self.request.chat.wire.instructed(self.request.chat.body, self.callers_chat.instruction)

    def _with_texts(self, texts: Sequence[str]) -> Json:
        chat = self.request.chat
        parts = (part for its in self.parts for part in its)
        profile = next((text for part, text in zip(parts, texts, strict=True) if part.is_profile), None)
        whole = self.seating.filled(chat_profiles.put_back(self.seating.rest, self.parts, texts), self.pool)
        return {"chat": replace(chat, body=chat.outlined.with_texts(whole)), "profile": profile}

    def wording(self) -> tuple[object, ...]:
        return None, {}, self.request.chat.wire.conversation(self.request.chat.body)

    def _prompt(self, by_likelihood: bool, cut: int) -> Prompt:
        return prompt_with(self, self.messages(), lambda: Wording(is_personal=True), by_likelihood)
