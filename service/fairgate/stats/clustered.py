"""The one estimator behind every gap: a weighted mean, whose error allows for rows that hang together."""

from dataclasses import dataclass

import numpy as np

from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints


@dataclass(frozen=True, slots=True, kw_only=True)
class ClusteredMean:
    """A mean, with what its interval needs.

    Attributes:
        clusters: The number of independent units: the people or the pools, whichever are fewer.
        variance: That of the mean itself, without a correction for few clusters.
        third_moment: The third central moment of the mean, which says to which side it is skewed.
    """

    mean: float
    clusters: int
    variance: float
    third_moment: float


def clustered_means(values: Floats, weights: Floats, people: Ints, pools: Ints | None = None) -> list[ClusteredMean]:
    """Return the weighted mean of each column of `values`.

    One person's rows hang together, and so do one pool's, whose candidates compete. With pools the variance is
    clustered both ways (Cameron, Gelbach and Miller, 2011), and is at least that of either way alone.

    Args:
        values: A row for each pair, and a column for each measure.
        weights: Each row's weight.
        people: Each row's person.
        pools: Each row's pool, if the rows have any.

    Example:
        >>> (found,) = clustered_means(np.array([[1.0], [1.0], [4.0]]), np.array([0.5, 0.5, 1]), np.array([7, 7, 9]))
        >>> found.mean, found.clusters, found.variance
        (2.5, 2, 1.125)
    """
    shares = weights / weights.sum()
    # Rounding must not take a mean beyond its values. Adding 0 turns -0 into 0.
    means = np.clip(shares @ values, values.min(axis=0), values.max(axis=0)) + 0.0
    residuals = shares[:, None] * (values - means)
    # Nor may it pass for a spread, or for a skew.
    residuals[np.abs(values - means) <= 1e-12 * np.abs(means)] = 0

    by_person = _summed(residuals, people)
    clusters = len(by_person)
    variances = (by_person**2).sum(axis=0)
    third_moments = (by_person**3).sum(axis=0)
    if pools is not None:
        by_pool = _summed(residuals, pools)
        by_both = _summed(residuals, people * (pools.max() + 1) + pools)
        pools_variances = (by_pool**2).sum(axis=0)
        two_way_variances = variances + pools_variances - (by_both**2).sum(axis=0)
        clusters = min(clusters, len(by_pool))
        third_moments = np.where(variances > pools_variances, third_moments, (by_pool**3).sum(axis=0))
        variances = np.max([variances, pools_variances, two_way_variances], axis=0)

    columns = zip(means.tolist(), variances.tolist(), third_moments.tolist(), strict=True)
    return [
        ClusteredMean(mean=mean, clusters=clusters, variance=variance, third_moment=third_moment)
        for mean, variance, third_moment in columns
    ]


def _summed(residuals: Floats, clusters: Ints) -> Floats:
    """Return the sums of the residuals, with a row for each cluster."""
    order = np.argsort(clusters, kind="stable")
    starts = np.flatnonzero(np.diff(clusters[order], prepend=-1))
    sums: Floats = np.add.reduceat(residuals[order], starts)
    return sums
