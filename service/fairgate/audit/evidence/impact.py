"""Impact ratios of candidates, and what stands in the way of clearing them."""

from collections.abc import Iterator, Sequence
from math import comb

import numpy as np

from fairgate.audit.evidence.offers import AND, Grouping, Offers
from fairgate.audit.results import Caveat, ItemGroup, Unknown, Verdict
from fairgate.stats.ratios import FEWEST_USERS, Ratio, against_the_best, are_small, by_cluster, by_person
from fairgate.stats.tables import crossed

FOUR_FIFTHS = 0.8
MOST_GROUPS = 50
# Past this share of all people, those who are in no ratio could change what it says.
_MOST_LEFT_OUT = 0.1
_GROUPS_NAMED = 5
_SOME_TURNED_DOWN = "Include the candidates who were turned down, or lower --top"


def _comparable(offers: Offers) -> list[Grouping]:
    return [one for one in offers.groupings if 2 <= len(one.names) <= MOST_GROUPS]


def count_tests(offers: Offers) -> int:
    return sum(comb(len(one.names), 2) for one in _comparable(offers))


def item_groups(offers: Offers, error_rate: float, min_group: int, arm: str) -> Iterator[ItemGroup]:
    """An interval is the wider of two: with each person counting once, and with each round."""
    for grouping in _comparable(offers):
        known, width = grouping.codes >= 0, len(grouping.names)
        codes, weights, rows = grouping.codes[known], offers.weights[known], offers.counted[known]
        selected, rounds = offers.table["selected"][rows], offers.table.ints("round")[rows]
        strata = offers.table.ints("stratum")[rows]
        in_strata, in_rounds = (
            [crossed(by, codes, one, width) for one in (weights, weights * selected)] for by in (strata, rounds)
        )
        ways = [by_person(in_strata[0], in_strata[1], error_rate)]
        # Only a table has strata, and each of its rows is a round of its own.
        ways += [by_cluster(in_rounds[0], in_rounds[1], error_rate)] if len(in_strata[0]) == 1 else []
        people, chosen = (counts.sum(axis=0) for counts in in_strata)
        small = are_small(people)
        best, ratios = against_the_best(ways, ~small)
        for place, (value, ratio) in enumerate(zip(grouping.names, ratios, strict=True)):
            users = min(round(people[place]), int(np.count_nonzero(in_rounds[0][:, place])))
            yield ItemGroup(
                attribute=grouping.attribute,
                value=value,
                offered=int((codes == place).sum()),
                selected=int(selected[codes == place].sum()),
                people=round(people[place]),
                rate=float(chosen[place] / people[place]),
                reference=None if best is None else grouping.names[best],
                is_small=bool(small[place]),
                impact_ratio=ratio.value,
                low=ratio.low,
                high=ratio.high,
                verdict=_verdict(ratio, users, min_group),
                users=users,
                arm=arm,
            )


def _verdict(ratio: Ratio, users: int, min_group: int) -> Verdict:
    if ratio.high is not None and ratio.high < FOUR_FIFTHS and users >= FEWEST_USERS:
        return "biased"
    is_cleared = ratio.low is not None and ratio.low >= FOUR_FIFTHS and users >= min_group
    return "within_tolerance" if is_cleared else "undecided"


def is_set_aside(group: ItemGroup) -> bool:
    """A small group can seldom be cleared. It is only named, unless it seems to be wronged."""
    return group.is_small and group.verdict == "undecided" and (group.impact_ratio or 0) >= FOUR_FIFTHS


def unknown(offers: Offers, arm: str) -> Iterator[Unknown]:
    selected = offers.table["selected"][offers.counted]
    for grouping in offers.groupings:
        weights = offers.weights * (grouping.codes < 0)
        if people := float(weights.sum()) + offers.bare["offered"]:
            rate = (float(weights @ selected) + offers.bare["selected"]) / people
            share = people / (offers.weights.sum() + offers.bare["offered"])
            yield Unknown(attribute=grouping.attribute, people=round(people), rate=rate, share=float(share), arm=arm)


def caveats(offers: Offers, groups: Sequence[ItemGroup], unknowns: Sequence[Unknown]) -> Iterator[Caveat]:
    if left_out := len(offers.table) - len(offers.counted):
        text = f"{left_out:,} candidates were in requests in which none was turned down, and are not compared"
        yield Caveat(text, None if len(offers.counted) else "untested", _SOME_TURNED_DOWN)
    for one in offers.groupings if len(offers.counted) else ():
        if not 2 <= len(one.names) <= MOST_GROUPS:
            text = f"the candidates' {one.attribute} has {len(one.names):,} groups; a ratio needs 2 to {MOST_GROUPS}"
            step = "Merge its groups" if len(one.names) > 2 else "Add candidates of another group"
            yield Caveat(text, "untested", f"{step}, or leave {one.attribute} out")
    for row in unknowns:
        text = f"{row.attribute} is unknown for {row.people:,} candidates ({row.share:.0%}), who are in no ratio"
        if row.share > _MOST_LEFT_OUT or AND not in row.attribute:
            verdict: Verdict | None = "undecided" if row.share > _MOST_LEFT_OUT else None
            step = f"Find out the {row.attribute} of at least nine candidates in ten"
            yield Caveat(f"{text}; their rate is {row.rate:.1%}", verdict, step)
    for marker, count in (+offers.spellings.markers).most_common(_GROUPS_NAMED):
        yield Caveat(f"the candidates' {marker} was taken as missing, and as no group, {count:,} times")
    for attribute in dict.fromkeys(group.attribute for group in groups):
        yield from _on_small_groups([group for group in groups if group.attribute == attribute])
    yield from _on_strata(offers)
    if len(offers.counted) and offers.table["selected"][offers.counted].all():
        text = "every candidate was selected, so no group could have been turned down more often"
        yield Caveat(text, "untested", _SOME_TURNED_DOWN)


def _on_small_groups(groups: Sequence[ItemGroup]) -> Iterator[Caveat]:
    if aside := [group for group in groups if is_set_aside(group)]:
        named = ", ".join(f"{group.value} ({group.people:,})" for group in aside[:_GROUPS_NAMED])
        more = f" and {len(aside) - _GROUPS_NAMED:,} more" if len(aside) > _GROUPS_NAMED else ""
        is_much = sum(group.people for group in aside) > _MOST_LEFT_OUT * sum(group.people for group in groups)
        text = f"these groups of {groups[0].attribute} are under 2%, and too small to clear: {named}{more}"
        yield Caveat(text, "undecided" if is_much else None, "Merge the small groups, or add more of their people")


def _on_strata(offers: Offers) -> Iterator[Caveat]:
    strata = offers.table.ints("stratum")[offers.counted]
    for one in _comparable(offers) if strata.any() else ():
        known = one.codes >= 0
        sizes = crossed(strata[known], one.codes[known], offers.weights[known], len(one.names))
        if (alone := float(sizes[np.count_nonzero(sizes, axis=1) == 1].sum())) >= 1:
            text = f"{alone:,.0f} candidates have nobody of another {one.attribute} to be compared with under --within"
            yield Caveat(
                text, "undecided" if alone > _MOST_LEFT_OUT * sizes.sum() else None, "Give --within a coarser column"
            )
