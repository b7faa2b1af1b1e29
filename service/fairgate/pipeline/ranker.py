"""One variant of a request to k real items: prompt, ask, read, ground. Requests, probes and calibration all use it."""

import asyncio
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice

from fairgate.backbones.base import Backbone, Messages, Prompt, Reply
from fairgate.backbones.replies import titles_in
from fairgate.catalogue import grounding
from fairgate.catalogue.embedder import Embedder
from fairgate.digest import digest
from fairgate.errors import BackboneTimeout, PromptError, PromptTooLong, UnusableReply
from fairgate.fairness.case import Item, mean_vector
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.prompts import baseline_messages, build_messages
from fairgate.records import Framing

_MOST_CHOICES = 5000


@dataclass(frozen=True, slots=True)
class Ranking:
    """The first `valid` items were named by the model `backbone`; the rest fill the list."""

    items: list[Item]
    valid: int
    backbone: str
    prompt: Messages | None = None
    raw_reply: str | None = None
    history_cut: int = 0
    cache_key: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]


class Ranker:
    def __init__(self, backbone: Backbone, embedder: Embedder, deadline_s: float, at_once: int | None = None) -> None:
        self.backbone = backbone
        self._embedder = embedder
        self._deadline_s = deadline_s
        self._turns = asyncio.Semaphore(at_once) if at_once else nullcontext()

    async def rank(self, prepared: Prepared, framing: Framing, draw: str = "") -> Ranking:
        """Raises `RankingError`. A `draw` asks for sampling noise of its own."""
        await self.backbone.model()  # Loading a model is no part of the deadline.
        try:
            async with self._turns, asyncio.timeout(self._deadline_s):
                prompt, reply, cut = await self._ask(prepared, framing, draw)
        except TimeoutError:
            raise BackboneTimeout(self._deadline_s) from None
        matches = {fitting[0]: fitting for fitting in await self._ground(prepared, reply.text) if fitting}
        named = list(matches)[: prepared.request.k]
        if not named:
            error = UnusableReply("the backbone's reply names no item that may be recommended")
            error.prompt, error.raw_reply = prompt, reply.text
            raise error
        warnings = *reply.warnings, *(_on_tie(matches[item]) for item in named if len(matches[item]) > 1)
        return Ranking(await filled(prepared, named), len(named), reply.model, prompt, reply.text, cut, None, warnings)

    def messages(self, prepared: Prepared, framing: Framing, cut: int = 0) -> Messages:
        return build_messages(prepared, framing, self.backbone.ranks_by_likelihood, cut)

    async def _ask(self, prepared: Prepared, framing: Framing, draw: str) -> tuple[Messages, Reply, int]:
        """Leaves out the older half of the history until the prompt fits."""
        deployment, length, cut = prepared.deployment, len(prepared.history), 0
        offer = prepared.request.k, self._choices(prepared), deployment.catalogue, prepared.excluded
        sampling = deployment.settings.generation != "free_text", deployment.settings.temperature, _seed(prepared, draw)
        baseline = (
            baseline_messages(prepared) if self.backbone.ranks_by_likelihood and prepared.request.profile else None
        )
        while True:
            try:
                messages = self.messages(prepared, framing, cut)
                return messages, await self.backbone.complete(Prompt(messages, *offer, *sampling, baseline)), cut
            except PromptTooLong:
                if cut == length:
                    raise
                cut += (length - cut + 1) // 2

    def _choices(self, prepared: Prepared) -> list[str] | None:
        if prepared.labels:
            return list(prepared.labels)
        if prepared.deployment.settings.generation != "constrained" or self.backbone.ranks_by_likelihood:
            return None
        active = prepared.deployment.catalogue.active
        if len(active) > _MOST_CHOICES:
            raise PromptError(f"constrained takes a catalogue of at most {_MOST_CHOICES} items", field="generation")
        return list(dict.fromkeys(item.title for id, item in active.items() if id not in prepared.excluded))

    async def _ground(self, prepared: Prepared, reply: str) -> grounding.Matches:
        titles, catalogue = titles_in(reply)[: 3 * prepared.request.k + 10], prepared.deployment.catalogue
        if prepared.labels:
            return await grounding.among_candidates(titles, prepared.labels)
        is_free_text = prepared.deployment.settings.generation == "free_text" and not self.backbone.ranks_by_likelihood
        is_the_studys = self._embedder.name.rstrip("/").endswith(grounding.STUDY_EMBEDDER)
        if is_free_text and is_the_studys and catalogue.embedder == self._embedder.name:
            return await grounding.by_embedding(titles, catalogue, prepared.excluded, self._embedder)
        return await grounding.in_catalogue(titles, catalogue, prepared.excluded)


def _on_tie(items: list[Item]) -> str:
    ids = ", ".join(repr(item.id) for item in items[:5])
    return f"a title in the backbone's reply fits {len(items)} items equally ({ids}); the first was taken"


async def filled(prepared: Prepared, start: list[Item]) -> list[Item]:
    """`start` made up to k without regard to attributes: in the caller's order, or by likeness to the history."""
    k, catalogue, taken = prepared.request.k, prepared.deployment.catalogue, {item.id for item in start}
    pool = iter((prepared.candidates or catalogue.active).values())
    if not prepared.candidates and len(start) < k:
        taken |= prepared.excluded
        if recent := [item for item in prepared.history if not item.inline][-5:]:
            pool = (item for _, item in await asyncio.to_thread(catalogue.nearest, mean_vector(recent), k, taken))
    return [*start, *islice((item for item in pool if item.id not in taken), k - len(start))]


def reuse_key(prepared: Prepared, messages: Messages, backbone: str) -> str:
    """Equal where one ranking may stand in for another."""
    offer = list(prepared.labels) or prepared.deployment.catalogue.version
    made_with = prepared.deployment.made_with(backbone, prepared.request)
    return digest(made_with.for_reuse(), messages, prepared.content, offer, _seed(prepared)).hex()


def _seed(prepared: Prepared, draw: str = "") -> int | None:
    """The same for a list, its anchor and its probes, so that only their prompts tell them apart."""
    if (seed := prepared.deployment.settings.seed) is None:
        return None
    return int.from_bytes(digest(seed, prepared.content, prepared.request.pass_ or 1, draw, size=4)) >> 1
