"""Calls to any OpenAI-compatible server: vLLM, llama.cpp or a hosted API."""

import asyncio
import random
from contextlib import nullcontext, suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from functools import cached_property
from time import time

import aiohttp
import msgspec

from fairgate.backbones import chat
from fairgate.backbones.base import Ask
from fairgate.errors import BackboneError, PromptTooLong

# llama.cpp's slots share one context, and when it fills, every request in it fails.
_CROWDED = b"Context size has been exceeded"
_TAKE_TURNS_S = 300
_LARGEST_BODY = 4 << 20


class RemoteBackbone:
    in_process = False

    def __init__(self, url: str, model: str | None, key: str | None, retries: int, deadline_s: float) -> None:
        self._url = url.rstrip("/")
        self._model = model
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
        if self._model is None:
            status, body = await self._send("GET", "/models", None)
            if status != 200:
                raise chat.refusal(status, body)
            try:
                (self._model,) = (str(entry["id"]) for entry in msgspec.json.decode(body)["data"])
            except (ValueError, LookupError, TypeError) as error:
                raise BackboneError("the backbone does not list exactly one model: set BACKBONE_MODEL") from error
        return self._model

    async def complete(self, ask: Ask) -> str:
        dialect = self._dialect
        while True:
            request = msgspec.json.encode(chat.chat_request(await self.model(), ask, dialect))
            status, body = await self._send("POST", "/chat/completions", request)
            if status != 200:
                dialect = chat.adapt(dialect, status, body)
                continue
            choice = chat.first_choice(body)
            if chat.ran_out_while_reasoning(choice) and not dialect.reasoning_tokens:
                dialect = replace(dialect, reasoning_tokens=chat.REASONING_TOKENS)
                continue
            # One odd title can upset a grammar compiler, which says nothing about the next request.
            self._dialect = replace(dialect, schema=True)
            message = choice.message
            text = message.content or message.reasoning_content or message.reasoning or ""
            if choice.finish_reason == "length" and text.count('"') < 4 and len(text) < 40:
                raise PromptTooLong("the prompt leaves the backbone no room to answer")
            return text

    async def close(self) -> None:
        if "_session" in self.__dict__:
            await self._session.close()

    async def _send(self, method: str, path: str, request: bytes | None) -> tuple[int, bytes]:
        """One exchange, repeated after failures that may pass."""
        for attempt in range(self._retries + 1):
            wait = 0.1 * 2**attempt * random.uniform(0.5, 1.5)
            try:
                async with (
                    self._turn if time() < self._take_turns_until else nullcontext(),
                    self._session.request(method, self._url + path, data=request, allow_redirects=False) as reply,
                ):
                    body = await _read(reply)
            except (aiohttp.ClientError, TimeoutError) as error:
                failure = BackboneError(f"cannot reach the backbone ({type(error).__name__}): check BACKBONE_URL")
            else:
                if reply.status not in (408, 429) and (reply.status < 500 or chat.is_about_the_request(body)):
                    return reply.status, body
                failure = chat.refusal(reply.status, body)
                if _CROWDED in body:
                    self._take_turns_until = time() + _TAKE_TURNS_S
                    failure = PromptTooLong("the prompt and its answer do not fit the backbone's context")
                wait = max(wait, _retry_after(reply.headers.get("Retry-After", "")))
            if attempt == self._retries or wait > self._deadline_s:
                break
            await asyncio.sleep(wait)
        raise failure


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
