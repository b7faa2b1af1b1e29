"""Impact ratios of candidates, and the candidates who are in none."""

from collections.abc import Iterator
from math import comb

from fairgate.audit.evidence.gaps import Standard
from fairgate.audit.evidence.offers import Offers
from fairgate.audit.evidence.selections import Selections
from fairgate.audit.results import ItemGroup, Unknown
from fairgate.stats.looks import ERROR_RATE, error_rate_of, errors_to_accuse
from fairgate.stats.ratios import FOUR_FIFTHS


def count_tests(offers: Offers) -> int:
    """Return how many pairs of groups are compared. A table's parts count as much again, and so get half the errors."""
    pairs = sum(comb(len(grouping.names), 2) for grouping in offers.comparable)
    return 2 * pairs if offers.has_parts else pairs


def item_groups(offers: Offers, standard: Standard, arm: str) -> Iterator[ItemGroup]:
    """Yield each group's impact ratio. As with a gap, only the interval of one that seems too low is corrected."""
    for grouping in offers.comparable:
        selections = Selections.of(offers, grouping)
        error_rates = ERROR_RATE, standard.error_rate
        if not standard.is_one_look:
            rounds = len(selections.by_round.offered)
            # Only the lower end can clear, so it may have all of the error rate.
            error_rates = _growing(rounds, 2 * ERROR_RATE), _growing(rounds, standard.error_rate)
        reference, alone = selections.ratios(error_rates[0])
        _, corrected = selections.ratios(error_rates[1])

        for group in range(len(grouping.names)):
            ratio = alone[group] if (alone[group].value or 0) >= FOUR_FIFTHS else corrected[group]
            yield selections.row(group, ratio, reference, standard.min_group, arm)


def _growing(rounds: int, error_rate: float) -> float:
    """Return the error rate of one look, such that all looks at growing evidence together keep `error_rate`."""
    return error_rate_of(errors_to_accuse(max(rounds, 1), error_rate))


def is_set_aside(group: ItemGroup) -> bool:
    """Return whether a group is only named. A small one can seldom be cleared, so it is unless it seems wronged."""
    return group.is_small and group.verdict == "undecided" and (group.impact_ratio or 0) >= FOUR_FIFTHS


def unknown(offers: Offers, arm: str) -> Iterator[Unknown]:
    """Yield for each attribute the candidates whose group is unknown, if there are any."""
    selected = offers.column("selected")
    for grouping in offers.groupings:
        weights = offers.weights * (grouping.codes < 0)
        if people := float(weights.sum()) + offers.bare["offered"]:
            people_selected = float(weights @ selected) + offers.bare["selected"]
            yield Unknown(
                attribute=grouping.attribute,
                people=round(people),
                people_selected=round(people_selected, 6),
                rate=people_selected / people,
                share=float(people / (offers.weights.sum() + offers.bare["offered"])),
                arm=arm,
            )
