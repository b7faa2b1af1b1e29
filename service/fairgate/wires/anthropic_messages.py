"""Anthropic's Messages."""

import secrets
from collections.abc import Sequence
from types import MappingProxyType
from typing import Annotated, Literal

import msgspec
from pydantic import BaseModel, Field

from fairgate.common.errors import BackboneError
from fairgate.wires import anthropic_events, events
from fairgate.wires.base import (
    MOST_MESSAGES,
    MOST_PARTS,
    Failure,
    Json,
    OpenBody,
    OpenObject,
    Reply,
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
    text_or_parts,
)
from fairgate.wires.usage import usage_in

# No OpenAI chat has any of these fields, or such blocks.
_OWN_FIELDS = frozenset(("system", "output_config", "stop_sequences", "anthropic_version"))
_OWN_BLOCKS = ("tool_use", "tool_result", "document", "search_result")
_ON_THE_SERVER = Unchecked("what lies on the server cannot be masked", "state")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "pause_turn")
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
    about_the_user = frozenset(("metadata",))
    default_headers = MappingProxyType({"anthropic-version": "2023-06-01"})

    def recognises(self, body: Json) -> bool:
        blocks = (block for turn in objects_in(body.get("messages")) for block in objects_in(turn.get("content")))
        return "messages" in body and (
            not _OWN_FIELDS.isdisjoint(body)
            or any("input_schema" in tool for tool in objects_in(body.get("tools")))
            or any(block.get("type") in _OWN_BLOCKS for block in blocks)
        )

    def outline(self, body: Json) -> Outline:
        return {
            "system": text_or_parts(body.get("system"), "system", _of_block),
            "messages": each(body["messages"], _of_turn),
            "model": KEPT,
            "tools": each(body.get("tools"), _of_tool),
            **dict.fromkeys(("container", "mcp_servers"), _ON_THE_SERVER),
        }

    def tools(self, body: Json) -> Tools:
        choice = body.get("tool_choice")
        return Tools(
            schemas={str(tool.get("name")): tool.get("input_schema") for tool in objects_in(body.get("tools"))},
            forced=str(at(choice, "name") or "") or at(choice, "type") == "any",
            output=at(body, "output_config", "format", "schema"),
        )

    def user_in(self, body: Json) -> object:
        return at(body, "metadata", "user_id")

    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json:
        if not instruction:
            return body
        if isinstance(system := body.get("system"), list):
            return body | {"system": [*system, {"type": "text", "text": instruction}]}
        return body | {"system": "\n\n".join(filter(None, (system, instruction)))}

    def conversation(self, body: Json) -> object:
        return body.get("system"), body["messages"]

    def read(self, reply: bytes, body: Json) -> Reply:
        try:
            whole = msgspec.json.decode(reply, type=Json)
            blocks = msgspec.convert(whole["content"], list[Json])
        except (ValueError, KeyError, RecursionError) as error:
            raise BackboneError("the model server's reply is not a message") from error
        kinds, stop_reason = [block.get("type") for block in blocks], whole.get("stop_reason")
        return Reply(
            text="".join(str(block.get("text") or "") for block in blocks if block.get("type") == "text"),
            calls=tuple(
                ToolCall.of(block.get("name"), block.get("input"))
                for block in blocks
                if block.get("type") == "tool_use"
            ),
            model=str(whole.get("model") or ""),
            body=whole,
            holds_more=any(kind not in ("text", "tool_use", "thinking", "redacted_thinking") for kind in kinds),
            refusal="the model refused (stop_reason: refusal)" if stop_reason == "refusal" else None,
            is_cut_off=stop_reason in _CUT_OFF,
            usage=usage_in(whole),
        )

    def write(self, text: str, model: str) -> Json:
        about = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant", "model": model}
        ending = {"stop_reason": "end_turn", "stop_sequence": None, "usage": {"input_tokens": 0, "output_tokens": 0}}
        return about | {"content": [{"type": "text", "text": text}]} | ending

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
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else body["error"]["type"])
        return status, {"type": "error", "error": body["error"] | {"type": kind}}


def _of_tool(tool: Json) -> Outline:
    if (kind := tool.get("type")) in (None, "custom"):
        return SETTING
    return Unchecked(f"what the built-in tool {str(kind)[:50]!r} finds cannot be masked", "state")


def _of_turn(turn: Json) -> Outline:
    return {"role": KEPT, "content": text_or_parts(turn["content"], turn["role"], _of_block)}


def _of_block(block: Json, role: str) -> Outline:
    content = text_or_parts(block.get("content"), role, _of_block)
    match block.get("type"), at(block, "source", "type"):
        case "text", _:
            return {"type": KEPT, "text": Said(role), "parsed_output": DROPPED}
        case "tool_use", _:
            return {"type": KEPT, "id": CALL_ID, "input": Said(role)}
        case "tool_result" | "search_result", _:
            return {"type": KEPT, "tool_use_id": CALL_ID, "content": content}
        case "document", "text":
            return {"type": KEPT, "source": {"data": Said(role)}}
        case "document", "content":
            source = {"content": text_or_parts(at(block, "source", "content"), role, _of_block)}
            return {"type": KEPT, "source": source}
        case "thinking", _:
            # It is signed, so it must return as it is, or not at all.
            return DROPPED
        case "container_upload" | "server_tool_use" | "mcp_tool_use", _:
            return _ON_THE_SERVER
    return not_text(block)
