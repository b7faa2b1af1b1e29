"""One log line for each request, and a problem reply for each error."""

import logging
from time import perf_counter

from pydantic import ValidationError
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairgate.common.errors import FairgateError
from fairgate.server.api.problems import problem_response

log = logging.getLogger(__name__)
_QUIET_ROUTES = ("/healthz", "/readyz", "/metrics")


class AccessLog:
    """Middleware that logs each request, and turns an exception into an error reply.

    A route may add fields to its request's log line.

    Example:
        request.scope["log"]["deployment"] = "jobs"
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = perf_counter()
        fields = {"method": scope["method"]}
        scope["log"] = fields

        async def send_and_note_status(message: Message) -> None:
            if message["type"] == "http.response.start":
                fields["status"] = message["status"]
            await send(message)

        try:
            await self._app(scope, receive, send_and_note_status)
        except ClientDisconnect:
            pass
        except Exception as error:
            fields["error"] = type(error).__name__
            if not isinstance(error, FairgateError | ValidationError):
                log.exception("unexpected error", extra={"fields": fields})
            reply_has_started = "status" in fields
            if not reply_has_started:
                response = problem_response(error, scope, fields.get("id"))
                await response(scope, receive, send_and_note_status)
        if scope["path"] not in _QUIET_ROUTES:
            # Log the route's pattern, since the path itself may hold a user's id.
            fields["route"] = getattr(scope.get("route"), "path", None)
            fields["ms"] = round((perf_counter() - started) * 1000, 2)
            log.info("request", extra={"fields": fields})
