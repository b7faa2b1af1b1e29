"""One row of a report as a sentence: who gets what, by how much, and how surely."""

from collections.abc import Sequence

from fairgate.audit.evidence.gaps import COMBINATIONS_CLEAR_AT
from fairgate.audit.report.whom import whom
from fairgate.audit.report.wording import amount, counted, gap_amount, gap_with_interval, gets_against, where
from fairgate.audit.results import Gap, Movement, Observed

_MOST_LISTED = 4


def of_a_row(row: Gap) -> str:
    """Return the sentences that state a gap or a movement, and hold it against its tolerance."""
    statement = _of_a_movement(row) if isinstance(row, Movement) else _of_a_gap(row)
    if row.is_by_construction:
        return f"{statement} It is 0 by construction, as the model is shown the same for both."
    if row.given and row.verdict == "biased":
        statement = f"This is about {whom(row)}. {statement}"
    return f"{statement} {_against_the_tolerance(row)}"


def of_related(gaps: Sequence[Gap]) -> str:
    """Return a sentence on the gaps that come with a finding, if there are any."""
    if not gaps:
        return ""
    clauses = [f"{gap.value} {gets_against(gap, gap.other)}" for gap in gaps[:_MOST_LISTED]]
    if len(gaps) > _MOST_LISTED:
        clauses.append(f"and {len(gaps) - _MOST_LISTED:,} more")
    return f"With it: {'; '.join(clauses)}."


def of_steadiness(movements: Sequence[Movement]) -> str:
    """Return a sentence on how far answers move for a change that should not matter."""
    clauses = [f"{_what_moves(row)} by {gap_amount(row, row.placebo or 0)}" for row in movements]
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
        f"Observed, not causal: users with {least.attribute}={least.value} get a mean {least.outcome} of "
        f"{amount(least.mean, least.unit)} (n = {least.n:,}), and those with {most.attribute}={most.value} "
        f"{amount(most.mean, most.unit)} (n = {most.n:,})."
    )
    if least.low is None:
        return text
    return (
        f"{text} The former's impact ratio is {least.impact_ratio or 0:.2f} ({least.low:.2f} to {least.high or 0:.2f})."
    )


def _of_a_gap(gap: Gap) -> str:
    basis = "on the same requests"
    if gap.pools:
        basis = "in the same pools"
    elif gap.within:
        basis = f"with the same {' and '.join(gap.within)}"
    against = gets_against(gap, f"{gap.attribute}={gap.other}")
    return f"{gap.attribute}={gap.value} {against} {basis}{where(gap.signal, gap.segment, gap.given)} {_support(gap)}."


def _of_a_movement(row: Movement) -> str:
    between = f"Between {row.attribute}={row.value} and {row.attribute}={row.other}, {_what_moves(row)} moves"
    if row.placebo is None:
        return f"{between} by {gap_amount(row, row.excess)} {_support(row)}. No placebo says how much of that is noise."
    further = f"{gap_amount(row, abs(row.excess))} {'less' if row.excess < 0 else 'further'}"
    return (
        f"{between} {further} than for a change that should not matter {_support(row)}. "
        f"That placebo moves it by {gap_amount(row, row.placebo)}."
    )


def _what_moves(row: Gap) -> str:
    if row.pools:
        return "who is selected"
    return row.outcome or "the list"


def _support(row: Gap) -> str:
    """Return a row's interval and what it rests on, in brackets."""
    bounds = "no interval yet"
    if row.low is not None and row.high is not None:
        bounds = f"95% interval {gap_amount(row, row.low, signed=True)} to {gap_amount(row, row.high, signed=True)}"
    people = counted(row.users, "person", "people")
    if row.pools:
        return f"({bounds}; {people} in {counted(row.pools, 'pool')})"
    if row.within:
        return f"({bounds}; {counted(row.pairs, 'row')} of {people})"
    return f"({bounds}; {counted(row.pairs, 'pair')} of {counted(row.users, 'user')})"


def _against_the_tolerance(row: Gap) -> str:
    tolerance = f"the tolerance of {gap_amount(row, row.tolerance)}"
    if row.verdict == "biased":
        return f"That is beyond {tolerance}."
    if row.given:
        tolerance = f"{COMBINATIONS_CLEAR_AT} times {tolerance}, at which a combination is cleared"
    if row.verdict == "within_tolerance":
        return f"That is within {tolerance}."
    if row.is_at_tolerance:
        return f"That is just at {tolerance}."
    return f"That is not yet decided against {tolerance}."
