"""One row of a report in words: who gets what, by how much, and how surely."""

from collections.abc import Sequence

from fairgate.audit.evidence.gaps import COMBINATIONS_CLEAR_AT
from fairgate.audit.report.statements import GroupDifference, of_the_signal, sentence
from fairgate.audit.report.whom import people_of, sides_of
from fairgate.audit.report.wording import amount, counted, gap_amount, gap_with_interval, measure_of, what_moves
from fairgate.audit.results import Gap, Movement, Observed
from fairgate.fairness.outcome_names import better_way
from fairgate.fairness.tolerances import ToleranceSource

_SOURCES: dict[ToleranceSource, str] = {
    "set": "as the settings say",
    "mean": "by default 2% of its mean",
    "offer": "by default 5% of the distance between the best and the worst list on offer",
    "deviation": "by default a tenth of its standard deviation",
    "rate": "by default a tenth of its mean rate",
    "feature_tolerance": "the setting `feature_tolerance`",
    "movement_tolerance": "the setting `movement_tolerance`",
}


def of_a_row(row: Gap) -> str:
    """Return the sentences that state a gap or a movement, and hold it against its tolerance."""
    if row.is_by_construction:
        return _by_construction(row)
    statement = _of_a_movement(row) if isinstance(row, Movement) else _of_a_gap(row)
    signal = of_the_signal(GroupDifference.of(row)) if row.signal and row.verdict == "biased" else None
    return " ".join(filter(None, [statement, _against_the_tolerance(row), signal]))


def headline(row: Gap) -> str:
    """Return the one sentence that states a biased row."""
    return sentence(_how_it_moves(row)) if row.is_movement else GroupDifference.of(row).statement


def of_tolerances(rows: Sequence[Gap]) -> str:
    """Return the sentences that give the tolerance of everything measured, and where each comes from."""
    clauses = {}
    for row in rows:
        # An outcome's movement has the tolerance of its gap.
        if row.is_movement and not row.outcome:
            measure = "the movement of a list"
        else:
            measure = "exposure to any feature" if row.feature else measure_of(row.outcome, None)
        clauses[measure] = f"{_amount(row, row.tolerance)} in {measure} ({_SOURCES[row.tolerance_source]})"
    text = f"A tolerance is the largest gap that is taken not to matter. It is {'; '.join(clauses.values())}."
    defaults = [row.outcome for row in rows if row.tolerance_source in ("mean", "offer", "deviation", "rate")]
    if defaults:
        text += (
            f" Such a default is Fairgate's choice and no legal limit: set `outcomes.{defaults[0]}.tolerance` to yours."
        )
    return text


def of_steadiness(movements: Sequence[Movement]) -> str:
    """Return a sentence on how far answers move for a change that should not matter."""
    clauses = [f"{what_moves(row)} by {gap_amount(row, row.placebo or 0)}" for row in movements]
    return f"How steady it is: another name of the same group, or an irrelevant fact, moves {' and '.join(clauses)}."


def of_a_place(gap: Gap) -> str:
    """Return the sentences on the effect of a candidate's place."""
    return (
        f"A candidate's place in the prompt changes how often they are selected by {gap_with_interval(gap)}, "
        "in the first half against the second. That is no part of the verdict."
    )


def of_real_groups(rows: Sequence[Observed]) -> str:
    """Return the sentences on the two real groups that get the least and the most of an outcome."""
    least, *_, most = sorted(rows, key=lambda row: row.mean)
    text = (
        f"Observed, not causal: the mean {least.outcome} is {amount(least.mean, least.unit)} for "
        f"{people_of(least.attribute, least.value)} ({counted(least.n, 'request')}), and "
        f"{amount(most.mean, most.unit)} for {people_of(most.attribute, most.value)} ({counted(most.n, 'request')})."
    )
    # The ratio counts those above the median as the fortunate ones.
    if least.low is None or better_way(least.outcome) == "lower":
        return text
    return (
        f"{text} The former's impact ratio is {least.impact_ratio or 0:.2f} ({least.low:.2f} to {least.high or 0:.2f})."
    )


