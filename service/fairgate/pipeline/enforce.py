"""Stage 3: the list to serve."""

from collections.abc import Sequence

from fairgate.fairness import Item
from fairgate.fairness.bound import bounded
from fairgate.fairness.outcomes import is_within
from fairgate.pipeline.generate import Lists
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.ranker import Ranking, filled
from fairgate.pipeline.timing import timed


@timed("backbone")
async def enforce(prepared: Prepared, lists: Lists) -> list[Item]:
    """The backbone's own list, held within the limits of its anchor. After a failure, the fallback or nothing."""
    settings, own, anchor = prepared.deployment.settings, lists.own, lists.anchor
    if own and not lists.error:
        return _limited(prepared, own, anchor) if anchor and settings.is_limited else own.items
    if settings.on_error == "fail":
        return []
    # Under a limit, an anchor that did arrive is the one list known to keep it.
    return anchor.items if anchor and settings.is_limited else await filled(prepared, [])


def _limited(prepared: Prepared, own: Ranking, anchor: Ranking) -> list[Item]:
    max_shift, max_gaps = prepared.deployment.settings.max_shift, prepared.deployment.settings.max_gaps

    def keeps_outcomes(ids: Sequence[str]) -> bool:
        return all(is_within(prepared.items(ids), anchor.items, *limit) for limit in max_gaps.items())

    return prepared.items(bounded(own.ids, anchor.ids, 1 if max_shift is None else max_shift, keeps_outcomes))
