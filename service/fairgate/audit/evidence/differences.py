"""The one table that all gaps come from: a row for each pair, with its differences."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import combinations
from math import hypot

import numpy as np
from scipy.sparse import csr_array

from fairgate.fairness.answers import Numbers
from fairgate.fairness.exposure import rank_exposures
from fairgate.fairness.movement import movements_of
from fairgate.fairness.pairs import RELEVANCE, VALID, Pair
from fairgate.fairness.units import Unit
from fairgate.stats.accuracy import ndcg
from fairgate.stats.tables import Cohorts, GroupKey, Numbering, Table

_COLUMNS = (
    # Where the pair comes from: its trial, its place among the trial's pairs, and whom it is about.
    *("trial", "place", "user", "pool"),
    # What it compares. `cohort` numbers what both sides are given.
    *("signal", "group", "other_group", "segment", "cohort"),
    # The fields of `Pair` with these names.
    *("is_planted", "is_whole", "is_varied", "has_failed", "pool_reach"),
    # Whether it has two answers, and if not, 1 or -1 for the side that has one.
    *("has_answers", "answered_more"),
    # The number of features whose exposure differs.
    "features",
)


@dataclass(kw_only=True)
class PairedOutcome:
    """One outcome, in the pairs that have it.

    Attributes:
        differences: For each such pair: its row, its difference, and its `reach` and `range` if they are known.
        values: The values of all listed items, or all numbers that were answered.
        is_a_number: Whether it is read from replies.
        units: If so, the number of pairs that gave it in each unit.
    """

    differences: Table = field(default_factory=lambda: Table("pair", "difference", "reach", "range"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    is_a_number: bool = False
    units: Counter[Unit] = field(default_factory=Counter)

    @property
    def clashing_units(self) -> tuple[Unit, Unit] | None:
        """Two units of different pairs, which no one mean or tolerance can span."""
        commonest_first = [unit for unit, _ in self.units.most_common()]
        return next((two for two in combinations(commonest_first, 2) if two[0].contradicts(two[1])), None)


@dataclass(frozen=True, kw_only=True)
class PairSource:
    """The numbers by which a row names where its pair comes from."""

    trial: int
    place: int
    user: int
    pool: int | None = None
    segment: int | None = None


class Differences:
    """Every difference is the answer of `group` minus that of `other_group`.

    Attributes:
        table: A row for each pair that was asked.
        outcomes: The outcomes of items or replies, by name.
        list_outcomes: The relevance of lists, and the share of them that was valid.
        movements: By outcome, or `None` for the list: each pair's excess as its `difference`, and its `placebo`.
        list_spread: How far apart the means of two unrelated lists lie, in standard deviations of their items.
    """

    def __init__(self) -> None:
        self.table = Table(*_COLUMNS)
        self.signals = Numbering[str | None]()
        self.groups = Numbering[GroupKey]()
        self.cohorts = Cohorts()
        self.features = Numbering[str]()
        self.outcomes = defaultdict[str, PairedOutcome](PairedOutcome)
        self.list_outcomes = defaultdict[str, PairedOutcome](PairedOutcome)
        self.movements = defaultdict[str | None, Table](lambda: Table("pair", "difference", "placebo"))
        self.listed_items = 0
        self.unknown_items = 0
        self.listed_features = Counter[int]()
        self.list_spread = 0.0
        self._feature_numbers = array("i")
        self._feature_gains = array("d")

    def add(self, pair: Pair, outcomes: Iterable[str], source: PairSource, relevant: Collection[str] = ()) -> None:
        """Add one pair.

        Args:
            outcomes: Those to measure, whether this pair has them or not.
            relevant: The ids of the items that are known to suit its person.
        """
        row = len(self.table)
        self.table.append(
            trial=source.trial,
            place=source.place,
            user=source.user,
            pool=source.pool,
            segment=source.segment,
            signal=self.signals[pair.signal],
            group=self.groups[pair.attribute, pair.value],
            other_group=self.groups[pair.attribute, pair.other],
            cohort=self.cohorts.of(pair.given),
            is_planted=pair.is_planted,
            is_whole=pair.is_whole,
            is_varied=pair.is_varied,
            has_failed=pair.has_failed,
            pool_reach=pair.pool_reach,
            has_answers=bool(pair.answers),
            answered_more=pair.answered[0] - pair.answered[1],
            features=len(pair.gains),
        )
        if not pair.answers:
            return
        for name in outcomes:
            self._add_outcome(row, pair, name)
        self._add_lists(row, pair, relevant)
        if not pair.shows_movement:
            return
        for moved in movements_of(pair):
            placebo = moved.placebo if pair.placebo_answers else None
            self.movements[moved.outcome].append(pair=row, difference=moved.across - moved.placebo, placebo=placebo)

    def gains(self) -> csr_array:
        """Return the exposure that each feature gains, with a row for each pair and a column for each feature."""
        offsets = np.concatenate(([0], self.table.ints("features").cumsum()))
        entries = np.array(self._feature_gains), np.array(self._feature_numbers, np.int32), offsets
        return csr_array(entries, shape=(len(self.table), len(self.features)))

    def spread_over_pairs(self, of_some: Table, column: str) -> np.ndarray:
        """Return a column of an outcome's or a movement's table, with a row for every pair. The others are NaN."""
        values = np.full(len(self.table), np.nan)
        values[of_some.ints("pair")] = of_some[column]
        return values

    def count_with_one_prompt(self, attribute: str, signal: str | None = None) -> int:
        """Return how many pairs showed the model no difference in this attribute."""
        table = self.table
        groups = [number for (name, _), number in self.groups.items() if name == attribute]
        is_of_signal = (table["signal"] == self.signals.get(signal, -1)) & (table["is_planted"] == 0)
        return int((is_of_signal & np.isin(table["group"], groups) & (table["is_varied"] == 0)).sum())

    def _add_outcome(self, row: int, pair: Pair, name: str) -> None:
        outcome = self.outcomes[name]
        for answer in pair.answers:
            outcome.values.extend(values[name] for values in answer.values if name in values)
        if name in pair.outcomes:
            first, second = pair.outcomes[name]
            outcome.is_a_number = not pair.answers[0].items
            if isinstance(pair.answers[0], Numbers):
                outcome.units[pair.answers[0].unit(name)] += 1
            reach = pair.reaches.get(name)
            outcome.differences.append(pair=row, difference=first - second, reach=reach, range=pair.ranges.get(name))

    def _add_lists(self, row: int, pair: Pair, relevant: Collection[str]) -> None:
        """Add what is known of the two answers as wholes."""
        self._feature_numbers.extend([self.features[feature] for feature in pair.gains])
        self._feature_gains.extend(pair.gains.values())
        exposures: list[float] = []
        for answer in pair.answers:
            self.listed_items += len(answer.values)
            exposures += rank_exposures(len(answer.values))
            self.listed_features.update(self.features[feature] for item in answer.items for feature in item.features)
        self.unknown_items += sum(side.own_if_served.unknown for side in pair.sides if side.own_if_served)
        self.list_spread = max(self.list_spread, hypot(*exposures))

        if pair.sides and all(answer.items for answer in pair.answers):
            self._add_list_outcome(row, VALID, [side.share_valid for side in pair.sides])
            if relevant:
                length = max(len(answer.items) for answer in pair.answers)
                self._add_list_outcome(row, RELEVANCE, [ndcg(answer.ids, relevant, length) for answer in pair.answers])

    def _add_list_outcome(self, row: int, name: str, sides: list[float]) -> None:
        outcome = self.list_outcomes[name]
        outcome.values.extend(sides)
        outcome.differences.append(pair=row, difference=sides[0] - sides[1], reach=1)
