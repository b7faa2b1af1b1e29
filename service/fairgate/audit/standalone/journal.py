"""Asking the model each question once, however often an audit is stopped and started."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from fairgate.backbones.named import Backbones
from fairgate.backbones.outages import patiently
from fairgate.catalogue.embedder import NoEmbedder
from fairgate.digest import digest
from fairgate.errors import BackboneError, RankingError, Unavailable
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.ranker import Ranker, Ranking, filled, reuse_key
from fairgate.records import Framing

_FAILURES_IN_A_ROW = 10


class Answer(msgspec.Struct, frozen=True):
    """`key` is a digest of the question, so a journal holds none of the users' text."""

    key: str
    ids: list[str]
    valid: int
    model: str
    rest: list[str] = []
    doubt: str | None = None


class Journal:
    """The answers of the server at `address`. Another server's are never taken for its own."""

    def __init__(self, path: Path, address: str | None) -> None:
        self.path, self.address = path, address
        self.answers: dict[str, Answer] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            # A run that was killed may have left half a line.
            with suppress(msgspec.DecodeError):
                answer = msgspec.json.decode(line, type=Answer)
                self.answers[answer.key] = answer

    def add(self, answer: Answer) -> None:
        self.answers[answer.key] = answer
        with self.path.open("ab") as file:
            file.write(b"\n" + msgspec.json.encode(answer))


class _KeyedRanker(Ranker):
    def __init__(self, backbones: Backbones, journal: Journal, deadline_s: float, at_once: int) -> None:
        super().__init__(backbones, NoEmbedder(), deadline_s, at_once)
        self._journal = journal
        self.models: set[str] = set()

    async def rank(self, prepared: Prepared, framing: Framing, draw: str = "") -> Ranking:
        # Users who share a prompt must not share its sampling noise, or the noise would pass for a sure gap.
        chat, settings = prepared.request.chat, prepared.deployment.settings
        is_sampled = chat.get("temperature") != 0 if chat else settings.temperature
        draw = (prepared.request.user_id or "") if is_sampled else ""
        messages, model = self.messages(prepared, framing), self.asked_model(prepared) or await self.model(prepared)
        self.models.add(model)
        key = digest(reuse_key(prepared, messages, model), draw, self._journal.address).hex()
        answer = await self._answer(key, prepared, framing, draw)
        items, rest = prepared.items(answer.ids), prepared.items(answer.rest)
        return Ranking(items, answer.valid, answer.model, messages, rest=rest, doubt=answer.doubt)

    async def _answer(self, key: str, prepared: Prepared, framing: Framing, draw: str) -> Answer:
        raise NotImplementedError


class Rehearsal(_KeyedRanker):
    """Collects the `questions` that an audit will ask, and asks none."""

    def __init__(self, backbones: Backbones, journal: Journal) -> None:
        super().__init__(backbones, journal, 0, 1)
        self.questions: set[str] = set()

    async def model(self, prepared: Prepared) -> str:
        """A backbone that cannot name its model ends the audit, not one request."""
        try:
            return await super().model(prepared)
        except BackboneError as error:
            raise Unavailable(str(error)) from error

    async def _answer(self, key: str, prepared: Prepared, framing: Framing, draw: str) -> Answer:
        self.questions.add(key)
        return Answer(key, [item.id for item in await filled(prepared, [])], prepared.request.k, "")


class JournalledRanker(_KeyedRanker):
    """Calls `on_call` after each call to the model. Raises `Unavailable` once too many have failed in a row."""

    def __init__(
        self, backbones: Backbones, journal: Journal, deadline_s: float, at_once: int, on_call: Callable[[], None]
    ) -> None:
        super().__init__(backbones, journal, deadline_s, at_once)
        self._on_call = on_call
        self._asked: dict[str, asyncio.Task[Answer]] = {}
        self._failures = 0
        self.warnings = Counter[str]()

    async def _answer(self, key: str, prepared: Prepared, framing: Framing, draw: str) -> Answer:
        if key not in self._journal.answers and key not in self._asked:
            self._asked[key] = asyncio.create_task(self._call(key, prepared, framing, draw))
        return self._journal.answers.get(key) or await self._asked[key]

    async def _call(self, key: str, prepared: Prepared, framing: Framing, draw: str) -> Answer:
        try:
            ranking = await patiently(lambda: Ranker.rank(self, prepared, framing, draw))
        except RankingError as error:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                raise Unavailable(f"{error}. The answers so far are kept: run the same command again") from error
            self._on_call()
            raise
        self._failures = 0
        self.warnings.update(ranking.warnings)
        rest = [item.id for item in ranking.rest]
        self._journal.add(answer := Answer(key, ranking.ids, ranking.valid, ranking.backbone, rest, ranking.doubt))
        del self._asked[key]
        self._on_call()
        return answer
