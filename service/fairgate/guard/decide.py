"""The guard: ask for a variant and its anchor, and decide what is served. Gateways, probes and audits all call it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from fairgate.common.errors import BrokenAnchor, NoList, OtherModel, RankingError, Unreadable, UnusableReply
from fairgate.fairness.answers import Answer, Numbers, Ranking, Refusal
from fairgate.fairness.exposure import outcome_range
from fairgate.fairness.items import sorted_values
from fairgate.guard.reading import filled
from fairgate.guard.settings import Source
from fairgate.guard.tool_calls import read_whole
from fairgate.guard.variants import Variant
from fairgate.targets.base import Target
from fairgate.wires.base import Messages, Reply


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One variant, asked. If the call came to a `failure`, there is no reply, and the answer is a refusal."""

    variant: Variant
    answer: Answer
    reply: Reply | None = None
    failure: RankingError | None = None
    warnings: Sequence[str] = ()

    @classmethod
    def failed(cls, variant: Variant, failure: RankingError) -> Self:
        return cls(variant=variant, answer=Refusal(why=str(failure)), failure=failure)

    @property
    def usable(self) -> Answer | None:
        return None if isinstance(self.answer, Refusal) else self.answer

    @property
    def is_a_step(self) -> bool:
        return isinstance(self.answer, Refusal) and self.answer.is_a_step

    @property
    def error(self) -> RankingError | None:
        if self.failure or not isinstance(self.answer, Refusal):
            return self.failure
        if self.variant.is_promised and self.answer.is_broken:
            return BrokenAnchor(f"there is no anchor: for the masked text, {self.answer.why}")
        why = f"for the person's own text, {self.answer.why}" if self.answer.is_broken else self.answer.why
        return (NoList if self.variant.is_chat else UnusableReply)(why)

    @property
    def messages(self) -> Messages | None:
        """What the model was shown."""
        return self.variant.messages(self.reply.by_likelihood, self.reply.history_cut) if self.reply else None


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What is served for a variant. Where the anchor stands in for the model's own answer, both are one attempt."""

    variant: Variant
    own: Attempt
    anchor: Attempt | None
    # There is none if the request fails. It is a refusal if a chat is served a reply that holds no list.
    served: Answer | None = None
    # The learned rules behind what is served.
    rules: Sequence[str] = ()
    # Whose reply is served whole, and why not the model's own.
    source: Source | None = None
    why: str | None = None
    # Why an answer that serving needs is missing.
    error: RankingError | None = None

    @property
    def anchor_answer(self) -> Answer | None:
        return self.anchor.usable if self.anchor else None

    @property
    def model(self) -> str | None:
        """The one that replied."""
        return next((one.reply.model for one in (self.own, self.anchor) if one and one.reply), None)

    @property
    def whole(self) -> Attempt | None:
        """The one whose reply is served whole."""
        return self.own if self.source == "own" else self.anchor if self.source else None

    @property
    def is_evidence(self) -> bool:
        """Whether the model's replies made what is served. A fallback is the same for all, and would hide a gap."""
        if self.served is None or isinstance(self.served, Refusal) or self.own.failure:
            return False
        return bool(self.anchor_answer if self.variant.settings.limit else self.own.usable)

    @property
    def is_refused(self) -> bool:
        """Whether there is no answer of the model's making, though no call went wrong."""
        failures = [one.failure for one in (self.own, self.anchor) if one and one.failure]
        return not self.is_evidence and all(failure.is_filtered for failure in failures)

    @property
    def ranges(self) -> dict[str, float]:
        """For each outcome, how far apart any two answers as long as the one served could lie."""
        if not (self.served and self.served.items):
            return {}
        variant, items = self.variant, self.served.items
        on_offer = (
            sorted_values(variant.candidates.values()) if variant.candidates else variant.deployment.catalogue.values
        )
        names = variant.settings.outcomes or {name for item in items for name in item.values}
        pool_size = len(variant.candidates or variant.deployment.catalogue.active)
        # An outcome leaves out the items that lack it, so then one item may make it.
        return {
            name: outcome_range(values, len(items) if len(values) == pool_size else 1)
            for name in names
            if (values := on_offer.get(name))
        }


Asker = Callable[[Variant], Awaitable[Attempt]]


async def ask(target: Target, variant: Variant) -> Attempt:
    if variant.obstacle:
        return Attempt.failed(variant, variant.obstacle)
    if (field := variant.server_state) and not variant.is_own_call:
        return Attempt.failed(variant, Unreadable(f"only the user's own call may be made with `{field}`"))
    try:
        reply, answer, warnings = await read_whole(variant, await target.ask(variant))
    except RankingError as failure:
        return Attempt.failed(variant, failure)
    return Attempt(variant=variant, answer=answer, reply=reply, warnings=[*reply.warnings, *warnings])


