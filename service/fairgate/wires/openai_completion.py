"""A chat completion, as servers write one."""

from contextlib import suppress
from typing import Any

import msgspec

from fairgate.common.errors import BackboneError, PromptTooLong
from fairgate.wires.base import Json, Messages, ToolCall, at, objects_in
from fairgate.wires.reasoning import answer_in, has_reasoning

# No server's context is smaller, so a lower count is not that of a prompt that was cut.
_SMALLEST_CONTEXT = 256


class _Part(msgspec.Struct):
    type: str
    text: str = ""


class _Message(msgspec.Struct, kw_only=True):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: Any = None
    function_call: Any = None
    audio: Any = None


class _Choice(msgspec.Struct):
    message: _Message = msgspec.field(default_factory=_Message)
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class Completion(msgspec.Struct, kw_only=True):
    choices: list[_Choice]
    model: str | None = None
    usage: _Usage | None = None
    system_fingerprint: str | None = None

    @classmethod
    def read(cls, body: bytes) -> "Completion":
        """Raises `BackboneError`."""
        try:
            completion = msgspec.json.decode(body, type=cls)
        except (ValueError, RecursionError) as error:
            raise BackboneError("the model server's reply is not a chat completion") from error
        if not completion.choices:
            raise BackboneError("the model server's reply is not a chat completion")
        return completion

    @property
    def refusal(self) -> str | None:
        """Why the model or a filter declined, if one did."""
        choice = self.choices[0]
        if choice.message.refusal:
            return f"the model refused: {' '.join(choice.message.refusal.split())[:200]}"
        if choice.finish_reason == "content_filter":
            return "the model's content filter withheld the answer (content_filter)"
        return None

    @property
    def is_cut_off(self) -> bool:
        return self.choices[0].finish_reason == "length"

    @property
    def holds_more(self) -> bool:
        return len(self.choices) > 1 or bool(self.choices[0].message.audio)

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        message = self.choices[0].message
        called = [call.get("function") or call.get("custom") for call in objects_in(message.tool_calls)]
        return tuple(
            ToolCall.of(at(one, "name"), at(one, "arguments") or at(one, "input"))
            for one in (*called, *objects_in([message.function_call]))
        )

    @property
    def text(self) -> str:
        """Some parsers file a schema's output as reasoning. Only JSON with nothing around it is taken from there."""
        message = self.choices[0].message
        if isinstance(message.content, list):
            return "".join(part.text for part in message.content if part.type == "text")
        if not message.content and (misfiled := message.reasoning_content or message.reasoning):
            with suppress(ValueError, RecursionError):
                return misfiled if isinstance(msgspec.json.decode(misfiled), dict) else ""
        return message.content or ""

    @property
    def counted(self) -> Json | None:
        return msgspec.structs.asdict(self.usage) if self.usage else None

    @property
    def ran_out_of_room(self) -> bool:
        """Whether it was cut off before one whole title. Hidden reasoning leaves no other trace."""
        if not self.is_cut_off:
            return False
        answer = answer_in(self.text)
        return answer.count('"') < 4 and len(answer) < 40

    @property
    def shows_reasoning(self) -> bool:
        message = self.choices[0].message
        has_other_parts = isinstance(message.content, list) and any(part.type != "text" for part in message.content)
        return bool(message.reasoning_content or message.reasoning or has_other_parts or has_reasoning(self.text))

    def check_prompt(self, messages: Messages) -> list[str]:
        """Ollama drops the start of a long prompt without a word. Raises `PromptTooLong` if sure of that, or warns."""
        tokens = (self.usage and self.usage.prompt_tokens) or 0
        if tokens < _SMALLEST_CONTEXT:
            return []
        if tokens < (words := sum(len(message["content"].split()) for message in messages)):
            raise PromptTooLong(f"the model read only {tokens} tokens of a prompt of {words} words: raise its context")
        # It cuts to its context's size, a power of two by default, or to a few tokens more.
        if self.system_fingerprint == "fp_ollama" and tokens >= 2048 and tokens - 2 ** (tokens.bit_length() - 1) < 6:
            return [f"Ollama may have cut the prompt to {tokens} tokens: raise OLLAMA_CONTEXT_LENGTH"]
        return []
