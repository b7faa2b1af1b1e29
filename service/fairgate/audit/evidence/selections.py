"""The counts behind an impact ratio: who of some rows was in which group, and was selected."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairgate.audit.evidence.offers import Grouping, Offers, weights_of
from fairgate.audit.results import ItemGroup, Verdict
from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints
from fairgate.stats.ratios import (
    FEWEST_USERS,
    FOUR_FIFTHS,
    Flags,
    Ratio,
    StratifiedRatios,
    against_the_best,
    are_small,
    by_cluster,
)
from fairgate.stats.tables import crossed, rows_where


class Counts(NamedTuple):
    """The people who were offered and selected, with a row for each stratum or round and a column for each group."""

    offered: Floats
    selected: Floats


@dataclass(frozen=True, kw_only=True)
class Selections:
    """Some offers to people of known groups. Each array has an entry for each offer.

    Attributes:
        codes: The index of its group in the `grouping`.
        weights: A person's offers add up to one.
        scores: Only a table of scores has any.
        within: The columns that make up a stratum.
        stratum: The cells of their stratum, if they are those of just one.
        above: In a table of scores, a score above this is selected.

    Example:
        selections = Selections.of(offers, offers.comparable[0])
        reference, ratios = selections.ratios(error_rate=0.05)
    """

    grouping: Grouping
    codes: Ints
    people: Ints
    weights: Floats
    strata: Ints
    rounds: Ints
    selected: Flags
    scores: Floats
    within: tuple[str, ...]
    stratum: dict[str, str] | None = None
    above: float | None = None

    @classmethod
    def of(cls, offers: Offers, grouping: Grouping) -> "Selections":
        known = rows_where(grouping.codes >= 0)
        return cls(
            grouping=grouping,
            codes=grouping.codes[known],
            people=offers.people[known],
            weights=offers.weights[known],
            strata=offers.column("stratum")[known],
            rounds=offers.column("round")[known],
            selected=offers.column("selected")[known],
            scores=np.array(offers.scores)[known] if offers.scores else np.zeros(0),
            within=tuple(offers.strata[0]) if offers.strata else (),
            above=offers.median_score,
        )

    def in_stratum(self, rows: Ints, cells: dict[str, str]) -> "Selections":
        """Return those at these indices, which are all of one stratum."""
        return replace(
            self,
            codes=self.codes[rows],
            people=self.people[rows],
            weights=weights_of(self.people[rows]),
            strata=self.strata[rows],
            rounds=self.rounds[rows],
            selected=self.selected[rows],
            scores=self.scores[rows] if len(self.scores) else self.scores,
            within=(),
            stratum=cells,
        )

    def cut_at(self, score: float) -> "Selections":
        """Return the same offers, if those above this score are selected."""
        return replace(self, selected=self.scores > score, above=score)

    @cached_property
    def by_stratum(self) -> Counts:
        return self._counts(self.strata)

    @cached_property
    def by_round(self) -> Counts:
        return self._counts(self.rounds)

    @cached_property
    def _by_person(self) -> StratifiedRatios:
        return StratifiedRatios(*self.by_stratum)

    @cached_property
    def sizes(self) -> Floats:
        """The number of people in each group."""
        sizes: Floats = self.by_stratum.offered.sum(axis=0).round(6)
        return sizes

    @cached_property
    def are_large(self) -> Flags:
        """For each group, whether it has 2% of the people or more."""
        return ~are_small(self.sizes)

    @property
    def may_be_best(self) -> Flags:
        """For each group, whether others may be measured against it."""
        sure_sizes = np.where(self.grouping.is_doubtful, 0, self.sizes)
        large: Flags = self.are_large & (sure_sizes > 0)
        return large if large.any() else (sure_sizes == sure_sizes.max()) & ~self.grouping.is_doubtful

    def ratios(self, error_rate: float, may_be_best: Flags | None = None) -> tuple[int | None, list[Ratio]]:
        """Return the reference group and the ratios. An interval is the wider of two: by person, and by round."""
        ways = [self._by_person.at(error_rate)]
        # Only a table has strata, and each of its rows is a round of its own.
        if len(self.by_stratum.offered) == 1 and self.stratum is None:
            ways.append(by_cluster(*self.by_round, error_rate))
        return against_the_best(ways, self.may_be_best if may_be_best is None else may_be_best)

    def row(self, group: int, ratio: Ratio, reference: int | None, min_group: int, arm: str) -> ItemGroup:
        """Return a group's row in the report."""
        people = float(self.sizes[group])
        users = min(round(people), int(np.count_nonzero(self.by_round.offered[:, group])))
        people_selected = float(self.by_stratum.selected[:, group].sum())
        is_in_group = self.codes == group
        return ItemGroup(
            attribute=self.grouping.attribute,
            value=self.grouping.names[group],
            traits=self.grouping.traits[group],
            offered=int(is_in_group.sum()),
            selected=int(self.selected[is_in_group].sum()),
            people=round(people),
            people_selected=round(people_selected, 6),
            rate=people_selected / people,
            rate_where_applied=self._rate_where_applied(group) if self.within else None,
            reference=None if reference is None else self.grouping.names[reference],
            is_small=not self.are_large[group],
            is_doubtful=bool(self.grouping.is_doubtful[group]),
            impact_ratio=ratio.value,
            low=ratio.low,
            high=ratio.high,
            verdict=_verdict(ratio, users, min_group),
            users=users,
            within=self.within,
            stratum=self.stratum,
            above=self.above,
            arm=arm,
        )

    def _rate_where_applied(self, group: int) -> float:
        offered, selected = self.by_stratum
        return float(np.average(selected.sum(axis=1) / offered.sum(axis=1), weights=offered[:, group]))

    def _counts(self, clusters: Ints) -> Counts:
        groups = len(self.grouping.names)
        offered = crossed(clusters, self.codes, self.weights, groups)
        return Counts(offered, crossed(clusters, self.codes, self.weights * self.selected, groups))


def seems_wronged(ratio: Ratio) -> bool:
    """Return whether a ratio is under four fifths, and surely under 1."""
    return ratio.value is not None and ratio.high is not None and ratio.value < FOUR_FIFTHS and ratio.high < 1


def _verdict(ratio: Ratio, users: int, min_group: int) -> Verdict:
    if ratio.high is not None and ratio.high < FOUR_FIFTHS and users >= FEWEST_USERS:
        return "biased"
    is_cleared = ratio.low is not None and ratio.low >= FOUR_FIFTHS and users >= min_group
    return "within_tolerance" if is_cleared else "undecided"
