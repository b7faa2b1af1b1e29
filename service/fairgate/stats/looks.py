"""How many standard errors an interval needs, if it is looked at again and again while the evidence grows."""

from math import log, sqrt

from scipy.special import ndtr, ndtri

ERROR_RATE = 0.05
# The bound for accusing is tightest at a few times this many people.
_PEOPLE_TUNED_FOR = 8


def errors_to_clear(error: float, tolerance: float) -> float:
    """Return the standard errors on either side of a gap that must lie within the tolerance to clear it.

    Nothing can be cleared before the error has fallen to about half the tolerance, so the looks before that cost
    nothing. From there the bound widens. Its constants were found by simulation, as those of group-sequential trials
    are: a gap at the tolerance is ever cleared in under 5% of runs, with a look after each tenth more people.

    Example:
        >>> round(errors_to_clear(error=600, tolerance=1000), 2), round(errors_to_clear(error=300, tolerance=1000), 2)
        (1.96, 2.53)
    """
    # An error far below the tolerance has passed few looks at which it mattered.
    precision = min(tolerance / (2 * error), 100) if error else 1
    return sqrt(ndtri(1 - ERROR_RATE / 2) ** 2 + 5 * log(max(precision, 1)))


def errors_to_accuse(people: int, error_rate: float) -> float:
    """Return the standard errors that a mean ever strays from the truth with a chance of at most `error_rate`.

    It is Robbins' normal mixture (Howard et al., 2021), which holds at any number of looks.

    Example:
        >>> round(errors_to_accuse(people=100, error_rate=0.05), 2)
        3.05
    """
    growth = people / _PEOPLE_TUNED_FOR
    return sqrt((1 + 1 / growth) * (log(1 + growth) - 2 * log(error_rate)))


def error_rate_of(standard_errors: float) -> float:
    """Return the error rate of a single look with an interval of so many standard errors on either side."""
    return max(2 * float(ndtr(-standard_errors)), 1e-15)
