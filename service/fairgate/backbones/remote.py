"""Calls to any OpenAI-compatible server: vLLM, llama.cpp or a hosted API."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from time import time

import msgspec
from cachetools import LRUCache

from fairgate.backbones.base import CallersChat, Messages, Prompt, Reply
from fairgate.backbones.completion import Completion
from fairgate.backbones.connection import Connection
from fairgate.backbones.dialect import Dialect, refusal, refuses_system_role
from fairgate.chats import Json, instructed
from fairgate.errors import BackboneError, BackboneTimeout, PromptTooLong, UnusableReply

_LIST_AGAIN_S = 1


class RemoteBackbone:
    """Without a configured model, it follows whichever one the server has.

    A change shows in three ways: a reply names the new model, vLLM answers 404 to the old name, or, as llama.cpp long
    echoed any name that it was sent, only the list of models changes.
    """

    ranks_by_likelihood = False
    precision = None
    calls_at_once: int | None = None

    def __init__(
        self,
        url: str,
        model: str | None,
        key: str | None,
        retries: int,
        deadline_s: float,
        extra_body: Json | None = None,
    ) -> None:
        self._connection = connection = Connection(url, key, retries, deadline_s)
        # An Azure address names its model, and lists none.
        self._sent_name = self.known_model = self.configured_model = model or connection.azure_deployment
        self._answers_as: LRUCache[str, str] = LRUCache(100)
        self._extra_body = extra_body or {}
        self._listed_at = 0.0
        self._deadline_s = deadline_s
        self._dialect = Dialect.of(connection.host)

    async def model(self, asked: str | None = None) -> str:
        if asked:
            return self._answers_as.get(asked, asked)
        if self.known_model is None:
            return await self._list_model(self._deadline_s)
        if not self.configured_model and time() > self._listed_at + _LIST_AGAIN_S:
            with suppress(BackboneError):
                await self._list_model(_LIST_AGAIN_S)
        return self.known_model

    async def listed_models(self) -> list[str]:
        return [self.configured_model] if self.configured_model else await self._listing(self._deadline_s)

    async def _listing(self, patience_s: float) -> list[str]:
        try:
            status, body = await asyncio.wait_for(self._connection.send("GET", "/models", None), patience_s)
        except TimeoutError:
            raise BackboneTimeout(patience_s) from None
        if status != 200:
            raise refusal(status, body)
        try:
            return [str(entry["id"]) for entry in msgspec.json.decode(body)["data"]]
        except (ValueError, LookupError, TypeError, RecursionError):
            return []

    async def _list_model(self, patience_s: float) -> str:
        self._listed_at = time()
        if len(names := await self._listing(patience_s)) != 1:
            raise BackboneError("the backbone does not list exactly one model: set BACKBONE_MODEL")
        name = names[0]
        if name != self._sent_name or self.known_model is None:
            self._sent_name = self.known_model = name
        return self.known_model

    async def complete(self, prompt: Prompt) -> Reply:
        if prompt.chat:
            return await self._pass_on(prompt.chat, prompt.messages)
        dialect = learned = self._dialect
        while True:
            name = self._sent_name or await self.model()
            request = msgspec.json.encode(dialect.request(name, prompt) | self._extra_body)
            status, body = await self._connection.send("POST", "/chat/completions", request)
            if status == 404 and not self.configured_model:
                await self._list_model(self._deadline_s)
                if name != self._sent_name:
                    continue
            if status != 200:
                dialect = dialect.adapted(prompt, status, body)
                continue
            completion = Completion.read(body)
            completion.check_answer()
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
        model = name if self.configured_model else completion.model or name
        if name == self._sent_name:
            self.known_model = model
        return Reply(completion.text, model, warnings)

    async def _pass_on(self, chat: CallersChat, messages: Messages) -> Reply:
        """Only what Fairgate added is adapted: a refusal of the caller's own parameters is theirs to see."""
        asked, has_system_role = (
            chat.body.get("model") or self._sent_name or await self.model(),
            self._dialect.system_role,
        )

        async def send() -> tuple[int, bytes]:
            request = self._extra_body | instructed(chat.body, chat.instruction, has_system_role) | {"model": asked}
            return await self._connection.send("POST", "/chat/completions", msgspec.json.encode(request), chat.relay)

        status, body = await send()
        if status != 200 and chat.instruction and has_system_role and refuses_system_role(body):
            has_system_role = False
            status, body = await send()
        if status != 200:
            raise refusal(status, body)
        if not has_system_role:
            self._dialect = replace(self._dialect, system_role=False)
        if chat.relay and not body:
            body = msgspec.json.encode(chat.relay.completion())
        completion = Completion.read(body)
        try:
            warnings = completion.check_prompt(messages)
        except PromptTooLong as error:
            warnings = [str(error)]
        model = self._answers_as[asked] = asked if asked == self.configured_model else completion.model or asked
        return Reply(completion.text, model, tuple(warnings), msgspec.json.decode(body))

    async def close(self) -> None:
        await self._connection.close()
