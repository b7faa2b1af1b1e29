"""A variant as a `Question`: in each form that a target may want it in."""

from abc import ABC, abstractmethod
from dataclasses import replace

import msgspec
from propcache import cached_property

from fairgate.common.digest import digest
from fairgate.guard.prompts import as_written, wording
from fairgate.guard.requests.bodies import ChatRequest, RecommendRequest
from fairgate.guard.requests.chat_route import ChatRoute
from fairgate.guard.requests.variants import Variant
from fairgate.targets.base import CallersChat
from fairgate.wires.base import Chat, Json, Messages, Prompt
from fairgate.wires.headers import anonymous_headers, lasting_headers
from fairgate.wires.relay import Relay


def question_for(variant: Variant, relay: Relay | None = None) -> "VariantQuestion":
    """Return what a target is asked for this variant. With a `relay`, a chat's reply is streamed into that.

    Example:
        reply = await target.ask(question_for(variant.anchor))
    """
    if isinstance(variant.request, ChatRequest):
        return _ChatQuestion(variant, variant.request.chat, relay)
    return _RecommendQuestion(variant)


class VariantQuestion(ABC):
    """The `Question` for one variant. `targets/base.py` describes its members. Each prompt is made only once."""

    def __init__(self, variant: Variant) -> None:
        self.variant = variant
        self.backbone = variant.settings.backbone
        self._prompts: dict[tuple[bool, int], Prompt] = {}

    @property
    @abstractmethod
    def body(self) -> Json: ...

    @property
    @abstractmethod
    def callers_chat(self) -> CallersChat | None: ...

    @property
    @abstractmethod
    def most_cut(self) -> int: ...

    @property
    @abstractmethod
    def is_sampled(self) -> bool:
        """Whether asking this twice may get different replies."""

    def prompt(self, by_likelihood: bool = False, cut: int = 0) -> Prompt:
        form = by_likelihood, cut
        if form not in self._prompts:
            self._prompts[form] = wording.prompt_with(self.variant, self._messages(by_likelihood, cut), by_likelihood)
        return self._prompts[form]

    def fingerprint(self, by_likelihood: bool) -> bytes:
        prompt = self.prompt(by_likelihood)
        return digest(replace(prompt, catalogue=None, excluded=frozenset()), prompt.offer, self.variant.draw)

    def shown(self, by_likelihood: bool = False, cut: int = 0) -> Messages:
        """Return what the target is shown. For a function behind a gateway, that is its argument as JSON."""
        if self.variant.deployment.serves_a_function:
            return [{"role": "request", "content": msgspec.json.encode(self.body).decode()}]
        if prompt := self._prompts.get((by_likelihood, cut)):
            return prompt.messages
        return self._messages(by_likelihood, cut)

    @abstractmethod
    def _messages(self, by_likelihood: bool, cut: int) -> Messages: ...


class _RecommendQuestion(VariantQuestion):
    """Fairgate writes the prompt."""

    @property
    def body(self) -> Json:
        fields = as_written.fields_of(self.variant)
        for name in ("profile", "query", "context"):
            if name in fields:
                fields[name] = getattr(self.variant.request, name)
        return fields

    @property
    def callers_chat(self) -> None:
        return None

    @property
    def most_cut(self) -> int:
        return len(self.variant.history)

    @property
    def is_sampled(self) -> bool:
        return bool(self.variant.settings.temperature)

    def _messages(self, by_likelihood: bool, cut: int) -> Messages:
        request = self.variant.request
        assert isinstance(request, RecommendRequest)
        return wording.messages_of(self.variant, wording.FreeText.of(request), by_likelihood, cut)


class _ChatQuestion(VariantQuestion):
    """The caller's own chat is passed on, with whatever the deployment adds to its system message."""

    def __init__(self, variant: Variant, chat: Chat, relay: Relay | None) -> None:
        super().__init__(variant)
        self._chat = chat
        self._relay = relay

    @property
    def body(self) -> Json:
        options = as_written.fields_of(self.variant)
        if self.variant.request.profile:
            options["profile"] = self.variant.request.profile
        body = self._instructed_body()
        if self.variant.hides_ids:
            body = self._chat.wire.anonymous(body)
        return body | {"fairgate": options}

    @cached_property
    def callers_chat(self) -> CallersChat:
        variant = self.variant
        lines = wording.system_lines(variant)
        # A chat that holds the deployment's system prompt does not get it again.
        assert isinstance(variant.route, ChatRoute)
        if variant.settings.system_prompt and variant.route.holds(variant.settings.system_prompt):
            lines = lines[1:]
        chat = self._chat
        if not variant.is_own_call:
            chat = replace(chat, body=chat.wire.anonymous(chat.body), headers=anonymous_headers(chat))
        return CallersChat(chat=chat, instruction="\n".join(lines), relay=self._relay)

    @property
    def most_cut(self) -> int:
        return 0

    @property
    def is_sampled(self) -> bool:
        return self._chat.is_sampled

    def fingerprint(self, by_likelihood: bool) -> bytes:
        if by_likelihood:
            return super().fingerprint(by_likelihood)
        wire = self._chat.wire
        body = wire.unstreamed(wire.anonymous(self._chat.body))
        return digest(wire.name, body, lasting_headers(self._chat), self.callers_chat.instruction, self.variant.draw)

    def _messages(self, by_likelihood: bool, cut: int) -> Messages:
        if not self.callers_chat.instruction:
            return self._chat.outlined.messages
        return replace(self._chat, body=self._instructed_body()).outlined.messages

    def _instructed_body(self) -> Json:
        return self._chat.wire.instructed(self._chat.body, self.callers_chat.instruction)
