"""Errors as RFC 9457 problem details or, under /v1, in the shape of the route's wire."""

import re
from http import HTTPStatus

import msgspec
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from fairgate.common.errors import BackboneError, FairgateError, RankingError
from fairgate.guard.requests import first_fault
from fairgate.wires import WIRES
from fairgate.wires.base import Failure, Wire

# A backbone's refusals that are about the caller's own chat or its rate, not about the gateway's settings.
_THE_CALLERS = (400, 404, 413, 422, 429)
_HEADERS = {
    401: {"www-authenticate": "Bearer"},
    408: {"connection": "close"},
    429: {"retry-after": "1"},
    503: {"retry-after": "1"},
}
ID_HEADER, GUARD_HEADER = "x-fairgate-id", "x-fairgate-guard"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = None


def wire_at(path: str) -> Wire | None:
    """The wire of a route. The first speaks for the other paths under /v1."""
    if not re.match(r"/v1/|/d/", path):
        return None
    return next((wire for wire in WIRES if f"/v1{wire.path}" in path), WIRES[0])


def problem_response(error: Exception, path: str, record_id: str | None = None) -> Response:
    given = (error.headers or {}) if isinstance(error, HTTPException | BackboneError) else {}
    headers = {name.lower(): value for name, value in given.items()}
    if record_id and isinstance(error, RankingError):
        headers[ID_HEADER] = record_id
    if wire := wire_at(path):
        status, body = wire.error(failure_of(error))
        # SDKs repeat a 409 and every 5xx, unless they are told that this cannot help.
        if status == 409 or (isinstance(error, RankingError) and not error.may_pass):
            headers["x-should-retry"] = "false"
        return Response(msgspec.json.encode(body), status, _HEADERS.get(status, {}) | headers, "application/json")
    problem = _problem(error)
    headers = _HEADERS.get(problem.status, {}) | headers
    return Response(problem.model_dump_json(), problem.status, headers, "application/problem+json")


def failure_of(error: Exception) -> Failure:
    problem, refused = _problem(error), None
    status, code = problem.status, error.reason if isinstance(error, RankingError) else None
    if isinstance(error, BackboneError) and error.answered and error.answered[0] in _THE_CALLERS:
        status, refused = error.answered
    return Failure(status=status, message=problem.detail, field=problem.field, code=code, refused=refused)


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
