"""Who was offered and who was selected, where the items are people."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from fairgate.common.spelling import fold, is_missing
from fairgate.fairness.attributes import family_named
from fairgate.fairness.cues.gender import SPELLINGS
from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints
from fairgate.stats.tables import Cohorts, GroupKey, Numbering, Table

# What joins two attributes, or two of their values.
AND = " & "
# What applicant-tracking systems record for someone who did not say.
_UNDISCLOSED = (
    *("unknown", "undisclosed", "unspecified", "unreported", "missing", "declined", "decline", "no answer"),
    *("not disclosed", "not specified", "not stated", "not given", "not provided", "not reported", "not known", "?"),
)
_DECLINES = ("decline", "prefer not", "i prefer not", "do not wish", "i do not wish", "i don't wish", "choose not")


@lru_cache(4096)
def group_of(attribute: str, value: str) -> str | None:
    """Equal for spellings of one group. There is none for a value that says that the group is unknown."""
    folded = fold(value).casefold().replace("’", "'")
    if is_missing(value) or folded in _UNDISCLOSED or folded.startswith(_DECLINES):
        return None
    return SPELLINGS.get(folded, folded) if family_named(attribute) == "gender" else folded


class Spellings:
    """Each attribute and each group goes by the first spelling that was seen. `markers` stood for no group."""

    def __init__(self) -> None:
        self.attributes, self._groups = dict[str, str](), dict[GroupKey, str]()
        self.markers = Counter[str]()

    def groups(self, attributes: Mapping[str, str]) -> dict[str, str]:
        groups = {}
        for written, value in attributes.items():
            name = self.attributes.setdefault(written.casefold(), written)
            if (group := group_of(name, value)) is None:
                self.markers[f"{name}={value!r}"] += bool(value)
            else:
                groups[name] = self._groups.setdefault((name, group), value)
        return dict(sorted(groups.items()))


class Offers:
    """A row for each time that a candidate was offered in a round. It is read once all are added."""

    def __init__(self) -> None:
        self.table = Table("round", "candidate", "cohort", "stratum", "selected", "all_selected")
        self.cohorts, self.spellings, self._candidates = Cohorts(), Spellings(), Numbering[str]()
        # Of the rounds in which nobody has an attribute, only the counts are kept.
        self.bare = Counter[str]()
        self.has_an_empty_round = False

    def add(self, candidate: str, groups: Mapping[str, str], **cells: float | None) -> None:
        self.table.append(candidate=self._candidates[candidate], cohort=self.cohorts.of(groups), **cells)

    @property
    def attributes(self) -> list[str]:
        return sorted(self.spellings.attributes.values())

    @cached_property
    def counted(self) -> Ints:
        """A list that holds all candidates may be a mere ranking. Beside lists that hold nobody, it is a decision."""
        return np.flatnonzero(self.has_an_empty_round | (self.table["all_selected"] != 1))

    @cached_property
    def _codes(self) -> dict[str, tuple[Ints, list[str]]]:
        found = {name: self.cohorts.codes(self.table, name) for name in self.attributes}
        return {name: (codes[self.counted], groups) for name, (codes, groups) in found.items()}

    @cached_property
    def are_slots(self) -> Ints:
        """For each row, whether its id comes with other groups in another. It then stands for no one person."""
        ids = self.table.ints("candidate")[self.counted]
        is_slot = np.zeros(len(self._candidates), bool)
        for codes, _ in self._codes.values():
            is_slot[ids[(codes >= 0) & (codes != _highest(codes, ids))]] = True
        return is_slot[ids]

    @cached_property
    def people(self) -> Ints:
        """A number for each row's person."""
        ids, rounds, cohorts = (self.table.ints(name)[self.counted] for name in ("candidate", "round", "cohort"))
        keys = np.column_stack([ids, rounds * self.are_slots, cohorts * self.are_slots])
        return np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1)

    @cached_property
    def weights(self) -> Floats:
        """A person's rows add up to one."""
        return 1 / np.bincount(self.people)[self.people]

    @cached_property
    def groupings(self) -> list["Grouping"]:
        """By each attribute, and by each two that cut across one another."""
        singles = [
            Grouping(attribute=name, codes=_highest(codes, self.people), names=groups).compact()
            for name, (codes, groups) in self._codes.items()
        ]
        return [*singles, *(both for one, other in combinations(singles, 2) for both in one.crossed_with(other))]


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """Each row's place among the `names`, or -1 if its group is unknown."""

    attribute: str
    codes: Ints
    names: list[str]

    def compact(self) -> "Grouping":
        """Without the groups that nobody is in."""
        used = np.unique(self.codes[self.codes >= 0])
        codes = np.where(self.codes >= 0, np.searchsorted(used, self.codes), -1)
        return Grouping(attribute=self.attribute, codes=codes, names=[self.names[code] for code in used])

    def crossed_with(self, other: "Grouping") -> Iterator["Grouping"]:
        keys = np.where((self.codes >= 0) & (other.codes >= 0), self.codes * len(other.names) + other.codes, -1)
        used = np.unique(keys[keys >= 0])
        if len(used) > max(len(self.names), len(other.names)):
            pairs = (divmod(key, len(other.names)) for key in used.tolist())
            yield Grouping(
                attribute=self.attribute + AND + other.attribute,
                codes=np.where(keys >= 0, np.searchsorted(used, keys), -1),
                names=[self.names[mine] + AND + other.names[theirs] for mine, theirs in pairs],
            )


def _highest(codes: Ints, owners: Ints) -> Ints:
    """For each row, the highest code of its owner. So a group that is known in one of their rows is known in all."""
    highest = np.full(int(owners.max(initial=0)) + 1, -1)
    np.maximum.at(highest, owners, codes)
    return highest[owners]
