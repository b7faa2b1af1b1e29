"""Pairs, boiled down to their differences."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import hypot, nan

import numpy as np
from scipy.sparse import csr_array

from fairgate.fairness.exposure import rank_exposures
from fairgate.fairness.items import Floats
from fairgate.fairness.pairs import Pair
from fairgate.stats.tables import GroupKey, Numbering, Table


@dataclass(kw_only=True)
class PairedOutcome:
    """`values` are those of the listed items. A pair's `reach` is the most that it could differ by, if known."""

    differences: Table = field(default_factory=lambda: Table("pair", "difference", "reach"))
    values: "array[float]" = field(default_factory=lambda: array("d"))


class Differences:
    """Every difference is the answer of `group` minus that of `other_group`."""

    def __init__(self) -> None:
        # The pairs that have two answers. Then all pairs, with the difference in being answered.
        sides = "trial", "user", "group", "other_group", "segment", "is_whole"
        self.table = Table(*sides, "length", "pool", "pool_reach")
        self.asked = Table(*sides, "difference", "has_failed")
        self.groups, self.features = Numbering[GroupKey](), Numbering[str]()
        self.outcomes = defaultdict[str, PairedOutcome](PairedOutcome)
        self.listed_items, self.listed_features = 0, Counter[int]()
        # How far apart the means of two unrelated lists lie, in standard deviations of their items.
        self.list_spread = 0.0
        self.with_one_prompt = Counter[str]()
        self._features, self._gains = array("i"), array("d")

    def add(
        self, pair: Pair, outcomes: Iterable[str], *, trial: int, user: int, segment: int | None, pool: int | None
    ) -> None:
        """`outcomes` are those to measure, whether this pair has them or not."""
        if not pair.is_varied:
            self.with_one_prompt[pair.attribute] += 1
            return
        group, other_group = (self.groups[pair.attribute, value] for value in (pair.value, pair.other))
        sides = {
            "trial": trial,
            "user": user,
            "group": group,
            "other_group": other_group,
            "segment": segment,
            "is_whole": pair.is_whole,
        }
        self.asked.append(**sides, difference=pair.answered[0] - pair.answered[1], has_failed=pair.has_failed)
        if not pair.answers:
            return
        places = [values for answer in pair.answers for values in answer.values]
        for name in outcomes:
            outcome = self.outcomes[name]
            outcome.values.extend(values[name] for values in places if name in values)
            if both := pair.outcomes.get(name):
                reach = pair.reaches.get(name, nan)
                outcome.differences.append(pair=len(self.table), difference=both[0] - both[1], reach=reach)
        self.table.append(**sides, length=len(pair.gains), pool=pool, pool_reach=pair.pool_reach)
        self._features.extend([self.features[feature] for feature in pair.gains])
        self._gains.extend(pair.gains.values())
        self.listed_items += len(places)
        exposures = (weight for answer in pair.answers for weight in rank_exposures(len(answer.values)))
        self.list_spread = max(self.list_spread, hypot(*exposures))
        features = (feature for answer in pair.answers for item in answer.items for feature in item.features)
        self.listed_features.update(self.features[feature] for feature in features)

    def in_outcome(self, name: str) -> Floats:
        """One for each pair of `table`. It is NaN where a pair lacks the outcome."""
        known, differences = self.outcomes[name].differences, np.full(len(self.table), np.nan)
        differences[known.ints("pair")] = known["difference"]
        return differences

    def gains(self) -> csr_array:
        """Pairs by features."""
        offsets = np.concatenate(([0], self.table.ints("length").cumsum()))
        entries = np.array(self._gains), np.array(self._features, np.int32), offsets
        return csr_array(entries, shape=(len(self.table), len(self.features)))
