"""What the rows of all exporters have in common."""

from typing import Any

import msgspec

from fairgate.wires import WIRES
from fairgate.wires.base import Json

CHAT = "/v1/chat/completions"
RESPONSES = "/v1/responses"
MESSAGES = "/v1/messages"


def is_a_body(row: Json) -> bool:
    """Return whether an object may be the body of a request to a model, in any protocol."""
    return route_of(row) is not None


def route_of(body: Json) -> str | None:
    """Return the route of the protocol that a body seems to be of."""
    return next((f"/v1{wire.path}" for wire in reversed(WIRES) if wire.recognises(body)), None)


def decoded(value: Any) -> Any:
    """Return the value, decoded if it is JSON as text, which an export may hold."""
    if not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value)
    except (ValueError, RecursionError):
        return value


def as_object(value: Any) -> Json:
    """Return the JSON object that the value holds, or an empty one if it holds something else."""
    held = decoded(value)
    return held if isinstance(held, dict) else {}


def first_of(row: Json, *names: str) -> Any:
    """Return the first of these fields that is filled. An API and an export may spell one field differently."""
    return next((row[name] for name in names if row.get(name)), None)


def conversation(messages: Any, url: str) -> Json:
    """Return the fields in which a body for this route holds the messages."""
    if url == RESPONSES:
        return {"input": messages}
    first = messages[0] if isinstance(messages, list) and messages else None
    # Exporters log Anthropic's `system` as a first message.
    if url == MESSAGES and isinstance(first, dict) and first.get("role") == "system":
        return {"system": first.get("content"), "messages": messages[1:]}
    return {"messages": messages}


def with_user(body: Json, user: Any) -> Json:
    """Return the body with the log's user, if it has one. What the body says itself comes first."""
    if not user:
        return body
    return body | {"fairgate": {"user_id": user} | as_object(body.get("fairgate"))}
