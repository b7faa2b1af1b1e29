"""The guard: ask for a variant and its anchor, and decide what is served. Gateways, probes and audits all call it."""

import asyncio
from functools import partial

from fairgate.common.errors import OtherModel
from fairgate.guard.attempts import Asker, Attempt, ask
from fairgate.guard.decisions import Decision
from fairgate.guard.requests.variants import Variant
from fairgate.guard.serving import serve
from fairgate.guard.settings import Source
from fairgate.targets.base import Target
from fairgate.wires.relay import Relay


async def decide(
    variant: Variant, target: Target, find_anchor: Asker | None = None, relay: Relay | None = None
) -> Decision:
    """Ask for the answers that a variant needs, side by side, and hold its limit.

    Args:
        variant: What is asked. Any merits to extract must be in it already: see `with_extracted`.
        target: What answers.
        find_anchor: Gives the anchor, such as from a cache. By default the target is asked for it.
        relay: The model's own reply is streamed into this, if no anchor could replace it.

    Example:
        decision = await decide(prepare(request, deployment), target)
        print(decision.error or decision.served.ids)
    """
    find_anchor = find_anchor or partial(ask, target)
    needed = to_ask(variant)
    if "anchor" not in needed:
        return await serve(variant, await ask(target, variant, relay), None)
    if "own" not in needed:
        anchor = await find_anchor(variant.anchor)
        return await serve(variant, anchor, anchor)
    # The first answer of a new model may meet the cached anchor of the old one, which a second try no longer finds.
    for _ in range(2):
        own, anchor = await asyncio.gather(ask(target, variant), find_anchor(variant.anchor))
        models = {attempt.reply.model for attempt in (own, anchor) if attempt.reply and attempt.usable_answer}
        if len(models) < 2:
            return await serve(variant, own, anchor)
    failure = OtherModel("the model server answers as two models: set BACKBONE_MODEL")
    return await serve(variant, own, Attempt.failed(variant.anchor, failure))


def to_ask(variant: Variant) -> dict[Source, Variant]:
    """Return the variants that serving this one takes: itself as `own`, its `anchor`, or both."""
    needed = variant.settings.needed_answers
    if "anchor" not in needed:
        return {"own": variant}
    # An anchor that cannot be made fails at once. The model's own answer could not be served, so it is not asked.
    if variant.anchor.obstacle:
        return {"anchor": variant.anchor}
    if "own" in needed and _says_more_than_its_anchor(variant):
        return {"own": variant, "anchor": variant.anchor}
    return {"anchor": variant.anchor}


def _says_more_than_its_anchor(variant: Variant) -> bool:
    """Return whether anything tells a variant from its anchor. If not, one call serves for both."""
    # A function is given more of a request than any prompt shows, such as the user's id.
    if variant.pool.reveals_anyone or variant.instructions.rules or variant.deployment.serves_a_function:
        return True
    if variant.stand_ins and (variant.user.passages or variant.history):
        return True
    # A chat's anchor also goes without what cannot be edited, such as earlier reasoning.
    return variant.is_chat and variant.digested_texts != variant.anchor.digested_texts
