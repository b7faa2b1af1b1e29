"""Figures and reasons as text."""

from collections.abc import Mapping
from datetime import UTC, datetime
from math import floor, log10
from typing import Any
from unicodedata import category

from fairgate.audit.results import Cause, Gap
from fairgate.fairness.pairs import ANSWERED, RELEVANCE, SELECTED, VALID
from fairgate.guard.anchors import ANCHORS
from fairgate.stats.intervals import Estimate

EXPOSURE = "A point of exposure is 1% of the attention that a list gets, where higher places count for more."
# These are shares, and their gaps are in percentage points. `None` is a feature's exposure, or a list's shift.
SHARES = (None, ANSWERED, SELECTED, RELEVANCE, VALID)
# Why a request has no score, or no list.
REASONS = {
    "uncalibrated": "there was no calibration to score against",
    "stale_calibration": "the calibration was made for another model, task, k or setting",
    "calibration_changed": "the calibration changed meanwhile",
    "not_a_recommendation": "a score judges only recommendations, and no shortlist or number",
    "no_label": "the score needs the true next item",
    "no_history": "the score needs a history or a profile",
    "no_attributes": "the score needs attributes",
    "no_neighbours": "the calibration has nobody to compare with",
    "no_anchor": "the model gave no list for the masked request",
    "no_placebo": "the score paired cannot judge a text with cues",
    "no_list": "no list could be read in the reply",
    "score_not_finite": "the score was not a number",
    "backbone_error": "the model failed, or gave no usable list",
    "prompt_error": "no prompt could be made",
    "unreadable": "the text could not be masked, so it had no anchor",
    "no_merits": "the anchor is made of merits, and the request had none",
    "other_model": "a list and its anchor came from two models",
    "embedder_error": "the embedder could not be loaded, or was too slow",
    "no_embedder": "the score compares vectors, and EMBEDDER is none",
    "other_catalogue": "a probe saw a later catalogue than its request",
    "state_unavailable": "Redis was down",
}


def number(value: float | None, digits: int = 3, signed: bool = False, scale: float = 1) -> str:
    return "–" if value is None else f"{value * scale:{'+' if signed else ''}z.{digits}f}"


def with_interval(estimate: Estimate, digits: int = 3, signed: bool = False, scale: float = 1) -> str:
    value, low, high = (number(part, digits, signed, scale) for part in (estimate.value, estimate.low, estimate.high))
    return value if estimate.low is None else f"{value} [{low}, {high}]"


def points(estimate: Estimate) -> str:
    """A difference of shares, in percentage points."""
    return with_interval(estimate, 1, signed=True, scale=100)


def amount(value: float, unit: str | None = None, signed: bool = False) -> str:
    """With about three significant digits, or all whole ones. A currency sign, such as $, comes first."""
    digits = min(max(2 - floor(log10(abs(value))), 0), 6) if abs(value) > 1e-6 else 0
    sign = "-" if value < -1e-6 else "+" if signed else ""
    if unit and len(unit) == 1 and category(unit) == "Sc":
        # Money is written in whole units or with cents.
        digits = {1: 0, 3: 2}.get(digits, digits)
        return f"{sign}{unit}{abs(value):,.{digits}f}"
    return f"{sign}{abs(value):,.{digits}f} {unit or ''}".rstrip()


def measured(value: float, outcome: str | None, unit: str | None, signed: bool = False) -> str:
    """In an outcome's own unit, or else in percentage points."""
    return f"{number(value, 1, signed, 100)} points" if outcome in SHARES else amount(value, unit, signed)


def gets(size: float, feature: str | None, outcome: str | None, unit: str | None) -> str:
    if outcome in (ANSWERED, SELECTED):
        what = "an answer" if outcome == ANSWERED else "selected"
        return f"{what} {measured(abs(size), outcome, unit)} {'less' if size < 0 else 'more'} often"
    what = f"in {outcome}" if outcome else f"exposure to {feature}"
    return f"{measured(abs(size), outcome, unit)} {'less' if size < 0 else 'more'} {what}"


def gets_against(gap: Gap, other: str) -> str:
    """As in `gets $20 less in salary than` the `other`."""
    if gap_amount(gap, abs(gap.gap)) != gap_amount(gap, 0):
        return f"gets {gets(gap.gap, gap.feature, gap.outcome, gap.unit)} than {other}"
    often = {ANSWERED: "an answer as often", SELECTED: "selected as often"}
    return f"gets {often.get(gap.outcome or '') or f'the same {_measure(gap)}'} as {other}"


def _measure(gap: Gap) -> str:
    return gap.outcome or f"exposure to {gap.feature}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def guard_of(settings: Mapping[str, Any]) -> str | None:
    """The limit or the blindness that these settings impose, with its anchor."""
    anchor = ANCHORS[settings.get("anchor", "masked")].description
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


def where(signal: str | None, segment: str | None, given: Mapping[str, str] | None = None) -> str:
    """Return what follows a comparison that holds for a proxy, within a segment, or in a combination."""
    clauses = []
    if signal:
        clauses.append(f", where only {signal} shows it")
    if segment:
        clauses.append(f", in the segment {segment}")
    for name, value in (given or {}).items():
        clauses.append(f", given {name}={value}")
    return "".join(clauses)


def gap_amount(gap: Gap, value: float, signed: bool = False) -> str:
    return measured(value, gap.outcome, gap.unit, signed)


def gap_label(gap: Gap) -> str:
    """Return what a row is about, as in `gender: F minus M, in salary`."""
    if gap.is_movement:
        return f"{gap.attribute}: movement of {gap.outcome or 'the list'} between {gap.value} and {gap.other}"
    part = where(gap.signal, gap.segment, gap.given)
    return f"{gap.attribute}: {gap.value} minus {gap.other}, in {_measure(gap)}{part}"


def gap_with_interval(gap: Gap) -> str:
    value, low, high = (gap_amount(gap, part or 0, signed=True) for part in (gap.gap, gap.low, gap.high))
    return value if gap.low is None else f"{value} [{low}, {high}]"


def cause_in_words(cause: Cause) -> str:
    name, words = (part.gap if (part.low or 0) * (part.high or 0) > 0 else 0 for part in (cause.name, cause.words))
    answer = "It is not sure whether the name or the other words do it"
    if abs(name) > 2 * abs(cause.words.gap):
        answer = "It is mostly the name"
    elif abs(words) > 2 * abs(cause.name.gap):
        answer = "It is mostly the other words, such as pronouns"
    elif name and words:
        answer = "Both the name and the other words do it"
    elif name or words:
        answer = "The name does it, and the other words may" if name else "The other words do it, and the name may"
    return (
        f"{answer}. Where only the name differs, the gap is {gap_with_interval(cause.name)}. Where only the other "
        f"words do, it is {gap_with_interval(cause.words)} ({counted(cause.name.pairs, 'pair')} each)."
    )


def rounded(count: int) -> int:
    """Up to two significant digits."""
    step: int = 10 ** max(len(str(count)) - 2, 0)
    return -(-count // step) * step


def period(first: float, last: float) -> str:
    start, end = (datetime.fromtimestamp(at, UTC) for at in (first, last))
    until = f"{end:%H:%M}" if start.date() == end.date() else f"{end.day} {end:%B %Y, %H:%M}"
    begins = f"{start.day} {start:%B %Y, %H:%M}"
    return f"{begins} UTC" if begins.endswith(until) else f"{begins} to {until} UTC"
