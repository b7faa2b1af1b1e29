"""Keeping people's text out of what is said about a failure. Servers, models and functions repeat what they got."""

from msgspec.structs import replace

from fairgate.common.errors import FairgateError
from fairgate.targets.base import Question, RoutingTarget, Target
from fairgate.targets.own_code import RETURNED_NOTHING
from fairgate.wires.base import Reply


class Unquoted(RoutingTarget):
    """A target whose errors and refusals name their cause, but hold none of the words of what was asked.

    Example:
        reply = await Unquoted(cache).ask(question)
    """

    def __init__(self, target: Target) -> None:
        self._target = target

    def target_for(self, question: Question | None) -> Target:
        return self._target

    async def ask(self, question: Question) -> Reply:
        try:
            reply = await self._target.ask(question)
        except FairgateError as error:
            raise error.drop_quote() from None
        if reply.refusal:
            return replace(reply, refusal=_cause_of(reply.refusal, reply.model))
        return reply


def _cause_of(refusal: str, model: str) -> str:
    """Return the kind of a refusal, in words that are surely Fairgate's own."""
    if refusal.endswith("(content_filter)"):
        return "the model's content filter withheld the answer (content_filter)"
    if refusal.endswith(RETURNED_NOTHING):
        return f"{model} {RETURNED_NOTHING}"
    return "the model refused"
