"""Errors as RFC 9457 problem details."""

from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from fairgate.errors import FairgateError

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = None


def problem_response(error: Exception) -> Response:
    field, headers = None, {}
    if isinstance(error, FairgateError):
        status, detail, field = error.status, str(error), error.field
    elif isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, dict(error.headers or {})
    elif isinstance(error, ValidationError | RequestValidationError):
        # Of a union's complaints, the one that got furthest is about what the caller meant.
        errors = list(error.errors())
        first = max((e for e in errors if e["loc"][:2] == errors[0]["loc"][:2]), key=lambda e: len(e["loc"]))
        field = ".".join(str(part) for part in first["loc"] if not _is_union_tag(part)) or "body"
        status, detail = 422, f"{field}: {first['msg'].removeprefix('Value error, ')}"
    else:
        status, detail = 500, "an internal error occurred; it is in the gateway's log"
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field)
    return Response(problem.model_dump_json(), status, headers | _HEADERS.get(status, {}), "application/problem+json")


def _is_union_tag(part: object) -> bool:
    return isinstance(part, str) and (part.startswith(("constrained-", "list[")) or part in ("InlineItem", "bool"))
