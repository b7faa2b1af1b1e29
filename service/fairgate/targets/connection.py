"""HTTP to a model server: its address and key, a deadline, retries, a throttle and a circuit breaker."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, inf
from random import random
from time import monotonic, time
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from cachetools import LRUCache
from circuitbreaker import CircuitBreaker

from fairgate.common.errors import BackboneError, BackboneTimeout, PromptTooLong, RateLimited
from fairgate.fairness.items import NOTHING
from fairgate.targets.outages import asked_wait
from fairgate.targets.secrets import Secrets
from fairgate.targets.throttle import Throttle
from fairgate.wires.base import at
from fairgate.wires.headers import for_the_caller
from fairgate.wires.openai_dialect import is_about_the_request
from fairgate.wires.rate_limits import is_out_of_quota, is_too_large_for_the_limit, named_wait
from fairgate.wires.refusals import ErrorKind, refusal
from fairgate.wires.relay import Relay

# llama.cpp's slots share one context, and when it fills, every request in it fails.
_CROWDED = b"Context size has been exceeded"
# After that, requests are sent one at a time for this long.
_TAKE_TURNS_S = 300
_LARGEST_MIB = 4
# A stream spends some hundred bytes on each token.
_LARGEST_STREAM_MIB = 64
# The pause before a call is repeated. It doubles with each failure.
_FIRST_PAUSE_S = 0.1
# A call waits this long for a rate limit, or half its deadline if that is less. A longer wait is its caller's to mind.
_LONGEST_WAIT_S = 30
# After so many failures in a row, the circuit breaker opens, and the server is not asked for so long.
_FAILURES_TO_OPEN = 10
_OPEN_S = 1
# A header or a query parameter holds a secret if its name has one of these in it.
_NAMES_OF_SECRETS = ("key", "token", "secret", "auth", "sig", "password")


class _Down(BackboneError):
    """The server gave no answer, or a 5xx that is not about the request."""


class _Failed(msgspec.Struct):
    """The one field of a reply that says whether it is an error."""

    error: object = None


@dataclass(frozen=True, kw_only=True)
class Call:
    """A POST or, without a body, a GET.

    Attributes:
        path: The route, under the connection's address.
        model: The model that it asks for. Each route and model has its own circuit breaker.
        headers: Headers to pass on. The connection's own take precedence.
        relay: Where a streamed reply goes.
        query: Parameters to add to those of the connection's address.
        largest_mib: How large a reply may be, unless it is streamed.
    """

    path: str
    body: bytes | None = None
    model: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    relay: Relay | None = None
    query: Mapping[str, str] = field(default_factory=dict)
    largest_mib: int = _LARGEST_MIB


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """A server's answer to a call. A stream leaves no `body`. `headers` are those for the caller."""

    status: int
    body: bytes
    headers: dict[str, str]

    def as_refusal(self, kind: type[ErrorKind]) -> ErrorKind:
        """Return the error of this kind to raise if this answer is a refusal."""
        error = refusal(self.status, self.body, kind)
        error.headers = self.headers
        return error


