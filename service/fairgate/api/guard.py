"""What happens around every route: keys, the concurrency limit, errors and the log line."""

import logging
from time import perf_counter

from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairgate.api.keys import APPLICATION_ROUTES, Keys
from fairgate.api.problems import problem_response
from fairgate.api.serving import recommend
from fairgate.errors import FairgateError, Overloaded

log = logging.getLogger(__name__)
_QUIET_ROUTES = ("/healthz", "/readyz", "/metrics")


class Guard:
    """Routes find the caller's role in `scope["role"]`, and may add to `scope["log"]`."""

    def __init__(self, app: ASGIApp, keys: Keys, max_concurrency: int) -> None:
        self._app = app
        self._keys = keys
        self._max_concurrency = max_concurrency
        self._in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, limited = perf_counter(), scope["path"] in APPLICATION_ROUTES
        fields = scope["log"] = {"method": scope["method"]}

        async def watched_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                fields["status"] = message["status"]
            await send(message)

        self._in_flight += limited
        try:
            scope["role"] = self._keys.authorise(scope)
            if limited and self._in_flight > self._max_concurrency:
                raise Overloaded(f"more than {self._max_concurrency} requests are in flight")
            if scope["path"] == "/recommend" and scope["method"] == "POST":
                # FastAPI's layers would add to the cost of the one route where cost matters.
                await (await recommend(Request(scope, receive)))(scope, receive, watched_send)
            else:
                await self._app(scope, receive, watched_send)
        except ClientDisconnect:
            pass
        except Exception as error:
            fields["error"] = type(error).__name__
            if not isinstance(error, FairgateError | ValidationError):
                log.exception("unexpected error", extra={"fields": fields})
            if "status" not in fields:
                await problem_response(error)(scope, receive, watched_send)
        finally:
            self._in_flight -= limited
        if scope["path"] not in _QUIET_ROUTES:
            # The route's pattern, since a path may hold a user's id.
            fields["route"] = scope["path"] if limited else getattr(scope.get("route"), "path", None)
            fields["ms"] = round((perf_counter() - started) * 1000, 2)
            log.info("request", extra={"fields": fields})
