"""Calls to a model server: vLLM, llama.cpp or a hosted API. Fairgate's own prompts go as OpenAI chats."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from time import time

import msgspec
from cachetools import LRUCache

from fairgate.common.errors import BackboneError, BackboneTimeout, PromptTooLong, UnusableReply
from fairgate.targets.base import CallersChat, Precision, Question, fitted
from fairgate.targets.connection import Call, Connection, Exchange
from fairgate.wires.base import Json, Prompt, Reply
from fairgate.wires.openai_chat import OpenAIChat
from fairgate.wires.openai_completion import Completion
from fairgate.wires.openai_dialect import Dialect, refuses_system_role

_LIST_AGAIN_S, _LONGEST_LISTING_S = 1, 30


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
        self._listing_s = min(connection.deadline_s, _LONGEST_LISTING_S)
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
            return await self._list_model(self._listing_s)
        if not self.configured_model and time() > self._listed_at + _LIST_AGAIN_S:
            with suppress(BackboneError):
                await self._list_model(_LIST_AGAIN_S)
        return self.known_model

    async def listed_models(self) -> list[str]:
        return [self.configured_model] if self.configured_model else await self._listing(self._listing_s)

    async def _listing(self, patience_s: float) -> list[str]:
        try:
            answered = await asyncio.wait_for(self._connection.send(Call(path="/models")), patience_s)
        except TimeoutError:
            raise BackboneTimeout(patience_s) from None
        if answered.status != 200:
            raise answered.as_refusal()
        try:
            return [str(entry["id"]) for entry in msgspec.json.decode(answered.body)["data"]]
        except (ValueError, LookupError, TypeError, RecursionError):
            return []

    async def _list_model(self, patience_s: float) -> str:
        self._listed_at = time()
        if len(names := await self._listing(patience_s)) != 1:
            raise BackboneError("the model server does not list exactly one model: set BACKBONE_MODEL")
        name = names[0]
        if name != self._sent_name or self.known_model is None:
            self._sent_name = self.known_model = name
        return self.known_model

    async def complete(self, prompt: Prompt) -> Reply:
        dialect = learned = self._dialect
        while True:
            name = self._sent_name or await self.model()
            request = msgspec.json.encode(dialect.request(name, prompt) | self._extra_body)
            answered = await self._connection.send(Call(path=OpenAIChat.path, body=request, model=name))
            status, body = answered.status, answered.body
            if status == 404 and not self.configured_model:
                await self._list_model(self._listing_s)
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
                raise PromptTooLong("the prompt leaves the model no room to answer")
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
            usage=completion.counted,
        )

    async def _pass_on(self, callers: CallersChat, asked: str) -> Reply:
        """Only what Fairgate added is adapted: a refusal of the caller's own parameters is theirs to see."""
        wire, body, relay = callers.chat.wire, callers.chat.body, callers.relay
        if callers.chat.is_streamed and not relay:
            body = wire.unstreamed(body)

        async def send(has_system_role: bool) -> tuple[Exchange, Json]:
            sent = self._extra_body | wire.instructed(body, callers.instruction, has_system_role) | {"model": asked}
            headers = {**wire.default_headers, **callers.chat.headers}
            call = Call(path=wire.path, body=msgspec.json.encode(sent), model=asked, headers=headers, relay=relay)
            return await self._connection.send(call), sent

        answered, sent = await send(has_system_role := self._dialect.system_role)
        if answered.status != 200 and callers.instruction and has_system_role and refuses_system_role(answered.body):
            answered, sent = await send(has_system_role := False)
        if answered.status != 200:
            raise answered.as_refusal()
        if not has_system_role:
            self._dialect = replace(self._dialect, system_role=False)
        reply = wire.read(answered.body or msgspec.json.encode(relay.joined() if relay else None), sent)
        model = self._answers_as[asked] = asked if asked == self.configured_model else reply.model or asked
        return msgspec.structs.replace(reply, model=model, headers=answered.headers)

    async def close(self) -> None:
        await self._connection.close()
