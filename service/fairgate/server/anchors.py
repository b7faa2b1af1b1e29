"""Anchors, shared by the requests that differ only in who asks, and the merits that they are made of."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from sys import maxsize

from fairgate.common.errors import StateDown
from fairgate.guard.anchors.extraction import Extraction
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.guard.attempts import Attempt, ask
from fairgate.guard.extracting import with_extracted
from fairgate.guard.replies.tool_calls import is_answer
from fairgate.guard.requests.digests import made_with_of
from fairgate.guard.requests.variants import Variant
from fairgate.server.state.base import LiveState
from fairgate.targets.base import Target
from fairgate.targets.cache import Cache, Keeps, ReplyStore
from fairgate.wires.relay import Relay


@dataclass(frozen=True, kw_only=True)
class SharedAnchors:
    """Asks for anchors and extractions through a cache in the live state.

    Attributes:
        target: What is asked when the cache has no reply.
        state: Holds the cache.
        private_life: Drops sentences about private life before an extraction.
        at_most_s: Each reply is kept for its deployment's `anchor_ttl_s`, and no longer than this.
        key: The name of the caller's key. Only callers with the same key share a reply.
        relay: An anchor that is not in the cache is streamed into this.

    Example:
        decision = await decide(await anchors.with_extracted(variant), target, anchors.find)
    """

    target: Target
    state: LiveState
    private_life: PrivateLife
    at_most_s: int = maxsize
    key: str | None = None
    relay: Relay | None = None

    async def find(self, anchor: Variant) -> Attempt:
        """Return the answer to an anchor, from the cache if it is there."""
        offered = list(anchor.offer.labels) or anchor.offer.catalogue.version
        scope = made_with_of(anchor, "").for_reuse(), anchor.content_digest, offered
        return await ask(self._cached(anchor, scope, partial(is_answer, anchor)), anchor, self.relay)

    async def with_extracted(self, variant: Variant) -> Variant:
        """Return the variant with whatever its anchor needs to have extracted."""

        def target_for(question: Extraction) -> Target:
            return self._cached(variant, "merits", question.is_answer)

        if not variant.settings.needs_anchor:
            return variant
        return await with_extracted(variant, target_for, self.private_life)

    def _cached(self, variant: Variant, scope: object, keeps: Keeps) -> Target:
        ttl_s = min(variant.settings.anchor_ttl_s, self.at_most_s)
        if not ttl_s:
            return self.target
        return Cache(self.target, _LiveStore(self.state, ttl_s, scope=(self.key, scope)), keeps)


class _LiveStore(ReplyStore):
    """The live state as a store of replies. While that is down, it keeps nothing."""

    def __init__(self, state: LiveState, ttl_s: int, scope: object) -> None:
        self._state = state
        self._ttl_s = ttl_s
        self.scope = scope

    async def get(self, key: str) -> bytes | None:
        with suppress(StateDown):
            return await self._state.anchor(key)
        return None

    async def add(self, key: str, reply: bytes) -> bytes:
        with suppress(StateDown):
            return await self._state.share_anchor(key, reply, self._ttl_s)
        return reply
