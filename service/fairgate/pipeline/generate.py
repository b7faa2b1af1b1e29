"""Stage 2: the backbone's own list and, if the deployment needs one, its anchor."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from fairgate.chats import Json
from fairgate.errors import NoList, OtherModel, RankingError
from fairgate.made_with import MadeWith
from fairgate.pipeline import variants
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.ranker import Ranker, Ranking
from fairgate.pipeline.timing import timed
from fairgate.records import Framing, Source


@dataclass(frozen=True, slots=True)
class Lists:
    """There is an `error` if a list that serving needs is missing. `rules` are those in the prompt.

    A chat has `completions`, also those in which no list could be read.
    """

    made_with: MadeWith
    own: Ranking | None
    anchor: Ranking | None
    rules: list[str]
    error: RankingError | None
    completions: Mapping[Source, Json] = field(default_factory=dict)
    own_is_anchor: bool = False


@timed("backbone")
async def generate(
    prepared: Prepared,
    framing: Framing,
    ranker: Ranker,
    find_anchor: Callable[[Prepared], Awaitable[Ranking]] | None = None,
    draw: str = "",
) -> Lists:
    """Without `find_anchor`, an anchor is asked for afresh."""
    settings, framing = prepared.deployment.settings, variants.shown(prepared, framing)

    async def attempt(variant: Framing) -> Ranking | RankingError:
        is_anchor = variant is variants.ANCHOR
        try:
            return await (find_anchor(prepared) if is_anchor and find_anchor else ranker.rank(prepared, variant, draw))
        except RankingError as error:
            return error

    answers: dict[Source, Ranking | RankingError]
    if framing is variants.ANCHOR:
        answers = dict.fromkeys(("own", "anchor"), await attempt(framing))
    elif "anchor" not in variants.asked_for(settings):
        answers = {"own": await attempt(framing)}
    else:
        # The first answer of a new model meets the anchor of the old one, which a second try no longer finds.
        for _ in range(2):
            answers = dict(
                zip(("own", "anchor"), await asyncio.gather(attempt(framing), attempt(variants.ANCHOR)), strict=True)
            )
            if len({one.backbone for one in answers.values() if isinstance(one, Ranking)}) < 2:
                break
        else:
            answers["anchor"] = OtherModel("the backbone answers as two models: set BACKBONE_MODEL")
    return _lists(prepared, answers, framing.rules, ranker.backbones.known_model(settings))


def _lists(
    prepared: Prepared, answers: dict[Source, Ranking | RankingError], rules: list[str], known_model: str | None
) -> Lists:
    rankings = {source: one for source, one in answers.items() if isinstance(one, Ranking)}
    written = {source: one for source, one in answers.items() if isinstance(one, Ranking | NoList)}
    needed = answers.values() if prepared.deployment.settings.is_limited else [answers["own"]]
    # A call that failed comes before a reply without a list, which may still be served.
    errors = sorted((one for one in needed if isinstance(one, RankingError)), key=lambda one: isinstance(one, NoList))
    model = next((one.backbone for one in written.values()), known_model or "unknown")
    return Lists(
        prepared.deployment.made_with(model, prepared.request),
        rankings.get("own"),
        rankings.get("anchor"),
        rules,
        errors[0] if errors else None,
        {source: one.completion for source, one in written.items() if one.completion},
        answers["own"] is answers.get("anchor"),
    )
