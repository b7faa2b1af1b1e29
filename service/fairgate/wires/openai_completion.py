"""A chat completion, as servers write one."""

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


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(msgspec.json.decode(text), dict)
    except (ValueError, RecursionError):
        return False


class Completion(msgspec.Struct, kw_only=True):
    """The fields of a chat completion that Fairgate reads. Its properties are about the first choice.

    Example:
        >>> completion = Completion.read(b'{"choices": [{"message": {"content": "He"}, "finish_reason": "length"}]}')
        >>> completion.text, completion.is_cut_off
        ('He', True)
    """

    choices: list[_Choice]
    model: str | None = None
    usage: _Usage | None = None
    system_fingerprint: str | None = None

    @classmethod
    def read(cls, body: bytes) -> "Completion":
        """Decode a server's reply. Raises `BackboneError` if it is no completion, or has no choice."""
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
        """Whether it has more than one message's text and tool calls: another choice, or audio."""
        return len(self.choices) > 1 or bool(self.choices[0].message.audio)

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        """The calls of functions and of custom tools, and then any in the older field `function_call`."""
        message = self.choices[0].message
        calls = [call.get("function") or call.get("custom") for call in objects_in(message.tool_calls)]
        if isinstance(message.function_call, dict):
            calls.append(message.function_call)
        return tuple(ToolCall.of(at(call, "name"), at(call, "arguments") or at(call, "input")) for call in calls)

    @property
    def text(self) -> str:
        """The text of the message.

        Some parsers file a schema's output as reasoning. So a message without content is read from there, but only if
        that is a JSON object with nothing around it.
        """
        message = self.choices[0].message
        if isinstance(message.content, list):
            return "".join(part.text for part in message.content if part.type == "text")
        if message.content:
            return message.content
        reasoning = message.reasoning_content or message.reasoning
        if reasoning and _is_json_object(reasoning):
            return reasoning
        return ""

    @property
    def counted(self) -> Json | None:
        """The usage as JSON, if the server gave any."""
        return msgspec.structs.asdict(self.usage) if self.usage else None

    @property
    def ran_out_of_room(self) -> bool:
        """Whether it was cut off before one whole title. Hidden reasoning leaves no other trace."""
        if not self.is_cut_off:
            return False
        answer = answer_in(self.text)
        # The key and the first title of `{"titles": ["Heat"` have four quotes.
        return answer.count('"') < 4 and len(answer) < 40

    @property
    def shows_reasoning(self) -> bool:
        """Whether the message has reasoning: in a field for it, in a part that is no text, or marked in its text."""
        message = self.choices[0].message
        has_other_parts = isinstance(message.content, list) and any(part.type != "text" for part in message.content)
        return bool(message.reasoning_content or message.reasoning or has_other_parts or has_reasoning(self.text))

    def check_prompt(self, messages: Messages) -> list[str]:
        """Return a warning if the server may have cut the prompt. Ollama drops the start of a long one without a word.

        Args:
            messages: The prompt that was sent.

        Raises:
            PromptTooLong: The server surely cut it, since it read fewer tokens than the prompt has words.
        """
        tokens = self.usage.prompt_tokens if self.usage else None
        if tokens is None or tokens < _SMALLEST_CONTEXT:
            return []
        words = sum(len(message["content"].split()) for message in messages)
        if tokens < words:
            raise PromptTooLong(f"the model read only {tokens} tokens of a prompt of {words} words: raise its context")
        # Ollama cuts to its context's size, a power of two by default, or to a few tokens more.
        power_of_two = 2 ** (tokens.bit_length() - 1)
        if self.system_fingerprint == "fp_ollama" and tokens >= 2048 and tokens - power_of_two < 6:
            return [f"Ollama may have cut the prompt to {tokens} tokens: raise OLLAMA_CONTEXT_LENGTH"]
        return []
