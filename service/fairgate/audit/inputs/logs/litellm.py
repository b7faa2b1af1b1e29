"""The request in a row of LiteLLM's. A spend log has it whole, and the standard logging payload in parts."""

import re

from fairgate.audit.inputs.logs.losses import NotWhole, refuse_an_unknown_kind, require_all_tokens
from fairgate.audit.inputs.logs.rows import (
    CHAT,
    MESSAGES,
    RESPONSES,
    as_object,
    conversation,
    decoded,
    is_a_body,
    with_user,
)
from fairgate.wires.base import Json

_ROUTES_BY_CALL = {
    "completion": CHAT,
    "acompletion": CHAT,
    "responses": RESPONSES,
    "aresponses": RESPONSES,
    "anthropic_messages": MESSAGES,
}
# LiteLLM reads these itself, and a model's server would refuse them.
_OWN_FIELDS = re.compile(
    r"litellm_.*|metadata|proxy_server_request|secret_fields|(?:max|num)_retries|extra_(?:body|headers)|headers"
    r"|api_(?:key|base|version)|(?:request_|stream_)?timeout|caching|cache|guardrails|tags|drop_params|no-log"
    r"|(?:context_window_|content_policy_)?fallbacks|allowed_openai_params|provider_specific_header"
)
_KEEP_PROMPTS = (
    "Turn on LiteLLM's store_prompts_in_spend_logs. Export from /spend/logs or the table, as /spend/logs/v2 has no "
    "prompts"
)
_KEEP_ALL_TURNS = "Unset LiteLLM's spend_logs_prompt_storage, whose latest_turn keeps only the last message"


def body_in(row: Json) -> Json | None:
    """Return the body in a row, or None if the row is no chat."""
    # A call that failed may have no type.
    url = _ROUTES_BY_CALL.get(str(row["call_type"] or "completion"))
    if url is None:
        refuse_an_unknown_kind(row["call_type"])
        return None

    request = as_object(row.get("proxy_server_request"))
    logged = as_object(request.get("body")) or request
    if _is_only_the_latest_turn(logged):
        raise NotWhole("the log holds only the last message, and no system prompt or earlier turn", _KEEP_ALL_TURNS)
    if not is_a_body(logged):
        logged = _body_from_parts(row, url)
    sent = logged | as_object(logged.get("extra_body"))
    body = {name: value for name, value in sent.items() if value is not None and not _OWN_FIELDS.fullmatch(name)}
    body["url"] = url
    # A prompt that the server keeps can be asked for again by its id.
    if body.keys().isdisjoint(("previous_response_id", "conversation", "prompt")):
        require_all_tokens(body, row.get("prompt_tokens"), _KEEP_ALL_TURNS)
    return with_user(body, row.get("end_user"))


def _is_only_the_latest_turn(logged: Json) -> bool:
    """Return whether it is what `latest_turn` leaves. A whole request has the `metadata` that the proxy adds."""
    turns = logged.get("messages") or logged.get("input")
    has_one_turn = isinstance(turns, list) and len(turns) == 1
    return has_one_turn and logged.keys() <= {"model", "messages", "input", "originating_request_masked"}


def _body_from_parts(row: Json, url: str) -> Json:
    """Return a body put together from the parameters, the model and the messages."""
    messages = decoded(row.get("messages"))
    if not messages:
        raise NotWhole("it holds no messages", _KEEP_PROMPTS)
    model = row.get("model_group") or row.get("model")
    return as_object(row.get("model_parameters")) | {"model": model} | conversation(messages, url)
