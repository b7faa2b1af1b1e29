"""Counting the calls and the tokens that one request, or one probe, takes."""

from fairgate.guard.prompts.questions import VariantQuestion
from fairgate.guard.requests.variants import Variant
from fairgate.targets.base import Question, RoutingTarget, Target
from fairgate.wires.base import Reply
from fairgate.wires.usage import tokens_in


class Meter(RoutingTarget):
    """A target that counts what passes through it. It belongs behind any cache, so that a kept reply costs nothing.

    Attributes:
        calls: The questions that were passed on, whether or not a reply came.
        tokens: The tokens of their replies.
        uncounted_calls: The calls whose replies did not say how many tokens they took.

    Example:
        meter = Meter(backbones)
        decision = await decide(variant, meter)
        print(meter.calls, meter.tokens)
    """

    def __init__(self, target: Target) -> None:
        self._target = target
        self._asked: list[Variant] = []
        self.calls = 0
        self.tokens = 0
        self.uncounted_calls = 0

    def target_for(self, question: Question | None) -> Target:
        return self._target

    async def ask(self, question: Question) -> Reply:
        self.calls += 1
        if isinstance(question, VariantQuestion):
            self._asked.append(question.variant)
        reply = await self._target.ask(question)
        tokens = tokens_in(reply.usage)
        self.tokens += tokens
        if not tokens:
            self.uncounted_calls += 1
        return reply

    def has_asked(self, variant: Variant) -> bool:
        """Return whether a call was made for this very variant."""
        return any(asked is variant for asked in self._asked)
