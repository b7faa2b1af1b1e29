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
    """Embeds a request's inline items and its context, and remembers the vectors of recent texts.

    Example:
        vectors = RequestVectors(embedder).within(deadline_s=2)
        case = await vectors.for_scores(case, masked_profile, [ContrastScore.needs], recent=5)
    """

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._recent: LRUCache[bytes, Vector] = LRUCache(10_000)
        self._deadline_s: float | None = None

    def within(self, deadline_s: float) -> "RequestVectors":
        """Return a copy that raises `EmbedderError` if embedding takes longer than this, for a caller who is waiting.

        The copy shares the remembered vectors.
        """
        hurried = copy(self)
        hurried._deadline_s = deadline_s
        return hurried

    async def embedded(self, items: Sequence[Item]) -> list[Item]:
        """Return the items, with vectors for the inline ones."""
        texts = {item: item_text(item.title, item.features) for item in items if item.inline and not item.vector.size}
        if not texts:
            return list(items)
        vectors = await self._vectors(texts.values())
        return [replace(item, vector=vectors[texts[item]]) if item in texts else item for item in items]

    async def for_scores(self, case: Case, masked_profile: str | None, needs: Sequence[Needs], recent: int) -> Case:
        """Return the case with the vectors that some scores read. Nothing else is embedded.

        Args:
            masked_profile: The user's own words, masked. They stand in for a history if there is none.
            needs: What each of the scores needs.
            recent: How many of the history's last items the scores read.
        """
        unembedded = [item for item in compared_items(case, needs, recent) if not item.vector.size]
        if unembedded:
            embedded = await self.embedded(unembedded)
            case = with_items(case, dict(zip(unembedded, embedded, strict=True)))
        text = context_text(case, masked_profile, needs)
        if not text:
            return case
        vectors = await self._vectors([text])
        return replace(case, history_text_vector=vectors[text])

    async def _vectors(self, texts: Collection[str]) -> dict[str, Vector]:
        """Return each text's vector. Only those that are not remembered go to the embedder, each once."""
        vectors = {}
        for text in texts:
            remembered = self._recent.get(digest(text))
            if remembered is not None:
                vectors[text] = remembered
        missing = list(dict.fromkeys(text for text in texts if text not in vectors))
        try:
            async with asyncio.timeout(self._deadline_s):
                fresh = await self._embedder.embed(missing)
        except TimeoutError:
            late = f"{len(missing):,} new texts were not embedded within {self._deadline_s:g} s"
            raise EmbedderError(f"{late}: upload inline items to a catalogue, or raise EMBEDDER_DEADLINE_S") from None
        for text, vector in zip(missing, fresh, strict=True):
            vectors[text] = vector.copy()
            self._recent[digest(text)] = vectors[text]
        return vectors
