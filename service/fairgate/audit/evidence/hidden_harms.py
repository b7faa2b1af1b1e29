"""Signs of harm in the parts of a table that are too weak to accuse, and too strong to clear."""

from collections.abc import Iterator

import numpy as np

from fairgate.audit.evidence.closer_looks import CloserLooks, cuts
from fairgate.audit.evidence.offers import Offers
from fairgate.audit.evidence.selections import Selections
from fairgate.audit.report import impact_wording
from fairgate.audit.report.whom import people_with
from fairgate.audit.results import Caveat
from fairgate.stats.looks import ERROR_RATE
from fairgate.stats.ratios import FOUR_FIFTHS, by_person
from fairgate.stats.unevenness import chance_of_unevenness

_MOST_NAMED = 3
_ERROR_RATE = 0.02
# Nine in ten pass a cut so low, so a group may hold all of the lowest scores and still have four fifths.
_SHARES_ABOVE_THE_LOWEST = (0.9, 0.95, 0.98)
_TIMES_AS_OFTEN_AMONG_THE_LOWEST = 2


def caveats(offers: Offers, looks: CloserLooks) -> Iterator[Caveat]:
    """Yield what the strata and the scores of a table leave open."""
    for row in sorted(looks.suspect, key=lambda row: row.impact_ratio or 0)[:_MOST_NAMED]:
        text = (
            f"{impact_wording.against_the_reference(row, looks.rows)}. "
            "That is surely less, though not surely less than four fifths"
        )
        yield Caveat(text, "undecided", "Add more applicants, such as those of an earlier period")

    singles = [Selections.of(offers, grouping) for grouping in offers.comparable if len(grouping.traits[0]) == 1]
    for selections in singles:
        if len(offers.strata) > 1:
            yield from _on_uneven_strata(selections, _ERROR_RATE / len(singles))
        if offers.median_score is not None:
            yield from _on_the_lowest_scores(selections, ERROR_RATE / len(singles))
    if len(offers.strata) > 1:
        yield from _on_small_strata(offers, looks)


def _on_uneven_strata(selections: Selections, error_rate: float) -> Iterator[Caveat]:
    # Of two groups, one is as uneven as the other.
    groups = range(len(selections.sizes)) if len(selections.sizes) > 2 else [0]
    for group in groups:
        if chance_of_unevenness(*selections.by_stratum, group) <= error_rate / len(groups):
            people = people_with(selections.grouping.traits[group])
            columns = " and ".join(selections.within)
            text = f"{people} fare better in one {columns} and worse in another, by more than chance explains"
            yield Caveat(text, "undecided", f"Add more applicants to each {columns}, or give --within a coarser column")
            return


def _on_the_lowest_scores(selections: Selections, error_rate: float) -> Iterator[Caveat]:
    low_scores = cuts(selections.scores, _SHARES_ABOVE_THE_LOWEST)
    for score in reversed(low_scores):
        offered, above = selections.cut_at(score).by_stratum
        groups = len(selections.sizes)
        lowest = by_person(offered, offered - above, error_rate / len(low_scores) / (groups * (groups - 1)))
        are_harmed = (lowest.value >= _TIMES_AS_OFTEN_AMONG_THE_LOWEST) & (lowest.low > 1 / FOUR_FIFTHS)
        shares = 1 - above.sum(axis=0) / offered.sum(axis=0)
        for group, other in np.argwhere(are_harmed & selections.may_be_best):
            people, others = (people_with(selections.grouping.traits[place]) for place in (group, other))
            text = f"{shares[group]:.1%} of {people} scored {score:g} or less, against {shares[other]:.1%} of {others}"
            yield Caveat(text, "undecided", "Find out what gives the lowest scores, and whether the job needs it")
            return


def _on_small_strata(offers: Offers, looks: CloserLooks) -> Iterator[Caveat]:
    judged = {tuple(row.stratum.values()) for row in looks.rows if row.stratum}
    still_open = {tuple(row.stratum.values()) for row in looks.rows if row.stratum and row.verdict == "undecided"}
    if count := len(offers.strata) - len(judged - still_open):
        columns = " and ".join(offers.strata[0])
        yield Caveat(
            f"{count:,} of the {len(offers.strata):,} values of {columns} have too few people to be cleared on their "
            "own, so they are judged together with the others"
        )
