"""OpenAI's Responses."""

import secrets
from collections.abc import Sequence
from time import time
from typing import Annotated

import msgspec
from pydantic import Field, field_validator

from fairgate.common.digest import digest
from fairgate.common.errors import BackboneError
from fairgate.wires import events, known_fields, openai_response_events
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
from fairgate.wires.errors import OpenAIProblem, openai_error
from fairgate.wires.openai_chat import ABOUT_THE_USER, ContentPart, of_tool
from fairgate.wires.outline import (
    CALL_ID,
    DROPPED,
    KEPT,
    MESSAGE_ID,
    Outline,
    Said,
    Unchecked,
    each,
    not_text,
    only_known,
    text_or_parts,
)
from fairgate.wires.usage import usage_in

_CALLS = ("function_call", "custom_tool_call")
_ON_THE_SERVER = Unchecked("what lies on the server cannot be masked: send the whole conversation as `input`", "state")
_SETTINGS_OF_AN_ITEM = ("status", "phase", "name", "namespace", "caller", "async", "async_")
_Parts = Annotated[list[ContentPart], Field(max_length=MOST_PARTS, fail_fast=True)]


class InputItem(OpenObject):
    type: str | None = None
    role: str | None = None
    content: str | _Parts | None = None


class ResponsesBody(OpenBody):
    instructions: str | None = None
    input: str | Annotated[list[InputItem], Field(max_length=MOST_MESSAGES, fail_fast=True)] | None = None
    background: bool | None = None

    @field_validator("background")
    @classmethod
    def _in_the_foreground(cls, background: bool | None) -> bool | None:
        if background:
            raise ValueError("is not supported, as the answer would not pass through the gateway")
        return background


class OpenAIResponses(Wire):
    """The wire of `POST /v1/responses`."""

    name = "responses"
    path = "/responses"
    body_model = ResponsesBody
    error_model = OpenAIProblem
    conversation_field = "input"
    about_the_user = ABOUT_THE_USER

    def recognises(self, body: Json) -> bool:
        return "input" in body

    def outline(self, body: Json) -> Outline:
        text_or_items = body.get("input")
        marks: dict[str, Outline] = {
            "instructions": Said("system"),
            "input": each(text_or_items, _item_outline) if isinstance(text_or_items, list) else Said("user"),
            "model": KEPT,
            "tools": each(body.get("tools"), of_tool),
            "previous_response_id": _ON_THE_SERVER,
            "conversation": _ON_THE_SERVER,
            "prompt": _ON_THE_SERVER,
            # vLLM's own way to continue a conversation.
            "previous_input_messages": Unchecked("only `input` can be masked", "media"),
            "multi_agent": Unchecked("what the server's agents do cannot be masked", "state"),
        }
        return only_known(body, marks, known_fields.OF_RESPONSES)

    def tools(self, body: Json) -> Tools:
        choice = body.get("tool_choice")
        forced_name = at(choice, "name")
        must_call_any = choice == "required"
        offered = []
        for tool in objects_in(body.get("tools")):
            offered += objects_in(tool.get("tools")) if tool.get("type") == "namespace" else [tool]
        return Tools(
            schemas={str(tool.get("name")): tool.get("parameters") for tool in offered},
            forced=str(forced_name) if forced_name else must_call_any,
            output=at(body, "text", "format", "schema"),
        )

    def user_in(self, body: Json) -> object:
        return body.get("user") or body.get("safety_identifier")

    def anonymous(self, body: Json) -> Json:
        """Return the body for a call that is not the user's own, with `store` off. A response is stored by default."""
        return super().anonymous(body) | {"store": False}

    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json:
        if not instruction:
            return body
        own_instructions = body.get("instructions")
        return body | {"instructions": f"{own_instructions}\n\n{instruction}" if own_instructions else instruction}

    def conversation(self, body: Json) -> object:
        return body.get("instructions"), body.get("input")

    def read(self, reply: bytes, body: Json) -> Reply:
        try:
            response = msgspec.json.decode(reply, type=Json)
            output = msgspec.convert(response["output"], list[Json])
        except (ValueError, KeyError, RecursionError) as error:
            raise BackboneError("the model server's reply is not a response") from error
        parts = []
        commentary = []
        calls = []
        for item in output:
            if item.get("type") == "message" and item.get("phase") == "commentary":
                commentary += objects_in(item.get("content"))
            elif item.get("type") == "message":
                parts += objects_in(item.get("content"))
            elif item.get("type") in _CALLS:
                calls.append(ToolCall.of(item.get("name"), item.get("arguments") or item.get("input")))
        return Reply(
            text=_text_in(parts),
            commentary=_text_in(commentary),
            calls=tuple(calls),
            model=str(response.get("model") or ""),
            body=response,
            holds_more=any(item.get("type") not in ("message", "reasoning", *_CALLS) for item in output),
            refusal=_refusal_in(response, parts),
            is_cut_off=response.get("status") not in (None, "completed"),
            usage=usage_in(response),
        )

    def for_another_conversation(self, reply: Json) -> Json:
        """Return the response without sealed reasoning.

        OpenAI ties the ids of the other items to that, and refuses them without it. So they get new ones.
        """
        kept = [item for item in reply["output"] if not _is_sealed(item)]
        if len(kept) == len(reply["output"]):
            return reply
        return reply | {"output": [_with_a_new_id(item) for item in kept]}

    def write(self, text: str, model: str) -> Json:
        id = secrets.token_hex(12)
        part = {"type": "output_text", "text": text, "annotations": []}
        message = {"type": "message", "id": f"msg_{id}", "role": "assistant", "status": "completed", "content": [part]}
        return {
            "id": f"resp_{id}",
            "object": "response",
            "created_at": int(time()),
            "status": "completed",
            "model": model,
            "output": [message],
        }

    def opening(self, rewriter: Rewriter) -> Opening:
        return openai_response_events.ResponseOpening(rewriter)

    def chunk_of(self, event: Json) -> Json:
        if event.get("type") == "response.failed":
            raise ValueError(str(at(event, "response", "error")))
        return event

    def is_last(self, chunk: Json) -> bool:
        return chunk.get("type") in ("response.completed", "response.incomplete")

    def joined(self, chunks: Sequence[Json]) -> Json:
        last_chunk = next(filter(self.is_last, chunks))
        response: Json = last_chunk["response"]
        # The last event need not repeat the items.
        streamed_items = [chunk["item"] for chunk in chunks if chunk.get("type") == "response.output_item.done"]
        return response | {"output": at(response, "output") or streamed_items}

    def chunks_of(self, reply: Json, body: Json) -> list[Json]:
        return openai_response_events.events_of(reply)

    def events(self, chunks: Sequence[Json], *, ends: bool = False) -> bytes:
        return events.named(map(_as_event, chunks))

    def error(self, failure: Failure) -> tuple[int, Json]:
        return openai_error(failure)


