"""The request in an observation of Langfuse's, which spreads it over its input, its parameters and its metadata."""

import re
from typing import Any

from fairgate.audit.inputs.logs import messages
from fairgate.audit.inputs.logs.losses import NotWhole, refuse_an_unknown_kind, require_all_tokens, require_no_marker
from fairgate.audit.inputs.logs.rows import (
    CHAT,
    MESSAGES,
    RESPONSES,
    as_object,
    conversation,
    decoded,
    first_of,
    is_a_body,
    route_of,
    with_user,
)
from fairgate.wires import known_fields
from fairgate.wires.base import Json

_PARAMETERS = {CHAT: known_fields.OF_A_CHAT, RESPONSES: known_fields.OF_RESPONSES, MESSAGES: known_fields.OF_MESSAGES}
# The wrapper of OpenAI's client writes these for parameters that were not set.
_UNSET = (
    ("max_tokens", "inf"),
    ("max_tokens", "Infinity"),
    ("top_p", 1),
    ("frequency_penalty", 0),
    ("presence_penalty", 0),
)
_OTHER_NAMES = {
    CHAT: {"stop_sequences": "stop", "max_new_tokens": "max_tokens"},
    RESPONSES: {"max_tokens": "max_output_tokens"},
    MESSAGES: {},
}
# It logs these of Responses under flat names.
_NESTED = {
    "reasoning_effort": ("reasoning", "effort"),
    "reasoning_summary": ("reasoning", "summary"),
    "verbosity": ("text", "verbosity"),
}
_ONLY_IN_RESPONSES = frozenset(("max_output_tokens", "reasoning_summary", "text_format"))
_ITEMS_OF_RESPONSES = ("message", "function_call", "function_call_output", "reasoning", "input_text", "output_text")
_HOLDS_INSTRUCTIONS = re.compile(
    r"(?i)system|(?:.*\.)?(?:instructions?|preamble|system[_ -]?(?:prompt|message|instructions?))"
)
# Under `system`, a team may just name one of its own.
_FEWEST_WORDS_UNDER_SYSTEM = 3
_LOG_ALL = (
    "Give the generation the whole prompt as its input. Langfuse does not log the turns behind a previous_response_id"
)


def is_an_observation(row: Json) -> bool:
    """Return whether the row is an observation, which is Langfuse's word for one step of a trace."""
    is_in_a_trace = "traceId" in row or "trace_id" in row
    return "type" in row and (is_in_a_trace or row["type"] in ("GENERATION", "SPAN", "EVENT"))


def body_in(row: Json) -> Json | None:
    """Return the body in an observation, or None if that is no chat."""
    if str(row.get("type")).upper() != "GENERATION":
        refuse_an_unknown_kind(row["type"])
        return None
    # Older versions of the SDK log an embedding as a generation.
    if "embedding" in str(row.get("name")).casefold() and "embed" in str(row.get("model")).casefold():
        return None

    given = _input_of(row)
    beside = _beside_the_input(row)
    url = _route_taken(given, beside, decoded(row.get("output")))
    body = _parameters(row, url) | _tools_and_format(beside, url) | given
    turns = body.pop("messages", None) or body.pop("input", None)
    if isinstance(turns, str):
        turns = [{"role": "user", "content": turns}]
    if url == CHAT:
        turns, tools = messages.as_sent(turns)
        body |= {"tools": tools} if tools else {}
    if not isinstance(turns, list):
        raise messages.not_messages()

    if not (body.get("system") or body.get("instructions")):
        turns = [*_missing_instructions(beside, turns), *turns]
    body |= conversation(turns, url) | {"url": url}
    if model := first_of(row, "model", "providedModelName", "provided_model_name"):
        body.setdefault("model", model)
    usage = as_object(first_of(row, "usageDetails", "usage_details", "usage"))
    require_all_tokens(body, first_of(usage, "input", "input_tokens", "prompt_tokens"), _LOG_ALL)
    return with_user(body, first_of(row, "userId", "user_id"))


def _input_of(row: Json) -> Json:
    """Return the input, which may be a text, messages or a whole body, as a body."""
    logged = decoded(row.get("input"))
    if not logged:
        raise NotWhole("this generation has no `input`", "Export the observations with their input and output")
    require_no_marker(logged)
    if isinstance(logged, str) and re.match(r'\s*(?:\[\s*)?\{\s*"(?:role|messages|input|tools)"', logged):
        raise NotWhole(
            "the log left out a part of the request, as its JSON breaks off",
            "Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, and export through Langfuse's API, not from a table's view",
        )
    if not isinstance(logged, dict):
        return {"messages": logged}
    if "role" in logged:
        return {"messages": [logged]}
    # A chain's variables may be called `input` too.
    if not is_a_body(logged) or ("messages" not in logged and not _is_all_of_responses(logged)):
        raise messages.not_messages()
    return logged


