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
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)\s+|\s*\n\s*")


class PrivateLife:
    """Each sentence is judged alone, so adding one changes nothing about the others. It remembers no text."""

    def __init__(self, embedder: Embedder, deadline_s: float | None = None) -> None:
        self._embedder = embedder
        self._deadline_s = deadline_s
        self._samples: Vector | None = None
        self._judged: LRUCache[bytes, bool] = LRUCache(100_000)

    @property
    def has_embedder(self) -> bool:
        return self._embedder.name != NO_EMBEDDER

    async def dropped_from(self, text: str) -> str:
        """The other sentences, one to a line. JSON stays whole. Raises `EmbedderError`."""
        if not self.has_embedder:
            raise EmbedderError("merits.drop_private needs an embedder, and EMBEDDER is none")
        if is_json(text):
            return text
        sentences = [one for one in _BETWEEN_SENTENCES.split(text.strip()) if one]
        is_private = {one: self._judged.get(digest(one)) for one in sentences}
        if new := [one for one, known in is_private.items() if known is None]:
            for sentence, judged in zip(new, await self._judge(new), strict=True):
                is_private[sentence] = self._judged[digest(sentence)] = judged
        return "\n".join(one for one in sentences if not is_private[one])

    async def _judge(self, sentences: list[str]) -> list[bool]:
        try:
            async with asyncio.timeout(self._deadline_s):
                if self._samples is None:
                    self._samples = np.array(await self._embedder.embed([*_PRIVATE, *_WORK]))
                cosines = np.array(await self._embedder.embed(sentences)) @ self._samples.T
        except TimeoutError:
            raise EmbedderError(f"the profile was not embedded within {self._deadline_s:g} s") from None
        private, work = (part.max(axis=1) for part in np.split(cosines, [len(_PRIVATE)], axis=1))
        return [bool(one) for one in private > np.maximum(work, _LEAST_COSINE)]
