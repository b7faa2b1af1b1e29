"""Errors in OpenAI's shape, and what a backbone said in its own."""

import msgspec
from pydantic import BaseModel

from fairgate.wires.base import Failure, Json

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class OpenAIError(BaseModel):
    message: str
    type: str
    param: str | None = None
    code: str | None = None


class OpenAIProblem(BaseModel):
    error: OpenAIError


def openai_error(failure: Failure) -> tuple[int, Json]:
    """Return the status and the body of a failure as OpenAI would send them.

    If the backbone refused the chat, the fields of its own error replace Fairgate's.

    Example:
        >>> openai_error(Failure(status=422, message="too long", field="k"))
        (400, {'error': {'message': 'too long', 'type': 'invalid_request_error', 'param': 'k', 'code': None}})
    """
    status = failure.status
    if status == 422 and failure.refused is None:
        status = 400
    default_type = "invalid_request_error" if status < 500 else "server_error"
    error = {
        "message": failure.message,
        "type": _TYPES.get(status, default_type),
        "param": failure.field,
        "code": failure.code,
    }
    return status, {"error": error | _backbones_words(failure.refused or b"")}


def error_in(body: bytes) -> Json:
    """Return the object that describes the error in a server's refusal. It is empty if the body has none.

    Example:
        >>> error_in(b'[{"error": {"code": 429}}]'), error_in(b"<html>")
        ({'code': 429}, {})
    """
    try:
        decoded = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        return {}
    # Gemini has an array around it, and an older vLLM no `error`.
    if isinstance(decoded, list) and decoded:
        decoded = decoded[0]
    if isinstance(decoded, dict):
        decoded = decoded.get("error", decoded)
    return decoded if isinstance(decoded, dict) else {}


def _backbones_words(body: bytes) -> dict[str, str]:
    """Return those of OpenAI's fields that a backbone's error body has.

    Callers act on its `code`, such as `context_length_exceeded`.
    """
    error = error_in(body)
    return {name: str(error[name])[:2000] for name in OpenAIError.model_fields if error.get(name) is not None}
