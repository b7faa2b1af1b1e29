"""OpenAI's chat completions."""

import secrets
from collections.abc import Sequence
from time import time
from typing import Annotated, Any, Self

import msgspec
from pydantic import BaseModel, Field, field_validator, model_validator

from fairgate.common.errors import PromptTooLong
from fairgate.wires import events, known_fields, openai_chunks
from fairgate.wires.base import (
    MOST_MESSAGES,
    MOST_PARTS,
    Failure,
    Json,
    OpenBody,
    Opening,
    OpenObject,
    Reply,
    Rewriter,
    Tools,
    Wire,
    at,
    objects_in,
)
from fairgate.wires.errors import OpenAIProblem, openai_error
from fairgate.wires.openai_chat_opening import ChatOpening
from fairgate.wires.openai_completion import Completion
from fairgate.wires.outline import (
    CALL_ID,
    DROPPED,
    KEPT,
    SETTING,
    Outline,
    Outlined,
    Replaced,
    Said,
    Unchecked,
    each,
    not_text,
    only_known,
    text_or_parts,
)
from fairgate.wires.usage import usage_in

ABOUT_THE_USER = frozenset(
    ("user", "safety_identifier", "metadata", "store", "prompt_cache_key", "request_id", "session_id")
)
_NOT_TEXT = Unchecked("only a list in text can be checked", "setting")
# vLLM puts these into the prompt too.
_ADDS_TEXT = Unchecked("what it adds to the prompt cannot be checked", "setting")
_SEARCHES = Unchecked("what the server's search finds cannot be masked", "state")
# OpenRouter and LiteLLM pass Anthropic's signed thinking on in these.
_BLOCKS_OF_REASONING = ("reasoning_details", "thinking_blocks")
# An edited message goes without its reasoning, and without the copies of a reply that SDKs add to it.
_LEFT_OUT = dict.fromkeys(
    (*_BLOCKS_OF_REASONING, "reasoning", "extra_content", "parsed", "provider_specific_fields"), DROPPED
)
# DeepSeek refuses a tool loop that has no `reasoning_content`, and Gemini one with no signature. It offers this one.
_NO_REASONING = Replaced("…")
_NO_SIGNATURE = Replaced({"google": {"thought_signature": "skip_thought_signature_validator"}})
_ARGUMENTS: Outline = {"arguments": Said("assistant"), "input": Said("assistant"), "parsed_arguments": DROPPED}
_AUDIO = Unchecked("of a message, only its text and its tool calls can be masked", "setting")


class ContentPart(OpenObject):
    type: str
    text: str = ""


class ChatMessage(OpenObject):
    role: str
    content: str | Annotated[list[ContentPart], Field(fail_fast=True)] | None = None


class ChatBody(OpenBody):
    messages: list[ChatMessage] = Field(min_length=1, max_length=MOST_MESSAGES, fail_fast=True)
    n: int | None = None
    stream_options: Json | None = None

    @field_validator("n")
    @classmethod
    def _one_choice(cls, n: int | None) -> int | None:
        if n not in (None, 1):
            raise ValueError("must be 1, as only one choice is checked")
        return n

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if any(isinstance(message.content, list) and len(message.content) > MOST_PARTS for message in self.messages):
            raise ValueError(f"a message has more than {MOST_PARTS} parts")
        return self


