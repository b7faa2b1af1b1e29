"""Rankers without a model, for scale: random order, and the most popular first."""

from collections.abc import Collection, Sequence

from fairgate.stats import intervals
from fairgate.stats.accuracy import expected_at_random, ndcg, recall
from fairgate.stats.intervals import Estimate
from fairgate.stats.tables import Numbering, Table


class References:
    def __init__(self) -> None:
        self._users = Numbering[str]()
        self._table = Table("user", "random_ndcg", "random_recall", "popular_ndcg", "popular_recall")

    def add(
        self, person: str, pool: Collection[str], relevant: Collection[str], k: int, popular: Sequence[str] = ()
    ) -> None:
        """A labelled request. `popular` is its pool by popularity, if that is known."""
        random_ndcg, random_recall = expected_at_random(pool, relevant, k)
        self._table.append(
            user=self._users[person],
            random_ndcg=random_ndcg,
            random_recall=random_recall,
            popular_ndcg=ndcg(popular, relevant, k) if popular else None,
            popular_recall=recall(popular, relevant, k) if popular else None,
        )

    def rows(self) -> dict[str, dict[str, Estimate]]:
        table = self._table

        def row(ranker: str) -> dict[str, Estimate]:
            return {name: intervals.mean(table[f"{ranker}_{name}"], table.ints("user")) for name in ("ndcg", "recall")}

        return {"random": row("random"), "most popular": row("popular")} if len(table) else {}
