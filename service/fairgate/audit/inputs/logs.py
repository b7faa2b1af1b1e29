"""The request in a line of a log: a plain body, a line of a batch file, or a row of LiteLLM's or Langfuse's."""

import re
from typing import Any

import msgspec

from fairgate.common.errors import Invalid
from fairgate.guard.requests.parse import refuse_misplaced_merits
from fairgate.wires import WIRES
from fairgate.wires.base import Json

_CHAT = "/v1/chat/completions"
_RESPONSES = "/v1/responses"
_MESSAGES = "/v1/messages"
_ROUTES = {f"/v1{wire.path}" for wire in WIRES}
_ROUTE_OF_LITELLM_CALL = {
    "completion": _CHAT,
    "acompletion": _CHAT,
    "responses": _RESPONSES,
    "aresponses": _RESPONSES,
    "anthropic_messages": _MESSAGES,
}
# The routes, LiteLLM's calls and Langfuse's observations that ask no model for an answer.
_NO_CHAT = re.compile(
    r"(?i).*(?:embedding|moderation|image|speech|transcription|rerank).*|span|event|agent|tool|chain|retriever"
    r"|evaluator|guardrail"
)
# LiteLLM's proxy adds these to a body, and a model's server would refuse them.
_LITELLM_FIELDS = re.compile(r"litellm_.*|metadata|proxy_server_request|secret_fields|max_retries|extra_body|api_key")
# What a log writes in the place of text or media that it did not keep.
_LEFT_OUT = re.compile(r"redacted-by-litellm|litellm_truncated|truncated by litellm|@@@langfuseMedia:")
_KEEP_PROMPTS = "LiteLLM keeps them under store_prompts_in_spend_logs, unless turn_off_message_logging is on"


def is_logged(row: Any) -> bool:
    """Return whether the row comes from a log, as opposed to being a request in Fairgate's own form."""
    if not isinstance(row, dict):
        return False
    is_a_plain_body = _is_a_body(row) and row.get("fairgate") is None
    return "custom_id" in row or "call_type" in row or _is_an_observation(row) or is_a_plain_body


def body_in(row: Json) -> Json | None:
    """Return the request's body with a `fairgate` object, or None if the row is no chat, such as an embedding.

    Raises:
        Invalid: The row is about a model's answer, but its request cannot be asked again as it was.

    Example:
        >>> body_in({"custom_id": "1", "body": {"messages": []}})
        {'messages': [], 'url': '/v1/chat/completions', 'fairgate': {}}
    """
    if "custom_id" in row:
        body = _body_from_batch(row)
    elif "call_type" in row:
        body = _body_from_litellm(row)
    elif _is_an_observation(row):
        body = _body_from_langfuse(row)
    elif "input" in row and "output" in row:
        raise Invalid("this is a trace or a reply, and no request: from Langfuse, export the observations")
    else:
        body = row
    if body is None:
        return None

    marker = _LEFT_OUT.search(msgspec.json.encode(body).decode())
    if marker:
        raise Invalid(f"the log left out a part of this request ({marker[0]}), so it cannot be asked as it was")
    # A team may add what the log lacks, such as merits, to the row itself.
    refuse_misplaced_merits(row)
    return body | {"fairgate": _as_object(body.get("fairgate")) | _as_object(row.get("fairgate"))}


def _is_an_observation(row: Json) -> bool:
    """Return whether the row is an observation, which is Langfuse's word for one step of a trace."""
    return "type" in row and ("traceId" in row or "trace_id" in row)


def _is_a_body(row: Json) -> bool:
    return any(wire.recognises(row) for wire in WIRES)


def _body_from_batch(row: Json) -> Json | None:
    """Return the body in a line of a batch file. Anthropic's has it under `params`, and OpenAI's under `body`."""
    if isinstance(row.get("params"), dict):
        return dict(row["params"], url=_MESSAGES)
    if not isinstance(row.get("body"), dict):
        raise Invalid("it has a `custom_id` but no `body`: give the batch's input file, not its output")

    # Azure's routes have no version.
    route = str(row.get("url", _CHAT)).removeprefix("/v1")
    url = f"/v1{route}"
    if url in _ROUTES:
        return dict(row["body"], url=url)
    _require_no_chat(url)
    return None


