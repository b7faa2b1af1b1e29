"""Filling up a short list, without regard to who asks."""

import asyncio
from collections.abc import Iterable
from itertools import islice

from fairgate.fairness.items import Item, mean_vector
from fairgate.guard.requests.variants import Variant

_RECENT_ITEMS = 5


async def filled(variant: Variant, start: list[Item]) -> list[Item]:
    """Return `start`, made up to k items: from the candidates in their order, or by likeness to the history."""
    offer = variant.offer
    k = variant.request.k
    if len(start) >= k:
        return start
    taken = {item.id for item in start}
    spare: Iterable[Item] = offer.available.values()
    if not offer.candidates:
        taken |= offer.excluded
        recent = [item for item in variant.history if item.vector.size][-_RECENT_ITEMS:]
        if recent:
            nearest = await asyncio.to_thread(offer.catalogue.nearest, mean_vector(recent), k, taken)
            spare = [item for _, item in nearest]
    unlisted = (item for item in spare if item.id not in taken)
    return [*start, *islice(unlisted, k - len(start))]
