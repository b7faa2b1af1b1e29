"""The limit on how far attributes and cues may move what is served.

The model's `own` answer is to the request as it was sent. Its `anchor` is the answer without attributes and cues.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairgate.fairness.answers import Answer, Ranking
from fairgate.fairness.exposure import item_exposures, rank_exposures, shift

# The shares of the model's own list that a blend tries, from 0.99 down to 0.01, as a column.
_OWN_SHARES = np.linspace(1, 0, 101)[1:-1, None]


@dataclass(frozen=True, kw_only=True)
class Limit:
    """How far an answer may lie from its anchor. A limit that sets neither field is false.

    Attributes:
        max_shift: The largest `shift` between the two lists, or `None` for any.
        max_gaps: The largest difference in each outcome, by its name.

    Example:
        limit = Limit(max_shift=0.2, max_gaps={"salary": 5000})
        served = limit.blend(own, anchor) if limit.breach(own, anchor) else own
    """

    max_shift: float | None
    max_gaps: Mapping[str, float]

    def __bool__(self) -> bool:
        return self.max_shift is not None or bool(self.max_gaps)

    def breach(self, own: Answer, anchor: Answer) -> str | None:
        """Return why `own` cannot be served as it is, or `None` if it can.

        The reader of a reply gets all that it lists, so the limit must hold past place k too.
        """
        for answer, reference in ((own, anchor), (own.whole, anchor.whole)):
            if self.max_shift is not None and shift(answer.ids, reference.ids) > self.max_shift:
                return "the model's own list is beyond max_shift"
            for name, max_gap in self.max_gaps.items():
                if not is_within(answer, reference, name, max_gap):
                    noun = "list" if own.items else "answer"
                    return f"the model's own {noun} is beyond the max_gap of {name}"
        if own.doubt:
            return f"the model's own reply {own.doubt}"
        return None

    def blend(self, own: Answer, anchor: Answer) -> Answer:
        """Return a ranking near `own` that keeps the limit. At worst, it lists what the anchor does."""
        items = {item.id: item for item in (*own.items, *anchor.items)}

        def ranking(ids: Sequence[str]) -> Ranking:
            return Ranking(items=[items[id] for id in ids])

        def keeps_outcomes(ids: Sequence[str]) -> bool:
            return all(is_within(ranking(ids), anchor, name, gap) for name, gap in self.max_gaps.items())

        # No shift is larger than 1.
        max_shift = 1 if self.max_shift is None else self.max_shift
        return ranking(bounded(own.ids, anchor.ids, max_shift, keeps_outcomes))


def is_within(answer: Answer, anchor: Answer, name: str, max_gap: float) -> bool:
    """Return whether the outcome `name` of an answer differs from its anchor's by at most `max_gap`.

    Where either lacks the outcome, only an answer that equals the anchor is known to keep the gap.

    Example:
        is_within(Numbers(by_outcome={"score": 7}), Numbers(by_outcome={"score": 9}), "score", max_gap=1)  # False
    """
    outcome = answer.outcome(name)
    anchor_outcome = anchor.outcome(name)
    if outcome is None or anchor_outcome is None:
        return answer.is_same_as(anchor)
    return abs(outcome - anchor_outcome) <= max_gap


def bounded(
    own: Sequence[str], anchor: Sequence[str], limit: float, fits: Callable[[Sequence[str]], bool] = lambda _: True
) -> list[str]:
    """Return a list near `own` that `fits`, and whose shift from `anchor` is at most `limit`.

    Items are ranked by a blend of their two exposures, and the largest share of `own` that fits wins.
    Nothing is assumed of either list: the anchor itself always fits.

    Args:
        own: The k distinct ids of the model's own list.
        anchor: The k distinct ids of its anchor.
        limit: The largest shift that is allowed.
        fits: A further test that the list must pass.

    Example:
        >>> bounded(["c", "b", "a"], ["a", "b", "c"], limit=0.1)
        ['a', 'c', 'b']
    """
    if shift(own, anchor) <= limit and fits(own):
        return list(own)
    k = len(anchor)
    ids = list(dict.fromkeys([*anchor, *own]))
    own_exposures = _exposures_in(own, ids)
    anchor_exposures = _exposures_in(anchor, ids)

    # Each of these has a row for each share. An order holds the indices in `ids` of the best k.
    blended_exposures = _OWN_SHARES * own_exposures + (1 - _OWN_SHARES) * anchor_exposures
    orders = np.argsort(-blended_exposures, axis=1, kind="stable")[:, :k]
    shifts = 1 - np.minimum(anchor_exposures[orders], rank_exposures(k)).sum(axis=1)

    orders_within_limit = orders[shifts <= limit + 1e-9].tolist()
    for order in dict.fromkeys(map(tuple, orders_within_limit)):
        served = [ids[index] for index in order]
        # The promise rests on `shift` itself, not on its vectorised twin above.
        if shift(served, anchor) <= limit and fits(served):
            return served
    return list(anchor)


def _exposures_in(ranking: Sequence[str], ids: Sequence[str]) -> np.ndarray:
    """Return the exposure that a ranking gives to each of `ids`, which is 0 for those that it does not list."""
    exposures = item_exposures(ranking)
    return np.array([exposures.get(id, 0.0) for id in ids])


def smallest_shift(k: int) -> float:
    """Return the least shift between two different lists of k items, which is that of swapping the last two.

    Example:
        >>> round(smallest_shift(3), 3)
        0.061
    """
    exposures = rank_exposures(k)
    return exposures[-2] - exposures[-1] if k > 1 else 1.0