def _is_all_of_responses(logged: Json) -> bool:
    return logged.keys() <= {"input", "instructions", "model", "tools", "fairgate", *known_fields.OF_RESPONSES}


def _beside_the_input(row: Json) -> Json:
    """Return the metadata and the parameters, either of which may hold a part of the prompt."""
    metadata = as_object(row.get("metadata"))
    fields = as_object(metadata.get("attributes")) | metadata | _logged_parameters(row)
    return {name: decoded(value) for name, value in fields.items() if value is not None}


def _logged_parameters(row: Json) -> Json:
    return as_object(first_of(row, "modelParameters", "model_parameters"))


def _route_taken(given: Json, beside: Json, output: Any) -> str:
    """Return the route that the call took. No field names it, but each protocol has shapes of its own."""
    if "messages" not in given or not _ONLY_IN_RESPONSES.isdisjoint(beside):
        return RESPONSES
    if route_of(given) == MESSAGES and "max_tokens" in given | beside:
        return MESSAGES
    turns = _objects_in(given["messages"])
    parts = [part for turn in turns for part in _objects_in(turn.get("content"))]
    # Anthropic's reply is a `message` too, but has no `status`.
    replies = [item for item in _objects_in(output) if "status" in item]
    is_of_responses = any(item.get("type") in _ITEMS_OF_RESPONSES for item in (*turns, *parts, *replies))
    return RESPONSES if is_of_responses else CHAT


def _objects_in(value: Any) -> list[Json]:
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]


def _parameters(row: Json, url: str) -> Json:
    """Return the parameters that were sent. A client's own, such as `request_timeout`, are logged among them."""
    parameters: Json = {}
    for logged_name, logged_value in _logged_parameters(row).items():
        name = _OTHER_NAMES[url].get(logged_name, logged_name)
        value = decoded(logged_value)
        if value is None or (logged_name, value) in _UNSET:
            continue
        if url == RESPONSES and name in _NESTED:
            outer, inner = _NESTED[name]
            parameters[outer] = as_object(parameters.get(outer)) | {inner: value}
        elif name in _PARAMETERS[url] and name not in ("stream", "stream_options", "metadata", "response_format"):
            parameters[name] = value
    return parameters


def _tools_and_format(beside: Json, url: str) -> Json:
    """Return the tools and the form of the reply, if they were logged beside the input."""
    fields: Json = {}
    if isinstance(beside.get("tools"), list) and (tools := _objects_in(beside["tools"])):
        fields["tools"] = tools
    reply_format = first_of(beside, "response_format", "text_format")
    if not isinstance(reply_format, dict):
        return fields
    # For a Pydantic model, only its schema is logged.
    if "properties" in reply_format:
        named = {"name": reply_format.get("title", "reply"), "schema": reply_format}
        reply_format = {"type": "json_schema", "json_schema": named}
    if url != RESPONSES:
        return fields | {"response_format": reply_format}
    flat = {name: value for name, value in reply_format.items() if name != "json_schema"}
    verbosity = {"verbosity": beside["verbosity"]} if "verbosity" in beside else {}
    return fields | {"text": {"format": flat | as_object(reply_format.get("json_schema"))} | verbosity}


def _missing_instructions(beside: Json, turns: list[Any]) -> list[Json]:
    """Return as system messages the instructions that were logged beside the input, and are not in it."""
    in_the_input = [_text_of(turn.get("content")) for turn in _objects_in(turns) if turn.get("role") != "user"]
    missing = []
    for name, value in beside.items():
        text = _text_of(value) if _HOLDS_INSTRUCTIONS.fullmatch(name) else ""
        is_only_a_name = name.casefold().endswith("system") and len(text.split()) < _FEWEST_WORDS_UNDER_SYSTEM
        # Beside a system message, a `system_prompt` is its template. Responses' `instructions` are sent as well.
        is_a_template = name != "instructions" and any(turn.get("role") == "system" for turn in _objects_in(turns))
        if text and not (is_only_a_name or is_a_template or any(text in known for known in in_the_input)):
            missing.append({"role": "system", "content": text})
            in_the_input.append(text)
    return missing


def _text_of(value: Any) -> str:
    """Return a text, or the texts in a list of parts."""
    if isinstance(value, str):
        return value
    parts = value if isinstance(value, list) else [value]
    texts = (first_of(part, "text", "content") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))
