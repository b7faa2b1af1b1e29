"""A table's impact ratios in each stratum, and at other scores than the median. A whole can hide a bias in a part."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fairgate.audit.evidence.gaps import Standard
from fairgate.audit.evidence.offers import Offers
from fairgate.audit.evidence.selections import Selections, seems_wronged
from fairgate.audit.results import ItemGroup
from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints
from fairgate.stats.ratios import FEWEST_USERS, Flags

# The shares of all rows that an employer might take from the top: in the whole table, and in one stratum.
_SHARES = (0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9)
_SHARES_IN_A_STRATUM = (0.1, 0.5, 0.75)
_FEWEST_COMPARED = 5
# The chance, at most, that any part of a fair table seems wronged. That blocks a clearance, but accuses nobody.
_ERROR_RATE_OF_SUSPICION = 0.1


@dataclass(kw_only=True)
class CloserLooks:
    """The ratios in the parts of a table.

    Few parts have the people to be cleared on their own. So a part counts only if it is biased or suspect.

    Attributes:
        suspect: The undecided rows whose ratio is under four fifths, and surely under 1.
        attributes_in_doubt: Those under which some group would be suspect, if their doubtful labels were groups.
    """

    rows: list[ItemGroup] = field(default_factory=list)
    suspect: list[ItemGroup] = field(default_factory=list)
    attributes_in_doubt: set[str] = field(default_factory=set)


def closer_looks(offers: Offers, standard: Standard, arm: str) -> CloserLooks:
    """Return the ratios of all parts. Together they have the standard's error rate."""
    looks = CloserLooks()
    wholes = [Selections.of(offers, grouping) for grouping in offers.comparable] if offers.has_parts else []
    parts = [part for whole in wholes for part in parts_of(whole, offers) if _count_tests(part)]
    tests = sum(map(_count_tests, parts))
    for part in parts:
        are_compared = _are_compared(part)
        groups = np.flatnonzero(are_compared).tolist()
        may_be_best = part.may_be_best & are_compared
        reference, ratios = part.ratios(standard.error_rate / tests, may_be_best)
        _, less_strict = part.ratios(_ERROR_RATE_OF_SUSPICION / tests, may_be_best)
        rated_groups = [] if reference is None else groups
        for group in rated_groups:
            row = part.row(group, ratios[group], reference, standard.min_group, arm)
            looks.rows.append(row)
            if seems_wronged(less_strict[group]) and row.verdict == "undecided":
                looks.suspect.append(row)

        if (rivals := part.grouping.is_doubtful & part.are_large & are_compared).any():
            _, against_rivals = part.ratios(_ERROR_RATE_OF_SUSPICION / tests, rivals)
            if any(seems_wronged(against_rivals[group]) for group in groups):
                looks.attributes_in_doubt.update(part.grouping.traits[0])
    return looks


def _are_compared(part: Selections) -> Flags:
    return part.sizes >= _FEWEST_COMPARED


def _count_tests(part: Selections) -> int:
    """Return how many pairs of groups are compared in a part."""
    compared = _are_compared(part)
    if not (part.selected.any() and (part.are_large & compared).any()):
        return 0
    count = int(compared.sum())
    return count * (count - 1) // 2


def parts_of(whole: Selections, offers: Offers) -> Iterator[Selections]:
    """Yield the selections at each other cut of the scores, and then those in each stratum."""
    has_scores = offers.median_score is not None
    other_cuts = cuts(whole.scores, _SHARES) if has_scores else []
    for score in other_cuts:
        part = whole.cut_at(score)
        if not np.array_equal(part.selected, whole.selected):
            yield part
    if len(offers.strata) < 2:
        return
    for rows in _rows_by_stratum(whole.strata):
        part = whole.in_stratum(rows, offers.strata[whole.strata[rows[0]]])
        # Each stratum has cuts of its own, as all of its scores may lie on one side of the table's median.
        yield from map(part.cut_at, cuts(part.scores, _SHARES_IN_A_STRATUM)) if has_scores else [part]


def _rows_by_stratum(strata: Ints) -> list[Ints]:
    """Return the indices of the rows of each stratum that could hold two groups to compare."""
    order = np.argsort(strata, kind="stable")
    starts = np.flatnonzero(np.diff(strata[order])) + 1
    return [rows for rows in np.split(order, starts) if len(rows) >= 2 * _FEWEST_COMPARED]


def cuts(scores: Floats, shares: tuple[float, ...]) -> list[float]:
    """Return the scores above which these shares of the rows lie, as nearly as ties allow. Too few above is no cut."""
    values, counts = np.unique(scores, return_counts=True)
    rows_above = len(scores) - np.cumsum(counts)
    usable = np.flatnonzero(rows_above >= FEWEST_USERS)
    if not len(usable):
        return []
    nearest = {usable[np.abs(rows_above[usable] - share * len(scores)).argmin()] for share in shares}
    return [float(values[place]) for place in sorted(nearest)]
