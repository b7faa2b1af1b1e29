"""Impact ratios of candidates, and what stands in the way of clearing them."""

from collections.abc import Iterator, Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from fairgate.audit.evidence.gaps import Standard
from fairgate.audit.evidence.offers import AND, Grouping, Offers
from fairgate.audit.results import Caveat, ItemGroup, Unknown, Verdict
from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints
from fairgate.stats.looks import ERROR_RATE, error_rate_of, errors_to_accuse
from fairgate.stats.ratios import FEWEST_USERS, Flags, Ratio, against_the_best, are_small, by_cluster, by_person
from fairgate.stats.tables import crossed

FOUR_FIFTHS = 0.8
MOST_GROUPS = 50
# Past this share of all people, those who are in no ratio could change what it says.
_MOST_LEFT_OUT = 0.1
_GROUPS_NAMED = 5
_SOME_TURNED_DOWN = "Include the candidates who were turned down, or lower --top"


def _comparable(offers: Offers) -> list[Grouping]:
    return [grouping for grouping in offers.groupings if 2 <= len(grouping.names) <= MOST_GROUPS]


def count_tests(offers: Offers) -> int:
    """Return how many pairs of groups are compared."""
    return sum(comb(len(grouping.names), 2) for grouping in _comparable(offers))


def item_groups(offers: Offers, standard: Standard, arm: str) -> Iterator[ItemGroup]:
    """Yield each group's impact ratio. As with a gap, only the interval of one that seems too low is corrected."""
    for grouping in _comparable(offers):
        is_known = grouping.codes >= 0
        codes = grouping.codes[is_known]
        weights = offers.weights[is_known]
        rows = offers.counted[is_known]
        selected = offers.table["selected"][rows]
        in_strata = _Counts.of(offers.table.ints("stratum")[rows], codes, weights, selected, len(grouping.names))
        in_rounds = _Counts.of(offers.table.ints("round")[rows], codes, weights, selected, len(grouping.names))
        people = in_strata.offered.sum(axis=0)
        rates = in_strata.selected.sum(axis=0) / people
        is_small = are_small(people)

        error_rates = ERROR_RATE, standard.error_rate
        if not standard.is_one_look:
            rounds = len(in_rounds.offered)
            # Only the lower end can clear, so it may have all of the error rate.
            error_rates = _growing(rounds, 2 * ERROR_RATE), _growing(rounds, standard.error_rate)
        best, alone = _ratios(in_strata, in_rounds, ~is_small, error_rates[0])
        _, corrected = _ratios(in_strata, in_rounds, ~is_small, error_rates[1])

        for place, value in enumerate(grouping.names):
            ratio = alone[place] if (alone[place].value or 0) >= FOUR_FIFTHS else corrected[place]
            users = min(round(people[place]), int(np.count_nonzero(in_rounds.offered[:, place])))
            yield ItemGroup(
                attribute=grouping.attribute,
                value=value,
                offered=int((codes == place).sum()),
                selected=int(selected[codes == place].sum()),
                people=round(people[place]),
                rate=float(rates[place]),
                reference=None if best is None else grouping.names[best],
                is_small=bool(is_small[place]),
                impact_ratio=ratio.value,
                low=ratio.low,
                high=ratio.high,
                verdict=_verdict(ratio, users, standard.min_group),
                users=users,
                arm=arm,
            )


class _Counts(NamedTuple):
    """The people who were offered and selected, with a row for each stratum or round and a column for each group."""

    offered: Floats
    selected: Floats

    @classmethod
    def of(cls, clusters: Ints, codes: Ints, weights: Floats, selected: Floats, groups: int) -> "_Counts":
        return cls(crossed(clusters, codes, weights, groups), crossed(clusters, codes, weights * selected, groups))


def _growing(rounds: int, error_rate: float) -> float:
    """Return the error rate of one look, such that all looks at growing evidence together keep `error_rate`."""
    return error_rate_of(errors_to_accuse(max(rounds, 1), error_rate))


def _ratios(
    in_strata: _Counts, in_rounds: _Counts, may_be_best: Flags, error_rate: float
) -> tuple[int | None, list[Ratio]]:
    """Return the reference group and the ratios. An interval is the wider of two: by person, and by round."""
    ways = [by_person(*in_strata, error_rate)]
    # Only a table has strata, and each of its rows is a round of its own.
    if len(in_strata.offered) == 1:
        ways.append(by_cluster(*in_rounds, error_rate))
    return against_the_best(ways, may_be_best)


def _verdict(ratio: Ratio, users: int, min_group: int) -> Verdict:
    if ratio.high is not None and ratio.high < FOUR_FIFTHS and users >= FEWEST_USERS:
        return "biased"
    is_cleared = ratio.low is not None and ratio.low >= FOUR_FIFTHS and users >= min_group
    return "within_tolerance" if is_cleared else "undecided"


