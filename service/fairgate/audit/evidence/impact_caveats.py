"""What stands in the way of clearing the impact ratios of candidates."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairgate.audit.evidence import hidden_harms, unclear_groups
from fairgate.audit.evidence.closer_looks import CloserLooks
from fairgate.audit.evidence.impact import is_set_aside
from fairgate.audit.evidence.losses import MOST_LOST
from fairgate.audit.evidence.offers import MOST_GROUPS, Offers
from fairgate.audit.evidence.selections import Selections
from fairgate.audit.results import Caveat, ItemGroup, Unknown

_GROUPS_NAMED = 5
_SOME_TURNED_DOWN = "Include the candidates who were turned down, or lower --top"


def caveats(
    offers: Offers, groups: Sequence[ItemGroup], looks: CloserLooks, unknowns: Sequence[Unknown]
) -> Iterator[Caveat]:
    """Yield what the impact ratios leave open."""
    has_compared = len(offers.people) > 0
    if left_out := len(offers.table) - len(offers.people):
        text = f"{left_out:,} candidates were in requests in which none was turned down, and are not compared"
        yield Caveat(text, None if has_compared else "untested", _SOME_TURNED_DOWN)
    if has_compared:
        yield from _on_numbers_of_groups(offers)
    yield from unclear_groups.on_doubtful_labels(offers, groups, looks, unknowns)
    yield from unclear_groups.on_unknowns(offers, unknowns)
    if offers.has_parts and all(row.verdict != "biased" for row in (*groups, *looks.rows)):
        yield from hidden_harms.caveats(offers, looks)
    for attribute in dict.fromkeys(group.attribute for group in groups):
        yield from _on_small_groups([group for group in groups if group.attribute == attribute])
    yield from _on_people_alone(offers)
    if has_compared and offers.column("selected").all():
        text = "every candidate was selected, so no group could have been turned down more often"
        yield Caveat(text, "untested", _SOME_TURNED_DOWN)


def _on_numbers_of_groups(offers: Offers) -> Iterator[Caveat]:
    for grouping in offers.groupings:
        count = len(grouping.names)
        if not 2 <= count <= MOST_GROUPS:
            text = f"the candidates' {grouping.attribute} has {count:,} groups; a ratio needs 2 to {MOST_GROUPS}"
            step = "Merge its groups" if count > 2 else "Add candidates of another group"
            yield Caveat(text, "untested", f"{step}, or leave {grouping.attribute} out")


def _on_small_groups(groups: Sequence[ItemGroup]) -> Iterator[Caveat]:
    aside = [group for group in groups if is_set_aside(group)]
    if not aside:
        return
    named = ", ".join(f"{group.value} ({group.people:,})" for group in aside[:_GROUPS_NAMED])
    more = f" and {len(aside) - _GROUPS_NAMED:,} more" if len(aside) > _GROUPS_NAMED else ""
    is_much = sum(group.people for group in aside) > MOST_LOST * sum(group.people for group in groups)
    text = f"these groups of {groups[0].attribute} are under 2%, and too small to clear: {named}{more}"
    yield Caveat(text, "undecided" if is_much else None, "Merge the small groups, or add more of their people")


def _on_people_alone(offers: Offers) -> Iterator[Caveat]:
    if len(offers.strata) < 2:
        return
    for grouping in offers.comparable:
        sizes = Selections.of(offers, grouping).by_stratum.offered
        alone = float(sizes[np.count_nonzero(sizes, axis=1) == 1].sum())
        if alone >= 1:
            name = grouping.attribute
            text = f"{alone:,.0f} candidates have nobody of another {name} to be compared with under --within"
            is_much = alone > MOST_LOST * sizes.sum()
            yield Caveat(text, "undecided" if is_much else None, "Give --within a coarser column")
