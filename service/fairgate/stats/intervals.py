"""Intervals by a Poisson bootstrap over users, whose requests are not independent.

Beyond 2,000 users, whole users are dealt into 2,000 buckets and the buckets resampled, which keeps the cost flat.
"""

from functools import cache

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fairgate.fairness.items import Floats

Ints = NDArray[np.int64]

BUCKETS = 2000
_RESAMPLES = 1000


class Estimate(Struct, frozen=True, kw_only=True):
    """A figure with its 95% interval, from `n` observations of `users` users."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    users: int = 0


@cache
def weights() -> Floats:
    """How often each resample holds each bucket. Seeded, so a report can be recomputed exactly."""
    return np.random.default_rng(0).poisson(1, (_RESAMPLES, BUCKETS)).astype(np.float64)


def count_users(users: Ints) -> int:
    return int(np.count_nonzero(np.bincount(users)))


def resampled_means(values: Floats, users: Ints) -> Floats:
    sums = np.bincount(users % BUCKETS, values)
    counts = np.bincount(users % BUCKETS)
    drawn = weights()[:, : len(sums)]
    with np.errstate(invalid="ignore"):
        means: Floats = (drawn @ sums) / (drawn @ counts)
    return means


def mean(values: Floats, users: Ints) -> Estimate:
    """The mean of the values that are not NaN. One user gives no interval."""
    defined = ~np.isnan(values)
    values = values[defined]
    users = users[defined]
    if not len(values):
        return Estimate()
    people = count_users(users)
    low, high = np.nanpercentile(resampled_means(values, users), [2.5, 97.5]).tolist() if people > 1 else (None, None)
    return Estimate(value=float(values.mean()), low=low, high=high, n=len(values), users=people)


def rate(events: Floats, users: Ints) -> Estimate:
    """A share. Resampling cannot bound one of 0 or 1, so there the exact binomial bound over users stands in."""
    estimate = mean(events, users)
    if estimate.value not in (0, 1):
        return estimate
    reach = 1 - 0.025 ** (1 / estimate.users)
    low, high = (0, reach) if estimate.value == 0 else (1 - reach, 1)
    return Estimate(value=estimate.value, low=low, high=high, n=estimate.n, users=estimate.users)


def around(value: float, resampled: Floats, n: int, users: int) -> Estimate:
    """A normal interval, for ranges and maxima: resampling inflates them, so percentiles could miss the value."""
    reach = 1.96 * float(np.nanstd(resampled))
    return Estimate(value=value, low=max(value - reach, 0), high=value + reach, n=n, users=users)
