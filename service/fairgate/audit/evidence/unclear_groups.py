"""The candidates whose group is unknown, or whose label may be a way of not saying."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from fairgate.audit.evidence.closer_looks import CloserLooks, parts_of
from fairgate.audit.evidence.impact import is_set_aside
from fairgate.audit.evidence.losses import MOST_LOST
from fairgate.audit.evidence.offers import Grouping, Offers
from fairgate.audit.evidence.selections import Selections, seems_wronged
from fairgate.audit.report import impact_wording
from fairgate.audit.results import Caveat, ItemGroup, Unknown
from fairgate.stats.looks import ERROR_RATE
from fairgate.stats.ratios import FOUR_FIFTHS, against_the_best, by_person

_LABELS_NAMED = 5


def on_doubtful_labels(
    offers: Offers, groups: Sequence[ItemGroup], looks: CloserLooks, unknowns: Sequence[Unknown]
) -> Iterator[Caveat]:
    """Yield a question for each attribute with doubtful labels. It blocks a clearance if its answer could matter."""
    for attribute in offers.attributes:
        rows = [row for row in groups if row.attribute == attribute]
        doubtful = [row for row in rows if row.is_doubtful]
        if not doubtful:
            continue
        unknown_people = sum(row.people for row in unknowns if row.attribute == attribute)
        everyone = unknown_people + sum(row.people for row in rows)
        could_matter = (
            unknown_people + sum(row.people for row in doubtful) > MOST_LOST * everyone
            or any(_is_open(row) for row in groups if row.is_doubtful and attribute in row.traits)
            or attribute in looks.attributes_in_doubt
            or _would_unsettle_others(offers, attribute)
        )
        named = " or ".join(f"{row.value!r} ({row.people:,} people)" for row in doubtful)
        text = (
            f"it is not clear whether {named} under {attribute} is a group or a way of not saying, "
            "so nobody is measured against it"
        )
        answers = [shlex.quote(f"{attribute}={row.value}") for row in doubtful]
        is_group = " ".join(f"--is-group {answer}" for answer in answers)
        not_said = " ".join(f"--not-said {answer}" for answer in answers)
        step = f"Say which it is, and run this again. For a group, add `{is_group}`. If not, add `{not_said}`"
        yield Caveat(text, "undecided" if could_matter else None, step)


def _is_open(row: ItemGroup) -> bool:
    return row.verdict != "within_tolerance" and not is_set_aside(row)


def _would_unsettle_others(offers: Offers, attribute: str) -> bool:
    """Return whether some group could not be cleared against the doubtful labels, if they were groups."""
    for grouping in offers.comparable:
        selections = Selections.of(offers, grouping)
        rivals = selections.are_large & grouping.is_doubtful
        if attribute in grouping.traits[0] and rivals.any():
            _, ratios = selections.ratios(ERROR_RATE, rivals)
            if any((ratios[group].low or 0) < FOUR_FIFTHS for group in np.flatnonzero(selections.may_be_best)):
                return True
    return False


def on_unknowns(offers: Offers, unknowns: Sequence[Unknown]) -> Iterator[Caveat]:
    """Yield how many candidates are in no ratio. They block a clearance if they are many, or surely treated worse."""
    groupings = {grouping.attribute: grouping for grouping in offers.groupings}
    for row in unknowns:
        is_one_attribute = row.attribute in offers.attributes
        text = f"{row.attribute} is unknown for {row.people:,} candidates ({row.share:.0%}), who are in no ratio"
        success = impact_wording.success(offers.median_score)
        text += f"; {impact_wording.figure(row.people_selected)} of them {success} ({row.rate:.1%})"
        if is_one_attribute and (harm := _harm_to_unknowns(offers, groupings[row.attribute])):
            step = f"Find out why those whose {row.attribute} is unknown fare worse, and what their {row.attribute} is"
            yield Caveat(f"{text}. {harm}", "undecided", step)
        elif row.share > MOST_LOST:
            yield Caveat(text, "undecided", f"Find out the {row.attribute} of at least nine candidates in ten")
        elif is_one_attribute:
            yield Caveat(text)
    for (attribute, label), count in offers.spellings.markers.most_common(_LABELS_NAMED):
        text = f"{label!r} under {attribute} was taken as missing, and as no group, {count:,} times"
        yield Caveat(f"{text}; --is-group makes it one")


def _harm_to_unknowns(offers: Offers, grouping: Grouping) -> str | None:
    """Return a sentence on where those whose group is unknown surely fare worse than the rest, if they do anywhere."""
    if not grouping.names:
        return None
    known_or_not = Grouping(
        attribute=grouping.attribute,
        codes=(grouping.codes < 0).astype(grouping.codes.dtype),
        names=["known", "unknown"],
        is_doubtful=np.array([False, True]),
        traits=[{}, {}],
    )
    whole = Selections.of(offers, known_or_not)
    parts = list(parts_of(whole, offers))
    for part in (whole, *parts):
        offered, selected = (counts.copy() for counts in part.by_stratum)
        offered[0, 1] += offers.bare["offered"]
        selected[0, 1] += offers.bare["selected"]
        error_rate = ERROR_RATE if part is whole else ERROR_RATE / len(parts)
        _, (_, ratio) = against_the_best([by_person(offered, selected, error_rate)], np.array([True, False]))
        if seems_wronged(ratio):
            place = f" {impact_wording.where(part.stratum)}" if part.stratum else ""
            success = impact_wording.success(part.above)
            return f"They surely fare worse{place}: they {success} {ratio.value:.2f} times as often as the others"
    return None