class Connection:
    """Sends calls to one model server.

    Args:
        url: The server's address, which for most servers ends in `/v1`.
        key: The server's API key, if it needs one.
        retries: How many times a call is repeated at most, after failures that may pass.
        deadline_s: How long a call may take with all its repeats. In a stream, it is how long a silence may last.
        headers: Headers to send with every call.

    Example:
        connection = Connection("http://localhost:8000/v1", key=None, retries=2, deadline_s=30)
        exchange = await connection.send(Call(path="/models"))
        if exchange.status != 200:
            raise exchange.as_refusal(BackboneError)
    """

    def __init__(
        self, url: str, key: str | None, retries: int, deadline_s: float, headers: Mapping[str, str] = NOTHING
    ) -> None:
        self._url = urlsplit(url)
        self.host = self._url.hostname or ""
        path = self._url.path.rstrip("/")
        self.azure_deployment = path.rpartition("/deployments/")[2] if "/deployments/" in path else None

        self._headers = {"content-type": "application/json"}
        if key and self.azure_deployment:
            self._headers["api-key"] = key
        elif key:
            self._headers["authorization"] = f"Bearer {key}"
        self._headers |= {name.lower(): value for name, value in headers.items()}
        self._secrets = Secrets([key or "", *_secrets_in(self._url, headers)])

        self._retries = retries
        self.deadline_s = deadline_s
        # One for each route and model: a server that cannot run one may still run another, or list them.
        self._breakers: LRUCache[tuple[str, str], CircuitBreaker] = LRUCache(1000)
        self._throttle = Throttle()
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
        """The address of the HTTPS proxy to use, if any.

        It is read once: aiohttp's `trust_env` would start a thread for it in every call.
        """
        if self._url.scheme != "https" or proxy_bypass(self.host):
            return None
        proxy = getproxies().get("https")
        if proxy and "://" not in proxy:
            return f"http://{proxy}"
        return proxy

    async def send(self, call: Call) -> Exchange:
        """Make a call, repeat it after failures that may pass, and return the server's answer.

        A refusal that is about the request is returned like any other answer.

        Raises:
            RateLimited: The server takes no calls for longer than this one can wait.
            BackboneError: The server cannot be reached or keeps failing, or its reply is broken.
            BackboneTimeout: The deadline passed. In a stream, the deadline is for each silence.
        """
        breaker = self._breaker_for(call)
        loop = asyncio.get_running_loop()
        ends_at = loop.time() + self.deadline_s
        gives_up_at = monotonic() + min(_LONGEST_WAIT_S, self.deadline_s / 2)

        def may_repeat(error: BaseException) -> bool:
            if isinstance(error, RateLimited):
                return monotonic() + error.retry_after_s < gives_up_at
            has_started = call.relay and call.relay.has_started
            return asked_wait(error) < inf and not breaker.opened and not has_started

        async def attempt() -> Exchange:
            if breaker.opened:
                raise _not_asked(breaker)
            async with self._throttle.turn(gives_up_at) as sent_at:
                with breaker:
                    return await self._exchange(call, sent_at, ends_at)

        for failures in range(self._retries):
            try:
                return await attempt()
            except BackboneError as error:
                pause_s = _FIRST_PAUSE_S * (2**failures + random())
                if not may_repeat(error) or loop.time() + pause_s >= ends_at:
                    raise
            await asyncio.sleep(pause_s)
        return await attempt()

    async def close(self) -> None:
        """Close the HTTP session, if one was ever opened."""
        if "_session" in self.__dict__:
            await self._session.close()

    def _breaker_for(self, call: Call) -> CircuitBreaker:
        route_and_model = (call.path, call.model)
        if route_and_model not in self._breakers:
            self._breakers[route_and_model] = CircuitBreaker(_FAILURES_TO_OPEN, _OPEN_S, (_Down, BackboneTimeout))
        return self._breakers[route_and_model]

    async def _exchange(self, call: Call, sent_at: float, ends_at: float) -> Exchange:
        """Make one attempt, until the loop's time `ends_at`. Raise if the answer is a failure that may pass."""
        try:
            async with asyncio.timeout_at(ends_at) as timeout:
                exchange = await self._request(call, timeout)
        except TimeoutError:
            raise BackboneTimeout(self.deadline_s) from None
        is_limited = exchange.status == 429 and not is_too_large_for_the_limit(exchange.body)
        is_down = exchange.status >= 500 and not is_about_the_request(exchange.body)
        if not (is_limited or is_down or exchange.status == 408):
            # A server that refuses every question may still list its models.
            if call.body:
                self._throttle.note_answer(sent_at)
            return exchange

        wait_s = named_wait(exchange.headers, exchange.body)
        if is_limited or wait_s:
            raise self._rate_limited(exchange, sent_at, wait_s)
        failure = exchange.as_refusal(_Down if is_down else BackboneError)
        if _CROWDED in exchange.body:
            self._take_turns_until = time() + _TAKE_TURNS_S
            failure = PromptTooLong("the prompt and its answer do not fit the model's context")
            failure.headers = exchange.headers
        raise _to_retry(failure, 0)

    def _rate_limited(self, exchange: Exchange, sent_at: float, wait_s: float) -> RateLimited:
        """Return the error for an answer that asks for fewer calls, and hold the others if that can help."""
        error = exchange.as_refusal(RateLimited)
        if is_out_of_quota(exchange.body):
            error.is_lasting = True
            return error
        self._throttle.note_refusal(sent_at, wait_s)
        error.is_lasting = self._throttle.is_lasting
        error.retry_after_s = max(wait_s, self._throttle.wait_s)
        # Callers' SDKs look for the wait only in the headers.
        error.headers = {"retry-after": str(ceil(error.retry_after_s))} | exchange.headers
        return error

    async def _request(self, call: Call, timeout: asyncio.Timeout) -> Exchange:
        """Send the HTTP request, and read its reply or relay its stream."""
        query = "&".join(filter(None, (self._url.query, urlencode(call.query))))
        url = self._url._replace(path=self._url.path.rstrip("/") + call.path, query=query).geturl()
        method = "POST" if call.body else "GET"
        # The key goes with each call, as aiohttp would show a session's headers to a proxy too.
        headers = {**call.headers, **self._headers}
        turn = self._turn if time() < self._take_turns_until else nullcontext()
        try:
            async with (
                turn,
                self._session.request(
                    method, url, data=call.body, headers=headers, proxy=self._proxy, allow_redirects=False
                ) as reply,
            ):
                callers_headers = for_the_caller(reply.headers.items())
                if call.relay and reply.status == 200 and reply.content_type == "text/event-stream":
                    call.relay.headers = callers_headers
                    await self._stream(reply, call.relay, timeout)
                    return Exchange(status=200, body=b"", headers=callers_headers)
                body = b"".join([piece async for piece in _pieces(reply, call.largest_mib)])
        except aiohttp.ClientConnectorCertificateError as error:
            why = getattr(error.certificate_error, "verify_message", "it is not valid")
            remedy = "to trust your own authority, set SSL_CERT_FILE"
            raise BackboneError(f"the model server's certificate was refused ({why}): {remedy}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._network_failure(call, error) from error

        status = _status_inside(body) if reply.status == 200 else reply.status
        if status != 200:
            body = self._secrets.removed_from(body)
        return Exchange(status=status, body=body, headers=callers_headers)

    def _network_failure(self, call: Call, error: Exception) -> BackboneError:
        """Return the error for a connection that failed. The call may be repeated, unless its stream has started."""
        cause = type(error).__name__
        if call.relay and call.relay.has_started:
            return _Down(f"the model server's stream broke off ({cause})")
        if isinstance(error, aiohttp.ClientPayloadError):
            return _to_retry(_Down(f"the model server broke off its reply ({cause}): see its own log"), 0)
        settings = "BACKBONE_URL and HTTPS_PROXY" if self._proxy else "BACKBONE_URL"
        return _to_retry(_Down(f"cannot reach the model server ({cause}): check {settings}"), 0)

    async def _stream(self, reply: aiohttp.ClientResponse, relay: Relay, timeout: asyncio.Timeout) -> None:
        """Feed a streamed reply to the relay, and renew the deadline with each piece."""
        relay.begin()
        relay.cut = reply.close
        async for piece in _pieces(reply, _LARGEST_STREAM_MIB):
            timeout.reschedule(asyncio.get_running_loop().time() + self.deadline_s)
            relay.feed(piece, self._secrets.removed_from)
        # The last line may lack its line break.
        relay.feed(b"\n", self._secrets.removed_from)


def _secrets_in(url: SplitResult, headers: Mapping[str, str]) -> list[str]:
    """Return the address's password, and the values of the headers and query parameters that are named as secrets."""
    secrets = [url.password or ""]
    for name, value in (*headers.items(), *parse_qsl(url.query)):
        if any(word in name.lower() for word in _NAMES_OF_SECRETS):
            # A scheme such as `Bearer` may come first.
            secrets.append(value.rpartition(" ")[2])
    return secrets


async def _pieces(reply: aiohttp.ClientResponse, most_mib: int) -> AsyncIterator[bytes]:
    """Yield a reply's bytes as they arrive. Raises `BackboneError` once there are more than `most_mib` MiB."""
    size = 0
    while piece := await reply.content.readany():
        size += len(piece)
        if size > most_mib * 2**20:
            raise BackboneError(f"the model server's reply is larger than {most_mib} MiB")
        yield piece


def _status_inside(body: bytes) -> int:
    """Return the real status of a reply that came with the status 200.

    OpenRouter may send an error so, and has the real status as its `code`.
    """
    with suppress(ValueError, RecursionError):
        if error := msgspec.json.decode(body, type=_Failed).error:
            code = str(at(error, "code"))
            return int(code) if code.isdecimal() and 400 <= int(code) < 600 else 502
    return 200


def _not_asked(breaker: CircuitBreaker) -> BackboneError:
    """Return the error for a call that an open breaker stops, without the server's words on another call."""
    error = BackboneError(f"{breaker.last_failure.without_quote}. It keeps failing, so it was not asked again yet")
    return _to_retry(error, _OPEN_S)


def _to_retry(error: BackboneError, after_s: float) -> BackboneError:
    """Mark an error as one that may pass after `after_s` seconds, and return it."""
    error.retry_after_s = after_s
    return error
