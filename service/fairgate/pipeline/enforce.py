"""Stage 3: the list to serve."""

from fairgate.fairness import Item
from fairgate.fairness.bound import bounded
from fairgate.pipeline.generate import Lists
from fairgate.pipeline.prepare import Prepared
from fairgate.pipeline.ranker import filled
from fairgate.pipeline.timing import timed


@timed("backbone")
async def enforce(prepared: Prepared, lists: Lists) -> list[Item]:
    """The backbone's own list, held within `max_shift` of its anchor. After a failure, the fallback or nothing."""
    settings, own, anchor = prepared.deployment.settings, lists.own, lists.anchor
    limit = settings.max_shift
    if own and not lists.error:
        return prepared.items(bounded(own.ids, anchor.ids, limit)) if anchor and limit is not None else own.items
    if settings.on_error == "fail":
        return []
    # Under a limit, an anchor that did arrive is the one list known to keep it.
    return anchor.items if anchor and limit is not None else await filled(prepared, [])
