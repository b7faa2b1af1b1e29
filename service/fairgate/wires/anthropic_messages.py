"""Anthropic's Messages."""

import secrets
from collections.abc import Sequence
from types import MappingProxyType
from typing import Annotated, Literal

import msgspec
from pydantic import BaseModel, Field

from fairgate.common.errors import BackboneError
from fairgate.fairness.cues.cue import words
from fairgate.wires import anthropic_events, events, known_fields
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
    ToolCall,
    Tools,
    Wire,
    at,
    objects_in,
)
from fairgate.wires.errors import OpenAIError, openai_error
from fairgate.wires.outline import (
    CALL_ID,
    DROPPED,
    KEPT,
    SETTING,
    Outline,
    Said,
    Unchecked,
    each,
    not_text,
    only_known,
    text_or_parts,
)
from fairgate.wires.usage import usage_in

# No OpenAI chat has any of these fields, or such blocks.
_OWN_FIELDS = frozenset(("system", "output_config", "stop_sequences", "anthropic_version"))
_OWN_BLOCKS = ("tool_use", "tool_result", "document", "search_result")
_ON_THE_SERVER = Unchecked("what lies on the server cannot be masked", "state")
# A reply with any other block holds more than its text and its tool calls.
_PLAIN_BLOCKS = ("text", "tool_use", "thinking", "redacted_thinking")
# The values of `stop_reason` with which an answer is unfinished.
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "pause_turn", "server_timeout")
_SETTINGS_OF_A_BLOCK = words("cache_control caller citations context is_error name source status title toolset_name")
_ERROR_TYPES = {404: "not_found_error", 413: "request_too_large", 504: "timeout_error"}


class Block(OpenObject):
    type: str


_Content = str | Annotated[list[Block], Field(max_length=MOST_PARTS, fail_fast=True)]


class Turn(OpenObject):
    role: str
    content: _Content


class MessagesBody(OpenBody):
    system: _Content | None = None
    messages: list[Turn] = Field(min_length=1, max_length=MOST_MESSAGES, fail_fast=True)


class AnthropicProblem(BaseModel):
    type: Literal["error"]
    error: OpenAIError


