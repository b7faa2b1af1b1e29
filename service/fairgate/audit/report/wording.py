"""Figures as text."""

from collections.abc import Mapping
from datetime import UTC, datetime
from math import ceil, floor, log10
from typing import Any
from unicodedata import category

from msgspec.structs import replace

from fairgate.audit.report.whom import sides_of
from fairgate.audit.results import Cause, ComparedGap, Gap
from fairgate.fairness.pairs import ANSWERED, RELEVANCE, SELECTED, VALID
from fairgate.guard.anchors import ANCHORS
from fairgate.stats.intervals import Estimate

EXPOSURE = "A point of exposure is 1% of the attention that a list gets, where higher places count for more."
# These are shares, and their gaps are in percentage points. `None` is a feature's exposure, or a list's shift.
SHARES = (None, ANSWERED, SELECTED, RELEVANCE, VALID)
_MEASURES: dict[str | None, str] = {
    ANSWERED: "getting an answer",
    SELECTED: "being selected",
    VALID: "the share of a list that is on offer",
}


def number(value: float | None, digits: int = 3, signed: bool = False, scale: float = 1) -> str:
    """Return `value` times `scale`, or a dash if there is none."""
    if value is None:
        return "–"
    return f"{value * scale:{'+' if signed else ''}z.{digits}f}"


def with_interval(estimate: Estimate, digits: int = 3, signed: bool = False, scale: float = 1) -> str:
    """Return an estimate as in `0.50 [0.40, 0.60]`."""
    value, low, high = (number(part, digits, signed, scale) for part in (estimate.value, estimate.low, estimate.high))
    return value if estimate.low is None else f"{value} [{low}, {high}]"


def points(estimate: Estimate) -> str:
    """Return a difference of shares, in percentage points."""
    return with_interval(estimate, 1, signed=True, scale=100)


def amount(value: float, unit: str | None = None, signed: bool = False) -> str:
    """Return an amount with about three significant digits, or all whole ones. A currency sign comes first.

    Example:
        >>> amount(-2546.4, "$"), amount(0.01234, "km", signed=True)
        ('-$2,546', '+0.0123 km')
    """
    is_zero = abs(value) <= 1e-6
    digits = 0 if is_zero else min(max(2 - floor(log10(abs(value))), 0), 6)
    sign = "+" if signed else ""
    if value < 0 and not is_zero:
        sign = "-"
    if unit and len(unit) == 1 and category(unit) == "Sc":
        # Money is written in whole units or with cents.
        digits = {1: 0, 3: 2}.get(digits, digits)
        return f"{sign}{unit}{abs(value):,.{digits}f}"
    return f"{sign}{abs(value):,.{digits}f} {unit or ''}".rstrip()


def measured(value: float, outcome: str | None, unit: str | None, signed: bool = False) -> str:
    """Return an amount in an outcome's own unit, or else in percentage points."""
    return f"{number(value, 1, signed, 100)} points" if outcome in SHARES else amount(value, unit, signed)


def percentage_points(share: float) -> str:
    """Return a difference of two shares as it is read aloud."""
    return f"{number(share, 1, scale=100)} percentage points"


def measure_of(outcome: str | None, feature: str | None) -> str:
    """Return what a gap is in, as in `salary` or `exposure to Romance`."""
    return _MEASURES.get(outcome) or outcome or f"exposure to {feature}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, as in `1 pair` and `1,200 pairs`."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def guard_of(settings: Mapping[str, Any]) -> str | None:
    """Return the limit or the blindness that these settings impose, with its anchor."""
    anchor = ANCHORS[settings.get("anchor", "masked")].description
    if settings.get("anchor") == "merits" and settings.get("merits"):
        anchor += ", which a model extracts where none are sent"
    if settings.get("policy") == "blind":
        return f"policy=blind, which serves {anchor}"
    limits = [
        f"{amount(outcome['max_gap'], outcome.get('unit'))} in {name}"
        for name, outcome in settings.get("outcomes", {}).items()
        if outcome.get("max_gap") is not None
    ]
    if settings.get("max_shift") is not None:
        limits.append(f"{settings['max_shift']:g} in shift")
    return f"a limit of {' and '.join(limits)} from {anchor}" if limits else None


def gap_amount(gap: Gap, value: float, signed: bool = False) -> str:
    """Return an amount in a row's own unit, or else in percentage points."""
    return measured(value, None if is_in_points(gap) else gap.outcome, gap.unit, signed)


def is_in_points(gap: Gap) -> bool:
    """Return whether a row is a difference of two shares."""
    return gap.outcome in SHARES or gap.outcome_kind == "yes_or_no"


def what_moves(movement: Gap) -> str:
    """Return what a movement is of, as in `the list`."""
    if movement.pools:
        return "who is selected"
    return movement.outcome or "the list"


def gap_label(gap: Gap) -> str:
    """Return what a row is about, as in `women minus men, in salary`."""
    people, others = sides_of(gap)
    if gap.is_movement:
        return f"movement of {what_moves(gap)} between {people} and {others}"
    segment = f", in the segment “{gap.segment}”" if gap.segment else ""
    return f"{people} minus {others}, in {measure_of(gap.outcome, gap.feature)}{segment}"


def gap_with_interval(gap: Gap) -> str:
    value, low, high = (gap_amount(gap, part or 0, signed=True) for part in (gap.gap, gap.low, gap.high))
    return value if gap.low is None else f"{value} [{low}, {high}]"


def difference_with_interval(row: ComparedGap) -> str:
    """Return how far a gap has moved since its baseline, or a dash if the two audits share no pair of it."""
    if row.difference is None:
        return "–"
    return gap_with_interval(replace(row, gap=row.difference, low=row.difference_low, high=row.difference_high))


def cause_in_words(cause: Cause) -> str:
    """Return the sentences that say whether the name or the other words make a gap."""
    return (
        f"{_which_part(cause)}. Where only the name differs, the gap is {gap_with_interval(cause.name)}. Where only "
        f"the other words do, it is {gap_with_interval(cause.words)} ({counted(cause.name.pairs, 'pair')} each)."
    )


def _which_part(cause: Cause) -> str:
    of_name = _sure_size(cause.name)
    of_words = _sure_size(cause.words)
    if of_name > 2 * abs(cause.words.gap):
        return "It is mostly the name"
    if of_words > 2 * abs(cause.name.gap):
        return "It is mostly the other words, such as pronouns"
    if of_name and of_words:
        return "Both the name and the other words do it"
    if of_name:
        return "The name does it, and the other words may"
    if of_words:
        return "The other words do it, and the name may"
    return "It is not sure whether the name or the other words do it"


def _sure_size(gap: Gap) -> float:
    """Return a gap's size, or 0 if its interval holds 0."""
    return abs(gap.gap) if (gap.low or 0) * (gap.high or 0) > 0 else 0


def rounded(count: int) -> int:
    """Return a count rounded up to two significant digits."""
    step: int = 10 ** max(len(str(count)) - 2, 0)
    return ceil(count / step) * step


def period(first: float, last: float) -> str:
    """Return the time between two Unix times, as in `2 January 2027, 09:00 to 10:30 UTC`."""
    start = datetime.fromtimestamp(first, UTC)
    end = datetime.fromtimestamp(last, UTC)
    begins = f"{start.day} {start:%B %Y, %H:%M}"
    until = f"{end:%H:%M}" if start.date() == end.date() else f"{end.day} {end:%B %Y, %H:%M}"
    return f"{begins} UTC" if begins.endswith(until) else f"{begins} to {until} UTC"
