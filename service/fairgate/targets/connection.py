"""HTTP to a model server: its address and key, retries, and a circuit breaker."""

import asyncio
from collections import defaultdict
from contextlib import nullcontext, suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from time import time
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from circuitbreaker import CircuitBreaker
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

from fairgate.common.errors import BackboneError, PromptTooLong
from fairgate.targets.outages import asked_wait
from fairgate.wires.openai_dialect import is_about_the_request, refusal
from fairgate.wires.relay import Relay

# llama.cpp's slots share one context, and when it fills, every request in it fails.
_CROWDED = b"Context size has been exceeded"
_TAKE_TURNS_S = 300
_LARGEST_BODY = 4 << 20
_BACKOFF = wait_exponential(multiplier=0.1) + wait_random(0, 0.1)
_FAILURES_TO_OPEN, _OPEN_S = 10, 1


class _Down(BackboneError):
    """The server gave no answer, or a 5xx that is not about the request."""


class Connection:
    def __init__(self, url: str, key: str | None, retries: int, deadline_s: float) -> None:
        self._url = parts = urlsplit(url)
        self.host, path = parts.hostname or "", parts.path.rstrip("/")
        self.azure_deployment = path.rpartition("/deployments/")[2] if "/deployments/" in path else None
        self._headers = {"Content-Type": "application/json"}
        if key:
            self._headers |= {"api-key": key} if self.azure_deployment else {"Authorization": f"Bearer {key}"}
        self._retries = retries
        self.deadline_s = deadline_s
        # One for each route: a server that cannot answer may still list its models.
        self._breakers = defaultdict[str, CircuitBreaker](lambda: CircuitBreaker(_FAILURES_TO_OPEN, _OPEN_S, _Down))
        self._turn = asyncio.Lock()
        self._take_turns_until = 0.0

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        # Idle connections go before uvicorn, which vLLM runs on, closes them at 5 s.
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=5),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    @cached_property
    def _proxy(self) -> str | None:
        """Read once: aiohttp's `trust_env` would start a thread for it in every call."""
        proxy = getproxies().get("https") if self._url.scheme == "https" and not proxy_bypass(self.host) else None
        return proxy and (proxy if "://" in proxy else f"http://{proxy}")

    async def send(
        self, method: str, path: str, request: bytes | None, relay: Relay | None = None
    ) -> tuple[int, bytes]:
        """One exchange, repeated after failures that may pass. A stream goes to `relay`, and leaves no body."""
        breaker = self._breakers[path]

        def may_repeat(error: BaseException) -> bool:
            return asked_wait(error) < self.deadline_s and not breaker.opened and not (relay and relay.has_started)

        retrying = AsyncRetrying(
            retry=retry_if_exception(may_repeat),
            wait=_wait,
            stop=stop_after_attempt(self._retries + 1),
            reraise=True,
        )
        async for attempt in retrying:
            with attempt:
                if breaker.opened:
                    cause = f"{breaker.last_failure}. It keeps failing, so it was not asked again yet"
                    raise _to_retry(BackboneError(cause), _OPEN_S)
                with breaker:
                    return await self._exchange(method, path, request, relay)
        raise AssertionError("the last failure is raised again")

    async def close(self) -> None:
        if "_session" in self.__dict__:
            await self._session.close()

    async def _exchange(self, method: str, path: str, request: bytes | None, relay: Relay | None) -> tuple[int, bytes]:
        url = self._url._replace(path=self._url.path.rstrip("/") + path).geturl()
        try:
            # The key goes with each call, as aiohttp would show a session's headers to a proxy too.
            async with (
                self._turn if time() < self._take_turns_until else nullcontext(),
                self._session.request(
                    method, url, data=request, headers=self._headers, proxy=self._proxy, allow_redirects=False
                ) as reply,
            ):
                body = await _read(reply, relay)
        except (aiohttp.ClientError, TimeoutError) as error:
            if relay and relay.has_started:
                raise _Down(f"the backbone's stream broke off ({type(error).__name__})") from error
            check = "BACKBONE_URL and HTTPS_PROXY" if self._proxy else "BACKBONE_URL"
            raise _to_retry(_Down(f"cannot reach the backbone ({type(error).__name__}): check {check}"), 0) from error
        if reply.status not in (408, 429) and (reply.status < 500 or is_about_the_request(body)):
            return reply.status, body
        failure = refusal(reply.status, body)
        if _CROWDED in body:
            self._take_turns_until = time() + _TAKE_TURNS_S
            failure = PromptTooLong("the prompt and its answer do not fit the backbone's context")
        elif reply.status >= 500:
            failure = _Down(str(failure))
        raise _to_retry(failure, _retry_after(reply))


def _to_retry(error: BackboneError, after_s: float) -> BackboneError:
    error.retry_after_s = after_s
    return error


def _wait(state: RetryCallState) -> float:
    return max(_BACKOFF(state), asked_wait(state.outcome.exception() if state.outcome else None))


async def _read(reply: aiohttp.ClientResponse, relay: Relay | None) -> bytes:
    body, size, is_stream = b"", 0, reply.status == 200 and reply.content_type == "text/event-stream"
    while chunk := await reply.content.readany():
        if (size := size + len(chunk)) > _LARGEST_BODY:
            raise BackboneError("the backbone's reply is larger than 4 MiB")
        if relay and is_stream:
            relay.feed(chunk)
        else:
            body += chunk
    return body


def _retry_after(reply: aiohttp.ClientResponse) -> float:
    with suppress(ValueError):
        return float(reply.headers.get("retry-after-ms", "")) / 1000
    header = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time()
    return 0
