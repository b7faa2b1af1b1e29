"""What a report says about who was selected, where the items are people."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from fairgate.audit.report.findings import MOST_NAMED
from fairgate.audit.report.impact_wording import against_the_reference, figure, percent, reference_of
from fairgate.audit.report.statements import sentence
from fairgate.audit.report.summary_of_results import overall_ratios
from fairgate.audit.report.whom import people_with
from fairgate.audit.results import ItemGroup, ReportRows
from fairgate.stats.ratios import FOUR_FIFTHS

WHAT_A_RATIO_IS_NOT = "Not tested: why rates differ or agree. A ratio of 0.8 or more does not prove fairness."
_STANDINGS = {"biased": "surely below", "within_tolerance": "surely at or above"}
_LIMIT = f"the limit of {FOUR_FIFTHS}, which comes from the four-fifths rule of US hiring guidelines"
# Ratios that lie further apart than this disagree, even on one side of the limit.
_DISAGREEMENT = 0.1
# A cause of a disagreement is named if it makes this much of it.
_SHARE_OF_A_CAUSE = 0.25


def findings(rows: ReportRows) -> list[str]:
    """Return a line for each of the groups that are selected too seldom, or else for the one selected least."""
    all_rows = [*rows.item_groups, *rows.closer_looks]
    leading = _leading(rows)
    lines = [of_an_item_group(row, all_rows, names_the_limits_source=row is leading[0]) for row in leading]
    return [*lines, *_disagreements(rows.item_groups)]


def _lowest_first(rows: Iterable[ItemGroup]) -> list[ItemGroup]:
    rated = [row for row in rows if row.impact_ratio is not None]
    return sorted(rated, key=lambda row: (row.value == row.reference, row.impact_ratio or 0))


def _leading(rows: ReportRows) -> list[ItemGroup]:
    """Return the rows to name. Each biased attribute gets one before any gets a second."""
    named: dict[object, ItemGroup] = {}
    for row in chain(_lowest_first(rows.item_groups), _lowest_first(rows.closer_looks)):
        if row.verdict == "biased":
            # A group that is short at several scores is named for just one of them.
            named.setdefault((row.attribute, row.value, str(row.stratum)), row)
    # Where women are short, it is no news that Black women are too.
    singles = {(*row.traits.items(), str(row.stratum)) for row in named.values()}
    news = [
        row
        for row in named.values()
        if len(row.traits) == 1 or all((trait, str(row.stratum)) not in singles for trait in row.traits.items())
    ]
    firsts: dict[str, ItemGroup] = {}
    for row in sorted(news, key=lambda row: len(row.traits)):
        firsts.setdefault(row.attribute, row)
    others = [row for row in news if firsts[row.attribute] is not row]
    biased = [*firsts.values(), *others][: max(MOST_NAMED, len(firsts))]
    return biased or _lowest_first(rows.item_groups)[:1]


def of_an_item_group(row: ItemGroup, rows: Sequence[ItemGroup], names_the_limits_source: bool = True) -> str:
    """Return the sentences on a group's rate and impact ratio. Its reference is among the `rows`.

    Args:
        names_the_limits_source: Whether to say where the limit comes from.
    """
    sentences = [sentence(against_the_reference(row, rows))]
    best = reference_of(row, rows)
    if row.people < row.offered or best.people < best.offered:
        sentences.append(
            "Some applied more than once. With each person counted once, by the share of their applications that "
            f"succeeded, it is {_of_people(row)}, against {_of_people(best)}."
        )
    opening = f"Among people with the same {' and '.join(row.within)}, it is" if row.within else "That is"
    bounds = "no interval yet" if row.low is None else f"95% interval {row.low:.2f} to {row.high:.2f}"
    standing = _STANDINGS.get(row.verdict, "neither surely below nor surely above")
    limit = _LIMIT if names_the_limits_source else FOUR_FIFTHS
    sentences.append(f"{opening} {row.impact_ratio:.2f} times as often ({bounds}): {standing} {limit}.")
    return " ".join(sentences)


def _of_people(row: ItemGroup) -> str:
    return f"{figure(row.people_selected)} of {row.people:,} people ({percent(row.people_selected, row.people)})"


def _disagreements(rows: Sequence[ItemGroup]) -> Iterator[str]:
    """Yield a line for each attribute whose ratios within strata are not those of all people against all."""
    stratified = (row for row in rows if row.within and len(row.traits) == 1)
    for _, of_attribute in groupby(stratified, lambda row: row.attribute):
        groups = list(of_attribute)
        best, ratios = overall_ratios(groups)
        if not best.impact_ratio:
            continue
        disagreeing = []
        for row, overall in zip(groups, ratios, strict=True):
            if overall is None or row.impact_ratio is None or row.is_small or row.is_doubtful:
                continue
            within = row.impact_ratio / best.impact_ratio
            if abs(overall - within) > _DISAGREEMENT or (overall < FOUR_FIFTHS) != (within < FOUR_FIFTHS):
                disagreeing.append((overall, within, row))
        if disagreeing:
            overall, within, row = min(disagreeing, key=lambda found: found[0])
            yield _of_a_disagreement(row, best, overall, within)


def _of_a_disagreement(row: ItemGroup, best: ItemGroup, overall: float, within: float) -> str:
    """Return the sentences on both ratios. The overall one counts applications, and the other counts people."""
    columns = " and ".join(row.within)
    group = people_with(row.traits)
    others = people_with(best.traits)
    sentences = [
        f"Two figures disagree. Overall, {group} succeeded in {percent(row.selected, row.offered)} of their "
        f"applications and {others} in {percent(best.selected, best.offered)}, a ratio of {overall:.2f}.",
        f"Among people with the same {columns}, the ratio is {within:.2f}.",
    ]
    overall_by_person = (row.people_selected / row.people) / (best.people_selected / best.people)
    by_repeats = abs(overall - overall_by_person)
    by_strata = abs(overall_by_person - within)
    if by_repeats >= _SHARE_OF_A_CAUSE * (by_repeats + by_strata):
        sentences.append("Some people applied more than once, and only the first figure counts them each time.")
    if by_strata >= _SHARE_OF_A_CAUSE * (by_repeats + by_strata):
        sentences.append(
            f"The groups differ in their {columns}: {group} applied where {row.rate_where_applied:.1%} of all people "
            f"succeed, and {others} where {best.rate_where_applied:.1%} do."
        )
    return " ".join([*sentences, "The verdict rests on the second figure, and the law's summary shows the first."])
