"""Embedding the text that comes with requests."""

from collections.abc import Collection
from dataclasses import replace

from cachetools import LRUCache

from fairgate.catalogue.embedder import Embedder, item_text
from fairgate.fairness.case import Vector
from fairgate.fairness.scores.paper import history_text
from fairgate.gateway.question import Question, digest


class RequestVectors:
    """Remembers the vectors of recent texts."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._recent: LRUCache[bytes, Vector] = LRUCache(10_000)

    async def embedded(self, question: Question) -> Question:
        """The question with vectors for its inline items."""
        items = [*question.history, *(question.candidates or ())]
        texts = {item: item_text(item.title, item.features) for item in items if item.inline}
        if not texts:
            return question
        vectors = await self._vectors(texts.values())
        done = [replace(item, vector=vectors[texts[item]]) if item.inline else item for item in items]
        length = len(question.history)
        return replace(question, history=done[:length], candidates=done[length:] or None)

    async def of_history(self, question: Question) -> Vector | None:
        """The context of the paper's score, where that score can be computed."""
        if not (question.history and question.next_item):
            return None
        text = history_text(question.history)
        return (await self._vectors([text]))[text]

    async def _vectors(self, texts: Collection[str]) -> dict[str, Vector]:
        vectors = {text: vector for text in texts if (vector := self._recent.get(digest(text))) is not None}
        missing = list(dict.fromkeys(text for text in texts if text not in vectors))
        for text, vector in zip(missing, await self._embedder.embed(missing), strict=True):
            vectors[text] = self._recent[digest(text)] = vector.copy()
        return vectors