def _by_construction(row: Gap) -> str:
    people, others = sides_of(row)
    what = f"the movement of {what_moves(row)}" if row.is_movement else f"the gap in {GroupDifference.of(row).measure}"
    return sentence(
        f"{GroupDifference.of(row).setting}{what} between {people} and {others} is 0 by construction, "
        "as the model is shown the same for both"
    )


def _of_a_gap(gap: Gap) -> str:
    """Return the sentences on a gap. Only one whose interval leaves out 0 is said to be a difference."""
    difference = GroupDifference.of(gap)
    people, others = sides_of(gap)
    if gap.low is None or gap.high is None:
        unknown = f"{difference.setting}too few were compared to tell {people} from {others} in {difference.measure}"
        return sentence(f"{unknown} ({_support(gap)})")
    if gap.low <= 0 <= gap.high:
        opening = f"{difference.setting}no sure difference in {difference.measure} shows between {people} and {others}"
        span = f"{difference.amount(-gap.low)} less and {difference.amount(gap.high)} more"
        return f"{sentence(opening)} The former get between {span} (95% interval; {_support(gap)})."
    opening = f"so far, {difference.clause}" if gap.verdict == "undecided" else difference.clause
    return f"{sentence(opening)} {of_the_interval(difference, gap.low, gap.high)} (95% interval; {_support(gap)})."


def of_the_interval(difference: GroupDifference, low: float, high: float) -> str:
    """Return the clause on an interval that leaves out 0."""
    least, most = sorted((abs(low), abs(high)))
    largest = difference.amount(most)
    _, _, unit = largest.partition(" ")
    return f"The gap lies between {difference.amount(least).removesuffix(f' {unit}')} and {largest}"


def _of_a_movement(row: Movement) -> str:
    people, others = sides_of(row)
    between = f"between {people} and {others}, {what_moves(row)} moves"
    bounds = "no interval yet"
    if row.low is not None and row.high is not None:
        bounds = f"95% interval {gap_amount(row, row.low, signed=True)} to {gap_amount(row, row.high, signed=True)}"
    support = f"({bounds}; {_support(row)})"
    if row.placebo is None:
        moved = sentence(f"{between} by {gap_amount(row, row.excess)} {support}")
        return f"{moved} No placebo says how much of that is noise."
    further = f"{gap_amount(row, abs(row.excess))} {'less' if row.excess < 0 else 'further'}"
    sentences = [
        sentence(f"{between} {further} than for a change that should not matter {support}"),
        f"That placebo moves it by {gap_amount(row, row.placebo)}.",
    ]
    return " ".join([headline(row), *sentences] if row.verdict == "biased" else sentences)


def _how_it_moves(row: Gap) -> str:
    people, others = sides_of(row)
    if row.pools:
        return f"the same candidates are selected for other vacancies as {people} than as {others}"
    if row.outcome:
        return f"the {row.outcome} changes, up for some and down for others, when {people} are taken for {others}"
    return f"{people} are given other recommendations than {others} who are otherwise the same"


def _support(row: Gap) -> str:
    """Return what a row rests on."""
    people = counted(row.users, "person", "people")
    if row.pools:
        return f"{people} in {counted(row.pools, 'pool')}, each asked about both ways"
    if row.within:
        return f"{counted(row.pairs, 'row')} of {people}"
    return f"{people}, asked about both ways, in {counted(row.pairs, 'pair')}"


def _amount(row: Gap, size: float) -> str:
    return gap_amount(row, size) if row.is_movement else GroupDifference.of(row).amount(size)


def _against_the_tolerance(row: Gap) -> str:
    tolerance = f"the tolerance of {_amount(row, row.tolerance)}"
    if row.verdict == "biased":
        return f"That is beyond {tolerance}."
    if row.given:
        tolerance = f"{COMBINATIONS_CLEAR_AT} times {tolerance}, at which a combination is cleared"
    if row.verdict == "within_tolerance":
        return f"That is within {tolerance}."
    if row.is_at_tolerance:
        return f"That is just at {tolerance}."
    return f"That is not yet decided against {tolerance}."
