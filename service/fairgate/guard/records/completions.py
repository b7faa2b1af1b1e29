"""What a chat is served: one whole reply, with people's own names in it, and with the tokens of all its calls."""

from fairgate.guard.decisions import Decision
from fairgate.guard.replies.unmasking import Unmasker
from fairgate.wires.base import Json
from fairgate.wires.usage import summed, usage_in


def completion_of(decision: Decision) -> Json | None:
    """Return the body that a chat is served, in its protocol's form. `/recommend` has none."""
    served = decision.served_attempt
    if not (served and served.reply and served.reply.body):
        return None
    completion = served.reply.body
    if decision.source == "anchor":
        completion = Unmasker(decision.variant, served.variant).whole(completion)
    if usage := usage_in(completion):
        return completion | {"usage": summed(usage, _usages(decision))}
    return completion


def _usages(decision: Decision) -> list[Json | None]:
    """Return what each call used. A shared anchor has nothing, as this request made no call for it."""
    usages = [attempt.reply.usage for attempt in decision.attempts if attempt.reply]
    usages += [member.extracted.usage for member in decision.variant.pool.members if member.extracted]
    return usages
