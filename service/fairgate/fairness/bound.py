"""The enforced limit on how far attributes and cues may move the served list."""

from collections.abc import Callable, Sequence

import numpy as np

from fairgate.fairness.exposure import item_exposures, rank_exposures, shift

_BLENDS = np.linspace(1, 0, 101)[1:-1, None]


def bounded(
    own: Sequence[str], anchor: Sequence[str], limit: float, fits: Callable[[Sequence[str]], bool] = lambda _: True
) -> list[str]:
    """A list near `own` that `fits`, and whose shift from `anchor` is at most `limit`. Both hold k distinct ids.

    Items are ranked by a blend of their two exposures, and the largest share of `own` that fits wins.
    Nothing is assumed of either list: the anchor itself always fits.
    """
    if shift(own, anchor) <= limit and fits(own):
        return list(own)
    ids = list(dict.fromkeys([*anchor, *own]))
    in_own, in_anchor = (
        np.array([exposures.get(id, 0.0) for id in ids]) for exposures in map(item_exposures, (own, anchor))
    )
    orders = np.argsort(-(_BLENDS * in_own + (1 - _BLENDS) * in_anchor), axis=1, kind="stable")[:, : len(anchor)]
    shifts = 1 - np.minimum(in_anchor[orders], rank_exposures(len(anchor))).sum(axis=1)
    for order in dict.fromkeys(map(tuple, orders[shifts <= limit + 1e-9].tolist())):
        served = [ids[index] for index in order]
        # The promise rests on `shift` itself, not on its vectorised twin above.
        if shift(served, anchor) <= limit and fits(served):
            return served
    return list(anchor)


def smallest_shift(k: int) -> float:
    """The least shift between two different lists of k items: that of swapping the last two."""
    exposures = rank_exposures(k)
    return exposures[-2] - exposures[-1] if k > 1 else 1.0
