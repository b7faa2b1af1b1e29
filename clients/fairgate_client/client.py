from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

import httpx
from tenacity import AsyncRetrying, RetryCallState, Retrying, stop_after_attempt

from fairgate_client import calls
from fairgate_client.calls import Call
from fairgate_client.errors import APIError, ConnectionFailed

P = ParamSpec("P")
T = TypeVar("T")
_Reply = httpx.Response | httpx.TransportError

_URL = "http://127.0.0.1:8000"
_LONGEST_WAIT_S = 10


class _Operation(Generic[P, T]):
    """A method that blocks on `Client` and is awaited on `AsyncClient`."""

    def __init__(self, build: Callable[P, Call[T]]) -> None:
        self._build = build

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: "AsyncClient", owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        return wraps(self._build)(lambda *args, **kwargs: client._send(self._build(*args, **kwargs)))


class _Operations:
    recommend = _Operation(calls.recommend)
    feedback = _Operation(calls.feedback)
    put_items = _Operation(calls.put_items)
    configure = _Operation(calls.configure)
    apply = _Operation(calls.apply)
    deployment = _Operation(calls.deployment)
    delete_deployment = _Operation(calls.delete_deployment)
    recalibrate = _Operation(calls.recalibrate)
    calibrations = _Operation(calls.calibrations)
    activate = _Operation(calls.activate)
    job = _Operation(calls.job)
    record = _Operation(calls.record)
    records = _Operation(calls.records)
    violations = _Operation(calls.violations)
    acknowledge = _Operation(calls.acknowledge)
    undo = _Operation(calls.undo)
    erase = _Operation(calls.erase)
    erase_candidate = _Operation(calls.erase_candidate)
    decisions = _Operation(calls.decisions)
    info = _Operation(calls.info)
    queued_seconds = _Operation(calls.queued_seconds)


class Client(_Operations):
    """Calls that are safe to repeat are tried `retries` more times after a lost connection, a 429 or a 503."""

    def __init__(self, url: str = _URL, key: str | None = None, *, timeout: float = 120, retries: int = 2) -> None:
        self._http = httpx.Client(**_options(url, key, timeout))
        self._retries = retries

    def _send(self, call: Call[T]) -> T:
        def attempt() -> _Reply:
            try:
                return self._http.request(call.method, call.path, json=call.body, params=call.query)
            except httpx.TransportError as error:
                return error

        return _result(call, Retrying(**_retrying(call, self._retries))(attempt), self._http.base_url)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Operations):
    """`Client`, with every operation awaited."""

    def __init__(self, url: str = _URL, key: str | None = None, *, timeout: float = 120, retries: int = 2) -> None:
        # An httpx pool slows down with the square of its connections, so each call in flight gets a client of its own.
        self._options: dict[str, Any] = _options(url, key, timeout) | {"verify": httpx.create_ssl_context()}
        self._idle: list[httpx.AsyncClient] = []
        self._retries = retries

    async def _send(self, call: Call[T]) -> T:
        async def attempt() -> _Reply:
            http = self._idle.pop() if self._idle else httpx.AsyncClient(**self._options)
            try:
                return await http.request(call.method, call.path, json=call.body, params=call.query)
            except httpx.TransportError as error:
                return error
            finally:
                self._idle.append(http)

        return _result(call, await AsyncRetrying(**_retrying(call, self._retries))(attempt), self._options["base_url"])

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _options(url: str, key: str | None, timeout: float) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return {"base_url": url, "headers": headers, "timeout": timeout, "limits": httpx.Limits(keepalive_expiry=4)}


def _retrying(call: Call[Any], retries: int) -> dict[str, Any]:
    def may_repeat(state: RetryCallState) -> bool:
        if isinstance(reply := _last_reply(state), httpx.TransportError):
            return call.repeatable or isinstance(reply, httpx.ConnectError)
        return call.repeatable and reply.status_code in (429, 503)

    def wait(state: RetryCallState) -> float:
        asked = reply.headers.get("Retry-After", "") if isinstance(reply := _last_reply(state), httpx.Response) else ""
        return min(int(asked) if asked.isdecimal() else 0.1 * (1 << state.attempt_number), _LONGEST_WAIT_S)

    return {
        "retry": may_repeat,
        "wait": wait,
        "stop": stop_after_attempt(retries + 1),
        "retry_error_callback": _last_reply,
    }


def _last_reply(state: RetryCallState) -> _Reply:
    assert state.outcome
    reply: _Reply = state.outcome.result()
    return reply


def _result(call: Call[T], reply: _Reply, url: httpx.URL | str) -> T:
    if isinstance(reply, httpx.TransportError):
        raise ConnectionFailed(f"cannot reach the gateway at {url} ({type(reply).__name__})") from reply
    try:
        body = reply.json()
        if reply.is_success:
            return call.parse(body)
        raise APIError(reply.status_code, body["detail"], body.get("field"))
    except (ValueError, LookupError, TypeError) as error:
        raise APIError(reply.status_code, f"the reply from {url} is not a Fairgate's") from error
