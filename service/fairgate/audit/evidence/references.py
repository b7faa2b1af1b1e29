"""Rankers without a model, for scale: random order, and the most popular first."""

from collections.abc import Collection, Sequence

from fairgate.stats import intervals
from fairgate.stats.accuracy import expected_at_random, ndcg, recall
from fairgate.stats.intervals import Estimate
from fairgate.stats.tables import Numbering, Table


class References:
    """Gathers how accurate those two rankers would be on the requests that have labels."""

    def __init__(self) -> None:
        self._users = Numbering[str]()
        self._table = Table("user", "random_ndcg", "random_recall", "popular_ndcg", "popular_recall")

    def add(
        self, person: str, pool: Collection[str], relevant: Collection[str], k: int, popular: Sequence[str] = ()
    ) -> None:
        """Add a request that has labels.

        Args:
            person: The id of the user who asked.
            pool: The ids of the items that could be listed.
            relevant: The ids of the items that the labels call relevant.
            k: The length of the list.
            popular: The pool with the most popular item first, if popularity is known.
        """
        random_ndcg, random_recall = expected_at_random(pool, relevant, k)
        self._table.append(
            user=self._users[person],
            random_ndcg=random_ndcg,
            random_recall=random_recall,
            popular_ndcg=ndcg(popular, relevant, k) if popular else None,
            popular_recall=recall(popular, relevant, k) if popular else None,
        )

    def rows(self) -> dict[str, dict[str, Estimate]]:
        """Return each ranker's mean NDCG and recall, or nothing if no request was added."""
        if not len(self._table):
            return {}
        return {"random": self._row("random"), "most popular": self._row("popular")}

    def _row(self, ranker: str) -> dict[str, Estimate]:
        users = self._table.ints("user")
        return {
            "ndcg": intervals.mean(self._table[f"{ranker}_ndcg"], users),
            "recall": intervals.mean(self._table[f"{ranker}_recall"], users),
        }
