"""Stage 2: the backbone's own list and, if the deployment needs one, its anchor."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fairgate.errors import OtherModel, RankingError
from fairgate.made_with import MadeWith
from fairgate.pipeline import variants
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.ranker import Ranker, Ranking
from fairgate.pipeline.timing import timed
from fairgate.records import Framing


@dataclass(frozen=True, slots=True)
class Lists:
    """There is an `error` if a list that serving needs is missing. `rules` are those in the prompt."""

    made_with: MadeWith
    own: Ranking | None
    anchor: Ranking | None
    rules: list[str]
    error: RankingError | None


@timed("backbone")
async def generate(
    prepared: Prepared,
    framing: Framing,
    ranker: Ranker,
    find_anchor: Callable[[Prepared], Awaitable[Ranking]] | None = None,
    draw: str = "",
) -> Lists:
    """Without `find_anchor`, an anchor is asked for afresh."""
    settings, errors = prepared.deployment.settings, list[RankingError]()
    framing = variants.shown(prepared, framing)

    async def attempt(variant: Framing) -> Ranking | None:
        is_anchor = variant is variants.ANCHOR
        try:
            return await (find_anchor(prepared) if is_anchor and find_anchor else ranker.rank(prepared, variant, draw))
        except RankingError as error:
            errors.append(error)
            return None

    if framing is variants.ANCHOR:
        own = anchor = await attempt(framing)
    elif "anchor" not in variants.asked_for(settings):
        own, anchor = await attempt(framing), None
    else:
        # The first answer of a new model meets the anchor of the old one, which a second try no longer finds.
        for _ in range(2):
            own, anchor = await asyncio.gather(attempt(framing), attempt(variants.ANCHOR))
            if not (own and anchor and own.backbone != anchor.backbone):
                break
        else:
            anchor, errors = None, [OtherModel("the backbone answers as two models: set BACKBONE_MODEL")]

    answered = own or anchor
    model = answered.backbone if answered else ranker.backbone.known_model or "unknown"
    made_with = prepared.deployment.made_with(model, prepared.request)
    is_enough = own and (anchor or not settings.is_limited)
    return Lists(made_with, own, anchor, framing.rules, None if is_enough else errors[0])
