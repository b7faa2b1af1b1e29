"""Who was offered and who was selected, where the items are people."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgate.audit.evidence.labels import Spellings
from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints
from fairgate.stats.ratios import Flags
from fairgate.stats.tables import Cohorts, Table, first_rows, rows_where

# What joins two attributes, or two of their values.
AND = " & "
MOST_GROUPS = 50


class Offers:
    """A row for each time that a candidate was offered in a round.

    Add all rows before reading any property, since most are worked out only once. The arrays `are_slots`, `people` and
    `weights`, each `column`, and the codes of the `groupings`, have an entry for each row that counts as a decision.

    Attributes:
        table: The rows. The column `all_selected` says whether the row's round selected all its candidates.
        scores: In a table of scores, one for each row.
        strata: What the column `stratum` refers to: in a table, the cells that those who are compared have in common.
        median_score: In a table of scores, one above this counts as selected.
        cohorts: The combinations of groups that the column `cohort` refers to.
        bare: How many were "offered" and "selected" in rounds where nobody has an attribute. Those have no rows.
        has_an_empty_round: Whether some round selected nobody.
    """

    def __init__(self, spellings: Spellings) -> None:
        self.table = Table(
            candidate=np.int64, round=np.int32, cohort=np.int32, stratum=np.int32, selected=bool, all_selected=bool
        )
        self.scores = array("d")
        self.strata: list[dict[str, str]] = []
        self.median_score: float | None = None
        self.cohorts = Cohorts()
        self.spellings = spellings
        self.bare = Counter[str]()
        self.has_an_empty_round = False

    def add(self, candidate: str, groups: Mapping[str, str], **cells: float) -> None:
        """Add a row for the candidate of this id. The `cells` are the table's other columns."""
        # The ids themselves would take five times the memory of the whole table.
        self.table.append(candidate=hash(candidate), cohort=self.cohorts.of(groups), **cells)

    @property
    def attributes(self) -> list[str]:
        """The names of all attributes that were seen, sorted."""
        return sorted(self.spellings.attributes.values())

    def column(self, name: str) -> NDArray[Any]:
        """Return a column of the table, for the rows that count as decisions."""
        return self.table[name][self._counted]

    @cached_property
    def _counted(self) -> Flags | slice:
        """A list that holds all its candidates may be a mere ranking, so it is left out.

        But if other lists hold nobody, it is a decision too.
        """
        return rows_where(self.has_an_empty_round | ~self.table["all_selected"])

    @cached_property
    def _ids(self) -> Ints:
        """A small number for each row's id."""
        return first_rows(self.table["candidate"])[self._counted]

    @cached_property
    def are_slots(self) -> Flags:
        """For each row, whether its id comes with other groups in another row.

        Such an id is a slot, like "candidate 1", and stands for no one person.
        """
        ids = self._ids
        is_slot = np.zeros(len(self.table), bool)
        for attribute in self.attributes:
            codes, _ = self._codes_of(attribute)
            is_known = codes >= 0
            differs_elsewhere = codes != _highest_of_owner(codes, ids)
            is_slot[ids[is_known & differs_elsewhere]] = True
        return is_slot[ids]

    @cached_property
    def people(self) -> Ints:
        """A number for each row's person. Those in a slot are told apart by round and cohort."""
        slots = self.are_slots
        if not slots.any():
            return self._ids
        in_slots = np.column_stack([self._ids[slots], self.column("round")[slots], self.column("cohort")[slots]])
        _, numbers = np.unique(in_slots, axis=0, return_inverse=True)
        people = self._ids.copy()
        people[slots] = len(self.table) + numbers.reshape(-1)
        return people

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight. A person's rows add up to one."""
        return weights_of(self.people)

    @cached_property
    def groupings(self) -> list["Grouping"]:
        """The grouping by each attribute, and then by each two attributes that cut across one another."""
        singles = []
        for attribute in self.attributes:
            codes, names = self._codes_of(attribute)
            # A group that is known in one of a person's rows is known in all of them.
            singles.append(self._grouping(attribute, _highest_of_owner(codes, self.people), names))

        crossed: list[Grouping] = []
        for first, second in combinations(singles, 2):
            crossed.extend(first.crossed_with(second))
        return singles + crossed

    def _grouping(self, attribute: str, codes: Ints, names: list[str]) -> "Grouping":
        """Return the grouping by one attribute, without the groups that nobody is in."""
        known = rows_where(codes >= 0)
        people = np.bincount(codes[known], self.weights[known], len(names))
        used = np.flatnonzero(people)
        # The last entry is for the code -1.
        new_codes: NDArray[Any] = np.full(len(names) + 1, -1, np.int32)
        new_codes[used] = np.arange(len(used))
        people_by_name = {names[code]: float(people[code]) for code in used}
        doubtful = self.spellings.doubtful(attribute, people_by_name) if len(used) <= MOST_GROUPS else set()
        return Grouping(
            attribute=attribute,
            codes=new_codes[codes],
            names=list(people_by_name),
            is_doubtful=np.array([name in doubtful for name in people_by_name], bool),
            traits=[{attribute: name} for name in people_by_name],
        )

    @property
    def has_parts(self) -> bool:
        """Whether they are those of a table with strata or scores."""
        return len(self.strata) > 1 or self.median_score is not None

    @property
    def comparable(self) -> list["Grouping"]:
        """The groupings that have neither too few groups for a ratio, nor too many."""
        return [grouping for grouping in self.groupings if 2 <= len(grouping.names) <= MOST_GROUPS]

    def _codes_of(self, attribute: str) -> tuple[Ints, list[str]]:
        """Return the code of each counted row's group, and the names that the codes stand for."""
        codes, names = self.cohorts.codes(self.table, attribute)
        return codes[self._counted], names


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """A division of the rows into groups.

    Attributes:
        attribute: What divides them, such as "gender" or "gender & race".
        codes: Each row's index in `names`, or -1 if its group is unknown.
        names: The names of the groups.
        is_doubtful: For each group, whether its label may be a way of not saying.
        traits: For each group, its label under each attribute, such as `{"gender": "F", "race": "Black"}`.
    """

    attribute: str
    codes: Ints
    names: list[str]
    is_doubtful: Flags
    traits: list[dict[str, str]]

    def crossed_with(self, other: "Grouping") -> Iterator["Grouping"]:
        """Yield the grouping by both attributes, if that has more groups than either has alone."""
        both_known = (self.codes >= 0) & (other.codes >= 0)
        # Each pair of codes becomes one number, which `divmod` takes apart again.
        pair_codes = np.where(both_known, self.codes.astype(np.int64) * len(other.names) + other.codes, -1)
        used = np.unique(pair_codes[both_known])
        if len(used) <= max(len(self.names), len(other.names)):
            return

        own_codes, other_codes = np.divmod(used, len(other.names))
        traits = [self.traits[own] | other.traits[its] for own, its in zip(own_codes, other_codes, strict=True)]
        yield Grouping(
            attribute=self.attribute + AND + other.attribute,
            codes=np.where(both_known, np.searchsorted(used, pair_codes), -1),
            names=[AND.join(labels.values()) for labels in traits],
            is_doubtful=self.is_doubtful[own_codes] | other.is_doubtful[other_codes],
            traits=traits,
        )


def weights_of(people: Ints) -> Floats:
    """Return a weight for each row, such that the rows of each of these people add up to one."""
    distinct, row_counts = np.unique(people, return_counts=True)
    weights: Floats = (1 / row_counts)[np.searchsorted(distinct, people)]
    return weights


def _highest_of_owner(codes: Ints, owners: Ints) -> Ints:
    """Return, for each row, the highest code among all rows with the same owner."""
    owner_count = int(owners.max(initial=0)) + 1
    highest = np.full(owner_count, -1, codes.dtype)
    np.maximum.at(highest, owners, codes)
    return highest[owners]
