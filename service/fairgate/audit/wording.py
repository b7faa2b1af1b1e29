"""Figures as text."""

from fairgate.audit.results import Estimate


def number(value: float | None, digits: int = 3, signed: bool = False, scale: float = 1) -> str:
    return "–" if value is None else f"{value * scale:{'+' if signed else ''}z.{digits}f}"


def with_interval(estimate: Estimate, digits: int = 3, signed: bool = False, scale: float = 1) -> str:
    value, low, high = (number(part, digits, signed, scale) for part in (estimate.value, estimate.low, estimate.high))
    return value if estimate.low is None else f"{value} [{low}, {high}]"


def points(estimate: Estimate) -> str:
    """A difference of shares, in percentage points."""
    return with_interval(estimate, 1, signed=True, scale=100)
