"""The cache of replies. It keeps them as they came, so that each is read anew under the settings of its day."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext

import msgspec
from msgspec.structs import replace

from fairgate.common.digest import digest
from fairgate.targets.base import Fingerprint, Question, RoutingTarget, Target
from fairgate.wires.base import Reply

decode_reply = msgspec.json.Decoder(Reply).decode

Keeps = Callable[[Reply], Awaitable[bool]]


class ReplyStore(ABC):
    """Where a cache keeps its replies: a gateway's live state, an audit's file, or a calibration's drafts.

    Attributes:
        scope: Only questions within an equal scope share a reply.
    """

    scope: object = None

    def key(self, fingerprint: Fingerprint, model: str) -> str:
        """Return the key of this model's reply to a question with this fingerprint."""
        return digest(self.scope, *fingerprint, model).hex()

    def claim(self, key: str) -> AbstractAsyncContextManager[None]:
        """Return the context in which a key is looked up and asked. By default, equal questions do not wait."""
        return nullcontext()

    @abstractmethod
    async def get(self, key: str) -> bytes | None:
        """Return the reply that is kept under this key, if there is one."""

    @abstractmethod
    async def add(self, key: str, reply: bytes) -> bytes:
        """Keep a reply, and return the one that is now kept. The first writer wins."""


class Cache(RoutingTarget):
    """A target that gives equal questions to one model the same reply.

    Args:
        target: What is asked when the store has no reply.
        store: Where the replies are kept.
        keeps: Tells whether a reply is worth keeping. By default, all are.

    Example:
        cached = Cache(backbones, store, keeps=partial(is_answer, anchor))
        attempt = await ask(cached, anchor)
    """

    def __init__(self, target: Target, store: ReplyStore, keeps: Keeps | None = None) -> None:
        self._target = target
        self._store = store
        self._keeps = keeps

    def target_for(self, question: Question | None) -> Target:
        return self._target

    async def ask(self, question: Question) -> Reply:
        fingerprint = await self.fingerprint(question)
        key = self._store.key(fingerprint, await self.model(question))
        async with self._store.claim(key):
            kept = await self._store.get(key)
            if kept is not None:
                return replace(decode_reply(kept), cache_key=key)
            reply = await self._target.ask(question)
            if self._keeps and not await self._keeps(reply):
                return reply
            # It is filed under the model that answered, which may be a new one.
            key = self._store.key(fingerprint, reply.model)
            # The usage and the headers are about this call, and not about its answer.
            to_keep = replace(reply, cache_key=key, usage=None, headers=None)
            encoded = msgspec.json.encode(to_keep)
            kept = await self._store.add(key, encoded)
        # Another reply was kept first, but the caller has heard this one.
        if kept != encoded and _was_streamed(question):
            return reply
        return replace(decode_reply(kept), cache_key=key, usage=reply.usage, headers=reply.headers)


def _was_streamed(question: Question) -> bool:
    chat = question.callers_chat
    return bool(chat and chat.relay and chat.relay.has_started)
