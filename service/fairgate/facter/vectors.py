"""Embedding the text that comes with requests."""

import asyncio
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace

from cachetools import LRUCache

from fairgate.common.digest import digest
from fairgate.common.errors import EmbedderError
from fairgate.facter.scores.context import compared_items, context_text, with_items
from fairgate.facter.scores.needs import Needs
from fairgate.fairness.items import Embedder, Item, Vector
from fairgate.fairness.scoring import Case
from fairgate.targets.embedder import item_text


class RequestVectors:
    """Remembers the vectors of recent texts."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._recent: LRUCache[bytes, Vector] = LRUCache(10_000)
        self._deadline_s: float | None = None

    def within(self, deadline_s: float) -> "RequestVectors":
        """The same vectors, for a caller who is waiting."""
        hurried = copy(self)
        hurried._deadline_s = deadline_s
        return hurried

    async def embedded(self, items: Sequence[Item]) -> list[Item]:
        """The items, with vectors for the inline ones."""
        texts = {item: item_text(item.title, item.features) for item in items if item.inline and not item.vector.size}
        vectors = await self._vectors(texts.values()) if texts else {}
        return [replace(item, vector=vectors[texts[item]]) if item in texts else item for item in items]

    async def for_scores(self, case: Case, masked_profile: str | None, needs: Sequence[Needs], recent: int) -> Case:
        """The case with the vectors that these scores read, and no others. Of a history, they read the `recent`."""
        compared = compared_items(case, needs, recent)
        if unembedded := [item for item in compared if not item.vector.size]:
            case = with_items(case, dict(zip(unembedded, await self.embedded(unembedded), strict=True)))
        text = context_text(case, masked_profile, needs)
        return replace(case, history_text_vector=(await self._vectors([text]))[text]) if text else case

    async def _vectors(self, texts: Collection[str]) -> dict[str, Vector]:
        vectors = {text: vector for text in texts if (vector := self._recent.get(digest(text))) is not None}
        missing = list(dict.fromkeys(text for text in texts if text not in vectors))
        try:
            async with asyncio.timeout(self._deadline_s):
                fresh = await self._embedder.embed(missing)
        except TimeoutError:
            late = f"{len(missing):,} new texts were not embedded within {self._deadline_s:g} s"
            raise EmbedderError(f"{late}: upload inline items to a catalogue, or raise EMBEDDER_DEADLINE_S") from None
        for text, vector in zip(missing, fresh, strict=True):
            vectors[text] = self._recent[digest(text)] = vector.copy()
        return vectors
