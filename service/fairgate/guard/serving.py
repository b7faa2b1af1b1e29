"""What is served, given the model's own answer and its anchor."""

from collections.abc import Callable
from dataclasses import replace

from fairgate.common.errors import BrokenAnchor, NoList, RankingError
from fairgate.fairness.answers import Numbers, Ranking
from fairgate.guard.attempts import Attempt
from fairgate.guard.decisions import Decision
from fairgate.guard.replies.extras import difference_beside_the_answer
from fairgate.guard.replies.filling import filled
from fairgate.guard.replies.unmasking import Unmasker
from fairgate.guard.requests.bodies import ChatRequest
from fairgate.guard.requests.expected import expects_numbers, is_served_verbatim
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Json, Rewriter


async def serve(variant: Variant, own: Attempt, anchor: Attempt | None) -> Decision:
    """Decide on the model's own answer, held within the limit of its anchor. After a failure, `on_error` decides.

    Args:
        variant: What was asked.
        own: The model's own answer, or the anchor if only that was asked.
        anchor: The anchor, if one was asked.

    Example:
        Under `max_gap = 1000`, a list that pays $400 less than the anchor is served as it is. One that pays $9,000
        less is blended with the anchor or, in a chat, replaced by it.
    """
    limit = variant.settings.limit
    # An anchor that was asked only for a score has no say in what is served.
    limiting_anchor = anchor if limit else None
    error = _gravest_error(own, limiting_anchor)
    decision = Decision(variant=variant, own=own, anchor=anchor, rules=own.variant.instructions.rules, error=error)
    may_fall_back = variant.settings.on_error == "fallback"

    # Under a limit, an anchor that did arrive is the one answer that is known to keep it.
    fallback = limiting_anchor.usable_answer if limiting_anchor else None

    has_numbers = isinstance(own.answer, Numbers) or isinstance(fallback, Numbers)
    if is_served_verbatim(variant) or has_numbers:
        # A reply that merely holds no list, such as a question, is served, though unchecked.
        has_a_reply_to_serve = error is None or isinstance(error, NoList)
        if has_a_reply_to_serve or (may_fall_back and fallback):
            return await _own_or_anchor(decision, limiting_anchor)
        # No reply, shortlist or number can be made up as a fallback.
        return decision

    if error is None:
        served = limit.blend(own.answer, limiting_anchor.answer) if limiting_anchor else own.answer
        return replace(decision, served=served)
    if not may_fall_back:
        return decision
    return replace(decision, served=fallback or Ranking(items=await filled(variant, [])))


def anchor_served(decision: Decision, why: str | None = None) -> Decision:
    """Return the decision with the anchor's answer as the one served, for the reason `why`."""
    variant = decision.variant
    anchor = decision.anchor
    assert anchor
    if not is_served_verbatim(variant):
        return replace(decision, served=anchor.answer)
    is_own = decision.asked_only_anchor and _says_the_same(variant, anchor.variant)
    return replace(decision, served=anchor.answer, source="own" if is_own else "anchor", why=why)


def anchor_rewriter(variant: Variant) -> Rewriter:
    """Return what is done to the anchor's reply for a chat that asks for nothing else."""
    return _AsItIs() if _says_the_same(variant, variant.anchor) else Unmasker(variant, variant.anchor)


class _AsItIs:
    def whole(self, reply: Json) -> Json:
        return reply

    def in_pieces(self) -> Callable[[str], str]:
        return lambda piece: piece


def _says_the_same(variant: Variant, anchor: Variant) -> bool:
    """Return whether masking changed nothing, so that the anchor was written for the caller's own text."""
    if anchor.hides_ids:
        return False
    if isinstance(variant.request, ChatRequest) and isinstance(anchor.request, ChatRequest):
        return variant.request.chat.body == anchor.request.chat.body
    return variant.digested_texts == anchor.digested_texts


def _gravest_error(own: Attempt, anchor: Attempt | None) -> RankingError | None:
    """Return the error that decides. A reply without a list is the mildest, as it may still be served."""
    own_error = own.error
    if anchor is None:
        return own_error
    anchor_error = anchor.error
    # If the model's own reply has a list, the anchor's must have one too, unless it first calls a tool.
    if own.usable_answer and isinstance(anchor_error, NoList) and not anchor.is_a_step:
        return BrokenAnchor(f"there is no anchor: for {own.variant.deployment.anchor.basis}, {anchor_error}")
    errors = [error for error in (own_error, anchor_error) if error]
    return min(errors, key=lambda error: isinstance(error, NoList), default=None)


async def _own_or_anchor(decision: Decision, limiting_anchor: Attempt | None) -> Decision:
    """Serve one of the two answers verbatim: the model's own if it keeps the limit, and else the anchor's."""
    if decision.asked_only_anchor:
        return anchor_served(decision)
    if limiting_anchor and (why := await _why_not_own(decision.variant, decision.own, limiting_anchor)):
        return anchor_served(decision, why)
    return replace(decision, served=decision.own.answer, source="own")


async def _why_not_own(variant: Variant, own: Attempt, anchor: Attempt) -> str | None:
    """Return why the model's own reply cannot be served under a limit, or `None` if it can."""
    if not (own.is_a_step and anchor.is_a_step):
        expected = "number" if expects_numbers(variant) else "list"
        if not own.usable_answer:
            return f"the model's own gave no {expected}"
        if not anchor.usable_answer:
            return f"it has no {expected} to check the model's own by"
        if breach := variant.settings.limit.breach(own.answer, anchor.answer):
            return breach

    # Only a chat's caller gets the reply itself.
    if not (variant.is_chat and own.reply and anchor.reply):
        return None
    anchors_reply = Unmasker(variant, anchor.variant).reply(anchor.reply)
    if difference := await difference_beside_the_answer(
        variant, own.reply, anchors_reply, has_answers=not own.is_a_step
    ):
        return f"the model's own reply {difference}"
    return None
