"""The limit on how far attributes and cues may move what is served."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairgate.fairness.answers import Answer, Ranking
from fairgate.fairness.exposure import item_exposures, rank_exposures, shift

_BLENDS = np.linspace(1, 0, 101)[1:-1, None]


@dataclass(frozen=True, kw_only=True)
class Limit:
    """How far an answer may lie from its anchor: in shift, and in each outcome. With neither, it is false."""

    max_shift: float | None
    max_gaps: Mapping[str, float]

    def __bool__(self) -> bool:
        return self.max_shift is not None or bool(self.max_gaps)

    def breach(self, own: Answer, anchor: Answer) -> str | None:
        """Why `own` cannot be served as it is. Its reader gets all that it lists, so the limit holds past place k."""
        for mine, anchors in ((own, anchor), (own.whole, anchor.whole)):
            if self.max_shift is not None and shift(mine.ids, anchors.ids) > self.max_shift:
                return "the model's own list is beyond max_shift"
            for name, max_gap in self.max_gaps.items():
                if not is_within(mine, anchors, name, max_gap):
                    return f"the model's own {'list' if own.items else 'answer'} is beyond the max_gap of {name}"
        return own.doubt and f"the model's own reply {own.doubt}"

    def blend(self, own: Answer, anchor: Answer) -> Answer:
        """A ranking near `own` that keeps the limit."""
        items = {item.id: item for item in (*own.items, *anchor.items)}

        def ranking(ids: Sequence[str]) -> Ranking:
            return Ranking(items=[items[id] for id in ids])

        def keeps_outcomes(ids: Sequence[str]) -> bool:
            return all(is_within(ranking(ids), anchor, name, gap) for name, gap in self.max_gaps.items())

        return ranking(bounded(own.ids, anchor.ids, 1 if self.max_shift is None else self.max_shift, keeps_outcomes))


def is_within(answer: Answer, anchor: Answer, name: str, max_gap: float) -> bool:
    """Whether an outcome keeps `max_gap`. Where either lacks it, only the anchor itself is known to."""
    mine, anchors = answer.outcome(name), anchor.outcome(name)
    if mine is None or anchors is None:
        return answer.is_same_as(anchor)
    return abs(mine - anchors) <= max_gap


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
