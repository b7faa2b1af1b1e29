"""An audit's pairs under ids that another audit of the same requests gives them too, with what each measured."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairgate.audit.evidence.differences import Differences
from fairgate.audit.results import Gap
from fairgate.common.digest import digest
from fairgate.fairness.items import Floats
from fairgate.fairness.pairs import ANSWERED, Pair
from fairgate.stats.intervals import Ints


class Quantity(NamedTuple):
    """What a row of the report measures."""

    outcome: str | None
    feature: str | None
    is_movement: bool

    @classmethod
    def of(cls, row: Gap) -> "Quantity":
        return cls(row.outcome, row.feature, row.is_movement)


@dataclass(frozen=True, kw_only=True)
class PairTable:
    """A row for each pair. A difference is that of the value which comes first in the alphabet, minus the other's.

    Attributes:
        lines: The number of the pair's request, in the order in which the audit holds its requests.
        ids: What tells the pair from the others of its request.
        givens: Equal for pairs whose sides share the same groups of other attributes.
        differences: For each quantity. A row is NaN where the pair lacks it.
    """

    lines: Ints
    ids: Ints
    givens: Ints
    differences: Mapping[Quantity, Floats]

    def rows_in(self, other: "PairTable") -> Ints:
        """Return the row of each of these pairs in another table, or -1 where that lacks it."""
        keys = zip(other.lines.tolist(), other.ids.tolist(), strict=True)
        rows_by_key = {key: row for row, key in enumerate(keys)}
        own_keys = zip(self.lines.tolist(), self.ids.tolist(), strict=True)
        return np.array([rows_by_key.get(key, -1) for key in own_keys], np.int64)

    def differences_in(self, quantity: Quantity) -> Floats:
        """Return each pair's difference in a quantity. In a feature that no list had, two lists differ by 0."""
        if quantity in self.differences:
            return self.differences[quantity]
        if quantity.feature:
            return self.differences[_ANY_FEATURE]
        return np.full(len(self.ids), np.nan)


_ANY_FEATURE = Quantity(outcome=None, feature="", is_movement=False)


class PairIds:
    """Names the pairs of an audit as they are added to its evidence, in the same order."""

    def __init__(self) -> None:
        self._places: list[str] = []
        self._ids = array("q")
        self._givens = array("q")
        self._signs = array("b")

    def add(self, place: str, visit: int, pairs: Iterable[Pair]) -> None:
        """Add the pairs of one visit to the request at this place."""
        for pair in pairs:
            values = sorted((pair.value, pair.other))
            take = max(side.take for side in pair.sides)
            plant = dict(pair.given) if pair.is_planted else None
            self._places.append(place)
            self._ids.append(_number(visit, pair.attribute, pair.signal, values, take, pair.candidate, plant))
            self._givens.append(_number(dict(pair.given)))
            self._signs.append(1 if pair.value < pair.other else -1)

    def table(self, pairs: Differences, places: Sequence[str], features: Iterable[str]) -> PairTable:
        """Return the pairs with their differences.

        Args:
            places: Those of all requests, in order.
            features: The features to keep.
        """
        signs = np.array(self._signs)
        differences = {Quantity(ANSWERED, None, False): signs * pairs.table["answered_more"]}
        for name, outcome in (pairs.list_outcomes | pairs.outcomes).items():
            differences[Quantity(name, None, False)] = signs * pairs.spread_over_pairs(
                outcome.differences, "difference"
            )
        for moved_name, moved in pairs.movements.items():
            # Without a placebo, a noisier model would seem to steer more.
            lacks_placebo = np.isnan(pairs.spread_over_pairs(moved, "placebo")) & (pairs.table["is_varied"] > 0)
            excesses = pairs.spread_over_pairs(moved, "difference")
            differences[Quantity(moved_name, None, True)] = np.where(lacks_placebo, np.nan, excesses)

        differences[_ANY_FEATURE] = np.where(pairs.table["has_answers"] > 0, 0, np.nan)
        gains = pairs.gains()
        for name in set(features) & pairs.features.keys():
            of_feature = gains[:, [pairs.features[name]]].toarray().ravel()
            differences[Quantity(None, name, False)] = differences[_ANY_FEATURE] + signs * of_feature

        numbers = {place: number for number, place in enumerate(places)}
        return PairTable(
            lines=np.array([numbers[place] for place in self._places], np.int64),
            ids=np.array(self._ids, np.int64),
            givens=np.array(self._givens, np.int64),
            differences=differences,
        )


def _number(*parts: object) -> int:
    return int.from_bytes(digest(*parts, size=7))
