"""Calls to any OpenAI-compatible server: vLLM, llama.cpp or a hosted API."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from time import time

import msgspec
from cachetools import LRUCache

from fairgate.common.errors import BackboneError, BackboneTimeout, PromptTooLong, UnusableReply
from fairgate.targets.base import CallersChat, Precision, Question, fitted
from fairgate.targets.connection import Connection
from fairgate.wires.base import Json, Prompt, Reply
from fairgate.wires.openai_chat import OpenAIChat
from fairgate.wires.openai_completion import Completion
from fairgate.wires.openai_dialect import Dialect, refusal, refuses_system_role

_LIST_AGAIN_S = 1


class RemoteBackbone:
    """Without a configured model, it follows whichever one the server has.

    A change shows in three ways: a reply names the new model, vLLM answers 404 to the old name, or, as llama.cpp long
    echoed any name that it was sent, only the list of models changes.
    """

    ranks_by_likelihood = False
    precision: Precision = None
    calls_at_once: int | None = None

    def __init__(self, connection: Connection, model: str | None = None, extra_body: Json | None = None) -> None:
        self._connection = connection
        # An Azure address names its model, and lists none.
        self._sent_name = self.known_model = self.configured_model = model or connection.azure_deployment
        self._answers_as: LRUCache[str, str] = LRUCache(100)
        self._extra_body = extra_body or {}
        self._listed_at = 0.0
        self._deadline_s = connection.deadline_s
        self._dialect = Dialect.of(connection.host)

    async def ask(self, question: Question) -> Reply:
        if chat := question.callers_chat:
            return await self._pass_on(chat, self._asked_model(question) or self._sent_name or await self.model())
        return await fitted(question, self.complete, by_likelihood=False)

    def _asked_model(self, question: Question) -> str | None:
        """The one that a chat names, unless its deployment names a backbone with a model of its own."""
        if (callers := question.callers_chat) is None:
            return None
        return (self.configured_model if question.backbone else None) or callers.chat.model

    async def model(self, question: Question | None = None) -> str:
        if question and (asked := self._asked_model(question)):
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
        dialect = learned = self._dialect
        while True:
            name = self._sent_name or await self.model()
            request = msgspec.json.encode(dialect.request(name, prompt) | self._extra_body)
            status, body = await self._connection.send("POST", OpenAIChat.path, request)
            if status == 404 and not self.configured_model:
                await self._list_model(self._deadline_s)
                if name != self._sent_name:
                    continue
            if status != 200:
                dialect = dialect.adapted(prompt, status, body)
                continue
            completion = Completion.read(body)
            if completion.refusal or not completion.ran_out_of_room:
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
        return Reply(
            text=completion.text,
            model=model,
            refusal=completion.refusal,
            is_cut_off=completion.is_cut_off,
            warnings=warnings,
        )

    async def _pass_on(self, callers: CallersChat, asked: str) -> Reply:
        """Only what Fairgate added is adapted: a refusal of the caller's own parameters is theirs to see."""
        wire, body, relay = callers.chat.wire, callers.chat.body, callers.relay
        if callers.chat.is_streamed and not relay:
            body = wire.unstreamed(body)

        async def send(has_system_role: bool) -> tuple[int, bytes, Json]:
            sent = self._extra_body | wire.instructed(body, callers.instruction, has_system_role) | {"model": asked}
            status, answered = await self._connection.send("POST", wire.path, msgspec.json.encode(sent), relay)
            return status, answered, sent

        status, answered, sent = await send(has_system_role := self._dialect.system_role)
        if status != 200 and callers.instruction and has_system_role and refuses_system_role(answered):
            status, answered, sent = await send(has_system_role := False)
        if status != 200:
            raise refusal(status, answered)
        if not has_system_role:
            self._dialect = replace(self._dialect, system_role=False)
        reply = wire.read(msgspec.json.encode(relay.joined()) if relay and not answered else answered, sent)
        model = self._answers_as[asked] = asked if asked == self.configured_model else reply.model or asked
        return msgspec.structs.replace(reply, model=model)

    async def close(self) -> None:
        await self._connection.close()