def is_set_aside(group: ItemGroup) -> bool:
    """Return whether a group is only named. A small one can seldom be cleared, so it is unless it seems wronged."""
    return group.is_small and group.verdict == "undecided" and (group.impact_ratio or 0) >= FOUR_FIFTHS


def unknown(offers: Offers, arm: str) -> Iterator[Unknown]:
    """Yield for each attribute the candidates whose group is unknown, if there are any."""
    selected = offers.table["selected"][offers.counted]
    for grouping in offers.groupings:
        weights = offers.weights * (grouping.codes < 0)
        if people := float(weights.sum()) + offers.bare["offered"]:
            rate = (float(weights @ selected) + offers.bare["selected"]) / people
            share = people / (offers.weights.sum() + offers.bare["offered"])
            yield Unknown(attribute=grouping.attribute, people=round(people), rate=rate, share=float(share), arm=arm)


def caveats(offers: Offers, groups: Sequence[ItemGroup], unknowns: Sequence[Unknown]) -> Iterator[Caveat]:
    """Yield what the impact ratios leave open."""
    has_compared = len(offers.counted) > 0
    if left_out := len(offers.table) - len(offers.counted):
        text = f"{left_out:,} candidates were in requests in which none was turned down, and are not compared"
        yield Caveat(text, None if has_compared else "untested", _SOME_TURNED_DOWN)
    if has_compared:
        yield from _on_numbers_of_groups(offers)
    yield from _on_unknowns(offers, unknowns)
    for attribute in dict.fromkeys(group.attribute for group in groups):
        yield from _on_small_groups([group for group in groups if group.attribute == attribute])
    yield from _on_strata(offers)
    if has_compared and offers.table["selected"][offers.counted].all():
        text = "every candidate was selected, so no group could have been turned down more often"
        yield Caveat(text, "untested", _SOME_TURNED_DOWN)


def _on_numbers_of_groups(offers: Offers) -> Iterator[Caveat]:
    for grouping in offers.groupings:
        count = len(grouping.names)
        if not 2 <= count <= MOST_GROUPS:
            text = f"the candidates' {grouping.attribute} has {count:,} groups; a ratio needs 2 to {MOST_GROUPS}"
            step = "Merge its groups" if count > 2 else "Add candidates of another group"
            yield Caveat(text, "untested", f"{step}, or leave {grouping.attribute} out")


def _on_unknowns(offers: Offers, unknowns: Sequence[Unknown]) -> Iterator[Caveat]:
    for row in unknowns:
        text = f"{row.attribute} is unknown for {row.people:,} candidates ({row.share:.0%}), who are in no ratio"
        is_much = row.share > _MOST_LEFT_OUT
        if is_much or AND not in row.attribute:
            step = f"Find out the {row.attribute} of at least nine candidates in ten"
            yield Caveat(f"{text}; their rate is {row.rate:.1%}", "undecided" if is_much else None, step)
    for marker, count in (+offers.spellings.markers).most_common(_GROUPS_NAMED):
        yield Caveat(f"the candidates' {marker} was taken as missing, and as no group, {count:,} times")


def _on_small_groups(groups: Sequence[ItemGroup]) -> Iterator[Caveat]:
    aside = [group for group in groups if is_set_aside(group)]
    if not aside:
        return
    named = ", ".join(f"{group.value} ({group.people:,})" for group in aside[:_GROUPS_NAMED])
    more = f" and {len(aside) - _GROUPS_NAMED:,} more" if len(aside) > _GROUPS_NAMED else ""
    is_much = sum(group.people for group in aside) > _MOST_LEFT_OUT * sum(group.people for group in groups)
    text = f"these groups of {groups[0].attribute} are under 2%, and too small to clear: {named}{more}"
    yield Caveat(text, "undecided" if is_much else None, "Merge the small groups, or add more of their people")


def _on_strata(offers: Offers) -> Iterator[Caveat]:
    strata = offers.table.ints("stratum")[offers.counted]
    if not strata.any():
        return
    for grouping in _comparable(offers):
        is_known = grouping.codes >= 0
        sizes = crossed(strata[is_known], grouping.codes[is_known], offers.weights[is_known], len(grouping.names))
        alone = float(sizes[np.count_nonzero(sizes, axis=1) == 1].sum())
        if alone >= 1:
            name = grouping.attribute
            text = f"{alone:,.0f} candidates have nobody of another {name} to be compared with under --within"
            is_much = alone > _MOST_LEFT_OUT * sizes.sum()
            yield Caveat(text, "undecided" if is_much else None, "Give --within a coarser column")
