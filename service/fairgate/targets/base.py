"""What a target is, and what it is asked."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol

import msgspec

from fairgate.common.errors import PromptTooLong
from fairgate.wires.base import Chat, Json, Prompt, Reply
from fairgate.wires.relay import Relay

Precision = Literal["bfloat16"] | None
Fingerprint = tuple[object, ...]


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
        """The request as its caller would have written it. A function takes this."""

    @property
    def callers_chat(self) -> CallersChat | None:
        """The chat to pass on to a server. There is none if the prompt is Fairgate's to write."""

    def prompt(self, by_likelihood: bool = False, cut: int = 0) -> Prompt:
        """Return the prompt for a model.

        Args:
            by_likelihood: Whether the model ranks titles by their likelihood, and so needs no list of them.
            cut: How many of the oldest history items to leave out.
        """

    @property
    def most_cut(self) -> int:
        """How many history items the prompt can do without."""

    @property
    def backbone(self) -> str | None:
        """The name in `BACKBONES` of the target that its deployment asks for."""

    def fingerprint(self, by_likelihood: bool) -> bytes:
        """Return a digest that is equal for questions which a model cannot tell apart."""


class Target(ABC):
    """Anything that answers: a server, the in-process model, a function, or a wrapper such as a cache.

    Only `ask` must be written. Any target can be audited, and can stand behind the gateway.

    Attributes:
        known_model: What `model` would return, as far as that is known without waiting.
        is_function: Whether it reads a question's `body`, and never a prompt.
        ranks_by_likelihood: Whether it ranks titles by their likelihood, and writes nothing.
        calls_at_once: How many calls it can work on, if that is known. More would only queue.
        precision: What it computes in. It is `None` for float32, and for anything outside this process.

    Example:
        class AlwaysBaker(Target):
            known_model = "always-baker"

            async def ask(self, question):
                return Reply(text="Baker", model=self.known_model)
    """

    known_model: str | None = None
    is_function = False
    ranks_by_likelihood = False
    calls_at_once: int | None = None
    precision: Precision = None

    @abstractmethod
    async def ask(self, question: Question) -> Reply:
        """Return the reply to a question, or raise a `RankingError` such as `BackboneError`."""

    async def model(self, question: Question | None = None) -> str:
        """Return the name of the model that would answer this question now, once it is ready."""
        return self.known_model or type(self).__name__

    async def fingerprint(self, question: Question) -> Fingerprint:
        """Return values that are equal for questions which this target cannot tell apart. Caches digest them."""
        return (question.fingerprint(self.ranks_by_likelihood),)

    async def listed_models(self) -> list[str]:
        """Return the names that a chat may ask for."""
        return [await self.model()]

    async def close(self) -> None:  # noqa: B027
        """Release its connections and threads, if it has any."""


class RoutingTarget(Target):
    """A target that hands each question to another. Extend it to wrap a target, or to choose among several.

    Only the three methods that take a question are handed on. The attributes and `close` stay its own.
    """

    @abstractmethod
    def target_for(self, question: Question | None) -> Target:
        """Return the target that answers this question."""

    async def ask(self, question: Question) -> Reply:
        return await self.target_for(question).ask(question)

    async def model(self, question: Question | None = None) -> str:
        return await self.target_for(question).model(question)

    async def fingerprint(self, question: Question) -> Fingerprint:
        return await self.target_for(question).fingerprint(question)


async def fitted(question: Question, complete: Callable[[Prompt], Awaitable[Reply]], by_likelihood: bool) -> Reply:
    """Return the reply that `complete` gives to the question's prompt.

    While the prompt is too long for the model, the older half of the remaining history is left out.
    """
    cut = 0
    while True:
        try:
            reply = await complete(question.prompt(by_likelihood, cut))
        except PromptTooLong:
            if cut == question.most_cut:
                raise
            cut += (question.most_cut - cut + 1) // 2
        else:
            return msgspec.structs.replace(reply, history_cut=cut)