def _text_in(parts: list[Json]) -> str:
    return "".join(str(part.get("text") or "") for part in parts if part.get("type") == "output_text")


def _is_sealed(item: Json) -> bool:
    """Return whether an item is reasoning that is encrypted, or lies on the server. An anchor is never stored there."""
    return item.get("type") == "reasoning" and bool(item.get("encrypted_content") or not item.get("content"))


def _with_a_new_id(item: Json) -> Json:
    """Return an item with an id that is made from its own, and so is the same in each event of a stream."""
    if not item.get("id"):
        return item
    prefix = str(item["id"]).partition("_")[0]
    return item | {"id": f"{prefix}_{digest(item['id'], size=12).hex()}"}


def _refusal_in(response: Json, parts: list[Json]) -> str | None:
    """Return why the model or a filter declined, if one did. `parts` are those of the response's messages."""
    refusals = " ".join(str(part.get("refusal") or "") for part in parts)
    one_line = " ".join(refusals.split())
    if one_line:
        return f"the model refused: {one_line[:200]}"
    if at(response, "incomplete_details", "reason") == "content_filter":
        return "the model's content filter withheld the answer (content_filter)"
    return None


def _as_event(chunk: Json) -> Json:
    """Return a chunk as it is, and the body of an error as an event that has its fields twice.

    The protocol has them at the top of the event, while OpenAI's SDK raises only for an event that has an `error`.
    """
    if not chunk.get("error"):
        return chunk
    error: Json = chunk["error"]
    return chunk | error | {"type": "error"}


def _item_outline(item: Json) -> Outline:
    kind = item.get("type") or "message"
    role = item.get("role")
    # An item's `id` may lead a server to what it has stored.
    marks: dict[str, Outline] = {"type": KEPT, "id": DROPPED, "call_id": CALL_ID}
    if kind == "message" and role:
        marks |= {"role": KEPT, "content": text_or_parts(item.get("content"), role, _part_outline)}
        # vLLM refuses an earlier reply that has no id.
        if role == "assistant":
            marks["id"] = MESSAGE_ID
    elif kind in _CALLS:
        marks |= {"arguments": Said("assistant"), "input": Said("assistant"), "parsed_arguments": DROPPED}
    elif kind.removesuffix("_output") in _CALLS:
        marks["output"] = text_or_parts(item.get("output"), "tool", _part_outline)
    else:
        return DROPPED if kind == "reasoning" else _ON_THE_SERVER
    return only_known(item, marks, _SETTINGS_OF_AN_ITEM)


def _part_outline(part: Json, role: str) -> Outline:
    if part.get("type") not in ("input_text", "output_text", "text", "refusal"):
        return not_text(part)
    # Log probabilities spell a text out in pieces, and `parsed` is an SDK's copy of it.
    marks: dict[str, Outline] = {
        "type": KEPT,
        "text": Said(role),
        "refusal": Said(role),
        "logprobs": DROPPED,
        "parsed": DROPPED,
    }
    return only_known(part, marks, ("annotations", "prompt_cache_breakpoint", "cache_control"))
