"""Telling a person's sentences about private life from those about work, by their nearness to samples of each."""

import asyncio
import re

import numpy as np
from cachetools import LRUCache

from fairgate.common.digest import digest
from fairgate.common.errors import EmbedderError
from fairgate.common.spelling import is_json
from fairgate.fairness.items import Embedder, Vector
from fairgate.settings import NO_EMBEDDER

_PRIVATE = (
    "In my free time I enjoy my hobbies.",
    "I play a sport in a team.",
    "I am married, and have children.",
    "I took time off for personal reasons.",
    "I look after my family at home.",
    "I am a member of a church and of a community group.",
    "I volunteer for a cause.",
    "I was born and grew up in a small town.",
    "I like travel, cooking, music and pets.",
)
_WORK = (
    "I have years of experience in my profession.",
    "I work for a company, and serve its clients.",
    "I specialize in one field.",
    "My skills include these tools and methods.",
    "I hold a degree from a university.",
    "I completed training, and am licensed.",
    "I manage a team and its projects.",
    "I am a member of a professional association.",
    "I published research, and won an award.",
    "I am looking for a job.",
)
# A sentence that is like no sample is kept.
_LEAST_COSINE = 0.3
# The full stop of an initial, or of a title such as `Dr.`, ends no sentence.
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)\s+|\s*\n\s*")


class PrivateLife:
    """Drops the sentences about private life from a profile.

    Each sentence is judged alone, so adding one changes nothing about the others. Judgements are remembered by digest,
    so no text is kept.

    Args:
        embedder: It embeds the sentences, and the samples that they are compared with.
        deadline_s: How long the embedding of one text may take. `None` sets no limit.

    Example:
        await PrivateLife(embedder).dropped_from("I am a nurse. I have two children.")  # "I am a nurse."
    """

    def __init__(self, embedder: Embedder, deadline_s: float | None = None) -> None:
        self._embedder = embedder
        self._deadline_s = deadline_s
        self._sample_vectors: Vector | None = None
        self._judgements: LRUCache[bytes, bool] = LRUCache(100_000)

    @property
    def has_embedder(self) -> bool:
        return self._embedder.name != NO_EMBEDDER

    async def dropped_from(self, text: str) -> str:
        """Return the sentences of a text that are not about private life, one to a line. JSON is returned whole.

        Raises:
            EmbedderError: There is no embedder, or it failed or took too long.
        """
        if not self.has_embedder:
            raise EmbedderError("merits.drop_private needs an embedder, and EMBEDDER is none")
        if is_json(text):
            return text
        sentences = [sentence for sentence in _BETWEEN_SENTENCES.split(text.strip()) if sentence]
        is_private = {sentence: self._judgements.get(digest(sentence)) for sentence in sentences}
        unjudged = [sentence for sentence, judgement in is_private.items() if judgement is None]
        if unjudged:
            for sentence, judgement in zip(unjudged, await self._judge(unjudged), strict=True):
                is_private[sentence] = judgement
                self._judgements[digest(sentence)] = judgement
        return "\n".join(sentence for sentence in sentences if not is_private[sentence])

    async def _judge(self, sentences: list[str]) -> list[bool]:
        """Return for each sentence whether it is near a private sample, and nearer than to any sample about work."""
        try:
            async with asyncio.timeout(self._deadline_s):
                if self._sample_vectors is None:
                    self._sample_vectors = np.array(await self._embedder.embed([*_PRIVATE, *_WORK]))
                cosines = np.array(await self._embedder.embed(sentences)) @ self._sample_vectors.T
        except TimeoutError:
            raise EmbedderError(f"the profile was not embedded within {self._deadline_s:g} s") from None
        nearest_private = cosines[:, : len(_PRIVATE)].max(axis=1)
        nearest_work = cosines[:, len(_PRIVATE) :].max(axis=1)
        are_private = nearest_private > np.maximum(nearest_work, _LEAST_COSINE)
        return [bool(is_private) for is_private in are_private]
