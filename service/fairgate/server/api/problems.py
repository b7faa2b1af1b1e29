"""Errors as RFC 9457 problem details or, under /v1, in the shape of the route's wire."""

import re
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Scope

from fairgate.common.errors import BackboneError, FairgateError, RankingError
from fairgate.guard.requests.parse import first_fault
from fairgate.wires import WIRES
from fairgate.wires.base import Failure, Wire

# A backbone's refusals that are about the caller's own chat or its rate, not about the gateway's settings.
_STATUSES_PASSED_ON = (400, 404, 413, 422, 429)
_HEADERS_BY_STATUS = {
    401: {"www-authenticate": "Bearer"},
    408: {"connection": "close"},
    429: {"retry-after": "1"},
    503: {"retry-after": "1"},
}
ID_HEADER = "x-fairgate-id"
GUARD_HEADER = "x-fairgate-guard"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = None


def wire_at(path: str) -> Wire | None:
    """Return the wire that a path speaks, or None if the path is not for an SDK.

    The first wire speaks for the paths under /v1 that are no wire's own.

    Example:
        >>> wire_at("/d/jobs/v1/messages").path
        '/messages'
        >>> wire_at("/recommend") is None
        True
    """
    if not re.match(r"/v1/|/d/", path):
        return None
    for wire in WIRES:
        if f"/v1{wire.path}" in path:
            return wire
    return WIRES[0]


def wire_for(scope: Scope) -> Wire | None:
    """Return the wire that a request speaks, or None if it is not from an SDK.

    Every protocol has the routes under /v1/models. There, a header such as `anthropic-version` tells which is meant.
    """
    if re.match(r"(/d/[^/]+)?/v1/models", scope["path"]):
        headers = Headers(scope=scope)
        return next((wire for wire in WIRES if any(name in headers for name in wire.default_headers)), WIRES[0])
    return wire_at(scope["path"])


def error_responses(wire: Wire) -> dict[int | str, dict[str, Any]]:
    """Return how the API's schema describes this wire's errors."""
    return {status: {"model": wire.error_model} for status in ("4XX", "5XX")}


def problem_response(error: Exception, scope: Scope, record_id: str | None = None) -> Response:
    """Return the HTTP reply to an error.

    Args:
        scope: The request, which decides the shape of the reply.
        record_id: The id of the request's record. It is sent only with a `RankingError`, which is recorded.

    Example:
        >>> from fairgate.common.errors import NotFound
        >>> response = problem_response(NotFound("no alarm 7"), {"path": "/admin/alarms/7"})
        >>> response.status_code, response.media_type
        (404, 'application/problem+json')
    """
    headers = {}
    if isinstance(error, HTTPException | BackboneError) and error.headers:
        headers = {name.lower(): value for name, value in error.headers.items()}
    if record_id and isinstance(error, RankingError):
        headers[ID_HEADER] = record_id

    wire = wire_for(scope)
    if wire is None:
        problem = _problem_of(error)
        headers = _HEADERS_BY_STATUS.get(problem.status, {}) | headers
        return Response(problem.model_dump_json(), problem.status, headers, "application/problem+json")

    status, body = wire.error(failure_of(error))
    # SDKs repeat a 409 and every 5xx, unless they are told that this cannot help.
    if status == 409 or (isinstance(error, RankingError) and not error.may_pass):
        headers["x-should-retry"] = "false"
    headers = _HEADERS_BY_STATUS.get(status, {}) | headers
    return Response(msgspec.json.encode(body), status, headers, "application/json")


def failure_of(error: Exception) -> Failure:
    """Return the error as a `Failure`, which a wire can put into its own shape."""
    problem = _problem_of(error)
    status = problem.status
    code = error.reason if isinstance(error, RankingError) else None
    refused = None
    if isinstance(error, BackboneError) and error.answered:
        backbone_status, backbone_body = error.answered
        if backbone_status in _STATUSES_PASSED_ON:
            status = backbone_status
            refused = backbone_body
    return Failure(status=status, message=problem.detail, field=problem.field, code=code, refused=refused)


def _problem_of(error: Exception) -> Problem:
    """Return what the caller is told of an error. Of an unexpected one, that is nothing but its status."""
    field = None
    if isinstance(error, FairgateError):
        status = error.status
        detail = str(error)
        field = error.field
    elif isinstance(error, HTTPException):
        status = error.status_code
        detail = error.detail
    elif isinstance(error, ValidationError | RequestValidationError):
        path, message = first_fault(error.errors())
        status = 422
        field = path or "body"
        detail = f"{field}: {message}"
    else:
        status = 500
        detail = "an internal error occurred; it is in the gateway's log"
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field)
