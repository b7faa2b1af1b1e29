"""Messages as LangChain and OpenTelemetry log them, put back into the form that a chat has."""

from typing import Any

import msgspec

from fairgate.audit.inputs.logs.losses import NotWhole
from fairgate.wires.base import Json

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
_KNOWN_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
# LangChain keeps these for itself.
_NEVER_SENT = (
    "additional_kwargs",
    "invalid_tool_calls",
    "response_metadata",
    "usage_metadata",
    "example",
    "type",
    "id",
)
_LOG_THE_MESSAGES = "Log the messages that the model was sent as the generation's input, as Langfuse's integrations do"


def not_messages() -> NotWhole:
    """Return the error for an input in a form that is not known."""
    return NotWhole("its input is not a list of messages in a known form", _LOG_THE_MESSAGES)


def as_sent(logged: Any) -> tuple[list[Json], list[Json]]:
    """Return the messages, and the tools that were logged among them.

    Example:
        >>> as_sent([{"role": "user", "parts": [{"type": "text", "content": "Hello"}]}])
        ([{'role': 'user', 'content': 'Hello'}], [])
    """
    if not (isinstance(logged, list) and all(isinstance(entry, dict) for entry in logged)):
        raise not_messages()
    messages: list[Json] = []
    tools = []
    for entry in logged:
        role = str(entry.get("role") or entry.get("type"))
        role = _ROLES.get(role, role)
        if role not in _KNOWN_ROLES:
            raise not_messages()
        if role == "tool" and "tool_call_id" not in entry and isinstance(entry.get("content"), dict):
            tools.append(_tool(entry["content"]))
        elif "parts" in entry:
            messages += _from_parts(role, entry["parts"])
        else:
            messages.append(_message(role, entry))
    return messages, tools


def _tool(definition: Json) -> Json:
    """Return a tool that LangChain logged as a message. It is in the form of the model's maker."""
    if "input_schema" in definition:
        function = {name: definition[name] for name in ("name", "description") if name in definition}
        return {"type": "function", "function": function | {"parameters": definition["input_schema"]}}
    if "type" not in definition:
        raise not_messages()
    return definition


def _message(role: str, logged: Json) -> Json:
    message = {name: value for name, value in logged.items() if value is not None and name not in _NEVER_SENT}
    message["role"] = role
    calls = message.pop("tool_calls", None)
    if calls and isinstance(calls, list):
        message["tool_calls"] = [_tool_call(call) for call in calls]
    content = message.get("content")
    # Vercel's SDK has parts such as `tool-call`, which no server takes.
    has_foreign_parts = isinstance(content, list) and any(
        not isinstance(part, dict) or "-" in str(part.get("type", "-")) for part in content
    )
    if has_foreign_parts or (role == "tool" and "tool_call_id" not in message):
        raise not_messages()
    return message


def _tool_call(logged: Any) -> Json:
    if not isinstance(logged, dict):
        raise not_messages()
    if "function" in logged or "custom" in logged:
        return logged
    arguments = _as_text(logged.get("args", logged.get("arguments", {})))
    return {
        "id": logged.get("id"),
        "type": "function",
        "function": {"name": logged.get("name"), "arguments": arguments},
    }


def _from_parts(role: str, parts: Any) -> list[Json]:
    """Return the messages in the `parts` of OpenTelemetry's conventions. Each result of a tool is one of its own."""
    if not (isinstance(parts, list) and all(isinstance(part, dict) for part in parts)):
        raise not_messages()
    texts = []
    calls = []
    results = []
    for part in parts:
        kind = part.get("type", "text")
        text = part.get("content", part.get("text"))
        if kind == "text" and isinstance(text, str):
            texts.append(text)
        elif kind == "tool_call":
            calls.append(_tool_call(part))
        elif kind == "tool_call_response":
            result = _as_text(part.get("response", part.get("result")))
            results.append({"role": "tool", "tool_call_id": part.get("id"), "content": result})
        else:
            raise NotWhole(
                "a message has a part that is neither text nor a tool's", "Log such requests as plain bodies"
            )
    if not (texts or calls):
        return results
    message: Json = {"role": role, "content": "\n".join(texts)}
    return [*results, message | {"tool_calls": calls} if calls else message]


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