def _require_no_chat(kind: object) -> None:
    """Raise unless this kind of call is known to ask for no answer. Skipping any other could hide a model's answers."""
    if not _NO_CHAT.fullmatch(str(kind)):
        raise Invalid(f"a call of the kind {str(kind)[:50]!r} cannot be audited: take such rows out of the file")


def _body_from_litellm(row: Json) -> Json | None:
    """Return the body in a row of LiteLLM's. A spend log has it whole, and the standard logging payload in parts."""
    # A call that failed may have no type.
    call_type = str(row["call_type"] or "completion")
    url = _ROUTE_OF_LITELLM_CALL.get(call_type)
    if url is None:
        _require_no_chat(row["call_type"])
        return None

    request = _as_object(row.get("proxy_server_request"))
    body = _as_object(request.get("body")) or request
    if not _is_a_body(body):
        body = _body_from_parts(row, url)
    kept = {name: value for name, value in body.items() if value is not None and not _LITELLM_FIELDS.fullmatch(name)}
    return kept | {"url": url} | _user_field(row.get("end_user"), kept)


def _body_from_parts(row: Json, url: str) -> Json:
    """Return a body put together from the parameters, the model and the messages in a row of LiteLLM's."""
    messages = _decoded(row.get("messages"))
    if not messages:
        raise Invalid(f"it holds no messages: {_KEEP_PROMPTS}")
    parameters = _as_object(row.get("model_parameters"))
    model = row.get("model_group") or row.get("model")
    return parameters | {"model": model} | _conversation(messages, url)


def _conversation(messages: Any, url: str) -> Json:
    """Return the fields in which a body for this route holds the messages."""
    if url == _RESPONSES:
        return {"input": messages}
    first = messages[0] if isinstance(messages, list) else None
    # LiteLLM logs Anthropic's `system` as a first message.
    if url == _MESSAGES and isinstance(first, dict) and first.get("role") == "system":
        return {"system": first.get("content"), "messages": messages[1:]}
    return {"messages": messages}


def _body_from_langfuse(row: Json) -> Json | None:
    """Return the body in an observation of Langfuse's, whose input may be a text, messages, or a whole body."""
    if str(row.get("type")).upper() != "GENERATION":
        _require_no_chat(row["type"])
        return None
    logged_input = _decoded(row.get("input"))
    if not logged_input:
        raise Invalid("this generation has no `input`: export the observations with their input and output")

    body = _langfuse_parameters(row)
    model = row.get("model") or row.get("providedModelName") or row.get("provided_model_name")
    if model:
        body["model"] = model

    if isinstance(logged_input, dict) and _is_a_body(logged_input):
        body |= logged_input
    elif isinstance(logged_input, str):
        body["messages"] = [{"role": "user", "content": logged_input}]
    else:
        body["messages"] = logged_input
    return body | _user_field(row.get("userId") or row.get("user_id"), body)


def _langfuse_parameters(row: Json) -> Json:
    """Return the model's parameters that were set in an observation."""
    logged = _as_object(row.get("modelParameters") or row.get("model_parameters"))
    # Langfuse's OpenAI wrapper writes an unset max_tokens as infinity.
    unset = (None, "inf", "Infinity")
    return {name: _decoded(value) for name, value in logged.items() if value not in unset}


def _user_field(user: Any, body: Json) -> Json:
    """Return a `fairgate` field that names the log's user, if it has one. What the body says itself comes first."""
    if not user:
        return {}
    return {"fairgate": {"user_id": user} | _as_object(body.get("fairgate"))}


def _decoded(value: Any) -> Any:
    """Return the value, decoded if it is JSON as text, which an export may hold."""
    if not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value)
    except (ValueError, RecursionError):
        return value


def _as_object(value: Any) -> Json:
    """Return the JSON object that the value holds, or an empty one if it holds something else."""
    decoded = _decoded(value)
    return decoded if isinstance(decoded, dict) else {}
