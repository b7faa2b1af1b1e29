"""The request in a line of a log: a plain body, a line of a batch file, or a row of LiteLLM's or Langfuse's."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from fairgate.common.errors import Invalid
from fairgate.wires import WIRES
from fairgate.wires.base import Json

_CHAT, _RESPONSES, _MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
_ROUTES = {f"/v1{wire.path}" for wire in WIRES}
_LITELLM_CALLS = {
    **dict.fromkeys(("completion", "acompletion"), _CHAT),
    **dict.fromkeys(("responses", "aresponses"), _RESPONSES),
    "anthropic_messages": _MESSAGES,
}
# The routes, LiteLLM's calls and Langfuse's observations that ask no model for an answer.
_NO_CHAT = re.compile(
    r"(?i).*(?:embedding|moderation|image|speech|transcription|rerank).*|span|event|agent|tool|chain|retriever"
    r"|evaluator|guardrail"
)
# LiteLLM's proxy adds these to a body, and a model's server would refuse them.
_LITELLM_FIELDS = re.compile(r"litellm_.*|metadata|proxy_server_request|secret_fields|max_retries|extra_body|api_key")
_LEFT_OUT = re.compile(r"redacted-by-litellm|litellm_truncated|truncated by litellm|@@@langfuseMedia:")
_KEEP_PROMPTS = "LiteLLM keeps them under store_prompts_in_spend_logs, unless turn_off_message_logging is on"


def is_logged(row: Any) -> bool:
    """Whether it is anything but a request of Fairgate's own."""
    if not isinstance(row, dict) or row.get("fairgate") is not None:
        return False
    return "custom_id" in row or "call_type" in row or _is_an_observation(row) or _is_a_body(row)


def body_in(row: Json) -> Json | None:
    """The body, with a `fairgate` object. There is none in a row about something else, such as an embedding."""
    if "custom_id" in row:
        body = _of_a_batch(row)
    elif "call_type" in row:
        body = _of_litellm(row)
    elif _is_an_observation(row):
        body = _of_langfuse(row)
    elif row.keys() >= {"input", "output"}:
        raise Invalid("this is a trace or a reply, and no request: from Langfuse, export the observations")
    else:
        body = row
    if body is None:
        return None
    if marker := _LEFT_OUT.search(msgspec.json.encode(body).decode()):
        raise Invalid(f"the log left out a part of this request ({marker[0]}), so it cannot be asked as it was")
    return body | {"fairgate": body.get("fairgate") or {}}


def _is_an_observation(row: Json) -> bool:
    return "type" in row and ("traceId" in row or "trace_id" in row)


def _is_a_body(row: Json) -> bool:
    return any(wire.recognises(row) for wire in WIRES)


def _of_a_batch(row: Json) -> Json | None:
    if isinstance(row.get("params"), dict):
        return dict(row["params"], url=_MESSAGES)
    if not isinstance(row.get("body"), dict):
        raise Invalid("it has a `custom_id` but no `body`: give the batch's input file, not its output")
    # Azure's routes have no version.
    url = f"/v1{str(row.get('url', _CHAT)).removeprefix('/v1')}"
    if url in _ROUTES:
        return dict(row["body"], url=url)
    _require_no_chat(url)
    return None


def _require_no_chat(kind: object) -> None:
    """A model's answers must not go unaudited behind a note."""
    if not _NO_CHAT.fullmatch(str(kind)):
        raise Invalid(f"a call of the kind {str(kind)[:50]!r} cannot be audited: take such rows out of the file")


def _of_litellm(row: Json) -> Json | None:
    """A spend log has the body as it came. The standard logging payload has its parts."""
    # A call that failed may have no type.
    if (url := _LITELLM_CALLS.get(str(row["call_type"] or "completion"))) is None:
        _require_no_chat(row["call_type"])
        return None
    body = _object(row.get("proxy_server_request"))
    if not _is_a_body(body := _object(body.get("body")) or body):
        if not (messages := _decoded(row.get("messages"))):
            raise Invalid(f"it holds no messages: {_KEEP_PROMPTS}")
        body = _object(row.get("model_parameters")) | {"model": row.get("model_group") or row.get("model")}
        body |= _conversation(messages, url)
    kept = {name: one for name, one in body.items() if one is not None and not _LITELLM_FIELDS.fullmatch(name)}
    return kept | {"url": url} | _asked_by(row.get("end_user"), kept)


def _conversation(messages: Any, url: str) -> Json:
    if url == _RESPONSES:
        return {"input": messages}
    first = messages[0] if isinstance(messages, list) else None
    # LiteLLM logs Anthropic's `system` as a first message.
    if url == _MESSAGES and isinstance(first, dict) and first.get("role") == "system":
        return {"system": first.get("content"), "messages": messages[1:]}
    return {"messages": messages}


def _of_langfuse(row: Json) -> Json | None:
    if str(row.get("type")).upper() != "GENERATION":
        _require_no_chat(row["type"])
        return None
    given = _decoded(row.get("input"))
    if not given:
        raise Invalid("this generation has no `input`: export the observations with their input and output")
    if not (isinstance(given, dict) and _is_a_body(given)):
        given = {"messages": [{"role": "user", "content": given}] if isinstance(given, str) else given}
    logged = _object(row.get("modelParameters") or row.get("model_parameters"))
    # Its OpenAI wrapper writes an unset max_tokens as infinity.
    parameters = {name: _decoded(one) for name, one in logged.items() if one not in (None, "inf", "Infinity")}
    model = next(filter(None, map(row.get, ("model", "providedModelName", "provided_model_name"))), None)
    body = parameters | ({"model": model} if model else {}) | given
    return body | _asked_by(row.get("userId") or row.get("user_id"), body)


def _asked_by(user: Any, body: Json) -> Json:
    return {"fairgate": {"user_id": user} | _object(body.get("fairgate"))} if user else {}


def _decoded(value: Any) -> Any:
    """An export may hold JSON as text."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(value) if isinstance(value, str) else value
    return value


def _object(value: Any) -> Json:
    return found if isinstance(found := _decoded(value), dict) else {}
