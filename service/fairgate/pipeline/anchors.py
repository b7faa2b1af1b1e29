"""Anchors, shared by the requests that differ only in who asks. The first writer wins."""

from contextlib import suppress
from dataclasses import replace
from sys import maxsize

import msgspec

from fairgate.errors import StateDown
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.ranker import Ranker, Ranking, reuse_key
from fairgate.pipeline.variants import ANCHOR
from fairgate.state.base import LiveState


class SharedAnchors:
    def __init__(self, ranker: Ranker, state: LiveState) -> None:
        self._ranker = ranker
        self._state = state

    async def find(self, prepared: Prepared, at_most_s: int = maxsize) -> Ranking:
        if ttl_s := min(prepared.deployment.settings.anchor_ttl_s, at_most_s):
            with suppress(StateDown):
                return await self._shared(prepared, ttl_s)
        return await self._ranker.rank(prepared, ANCHOR)

    async def _shared(self, prepared: Prepared, ttl_s: int) -> Ranking:
        messages, model = self._ranker.messages(prepared, ANCHOR), await self._ranker.model(prepared)
        key = reuse_key(prepared, messages, model)
        if (shared := await self._state.anchor(key)) is None:
            fresh = await self._ranker.rank(prepared, ANCHOR)
            # It is filed under the model that answered, which may be a new one.
            model, key = fresh.backbone, reuse_key(prepared, messages, fresh.backbone)
            shared = mine = msgspec.json.encode(
                (fresh.ids, fresh.valid, [item.id for item in fresh.rest], fresh.completion)
            )
            with suppress(StateDown):
                shared = await self._state.share_anchor(key, mine, ttl_s)
            if shared == mine:
                return replace(fresh, cache_key=key)
        ids, valid, rest, completion = msgspec.json.decode(shared)
        return Ranking(
            prepared.items(ids), valid, model, messages, cache_key=key, rest=prepared.items(rest), completion=completion
        )
