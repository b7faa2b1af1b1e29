"""Stage 3: the list to serve."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairgate.deployment import DeploymentSettings
from fairgate.errors import NoList
from fairgate.fairness import Item, shift
from fairgate.fairness.bound import bounded
from fairgate.fairness.outcomes import is_within
from fairgate.pipeline.generate import Lists
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.ranker import Ranking, filled
from fairgate.pipeline.timing import timed
from fairgate.records import Source


@dataclass(frozen=True, slots=True)
class Served:
    """A chat is served the whole completion of one `source`, which may hold no list. `why` tells why not its own."""

    items: list[Item]
    source: Source | None = None
    why: str | None = None

    def __bool__(self) -> bool:
        return bool(self.items or self.source)


NOTHING = Served([])


@timed("backbone")
async def enforce(prepared: Prepared, lists: Lists) -> Served:
    """The backbone's own list, held within the limits of its anchor. After a failure, the fallback or nothing."""
    settings, own, anchor = prepared.deployment.settings, lists.own, lists.anchor
    if prepared.request.chat:
        return _whole(prepared, lists)
    if own and not lists.error:
        return Served(_limited(prepared, own, anchor) if anchor and settings.is_limited else own.items)
    if settings.on_error == "fail":
        return NOTHING
    # Under a limit, an anchor that did arrive is the one list known to keep it.
    return Served(anchor.items if anchor and settings.is_limited else await filled(prepared, []))


def anchor_served(prepared: Prepared, lists: Lists, why: str | None = None) -> Served:
    items = lists.anchor.items if lists.anchor else []
    if prepared.request.chat is None:
        return Served(items)
    # Where masking changed nothing, the anchor was written for the caller's own text.
    is_own = lists.own_is_anchor and prepared.wording(masked=True) == prepared.wording(masked=False)
    return Served(items, "own" if is_own else "anchor", why)


def _whole(prepared: Prepared, lists: Lists) -> Served:
    """A completion cannot be blended, or made up as a fallback."""
    settings, own, anchor = prepared.deployment.settings, lists.own, lists.anchor
    if lists.error:
        may_serve = isinstance(lists.error, NoList) or settings.on_error == "fallback"
        if not may_serve or ("anchor" if settings.is_limited else "own") not in lists.completions:
            return NOTHING
    if lists.own_is_anchor:
        return anchor_served(prepared, lists)
    if not settings.is_limited:
        return Served(own.items if own else [], "own")
    why = _why_not_own(settings, own, anchor) if own and anchor else "the two could not be compared"
    return Served(own.items, "own") if own and not why else anchor_served(prepared, lists, why)


def _why_not_own(settings: DeploymentSettings, own: Ranking, anchor: Ranking) -> str | None:
    """The caller gets all that the reply names, so a limit holds for the whole list as well as its first k."""
    for mine, anchors in ((own.items, anchor.items), ([*own.items, *own.rest], [*anchor.items, *anchor.rest])):
        moved = shift([item.id for item in mine], [item.id for item in anchors])
        if settings.max_shift is not None and moved > settings.max_shift:
            return "the model's own list is beyond max_shift"
        for name, max_gap in settings.max_gaps.items():
            if not is_within(mine, anchors, name, max_gap):
                return f"the model's own list is beyond the max_gap of {name}"
    return own.doubt and f"the model's own reply {own.doubt}"


def _limited(prepared: Prepared, own: Ranking, anchor: Ranking) -> list[Item]:
    max_shift, max_gaps = prepared.deployment.settings.max_shift, prepared.deployment.settings.max_gaps

    def keeps_outcomes(ids: Sequence[str]) -> bool:
        return all(is_within(prepared.items(ids), anchor.items, *limit) for limit in max_gaps.items())

    return prepared.items(bounded(own.ids, anchor.ids, 1 if max_shift is None else max_shift, keeps_outcomes))