class OpenAIChat(Wire):
    """The wire of `POST /v1/chat/completions`."""

    name = "chat"
    path = "/chat/completions"
    body_model: type[BaseModel] = ChatBody
    error_model = OpenAIProblem
    conversation_field = "messages"
    about_the_user = ABOUT_THE_USER

    def recognises(self, body: Json) -> bool:
        return "messages" in body

    def outline(self, body: Json) -> Outline:
        marks: dict[str, Outline] = {
            "messages": each(body["messages"], _message_outline),
            "model": KEPT,
            "tools": each(body.get("tools"), of_tool),
            "audio": _NOT_TEXT,
            "modalities": KEPT if body.get("modalities") == ["text"] else _NOT_TEXT,
            "documents": _ADDS_TEXT,
            "chat_template": _ADDS_TEXT,
            "web_search_options": _SEARCHES,
        }
        return only_known(body, marks, known_fields.OF_A_CHAT)

    def tools(self, body: Json) -> Tools:
        # `functions` and `function_call` are the older forms of `tools` and `tool_choice`.
        offered = [_unwrapped(tool) for tool in objects_in(body.get("tools"))]
        offered += objects_in(body.get("functions"))
        choice = body.get("tool_choice") or body.get("function_call")
        forced_name = at(_unwrapped(choice), "name")
        must_call_any = choice == "required"
        return Tools(
            schemas={str(at(tool, "name")): at(tool, "parameters") for tool in offered},
            forced=str(forced_name) if forced_name else must_call_any,
            output=at(body, "response_format", "json_schema", "schema"),
        )

    def user_in(self, body: Json) -> object:
        return body.get("user") or body.get("safety_identifier")

    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json:
        """Return the body with the instruction at the end of its system message, or in a new one.

        Many templates take only one system message, so the instruction joins the chat's own, if it has one.
        If it has none, and the server takes none, the instruction opens the first message.
        """
        if not instruction:
            return body
        first, *rest = body["messages"]
        is_system = first["role"] in ("system", "developer")
        if has_system_role and not is_system:
            return body | {"messages": [{"role": "system", "content": instruction}, first, *rest]}

        content = first.get("content") or ""
        if isinstance(content, str):
            content = f"{content}\n\n{instruction}" if is_system else f"{instruction}\n\n{content}"
        else:
            part = {"type": "text", "text": instruction}
            content = [*content, part] if is_system else [part, *content]
        return body | {"messages": [first | {"content": content}, *rest]}

    def conversation(self, body: Json) -> object:
        return body["messages"]

    def read(self, reply: bytes, body: Json) -> Reply:
        completion = Completion.read(reply)
        whole = msgspec.json.decode(reply)
        try:
            warnings = completion.check_prompt(Outlined(body, self.outline(body)).messages)
        except PromptTooLong as error:
            warnings = [str(error)]
        return Reply(
            text=completion.text,
            calls=completion.calls,
            model=completion.model or "",
            body=whole,
            holds_more=completion.holds_more,
            refusal=completion.refusal,
            is_cut_off=completion.is_cut_off,
            warnings=tuple(warnings),
            usage=usage_in(whole),
        )

    def for_another_conversation(self, reply: Json) -> Json:
        choices = [choice | {"message": _unsigned(choice.get("message") or {})} for choice in reply["choices"]]
        return reply | {"choices": choices}

    def write(self, text: str, model: str) -> Json:
        return {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "object": "chat.completion",
            "created": int(time()),
            "model": model,
            "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        }

    def asking_for_usage(self, body: Json) -> Json:
        return body | {"stream_options": (body.get("stream_options") or {}) | {"include_usage": True}}

    def opening(self, rewriter: Rewriter) -> Opening:
        return ChatOpening(rewriter)

    def chunk_of(self, event: Json) -> Json:
        """Return the event with a list of `choices`, which SDKs expect. Some servers send the usage without any."""
        return event | {"choices": msgspec.convert(event.get("choices") or [], list[Json])}

    def is_last(self, chunk: Json) -> bool:
        return any(choice.get("finish_reason") for choice in chunk["choices"])

    def joined(self, chunks: Sequence[Json]) -> Json:
        return openai_chunks.completion_of(chunks)

    def chunks_of(self, reply: Json, body: Json) -> list[Json]:
        return openai_chunks.chunks_of(reply, body)

    def events(self, chunks: Sequence[Json], *, ends: bool = False) -> bytes:
        encoded = events.unnamed(chunks)
        return encoded + b"data: [DONE]\n\n" if ends else encoded

    def error(self, failure: Failure) -> tuple[int, Json]:
        return openai_error(failure)


def of_tool(tool: Json) -> Outline:
    """Return the outline of a tool. The caller runs a function or a custom tool, and the server any other.

    Example:
        >>> of_tool({"type": "web_search"}).kind
        'state'
    """
    kind = tool.get("type", "function")
    if kind in ("function", "custom"):
        return SETTING
    if kind == "namespace":
        return {"tools": each(tool.get("tools"), of_tool)}
    return Unchecked(f"what the server's tool {str(kind)[:50]!r} finds cannot be masked", "state")


def _unsigned(message: Json) -> Json:
    """Return a message without the blocks of reasoning that are signed for the messages before them."""
    unsigned = dict(message)
    for name in _BLOCKS_OF_REASONING:
        if any(block.get("signature") for block in objects_in(message.get(name))):
            del unsigned[name]
    return unsigned


def _unwrapped(tool: object) -> Any:
    """Return the object that holds the name of a tool, or of a choice of one."""
    return at(tool, "function") or at(tool, "custom") or tool


def _message_outline(message: Json) -> Outline:
    role = message["role"]
    known: dict[str, Outline] = {
        "role": KEPT,
        "content": text_or_parts(message.get("content"), role, _part_outline),
        # A function's name stays. A person's goes, as no masked form of it is valid in this field.
        "name": KEPT if role == "function" else DROPPED,
        "tool_call_id": CALL_ID,
        "tool_calls": each(message.get("tool_calls"), _call_outline),
        "function_call": _ARGUMENTS,
        "refusal": Said(role),
        "annotations": SETTING,
        "cache_control": SETTING,
        "audio": _AUDIO,
        "reasoning_content": _NO_REASONING,
        **_LEFT_OUT,
    }
    return only_known(message, known)


def _call_outline(call: Json) -> Outline:
    marks: dict[str, Outline] = {
        "id": CALL_ID,
        "function": _ARGUMENTS,
        "custom": _ARGUMENTS,
        "extra_content": _NO_SIGNATURE if at(call, "extra_content", "google") else DROPPED,
        "provider_specific_fields": DROPPED,
    }
    return only_known(call, marks, ("type", "index"))


def _part_outline(part: Json, role: str) -> Outline:
    kind = part["type"]
    if kind not in ("text", "refusal"):
        return not_text(part)
    # The text is in a field that is named as the part's type.
    return only_known(part, {"type": KEPT, kind: Said(role)}, ("cache_control", "prompt_cache_breakpoint"))