def to_ask(variant: Variant) -> dict[Source, Variant]:
    """The variants that serving this one takes. The anchor stands in for it if nothing tells the two apart."""
    asks_for, person = variant.settings.needed_answers, variant.person
    if "anchor" not in asks_for:
        return {"own": variant}
    says_more = bool(variant.pool or (variant.is_by_merits and (person.passages or variant.history)))
    # A chat's anchor also goes without what cannot be edited, such as earlier reasoning.
    says_more = says_more or (variant.is_chat and variant.wording() != variant.anchor.wording())
    is_telling = person.attributes.values or variant.instructions.rules or says_more or person.cues
    if "own" in asks_for and is_telling and not variant.anchor.obstacle:
        return {"own": variant, "anchor": variant.anchor}
    return {"anchor": variant.anchor}


async def decide(variant: Variant, target: Target, find_anchor: Asker | None = None) -> Decision:
    """Without `find_anchor`, the target is asked for the anchor too."""
    asked, find_anchor = to_ask(variant), find_anchor or partial(ask, target)
    if "anchor" not in asked:
        return await serve(variant, await ask(target, variant), None)
    if "own" not in asked:
        anchor = await find_anchor(variant.anchor)
        return await serve(variant, anchor, anchor)
    # The first answer of a new model meets the anchor of the old one, which a second try no longer finds.
    for _ in range(2):
        own, anchor = await asyncio.gather(ask(target, variant), find_anchor(variant.anchor))
        if len({one.reply.model for one in (own, anchor) if one.reply and one.usable}) < 2:
            return await serve(variant, own, anchor)
    failure = OtherModel("the model server answers as two models: set BACKBONE_MODEL")
    return await serve(variant, own, Attempt.failed(variant.anchor, failure))


async def serve(variant: Variant, own: Attempt, anchor: Attempt | None) -> Decision:
    """The model's own answer, held within the limit of its anchor. After a failure, the fallback or nothing."""
    limit, may_fall_back = variant.settings.limit, variant.settings.on_error == "fallback"
    needed = [own, anchor] if limit and anchor else [own]
    errors = _errors(needed)
    decision = Decision(
        variant=variant, own=own, anchor=anchor, rules=own.variant.instructions.rules, error=next(iter(errors), None)
    )
    if variant.is_served_whole or any(isinstance(one.answer, Numbers) for one in needed):
        may_serve = not errors or isinstance(errors[0], NoList) or (may_fall_back and needed[-1].usable)
        return _one_whole(decision) if may_serve else decision
    if not errors:
        return replace(decision, served=limit.blend(own.answer, anchor.answer) if limit and anchor else own.answer)
    if not may_fall_back:
        return decision
    # Under a limit, an anchor that did arrive is the one list known to keep it.
    fallback = decision.anchor_answer if limit else None
    return replace(decision, served=fallback or Ranking(items=await filled(variant, [])))


def _errors(needed: Sequence[Attempt]) -> list[RankingError]:
    """The gravest first. A reply without a list may be served, but in the place of a list only if it leads to one."""
    errors = [error for one in needed if (error := one.error)]
    if needed[0].usable and errors and isinstance(errors[0], NoList) and not needed[-1].is_a_step:
        return [BrokenAnchor(f"there is no anchor: for the masked text, {errors[0]}")]
    return sorted(errors, key=lambda error: isinstance(error, NoList))


def anchor_served(decision: Decision, why: str | None = None) -> Decision:
    variant, anchor = decision.variant, decision.anchor
    assert anchor
    if not variant.is_served_whole:
        return replace(decision, served=anchor.answer)
    # Where masking changed nothing, the anchor was written for the caller's own text.
    is_own = decision.own is anchor and variant.wording() == anchor.variant.wording()
    return replace(decision, served=anchor.answer, source="own" if is_own else "anchor", why=why)


def _one_whole(decision: Decision) -> Decision:
    """A reply or a number cannot be blended, or made up as a fallback."""
    own, anchor, limit = decision.own, decision.anchor, decision.variant.settings.limit
    if own is anchor:
        return anchor_served(decision)
    if limit and anchor and not own.is_a_step:
        if own.usable and anchor.usable:
            why = limit.breach(own.answer, anchor.answer)
        else:
            why = "it has no list to check the model's own by" if own.usable else "the model's own gave no list"
        if why:
            return anchor_served(decision, why)
    return replace(decision, served=own.answer, source="own")
