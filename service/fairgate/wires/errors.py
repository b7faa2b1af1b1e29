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
    status = 400 if failure.status == 422 and failure.refused is None else failure.status
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    said = {"message": failure.message, "type": kind, "param": failure.field, "code": failure.code}
    return status, {"error": said | _backbones_words(failure.refused or b"")}


def _backbones_words(body: bytes) -> dict[str, str]:
    """Callers act on its `code`, such as `context_length_exceeded`."""
    try:
        said = msgspec.json.decode(body)
        # Gemini has an array around it, and an older vLLM no `error`.
        said = said[0] if isinstance(said, list) else said
        said = said.get("error", said)
        return {name: str(said[name])[:2000] for name in OpenAIError.model_fields if said.get(name) is not None}
    except (ValueError, AttributeError, IndexError, RecursionError):
        return {}
