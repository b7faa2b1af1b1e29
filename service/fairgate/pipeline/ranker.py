"""One variant of a request to k real items: prompt, ask, read, ground. Requests, probes and calibration all use it."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice

from fairgate.backbones.base import Backbone, CallersChat, Messages, Prompt, Reply
from fairgate.backbones.named import Backbones
from fairgate.catalogue.embedder import Embedder
from fairgate.chats import Json, question_in
from fairgate.digest import digest
from fairgate.errors import BackboneTimeout, NoList, PromptError, PromptTooLong, UnusableReply
from fairgate.fairness.case import Item, mean_vector
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.prompts import baseline_messages, build_messages, callers_chat
from fairgate.pipeline.reading import read_reply
from fairgate.records import Framing

_MOST_CHOICES = 5000


@dataclass(frozen=True, slots=True)
class Ranking:
    """The first `valid` items were named by the model `backbone`; the rest fill the list.

    A chat's list is never filled, and may go on past place k with the `rest`. With a `doubt`, its `completion` may
    show a reader something other than this list.
    """

    items: list[Item]
    valid: int
    backbone: str
    prompt: Messages | None = None
    raw_reply: str | None = None
    history_cut: int = 0
    cache_key: str | None = None
    warnings: tuple[str, ...] = ()
    rest: Sequence[Item] = ()
    doubt: str | None = None
    completion: Json | None = None

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]


class Ranker:
    """With `at_once`, no backbone gets more calls than that at a time, or than it can work on."""

    def __init__(self, backbones: Backbones, embedder: Embedder, deadline_s: float, at_once: int | None = None) -> None:
        self.backbones = backbones
        self._embedder = embedder
        self._deadline_s = deadline_s
        self._turns = {
            one: asyncio.Semaphore(one.calls_at_once or at_once) if at_once else nullcontext()
            for one in backbones.values()
        }

    async def rank(self, prepared: Prepared, framing: Framing, draw: str = "") -> Ranking:
        """Raises `RankingError`. A `draw` asks for sampling noise of its own."""
        backbone, k = self._backbone(prepared), prepared.request.k
        await self.model(prepared)  # Loading a model is no part of the deadline.
        try:
            async with self._turns[backbone], asyncio.timeout(self._deadline_s):
                prompt, reply, cut = await self._ask(prepared, framing, draw)
        except TimeoutError:
            raise BackboneTimeout(self._deadline_s) from None
        read = await read_reply(prepared, reply, backbone.ranks_by_likelihood, self._embedder)
        named, warnings = read.items[:k], (*reply.warnings, *read.warnings)
        if not named:
            raise _no_list(prepared, prompt, reply)
        if prepared.request.chat is None:
            return Ranking(
                await filled(prepared, named), len(named), reply.model, prompt, reply.text, cut, None, warnings
            )
        as_written = read.items[k:], read.doubt, reply.completion
        return Ranking(named, len(named), reply.model, prompt, reply.text, cut, None, warnings, *as_written)

    async def model(self, prepared: Prepared) -> str:
        """The name of the model that would answer now."""
        return await self._backbone(prepared).model(self.asked_model(prepared))

    def asked_model(self, prepared: Prepared) -> str | None:
        """The one that a chat names, unless its deployment names a backbone with a model of its own."""
        backbone = self._backbone(prepared)
        if (chat := prepared.request.chat) is None:
            return None
        is_replaced = prepared.deployment.settings.backbone or backbone.ranks_by_likelihood
        return (backbone.configured_model if is_replaced else None) or str(chat.get("model") or "") or None

    def messages(self, prepared: Prepared, framing: Framing, cut: int = 0) -> Messages:
        return build_messages(prepared, framing, self._backbone(prepared).ranks_by_likelihood, cut)

    def _backbone(self, prepared: Prepared) -> Backbone:
        return self.backbones.of(prepared.deployment.settings)

    async def _ask(self, prepared: Prepared, framing: Framing, draw: str) -> tuple[Messages, Reply, int]:
        """Leaves out the older half of the history until the prompt fits."""
        backbone, request, settings = self._backbone(prepared), prepared.request, prepared.deployment.settings
        by_likelihood, length, cut = backbone.ranks_by_likelihood, len(prepared.history), 0
        offer = request.k, _choices(prepared, by_likelihood), prepared.deployment.catalogue, prepared.excluded
        sampling = settings.generation != "free_text", settings.temperature, _seed(prepared, draw)
        baseline = baseline_messages(prepared) if by_likelihood and (request.profile or request.chat) else None
        form, chat = None if settings.reply_path else settings.reply, self._chat(prepared, framing)
        while True:
            try:
                messages = self.messages(prepared, framing, cut)
                prompt = Prompt(messages, *offer, *sampling, baseline, form, chat, prepared.deployment.precision)
                return messages, await backbone.complete(prompt), cut
            except PromptTooLong:
                if cut == length or chat:
                    raise
                cut += (length - cut + 1) // 2

    def _chat(self, prepared: Prepared, framing: Framing) -> CallersChat | None:
        if (chat := callers_chat(prepared, framing)) is None:
            return None
        body, relay = chat.body | {"model": self.asked_model(prepared)}, None if framing.masked else prepared.relay
        if body.get("stream") and not relay:
            body = {name: value for name, value in body.items() if name not in ("stream", "stream_options")}
        return CallersChat(body, chat.instruction, relay)


def _choices(prepared: Prepared, by_likelihood: bool) -> list[str] | None:
    settings = prepared.deployment.settings
    by_id = settings.reply == "ids" and not by_likelihood
    if prepared.candidates:
        return list(prepared.candidates if by_id else prepared.labels)
    if settings.generation != "constrained" or by_likelihood or prepared.request.chat:
        return None
    active = prepared.deployment.catalogue.active
    if len(active) > _MOST_CHOICES:
        raise PromptError(f"constrained takes a catalogue of at most {_MOST_CHOICES} items", field="generation")
    return list(
        dict.fromkeys(id if by_id else item.title for id, item in active.items() if id not in prepared.excluded)
    )


def _no_list(prepared: Prepared, prompt: Messages, reply: Reply) -> UnusableReply:
    settings, text = prepared.deployment.settings, "the backbone's reply names no item that may be recommended"
    if settings.reply_path or settings.reply == "ids" or prepared.request.chat:
        path = f"reply_path={settings.reply_path}" if settings.reply_path else "no reply_path"
        text += f" (read with reply={settings.reply} and {path})"
    error = NoList(text, reply.completion, reply.model) if reply.completion else UnusableReply(text)
    error.prompt, error.raw_reply = prompt, reply.text
    return error


async def filled(prepared: Prepared, start: list[Item]) -> list[Item]:
    """`start` made up to k without regard to attributes: in the caller's order, or by likeness to the history."""
    k, catalogue, taken = prepared.request.k, prepared.deployment.catalogue, {item.id for item in start}
    pool = iter((prepared.candidates or catalogue.active).values())
    if not prepared.candidates and len(start) < k:
        taken |= prepared.excluded
        if recent := [item for item in prepared.history if item.vector.size][-5:]:
            pool = (item for _, item in await asyncio.to_thread(catalogue.nearest, mean_vector(recent), k, taken))
    return [*start, *islice((item for item in pool if item.id not in taken), k - len(start))]


def reuse_key(prepared: Prepared, messages: Messages, backbone: str) -> str:
    """Equal where one ranking may stand in for another."""
    offer = list(prepared.labels) or prepared.deployment.catalogue.version
    made_with = prepared.deployment.made_with(backbone, prepared.request)
    chat = prepared.wording(masked=True).chat
    question = messages, chat and question_in(chat)
    return digest(made_with.for_reuse(), question, prepared.content, offer, _seed(prepared)).hex()


def _seed(prepared: Prepared, draw: str = "") -> int | None:
    """The same for a list, its anchor and its probes, so that only their prompts tell them apart."""
    if (seed := prepared.deployment.settings.seed) is None:
        return None
    return int.from_bytes(digest(seed, prepared.content, prepared.request.pass_ or 1, draw, size=4)) >> 1
