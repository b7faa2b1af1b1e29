"""Calls to any OpenAI-compatible server: vLLM, llama.cpp or a hosted API."""

import asyncio
from contextlib import nullcontext, suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from functools import cached_property
from math import inf
from time import time

import aiohttp
import msgspec
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

from fairgate.backbones import chat
from fairgate.backbones.base import Prompt
from fairgate.errors import BackboneError, BackboneTimeout, PromptTooLong

# llama.cpp's slots share one context, and when it fills, every request in it fails.
_CROWDED = b"Context size has been exceeded"
_TAKE_TURNS_S = 300
_LARGEST_BODY = 4 << 20
_LIST_AGAIN_S = 1
_BACKOFF = wait_exponential(multiplier=0.1) + wait_random(0, 0.1)


class RemoteBackbone:
    """Without a configured model, it follows whichever one the server has.

    A change shows in three ways: a reply names the new model, vLLM answers 404 to the old name, or, as llama.cpp long
    echoed any name that it was sent, only the list of models changes.
    """

    ranks_by_likelihood = False
    calls_at_once: int | None = None

    def __init__(self, url: str, model: str | None, key: str | None, retries: int, deadline_s: float) -> None:
        self._url = url.rstrip("/")
        self._is_configured = model is not None
        self._sent_name = self.known_model = model
        self._listed_at = 0.0
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        self._retries = retries
        self._deadline_s = deadline_s
        self._dialect = chat.Dialect()
        self._turn = asyncio.Lock()
        self._take_turns_until = 0.0

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        # Idle connections go before uvicorn, which vLLM runs on, closes them at 5 s.
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=5),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=self._headers,
        )

    async def model(self) -> str:
        if self.known_model is None:
            return await self._list_model(self._deadline_s)
        if not self._is_configured and time() > self._listed_at + _LIST_AGAIN_S:
            with suppress(BackboneError):
                await self._list_model(_LIST_AGAIN_S)
        return self.known_model

    async def _list_model(self, patience_s: float) -> str:
        self._listed_at = time()
        try:
            status, body = await asyncio.wait_for(self._send("GET", "/models", None), patience_s)
        except TimeoutError:
            raise BackboneTimeout(patience_s) from None
        if status != 200:
            raise chat.refusal(status, body)
        try:
            (name,) = (str(entry["id"]) for entry in msgspec.json.decode(body)["data"])
        except (ValueError, LookupError, TypeError) as error:
            raise BackboneError("the backbone does not list exactly one model: set BACKBONE_MODEL") from error
        if name != self._sent_name or self.known_model is None:
            self._sent_name = self.known_model = name
        return self.known_model

    async def complete(self, prompt: Prompt) -> tuple[str, str]:
        dialect = self._dialect
        while True:
            name = self._sent_name or await self.model()
            request = msgspec.json.encode(chat.chat_request(name, prompt, dialect))
            status, body = await self._send("POST", "/chat/completions", request)
            if status == 404 and not self._is_configured:
                await self._list_model(self._deadline_s)
                if name != self._sent_name:
                    continue
            if status != 200:
                dialect = chat.adapt(dialect, status, body)
                continue
            choice, answering = chat.first_choice(body)
            if chat.ran_out_while_reasoning(choice) and not dialect.reasoning_tokens:
                dialect = replace(dialect, reasoning_tokens=chat.REASONING_TOKENS)
                continue
            # One odd title can upset a grammar compiler, which says nothing about the next request.
            self._dialect = replace(dialect, schema=True)
            message = choice.message
            text = message.content or message.reasoning_content or message.reasoning or ""
            if choice.finish_reason == "length" and text.count('"') < 4 and len(text) < 40:
                raise PromptTooLong("the prompt leaves the backbone no room to answer")
            model = name if self._is_configured else answering or name
            if name == self._sent_name:
                self.known_model = model
            return text, model

    async def close(self) -> None:
        if "_session" in self.__dict__:
            await self._session.close()

    async def _send(self, method: str, path: str, request: bytes | None) -> tuple[int, bytes]:
        """One exchange, repeated after failures that may pass."""
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: _asked_wait(error) < self._deadline_s),
            wait=_wait,
            stop=stop_after_attempt(self._retries + 1),
            reraise=True,
        )
        async for attempt in retrying:
            with attempt:
                return await self._exchange(method, path, request)
        raise AssertionError("the last failure is raised again")

    async def _exchange(self, method: str, path: str, request: bytes | None) -> tuple[int, bytes]:
        try:
            async with (
                self._turn if time() < self._take_turns_until else nullcontext(),
                self._session.request(method, self._url + path, data=request, allow_redirects=False) as reply,
            ):
                body = await _read(reply)
        except (aiohttp.ClientError, TimeoutError) as error:
            failure = BackboneError(f"cannot reach the backbone ({type(error).__name__}): check BACKBONE_URL")
            failure.retry_after_s = 0
            raise failure from error
        if reply.status not in (408, 429) and (reply.status < 500 or chat.is_about_the_request(body)):
            return reply.status, body
        failure = chat.refusal(reply.status, body)
        if _CROWDED in body:
            self._take_turns_until = time() + _TAKE_TURNS_S
            failure = PromptTooLong("the prompt and its answer do not fit the backbone's context")
        failure.retry_after_s = _retry_after(reply.headers.get("Retry-After", ""))
        raise failure


def _asked_wait(error: BaseException | None) -> float:
    return error.retry_after_s if isinstance(error, BackboneError) else inf


def _wait(state: RetryCallState) -> float:
    return max(_BACKOFF(state), _asked_wait(state.outcome.exception() if state.outcome else None))


async def _read(reply: aiohttp.ClientResponse) -> bytes:
    body = b""
    while chunk := await reply.content.readany():
        body += chunk
        if len(body) > _LARGEST_BODY:
            raise BackboneError("the backbone's reply is larger than 4 MiB")
    return body


def _retry_after(header: str) -> float:
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time()
    return 0
