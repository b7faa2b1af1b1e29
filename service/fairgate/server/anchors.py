"""Anchors, shared by the requests that differ only in who asks, and the merits that they are made of."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from sys import maxsize

from fairgate.common.errors import StateDown
from fairgate.guard.decide import Attempt, ask
from fairgate.guard.extraction import Extraction, with_extracted
from fairgate.guard.private_life import PrivateLife
from fairgate.guard.tool_calls import is_answer
from fairgate.guard.variants import Variant
from fairgate.server.state.base import LiveState
from fairgate.targets.backbones import Dispatcher
from fairgate.targets.base import Target
from fairgate.targets.cache import Cache, Keeps


@dataclass(frozen=True, kw_only=True)
class SharedAnchors:
    """Each is kept for its deployment's `anchor_ttl_s`, and `at_most_s`. Only the callers with one `key` share it."""

    target: Dispatcher
    state: LiveState
    private_life: PrivateLife
    at_most_s: int = maxsize
    key: str | None = None

    async def find(self, anchor: Variant) -> Attempt:
        offer = list(anchor.labels) or anchor.deployment.catalogue.version
        scope = anchor.made_with("").for_reuse(), anchor.content, offer
        return await ask(self._cached(anchor, scope, partial(is_answer, anchor)), anchor)

    async def with_merits(self, variant: Variant) -> Variant:
        """The same with extracted merits, if it needs them."""

        def target_for(question: Extraction) -> Target:
            return self._cached(variant, "merits", question.is_answer)

        needs_anchor = "anchor" in variant.settings.needed_answers
        return await with_extracted(variant, target_for, self.private_life) if needs_anchor else variant

    def _cached(self, variant: Variant, scope: object, keeps: Keeps) -> Target:
        if not (ttl_s := min(variant.settings.anchor_ttl_s, self.at_most_s)):
            return self.target
        return Cache(target=self.target, store=_Anchors(self.state, ttl_s), scope=(self.key, scope), keeps=keeps)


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
