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
    """Middleware. Routes may add to `scope["log"]`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = perf_counter()
        fields = scope["log"] = {"method": scope["method"]}

        async def watched_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                fields["status"] = message["status"]
            await send(message)

        try:
            await self._app(scope, receive, watched_send)
        except ClientDisconnect:
            pass
        except Exception as error:
            fields["error"] = type(error).__name__
            if not isinstance(error, FairgateError | ValidationError):
                log.exception("unexpected error", extra={"fields": fields})
            if "status" not in fields:
                await problem_response(error, scope["path"], fields.get("id"))(scope, receive, watched_send)
        if scope["path"] not in _QUIET_ROUTES:
            # The route's pattern, since a path may hold a user's id.
            fields["route"] = getattr(scope.get("route"), "path", None)
            fields["ms"] = round((perf_counter() - started) * 1000, 2)
            log.info("request", extra={"fields": fields})
