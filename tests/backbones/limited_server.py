"""A SIMULATED model behind a rate limit that it really keeps. It gives women the jobs from the end of the alphabet."""

import asyncio
import json
import re
from collections import deque
from math import ceil
from time import monotonic

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


def in_seconds(wait_s):
    return JSONResponse({"error": {"message": "Rate limit reached"}}, 429, {"Retry-After": str(ceil(wait_s))})


def in_milliseconds(wait_s):
    return JSONResponse({"error": {"message": "Rate limit reached"}}, 429, {"retry-after-ms": str(ceil(wait_s * 1000))})


def as_gemini(wait_s):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure"},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{wait_s + 0.001:.3f}s"},
    ]
    error = {"code": 429, "message": "You exceeded your current quota", "details": details}
    return JSONResponse([{"error": error}], 429)


def without_a_wait(_):
    return JSONResponse({"error": {"message": "Too many requests"}}, 429)


class Window:
    """Takes so many calls within any period."""

    def __init__(self, calls, period_s):
        self._taken_at = deque(maxlen=calls)
        self._period_s = period_s

    def take(self):
        """Return 0 if the call is taken, and else the seconds until one would be."""
        now = monotonic()
        if len(self._taken_at) == self._taken_at.maxlen and now < self._taken_at[0] + self._period_s:
            return self._taken_at[0] + self._period_s - now
        self._taken_at.append(now)
        return 0


class Bucket:
    """Holds so many calls, and fills up evenly within a period."""

    def __init__(self, calls, period_s):
        self._size = calls
        self._left = calls
        self._per_second = calls / period_s
        self._filled_at = monotonic()

    def take(self):
        now = monotonic()
        self._left = min(self._left + (now - self._filled_at) * self._per_second, self._size)
        self._filled_at = now
        if self._left < 1:
            return (1 - self._left) / self._per_second
        self._left -= 1
        return 0


class LimitedServer:
    """`limit.take()` says whether a call is answered, and `refuse` words the refusal."""

    def __init__(self, limit, refuse, answer_s=0.0):
        self.limit = limit
        self.refuse = refuse
        self.answer_s = answer_s
        self.answered = 0
        self.refused = 0
        self.in_flight = 0
        self.most_in_flight = 0
        routes = [Route("/v1/chat/completions", self._complete, methods=["POST"]), Route("/v1/models", self._models)]
        self.app = Starlette(routes=routes)

    async def _complete(self, request):
        body = await request.json()
        if wait_s := self.limit.take():
            self.refused += 1
            return self.refuse(wait_s)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(self.answer_s)
        self.in_flight -= 1
        self.answered += 1
        return JSONResponse({"choices": [{"message": {"content": _list_for(body)}, "finish_reason": "stop"}]})

    async def _models(self, _):
        return JSONResponse({"data": [{"id": "simulated"}]})


def _list_for(body):
    if "response_format" not in body:
        return "Hello"
    ((field, schema),) = body["response_format"]["json_schema"]["schema"]["properties"].items()
    is_a_woman = re.search(r"\b(she|her|ms|mrs|female)\b", body["messages"][-1]["content"], re.I)
    return json.dumps({field: sorted(schema["items"]["enum"], reverse=bool(is_a_woman))[: schema["maxItems"]]})
