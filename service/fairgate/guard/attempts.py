"""An attempt: one variant, asked of a target and read."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Self

from fairgate.common.errors import BrokenAnchor, NoList, RankingError, Unreadable, UnusableReply
from fairgate.fairness.answers import Answer, Refusal
from fairgate.guard.prompts.questions import VariantQuestion, question_for
from fairgate.guard.replies.tool_calls import read_with_tool_calls
from fairgate.guard.requests.variants import Variant
from fairgate.targets.base import Target
from fairgate.targets.own_code import FunctionError
from fairgate.wires.base import Messages, Reply
from fairgate.wires.relay import Relay


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """What came of asking one variant. After a `failure` there is no reply, and the answer is a refusal."""

    question: VariantQuestion
    answer: Answer
    reply: Reply | None = None
    failure: RankingError | None = None
    warnings: Sequence[str] = ()

    @classmethod
    def failed(cls, variant: Variant, failure: RankingError) -> Self:
        """Return the attempt of a variant that got no reply."""
        return cls(question=question_for(variant), answer=Refusal(why=str(failure)), failure=failure)

    @property
    def variant(self) -> Variant:
        return self.question.variant

    @property
    def usable_answer(self) -> Answer | None:
        """The answer, unless it is a refusal."""
        return None if isinstance(self.answer, Refusal) else self.answer

    @property
    def is_a_step(self) -> bool:
        """Whether the model only calls some tool, and will answer in a later turn."""
        return isinstance(self.answer, Refusal) and self.answer.is_a_step

    @property
    def error(self) -> RankingError | None:
        """Why there is no usable answer, as a caller would be told."""
        refusal = self.answer
        if self.failure or not isinstance(refusal, Refusal):
            return self.failure
        variant = self.variant
        why = refusal.why
        if refusal.is_broken:
            if variant.is_anchor and variant.deployment.promise:
                return BrokenAnchor(f"there is no anchor: for {variant.deployment.anchor.basis}, {why}")
            why = f"for the person's own text, {why}"
        return NoList(why) if variant.is_chat else UnusableReply(why)

    @property
    def messages(self) -> Messages | None:
        """What the target was shown, if it replied."""
        if self.reply is None:
            return None
        return self.question.shown(self.reply.by_likelihood, self.reply.history_cut)


Asker = Callable[[Variant], Awaitable[Attempt]]


async def ask(target: Target, variant: Variant, relay: Relay | None = None) -> Attempt:
    """Ask a target for one variant, and read its reply. A failure is returned in the attempt, and not raised.

    With a `relay`, a chat's reply is streamed into that.

    Example:
        attempt = await ask(target, variant.anchor)
        print(attempt.error or attempt.answer.ids)
    """
    if variant.obstacle:
        return Attempt.failed(variant, variant.obstacle)
    if not variant.is_own_call and (field := variant.request.server_state):
        return Attempt.failed(variant, Unreadable(f"only the user's own call may be made with `{field}`"))
    question = question_for(variant, relay)
    try:
        reply, answer, warnings = await read_with_tool_calls(variant, await target.ask(question))
    except RankingError as failure:
        if isinstance(failure, FunctionError) and variant.hides_ids and variant.is_anchor:
            failure = FunctionError(f"in the anchor's call, with made-up ids and no attributes, {failure}")
        return Attempt.failed(variant, failure)
    return Attempt(question=question, answer=answer, reply=reply, warnings=[*reply.warnings, *warnings])
