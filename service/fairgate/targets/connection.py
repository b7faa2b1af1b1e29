"""HTTP to a model server: its address and key, a deadline, retries, and a circuit breaker."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from math import isfinite
from time import time
from urllib.parse import parse_qsl, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from cachetools import LRUCache
from circuitbreaker import CircuitBreaker
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
    wait_random,
)

from fairgate.common.errors import BackboneError, BackboneTimeout, PromptTooLong
from fairgate.fairness.items import NOTHING
from fairgate.targets.outages import asked_wait
from fairgate.targets.secrets import Secrets
from fairgate.wires.base import at
from fairgate.wires.headers import for_the_caller
from fairgate.wires.openai_dialect import is_about_the_request, refusal
from fairgate.wires.relay import Relay

# llama.cpp's slots share one context, and when it fills, every request in it fails.
_CROWDED = b"Context size has been exceeded"
_TAKE_TURNS_S = 300
# A stream spends some hundred bytes on each token.
_LARGEST_MIB, _LARGEST_STREAM_MIB = 4, 64
_BACKOFF = wait_exponential(multiplier=0.1) + wait_random(0, 0.1)
# A longer `Retry-After` is for the caller to mind.
_LONGEST_WAIT_S = 30
_FAILURES_TO_OPEN, _OPEN_S = 10, 1
_NAMES_OF_SECRETS = ("key", "token", "secret", "auth", "sig", "password")


class _Down(BackboneError):
    """The server gave no answer, or a 5xx that is not about the request."""


class _Failed(msgspec.Struct):
    error: object = None


@dataclass(frozen=True, kw_only=True)
class Call:
    """A POST or, without a body, a GET. A streamed reply goes to `relay`."""

    path: str
    body: bytes | None = None
    model: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    relay: Relay | None = None


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """A stream leaves no `body`. `headers` are those for the caller."""

    status: int
    body: bytes
    headers: dict[str, str]

    def as_refusal(self) -> BackboneError:
        error = refusal(self.status, self.body)
        error.headers = self.headers
        return error


class Connection:
    def __init__(
        self, url: str, key: str | None, retries: int, deadline_s: float, headers: Mapping[str, str] = NOTHING
    ) -> None:
        self._url = parts = urlsplit(url)
        self.host, path = parts.hostname or "", parts.path.rstrip("/")
        self.azure_deployment = path.rpartition("/deployments/")[2] if "/deployments/" in path else None
        self._headers = {"content-type": "application/json"}
        if key:
            self._headers |= {"api-key": key} if self.azure_deployment else {"authorization": f"Bearer {key}"}
        self._headers |= {name.lower(): value for name, value in headers.items()}
        secrets = [
            value.rpartition(" ")[2]
            for name, value in (*headers.items(), *parse_qsl(parts.query))
            if any(word in name.lower() for word in _NAMES_OF_SECRETS)
        ]
        self._secrets = Secrets([key or "", parts.password or "", *secrets])
        self._retries = retries
        self.deadline_s = deadline_s
        # One for each route and model: a server that cannot run one may still run another, or list them.
        self._breakers: LRUCache[tuple[str, str], CircuitBreaker] = LRUCache(1000)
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

    async def send(self, call: Call) -> Exchange:
        """One exchange, repeated after failures that may pass. In a stream, the deadline is for each silence."""
        breaker, ends_at = self._breaker_for(call), asyncio.get_running_loop().time() + self.deadline_s

        def may_repeat(error: BaseException) -> bool:
            has_started = call.relay and call.relay.has_started
            return asked_wait(error) < _LONGEST_WAIT_S and not breaker.opened and not has_started

        retrying = AsyncRetrying(
            retry=retry_if_exception(may_repeat),
            wait=_wait,
            stop=stop_after_attempt(self._retries + 1) | stop_before_delay(self.deadline_s),
            reraise=True,
        )
        async for attempt in retrying:
            with attempt:
                if breaker.opened:
                    cause = f"{breaker.last_failure}. It keeps failing, so it was not asked again yet"
                    raise _to_retry(BackboneError(cause), _OPEN_S)
                with breaker:
                    return await self._exchange(call, ends_at)
        raise AssertionError("the last failure is raised again")

    async def close(self) -> None:
        if "_session" in self.__dict__:
            await self._session.close()

    def _breaker_for(self, call: Call) -> CircuitBreaker:
        if (which := (call.path, call.model)) not in self._breakers:
            self._breakers[which] = CircuitBreaker(_FAILURES_TO_OPEN, _OPEN_S, (_Down, BackboneTimeout))
        return self._breakers[which]

    async def _exchange(self, call: Call, ends_at: float) -> Exchange:
        try:
            async with asyncio.timeout_at(ends_at) as patience:
                answered = await self._request(call, patience)
        except TimeoutError:
            raise BackboneTimeout(self.deadline_s) from None
        if answered.status not in (408, 429) and (answered.status < 500 or is_about_the_request(answered.body)):
            return answered
        failure = answered.as_refusal()
        if _CROWDED in answered.body:
            self._take_turns_until = time() + _TAKE_TURNS_S
            failure = PromptTooLong("the prompt and its answer do not fit the model's context")
        elif answered.status >= 500:
            failure = _Down(str(failure))
        failure.headers = answered.headers
        raise _to_retry(failure, _retry_after(answered.headers))

    async def _request(self, call: Call, patience: asyncio.Timeout) -> Exchange:
        url = self._url._replace(path=self._url.path.rstrip("/") + call.path).geturl()
        # The key goes with each call, as aiohttp would show a session's headers to a proxy too.
        method, headers = "POST" if call.body else "GET", {**call.headers, **self._headers}
        try:
            async with (
                self._turn if time() < self._take_turns_until else nullcontext(),
                self._session.request(
                    method, url, data=call.body, headers=headers, proxy=self._proxy, allow_redirects=False
                ) as reply,
            ):
                passed_on = for_the_caller(reply.headers.items())
                if call.relay and reply.status == 200 and reply.content_type == "text/event-stream":
                    call.relay.headers = passed_on
                    await self._stream(reply, call.relay, patience)
                    return Exchange(status=200, body=b"", headers=passed_on)
                body = b"".join([piece async for piece in _pieces(reply, _LARGEST_MIB)])
        except aiohttp.ClientConnectorCertificateError as error:
            why = getattr(error.certificate_error, "verify_message", "it is not valid")
            remedy = "to trust your own authority, set SSL_CERT_FILE"
            raise BackboneError(f"the model server's certificate was refused ({why}): {remedy}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            if call.relay and call.relay.has_started:
                raise _Down(f"the model server's stream broke off ({type(error).__name__})") from error
            check = "BACKBONE_URL and HTTPS_PROXY" if self._proxy else "BACKBONE_URL"
            raise _to_retry(
                _Down(f"cannot reach the model server ({type(error).__name__}): check {check}"), 0
            ) from error
        status = _status_inside(body) if reply.status == 200 else reply.status
        return Exchange(
            status=status, body=body if status == 200 else self._secrets.removed_from(body), headers=passed_on
        )

    async def _stream(self, reply: aiohttp.ClientResponse, relay: Relay, patience: asyncio.Timeout) -> None:
        relay.cut = reply.close
        async for piece in _pieces(reply, _LARGEST_STREAM_MIB):
            patience.reschedule(asyncio.get_running_loop().time() + self.deadline_s)
            relay.feed(piece, self._secrets.removed_from)
        relay.feed(b"\n", self._secrets.removed_from)


async def _pieces(reply: aiohttp.ClientResponse, most_mib: int) -> AsyncIterator[bytes]:
    size = 0
    while piece := await reply.content.readany():
        if (size := size + len(piece)) > most_mib << 20:
            raise BackboneError(f"the model server's reply is larger than {most_mib} MiB")
        yield piece


def _status_inside(body: bytes) -> int:
    """OpenRouter may send an error with the status 200, and has the real one as its `code`."""
    with suppress(ValueError, RecursionError):
        if error := msgspec.json.decode(body, type=_Failed).error:
            code = str(at(error, "code"))
            return int(code) if code.isdecimal() and 400 <= int(code) < 600 else 502
    return 200


def _to_retry(error: BackboneError, after_s: float) -> BackboneError:
    error.retry_after_s = after_s
    return error


def _wait(state: RetryCallState) -> float:
    return max(_BACKOFF(state), asked_wait(state.outcome.exception() if state.outcome else None))


def _retry_after(headers: Mapping[str, str]) -> float:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if isfinite(wait := float(headers.get(name, ""))):
                return wait / per_second
    with suppress(ValueError):
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time()
    return 0