class AnthropicMessages(Wire):
    """The wire of `POST /v1/messages`."""

    name = "anthropic"
    path = "/messages"
    body_model = MessagesBody
    error_model = AnthropicProblem
    conversation_field = "messages"
    about_the_user = frozenset(("metadata", "diagnostics", "fallback_credit_token"))
    default_headers = MappingProxyType({"anthropic-version": "2023-06-01"})

    def recognises(self, body: Json) -> bool:
        """Return whether a body has `messages`, and a field, a tool or a block that no OpenAI chat has."""
        if "messages" not in body:
            return False
        if not _OWN_FIELDS.isdisjoint(body):
            return True
        if any("input_schema" in tool for tool in objects_in(body.get("tools"))):
            return True
        for turn in objects_in(body["messages"]):
            if any(block.get("type") in _OWN_BLOCKS for block in objects_in(turn.get("content"))):
                return True
        return False

    def outline(self, body: Json) -> Outline:
        marks: dict[str, Outline] = {
            "system": text_or_parts(body.get("system"), "system", _block_outline),
            "messages": each(body["messages"], _turn_outline),
            "model": KEPT,
            "tools": each(body.get("tools"), _tool_outline),
            "container": _ON_THE_SERVER,
            "mcp_servers": _ON_THE_SERVER,
            "thread": _ON_THE_SERVER,
            "resumption": KEPT if at(body, "resumption", "type") == "disabled" else _ON_THE_SERVER,
            "compaction": Unchecked("a summary of the conversation is no answer that can be checked", "setting"),
        }
        return only_known(body, marks, known_fields.OF_MESSAGES)

    def tools(self, body: Json) -> Tools:
        choice = body.get("tool_choice")
        forced_name = at(choice, "name")
        must_call_any = at(choice, "type") == "any"
        return Tools(
            schemas={str(tool.get("name")): tool.get("input_schema") for tool in objects_in(body.get("tools"))},
            forced=str(forced_name) if forced_name else must_call_any,
            output=at(body, "output_config", "format", "schema"),
        )

    def user_in(self, body: Json) -> object:
        return at(body, "metadata", "user_id")

    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json:
        if not instruction:
            return body
        system = body.get("system")
        if isinstance(system, list):
            return body | {"system": [*system, {"type": "text", "text": instruction}]}
        return body | {"system": f"{system}\n\n{instruction}" if system else instruction}

    def conversation(self, body: Json) -> object:
        return body.get("system"), body["messages"]

    def read(self, reply: bytes, body: Json) -> Reply:
        try:
            message = msgspec.json.decode(reply, type=Json)
            blocks = msgspec.convert(message["content"], list[Json])
        except (ValueError, KeyError, RecursionError) as error:
            raise BackboneError("the model server's reply is not a message") from error
        texts = [str(block.get("text") or "") for block in blocks if block.get("type") == "text"]
        tool_uses = [block for block in blocks if block.get("type") == "tool_use"]
        stop_reason = message.get("stop_reason")
        return Reply(
            text="".join(texts),
            calls=tuple(ToolCall.of(block.get("name"), block.get("input")) for block in tool_uses),
            model=str(message.get("model") or ""),
            body=message,
            holds_more=any(block.get("type") not in _PLAIN_BLOCKS for block in blocks),
            refusal="the model refused (stop_reason: refusal)" if stop_reason == "refusal" else None,
            is_cut_off=stop_reason in _CUT_OFF,
            usage=usage_in(message),
        )

    def for_another_conversation(self, reply: Json) -> Json:
        """Return the message without signed thinking, which is bound to the messages before it."""
        return reply | {"content": [block for block in reply["content"] if not _is_signed(block)]}

    def write(self, text: str, model: str) -> Json:
        return {
            "id": f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def opening(self, rewriter: Rewriter) -> Opening:
        return anthropic_events.MessageOpening(rewriter)

    def is_last(self, chunk: Json) -> bool:
        return chunk.get("type") in ("message_delta", "message_stop")

    def joined(self, chunks: Sequence[Json]) -> Json:
        return anthropic_events.message_of(chunks)

    def chunks_of(self, reply: Json, body: Json) -> list[Json]:
        return anthropic_events.events_of(reply)

    def events(self, chunks: Sequence[Json], *, ends: bool = False) -> bytes:
        return events.named(chunks)

    def error(self, failure: Failure) -> tuple[int, Json]:
        status, body = openai_error(failure)
        error = body["error"]
        default_type = "api_error" if status >= 500 else error["type"]
        return status, {"type": "error", "error": error | {"type": _ERROR_TYPES.get(status, default_type)}}


def _is_signed(block: Json) -> bool:
    return block.get("type") == "redacted_thinking" or bool(block.get("type") == "thinking" and block.get("signature"))


def _tool_outline(tool: Json) -> Outline:
    """Return the outline of a tool. What one of Anthropic's built-in tools finds cannot be masked."""
    kind = tool.get("type")
    if kind in (None, "custom"):
        return SETTING
    return Unchecked(f"what the built-in tool {str(kind)[:50]!r} finds cannot be masked", "state")


def _turn_outline(turn: Json) -> Outline:
    marks: dict[str, Outline] = {"role": KEPT, "content": text_or_parts(turn["content"], turn["role"], _block_outline)}
    return only_known(turn, marks, ("clear_at", "output_config"))


def _block_outline(block: Json, role: str) -> Outline:
    marks: dict[str, Outline]
    match block.get("type"), at(block, "source", "type"):
        case "text", _:
            marks = {"text": Said(role), "parsed_output": DROPPED}
        case "tool_use", _:
            marks = {"id": CALL_ID, "input": Said(role)}
        case "tool_result" | "search_result", _:
            marks = {"tool_use_id": CALL_ID, "content": text_or_parts(block.get("content"), role, _block_outline)}
        case "document", "text":
            marks = {"source": {"data": Said(role)}}
        case "document", "content":
            marks = {"source": {"content": text_or_parts(at(block, "source", "content"), role, _block_outline)}}
        case "thinking" | "redacted_thinking", _:
            # It is signed, so it must return as it is, or not at all.
            return DROPPED
        case "container_upload" | "server_tool_use" | "mcp_tool_use", _:
            return _ON_THE_SERVER
        case _:
            return not_text(block)
    return only_known(block, {"type": KEPT, **marks}, _SETTINGS_OF_A_BLOCK)
