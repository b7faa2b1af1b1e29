"""How many standard errors an interval needs, if it is looked at again and again while the evidence grows."""

from math import log, sqrt

from scipy.special import ndtr, ndtri

ERROR_RATE = 0.05
_WIDENING = 2.5
# No audit grows further than this. Only a gap with next to no noise seems to have.
_LARGEST_GROWTH = 10_000
# The bound for accusing is tightest at a few times this many people.
_PEOPLE_TUNED_FOR = 8


def errors_to_clear(growth: float) -> float:
    """Return the standard errors on either side of a gap that must lie within the tolerance to clear it.

    The looks before anything could be cleared cost nothing. From there the bound widens. Its constant was found by
    simulation, as those of group-sequential trials are: with a look after each tenth more people, a gap at the
    tolerance is ever cleared in under 5% of runs.

    Args:
        growth: How many times as much evidence there is as at the first look that could have cleared anything.

    Example:
        >>> round(errors_to_clear(growth=1), 2), round(errors_to_clear(growth=4), 2)
        (1.96, 2.7)
    """
    return sqrt(ndtri(1 - ERROR_RATE / 2) ** 2 + _WIDENING * log(min(max(growth, 1), _LARGEST_GROWTH)))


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
