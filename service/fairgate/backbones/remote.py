"""Calls to any OpenAI-compatible server: vLLM, llama.cpp or a hosted API."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from time import time

import msgspec

from fairgate.backbones.base import Prompt, Reply
from fairgate.backbones.completion import Completion
from fairgate.backbones.connection import Connection
from fairgate.backbones.dialect import Dialect, refusal
from fairgate.errors import BackboneError, BackboneTimeout, PromptTooLong, UnusableReply

_LIST_AGAIN_S = 1


class RemoteBackbone:
    """Without a configured model, it follows whichever one the server has.

    A change shows in three ways: a reply names the new model, vLLM answers 404 to the old name, or, as llama.cpp long
    echoed any name that it was sent, only the list of models changes.
    """

    ranks_by_likelihood = False
    calls_at_once: int | None = None

    def __init__(self, url: str, model: str | None, key: str | None, retries: int, deadline_s: float) -> None:
        self._connection = connection = Connection(url, key, retries, deadline_s)
        # An Azure address names its model, and lists none.
        self._sent_name = self.known_model = model or connection.azure_deployment
        self._is_configured = self._sent_name is not None
        self._listed_at = 0.0
        self._deadline_s = deadline_s
        self._dialect = Dialect.of(connection.host)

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
            status, body = await asyncio.wait_for(self._connection.send("GET", "/models", None), patience_s)
        except TimeoutError:
            raise BackboneTimeout(patience_s) from None
        if status != 200:
            raise refusal(status, body)
        try:
            (name,) = (str(entry["id"]) for entry in msgspec.json.decode(body)["data"])
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise BackboneError("the backbone does not list exactly one model: set BACKBONE_MODEL") from error
        if name != self._sent_name or self.known_model is None:
            self._sent_name = self.known_model = name
        return self.known_model

    async def complete(self, prompt: Prompt) -> Reply:
        dialect = learned = self._dialect
        while True:
            name = self._sent_name or await self.model()
            request = msgspec.json.encode(dialect.request(name, prompt))
            status, body = await self._connection.send("POST", "/chat/completions", request)
            if status == 404 and not self._is_configured:
                await self._list_model(self._deadline_s)
                if name != self._sent_name:
                    continue
            if status != 200:
                dialect = dialect.adapted(prompt, status, body)
                continue
            completion = Completion.read(body)
            if not completion.ran_out_of_room:
                break
            if dialect.room != "answer":
                if completion.shows_reasoning:
                    raise UnusableReply("the model was still reasoning when it ran out of tokens")
                raise PromptTooLong("the prompt leaves the backbone no room to answer")
            dialect = replace(dialect, room="reasoning")
        warnings = *completion.check_prompt(prompt.messages), *dialect.warnings(prompt)
        # A dialect is kept only once it has worked.
        if dialect is not learned:
            self._dialect = replace(dialect, skips_schema_once=False)
        model = name if self._is_configured else completion.model or name
        if name == self._sent_name:
            self.known_model = model
        return Reply(completion.text, model, warnings)

    async def close(self) -> None:
        await self._connection.close()
