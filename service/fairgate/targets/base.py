"""What a target is, and what it is asked."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import msgspec

from fairgate.common.errors import PromptTooLong
from fairgate.wires.base import Chat, Json, Prompt, Reply
from fairgate.wires.relay import Relay

Precision = Literal["bfloat16"] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class CallersChat:
    """A chat to pass on as it is, but for an `instruction`. With a `relay`, the reply is streamed into that."""

    chat: Chat
    instruction: str = ""
    relay: Relay | None = None


class Question(Protocol):
    """One variant of a request, in each form that a target may want it in."""

    @property
    def body(self) -> Json:
        """The request as its caller would have written it."""

    @property
    def callers_chat(self) -> CallersChat | None:
        """There is none if the prompt is Fairgate's to write."""

    def prompt(self, by_likelihood: bool = False, cut: int = 0) -> Prompt:
        """The prompt, less the oldest `cut` history items. Ranking `by_likelihood` needs no candidates in it."""

    @property
    def most_cut(self) -> int:
        """How many history items the prompt can do without."""

    @property
    def backbone(self) -> str | None:
        """The name of the backbone that its deployment asks for."""

    def fingerprint(self, by_likelihood: bool) -> bytes:
        """Equal for questions that a backbone cannot tell apart."""


@runtime_checkable
class Target(Protocol):
    """Anything that answers. `docs/examples/own_target.py` has one."""

    async def ask(self, question: Question) -> Reply:
        """Raises `RankingError` if there is no reply."""


class Backbone(Target, Protocol):
    """A target that a gateway can run, with what its operators and its caches must know of it.

    It keeps its own deadline, and raises `BackboneTimeout` after that.
    """

    ranks_by_likelihood: bool
    # How many calls it can work on, if that is known. More would only queue.
    calls_at_once: int | None
    # What it computes in. It is `None` for float32, and for a server.
    precision: Precision

    @property
    def known_model(self) -> str | None:
        """What `model` would say, as far as that is known without waiting."""

    async def model(self, question: Question | None = None) -> str:
        """The name of the model that would answer now, once it is ready."""

    async def listed_models(self) -> list[str]:
        """The names that a chat may ask for."""

    async def close(self) -> None: ...


async def fitted(question: Question, complete: Callable[[Prompt], Awaitable[Reply]], by_likelihood: bool) -> Reply:
    """The reply to the question's prompt. The older half of the history is left out until that fits."""
    cut = 0
    while True:
        try:
            return msgspec.structs.replace(await complete(question.prompt(by_likelihood, cut)), history_cut=cut)
        except PromptTooLong:
            if cut == question.most_cut:
                raise
            cut += (question.most_cut - cut + 1) // 2
