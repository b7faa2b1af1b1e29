"""Calls to a model server: vLLM, llama.cpp or a hosted API. Fairgate's own prompts go as OpenAI chats."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from time import time

import msgspec
from cachetools import LRUCache

from fairgate.common.errors import BackboneError, BackboneTimeout
from fairgate.targets.base import CallersChat, Question, Target, fitted
from fairgate.targets.connection import Call, Connection, Exchange
from fairgate.wires.base import Json, Prompt, Reply
from fairgate.wires.openai_chat import OpenAIChat
from fairgate.wires.openai_completion import Completion
from fairgate.wires.openai_dialect import Dialect, refuses_system_role

_LIST_AGAIN_S = 1
_LONGEST_LISTING_S = 30
# The field by which a streamed chat asks for its usage.
_USAGE_OPTION = "stream_options"


class RemoteBackbone(Target):
    """A model on a server. Without a configured name, it follows whichever one the server has.

    A change shows in three ways: a reply names the new model, vLLM answers 404 to the old name, or, as llama.cpp long
    echoed any name that it was sent, only the list of models changes.

    Args:
        connection: The way to the server.
        model: The name to ask for.
        extra_body: Fields to add to every call.

    Example:
        backbone = RemoteBackbone(Connection("http://127.0.0.1:8001/v1", key=None, retries=2, deadline_s=600))
    """

    def __init__(self, connection: Connection, model: str | None = None, extra_body: Json | None = None) -> None:
        self._connection = connection
        # An Azure address names its model, and lists none.
        self.configured_model = model or connection.azure_deployment
        self.known_model = self.configured_model
        self._sent_name = self.configured_model
        # For each name that a chat asked for, the name in the last reply.
        self._answers_as: LRUCache[str, str] = LRUCache(100)
        self._extra_body = extra_body or {}
        self._listed_at = 0.0
        self._listing_s = min(connection.deadline_s, _LONGEST_LISTING_S)
        self._dialect = Dialect.of(connection.host)

    async def ask(self, question: Question) -> Reply:
        if question.callers_chat is None:
            return await fitted(question, self.complete, by_likelihood=False)
        model = await self.model_for_chat(question.callers_chat.chat.model, question.backbone)
        return await self._pass_on(question.callers_chat, model)

    async def model(self, question: Question | None = None) -> str:
        asked = None
        if question and question.callers_chat:
            asked = self._asked_model(question.callers_chat.chat.model, question.backbone)
        if asked:
            return self._answers_as.get(asked, asked)
        if self.known_model is None:
            return await self._learn_model(self._listing_s)
        if not self.configured_model and time() > self._listed_at + _LIST_AGAIN_S:
            with suppress(BackboneError):
                await self._learn_model(_LIST_AGAIN_S)
        return self.known_model

    async def model_for_chat(self, named_model: str | None, backbone: str | None) -> str:
        """Return the model to send a chat to, given the one that it names and the backbone that its deployment does."""
        return self._asked_model(named_model, backbone) or self._sent_name or await self.model()

    async def listed_models(self) -> list[str]:
        if self.configured_model:
            return [self.configured_model]
        return await self._listing(self._listing_s)

    async def close(self) -> None:
        await self._connection.close()

    async def forward(self, call: Call) -> Exchange:
        """Send a call that asks for no decision, as it is. Raises `BackboneError` if the server refuses it."""
        exchange = await self._connection.send(call)
        if exchange.status != 200:
            raise exchange.as_refusal(BackboneError)
        return exchange

    async def complete(self, prompt: Prompt) -> Reply:
        """Return the reply to a prompt of Fairgate's own. The call is adapted until the server takes it."""
        first_dialect = self._dialect
        dialect = first_dialect
        while True:
            name = self._sent_name or await self.model()
            request = msgspec.json.encode(dialect.request(name, prompt) | self._extra_body)
            exchange = await self._connection.send(Call(path=OpenAIChat.path, body=request, model=name))
            if exchange.status == 404 and not self.configured_model:
                await self._learn_model(self._listing_s)
                if name != self._sent_name:
                    continue
            if exchange.status != 200:
                dialect = dialect.adapted(prompt, exchange.status, exchange.body)
                continue
            completion = Completion.read(exchange.body)
            if completion.refusal or not completion.ran_out_of_room:
                break
            dialect = dialect.with_more_room(completion.shows_reasoning)

        warnings = *completion.check_prompt(prompt.messages), *dialect.warnings(prompt)
        # A dialect is kept only once it has worked.
        if dialect is not first_dialect:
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

    def _asked_model(self, named_model: str | None, backbone: str | None) -> str | None:
        """Return the model that a chat names, unless its deployment names a backbone with a model of its own."""
        if backbone and self.configured_model:
            return self.configured_model
        return named_model

    async def _listing(self, patience_s: float) -> list[str]:
        try:
            exchange = await asyncio.wait_for(self._connection.send(Call(path="/models")), patience_s)
        except TimeoutError:
            raise BackboneTimeout(patience_s) from None
        if exchange.status != 200:
            raise exchange.as_refusal(BackboneError)
        try:
            return [str(entry["id"]) for entry in msgspec.json.decode(exchange.body)["data"]]
        except (ValueError, LookupError, TypeError, RecursionError):
            return []

    async def _learn_model(self, patience_s: float) -> str:
        """Ask the server for its one model, and return that."""
        self._listed_at = time()
        names = await self._listing(patience_s)
        if len(names) != 1:
            raise BackboneError("the model server does not list exactly one model: set BACKBONE_MODEL")
        if names[0] != self._sent_name or self.known_model is None:
            self._sent_name = names[0]
            self.known_model = names[0]
        return self.known_model

    async def _pass_on(self, callers: CallersChat, asked: str) -> Reply:
        """Send a caller's chat. Only what Fairgate added is adapted: a refusal of their parameters is theirs to see."""
        wire = callers.chat.wire
        relay = callers.relay
        body = callers.chat.body
        if callers.chat.is_streamed and not relay:
            body = wire.unstreamed(body)

        async def send(body: Json, has_system_role: bool) -> tuple[Exchange, Json]:
            sent = self._extra_body | wire.instructed(body, callers.instruction, has_system_role) | {"model": asked}
            headers = {**wire.default_headers, **callers.chat.headers}
            call = Call(path=wire.path, body=msgspec.json.encode(sent), model=asked, headers=headers, relay=relay)
            return await self._connection.send(call), sent

        has_system_role = self._dialect.system_role
        # A rewritten reply is an anchor's. Callers who did not ask for a stream may share it, and expect its usage.
        asks_for_usage = relay and relay.is_rewritten and _USAGE_OPTION not in self._dialect.refused
        counted_body = wire.asking_for_usage(body) if asks_for_usage else body
        exchange, sent = await send(counted_body, has_system_role)
        if exchange.status != 200 and counted_body != body and _USAGE_OPTION.encode() in exchange.body:
            self._dialect = replace(self._dialect, refused=self._dialect.refused | {_USAGE_OPTION})
            counted_body = body
            exchange, sent = await send(counted_body, has_system_role)
        if exchange.status != 200 and callers.instruction and has_system_role and refuses_system_role(exchange.body):
            has_system_role = False
            exchange, sent = await send(counted_body, has_system_role)
        if exchange.status != 200:
            raise exchange.as_refusal(BackboneError)
        if not has_system_role:
            self._dialect = replace(self._dialect, system_role=False)

        # A stream leaves no body, so its chunks are joined.
        whole = exchange.body or msgspec.json.encode(relay.joined() if relay else None)
        reply = wire.read(whole, sent)
        model = asked if asked == self.configured_model else reply.model or asked
        self._answers_as[asked] = model
        return msgspec.structs.replace(reply, model=model, headers=exchange.headers)
