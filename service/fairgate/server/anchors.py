"""Anchors, shared by the requests that differ only in who asks."""

from contextlib import suppress
from functools import partial
from sys import maxsize

from fairgate.common.errors import StateDown
from fairgate.guard.decide import Attempt, ask
from fairgate.guard.reading import is_answer
from fairgate.guard.variants import Variant
from fairgate.server.state.base import LiveState
from fairgate.targets.backbones import Dispatcher
from fairgate.targets.cache import Cache


async def shared_anchor(target: Dispatcher, state: LiveState, anchor: Variant, at_most_s: int = maxsize) -> Attempt:
    if not (ttl_s := min(anchor.settings.anchor_ttl_s, at_most_s)):
        return await ask(target, anchor)
    offer = list(anchor.labels) or anchor.deployment.catalogue.version
    scope = anchor.made_with("").for_reuse(), anchor.content, offer
    cache = Cache(target=target, store=_Anchors(state, ttl_s), scope=scope, keeps=partial(is_answer, anchor))
    return await ask(cache, anchor)


class _Anchors:
    """The live state as a store of replies. While that is down, it keeps nothing."""

    def __init__(self, state: LiveState, ttl_s: int) -> None:
        self._state = state
        self._ttl_s = ttl_s

    async def get(self, key: str) -> bytes | None:
        with suppress(StateDown):
            return await self._state.anchor(key)
        return None

    async def add(self, key: str, reply: bytes) -> bytes:
        with suppress(StateDown):
            return await self._state.share_anchor(key, reply, self._ttl_s)
        return reply
