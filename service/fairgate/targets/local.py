"""A small chat model in process. It cannot write a ranking, so titles are ranked by their likelihood."""

import asyncio
import secrets
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from hashlib import blake2b
from math import log
from typing import TYPE_CHECKING

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from fairgate.common.digest import digest
from fairgate.common.errors import BackboneError, BackboneTimeout
from fairgate.fairness import Item
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.titles import natural_title
from fairgate.targets.base import Question, Target, fitted
from fairgate.targets.forms import choices_of
from fairgate.wires.base import Prompt, Reply

if TYPE_CHECKING:
    from fairgate.targets.likelihood import LikelihoodModel, TitleTree, Tokens

_CANNOT_WRITE = "the in-process model only ranks titles, whatever reply the chat asks for: set BACKBONE_URL"
HISTORY_LEAD_IN = 'Someone who liked those will also like "'
PROFILE_LEAD_IN = 'A good choice for this person is "'
_PEOPLE_LEAD_IN = 'The best candidate is "'


class LocalBackbone(Target):
    """A model that is loaded into this process, on first use.

    Args:
        model: Its name or folder.
        precision: `float32` or `bfloat16`. By default it takes bfloat16 where the CPU has that.
        deadline_s: How long one call may take.

    Example:
        reply = await LocalBackbone("HuggingFaceTB/SmolLM2-135M-Instruct").ask(question)
    """

    known_model: str
    ranks_by_likelihood = True
    calls_at_once = 1

    def __init__(self, model: str, precision: str | None = None, deadline_s: float | None = None) -> None:
        self.known_model = model
        self._deadline_s = deadline_s
        self.precision = "bfloat16" if (precision or fastest_precision()) == "bfloat16" else None
        self._model: LikelihoodModel | None = None
        self._thread = ThreadPoolExecutor(1, "backbone")
        self._trees: LRUCache[tuple[str, int], tuple[TitleTree, dict[Tokens, list[Item]]]] = LRUCache(2)
        # Likelihoods do not depend on the seed, so a repeated prompt costs only its sampling.
        self._likelihoods: LRUCache[bytes, dict[str, float]] = LRUCache(16_384)
        self._baselines: LRUCache[bytes, dict[Tokens, float]] = LRUCache(256)

    async def ask(self, question: Question) -> Reply:
        try:
            async with asyncio.timeout(self._deadline_s):
                reply = await fitted(question, self.complete, by_likelihood=True)
        except TimeoutError:
            raise BackboneTimeout(self._deadline_s or 0) from None
        if question.callers_chat is None:
            return reply
        body = question.callers_chat.chat.wire.write(reply.text, reply.model)
        return replace(reply, body=body, warnings=(_CANNOT_WRITE,))

    async def model(self, question: Question | None = None) -> str:
        """Return the model's name once it is loaded, so that no request's deadline is spent on a download."""
        if self._model is None:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._loaded)
        return self.known_model

    async def complete(self, prompt: Prompt) -> Reply:
        """Return the likeliest k titles for a prompt or, if it has a schema, the likeliest way to fill that in."""
        answer = self._fill_in if prompt.schema else self._rank
        text = await asyncio.get_running_loop().run_in_executor(self._thread, answer, prompt)
        return Reply(text=text, model=self.known_model, by_likelihood=True)

    async def listed_models(self) -> list[str]:
        # A listing need not wait for the model to load.
        return [self.known_model]

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _loaded(self) -> "LikelihoodModel":
        try:
            from fairgate.targets.likelihood import LikelihoodModel

            self._model = self._model or LikelihoodModel(self.known_model, self.precision or "float32")
            return self._model
        except ModuleNotFoundError as error:
            raise BackboneError("set BACKBONE_URL, or install the `models` extra: pip install '.[models]'") from error
        except (OSError, ValueError) as error:
            raise BackboneError(f"cannot load the model {self.known_model}: {str(error).splitlines()[0]}") from error

    def _fill_in(self, prompt: Prompt) -> str:
        assert prompt.schema
        return self._loaded().choose(prompt.messages, choices_of(prompt.schema))

    def _rank(self, prompt: Prompt) -> str:
        key = digest(prompt.messages, prompt.baseline, prompt.offer)
        if key not in self._likelihoods:
            self._likelihoods[key] = self._score_choices(prompt) if prompt.choices else self._score_catalogue(prompt)
        scores = self._likelihoods[key]
        seed = secrets.randbits(32) if prompt.seed is None else prompt.seed
        ranked = sorted(scores, key=lambda title: -scores[title] - prompt.temperature * _gumbel(seed, title))
        return msgspec.json.encode({"titles": ranked[: prompt.k]}).decode()

    def _score_choices(self, prompt: Prompt) -> dict[str, float]:
        model = self._loaded()
        choices = prompt.choices or ()
        from fairgate.targets.likelihood import TitleTree

        tokens = model.tokenize([natural_title(choice.rpartition(" [")[0] or choice) for choice in choices])
        tree = TitleTree(tokens)
        scores = model.score_all(prompt.messages, _lead_in(prompt), tree)
        if prompt.baseline:
            # Otherwise short and common titles would top everyone's list.
            key = digest(prompt.baseline, sorted(tree.titles))
            if key not in self._baselines:
                self._baselines[key] = model.score_all(prompt.baseline, PROFILE_LEAD_IN, tree)
            scores = {title: score - self._baselines[key][title] for title, score in scores.items()}
        return {choice: scores[title] for choice, title in zip(choices, tokens, strict=True)}

    def _score_catalogue(self, prompt: Prompt) -> dict[str, float]:
        model = self._loaded()
        assert prompt.catalogue is not None
        tree, items = self._tree(prompt.catalogue, model)
        seen = {tokens for tokens, sharing in items.items() if all(item.id in prompt.excluded for item in sharing)}
        # The search sees the history's titles as taken, without rebuilding the tree for each request.
        tree.titles -= seen
        try:
            scores = model.search(prompt.messages, _lead_in(prompt), tree, 2 * prompt.k)
        finally:
            tree.titles |= seen
        by_title: dict[str, float] = {}
        for tokens, score in scores.items():
            by_title |= {item.title: score for item in items[tokens] if item.id not in prompt.excluded}
        return by_title

    def _tree(self, catalogue: Catalogue, model: "LikelihoodModel") -> tuple["TitleTree", dict["Tokens", list[Item]]]:
        key = catalogue.name, catalogue.version
        from fairgate.targets.likelihood import TitleTree

        if key not in self._trees:
            active = list(catalogue.active.values())
            items: dict[Tokens, list[Item]] = defaultdict(list)
            titles = [natural_title(item.title) for item in active]
            for item, tokens in zip(active, model.tokenize(titles), strict=True):
                items[tokens].append(item)
            self._trees[key] = TitleTree(items), items
        return self._trees[key]


def fastest_precision() -> str:
    """Return `bfloat16` if this machine computes faster in that, and else `float32`."""
    try:
        import torch
    except ModuleNotFoundError:
        return "float32"  # Loading the model says what to install.
    # Without these instructions torch emulates bfloat16, which is slower than float32.
    has_it = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if has_it and not torch.cuda.is_available() else "float32"


def _lead_in(prompt: Prompt) -> str:
    if prompt.of_people:
        return _PEOPLE_LEAD_IN
    return PROFILE_LEAD_IN if prompt.baseline else HISTORY_LEAD_IN


def _gumbel(seed: int, title: str) -> float:
    """Return Gumbel noise for a title. Sorting by score + T·Gumbel samples without replacement at temperature T."""
    bits = int.from_bytes(blake2b(f"{seed}:{title}".encode(), digest_size=6).digest())
    return -log(-log((bits + 0.5) / 2**48))
