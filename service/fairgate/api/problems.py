"""Errors as RFC 9457 problem details or, on OpenAI's routes, in its shape."""

from http import HTTPStatus

import msgspec
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from fairgate.errors import BackboneError, FairgateError, RankingError
from fairgate.requests import first_fault

# A backbone's refusals that are about the caller's own chat or its rate, not about the gateway's settings.
_THE_CALLERS = (400, 404, 413, 422, 429)
_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = None


class OpenAIError(BaseModel):
    message: str
    type: str
    param: str | None = None
    code: str | None = None


class OpenAIProblem(BaseModel):
    error: OpenAIError


def is_openai(path: str) -> bool:
    return path.startswith("/v1/")


def problem_response(error: Exception, path: str) -> Response:
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if is_openai(path):
        status, openai = openai_problem(error)
        # The SDK repeats a 409 and every 5xx, unless it is told that this cannot help.
        if status == 409 or (isinstance(error, RankingError) and not error.may_pass):
            headers["x-should-retry"] = "false"
        return Response(openai.model_dump_json(), status, headers | _HEADERS.get(status, {}), "application/json")
    problem = _problem(error)
    headers |= _HEADERS.get(problem.status, {})
    return Response(problem.model_dump_json(), problem.status, headers, "application/problem+json")


def openai_problem(error: Exception) -> tuple[int, OpenAIProblem]:
    problem = _problem(error)
    status, code = (
        400 if problem.status == 422 else problem.status,
        error.reason if isinstance(error, RankingError) else None,
    )
    said = {"message": problem.detail, "param": problem.field, "code": code}
    if isinstance(error, BackboneError) and error.answered and error.answered[0] in _THE_CALLERS:
        status, said = error.answered[0], said | _backbones_words(error.answered[1])
    kind = _OPENAI_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return status, OpenAIProblem(error=OpenAIError.model_validate({"type": kind} | said))


def _backbones_words(body: bytes) -> dict[str, str]:
    """Callers act on its `code`, such as `context_length_exceeded`. An older vLLM has no `error` around it."""
    try:
        said = msgspec.json.decode(body)
        said = said.get("error", said)
        return {name: str(said[name])[:2000] for name in OpenAIError.model_fields if said.get(name) is not None}
    except (ValueError, AttributeError, RecursionError):
        return {}


def _problem(error: Exception) -> Problem:
    field = None
    if isinstance(error, FairgateError):
        status, detail, field = error.status, str(error), error.field
    elif isinstance(error, HTTPException):
        status, detail = error.status_code, error.detail
    elif isinstance(error, ValidationError | RequestValidationError):
        path, message = first_fault(error.errors())
        status, field = 422, path or "body"
        detail = f"{field}: {message}"
    else:
        status, detail = 500, "an internal error occurred; it is in the gateway's log"
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field)
