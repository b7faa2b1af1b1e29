"""Figures as text."""

from math import floor, log10
from unicodedata import category

from fairgate.audit.results import Estimate, Gap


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


def gap_amount(gap: Gap, value: float, signed: bool = False) -> str:
    return amount(value, gap.unit, signed) if gap.outcome else f"{number(value, 1, signed, 100)} points"


def gap_with_interval(gap: Gap) -> str:
    value, low, high = (gap_amount(gap, part or 0, signed=True) for part in (gap.gap, gap.low, gap.high))
    return value if gap.low is None else f"{value} [{low}, {high}]"


def rounded(count: int) -> int:
    """Up to two significant digits."""
    step: int = 10 ** max(len(str(count)) - 2, 0)
    return -(-count // step) * step
