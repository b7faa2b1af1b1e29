"""A target that keeps another's replies as they came, so that each is read anew under the settings of its day."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

import msgspec
from msgspec.structs import replace

from fairgate.common.digest import digest
from fairgate.targets.backbones import Dispatcher
from fairgate.targets.base import Question
from fairgate.wires.base import Reply

_decode = msgspec.json.Decoder(Reply).decode

Keeps = Callable[[Reply], Awaitable[bool]]


class ReplyStore(Protocol):
    async def get(self, key: str) -> bytes | None: ...

    async def add(self, key: str, reply: bytes) -> bytes:
        """The first writer wins: returns the reply that is now kept."""


@dataclass(frozen=True, kw_only=True)
class Cache:
    """Equal questions to one model share a reply, within a `scope`. Only a reply that it `keeps` is shared."""

    target: Dispatcher
    store: ReplyStore
    scope: object
    keeps: Keeps

    async def ask(self, question: Question) -> Reply:
        backbone = self.target.backbones.named(question.backbone)
        fingerprint = question.fingerprint(backbone.ranks_by_likelihood)
        key = digest(self.scope, fingerprint, await backbone.model(question)).hex()
        if (kept := await self.store.get(key)) is not None:
            return replace(_decode(kept), cache_key=key)
        if not await self.keeps(reply := await self.target.ask(question)):
            return reply
        # It is filed under the model that answered, which may be a new one.
        key = digest(self.scope, fingerprint, reply.model).hex()
        kept = await self.store.add(key, msgspec.json.encode(replace(reply, usage=None, headers=None)))
        return replace(_decode(kept), cache_key=key, usage=reply.usage, headers=reply.headers)
