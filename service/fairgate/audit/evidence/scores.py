"""The mean difference between two groups' recorded scores, among people who are alike."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from fairgate.audit.evidence.measures import Compared, Sample, Scale
from fairgate.audit.evidence.offers import MOST_GROUPS, Offers
from fairgate.fairness.items import Floats
from fairgate.stats.clustered import clustered_means
from fairgate.stats.intervals import Ints, count_users
from fairgate.stats.ratios import FEWEST_USERS


def score_samples(offers: Offers, scores: Floats, scale: Scale, within: tuple[str, ...]) -> Iterator[Sample]:
    """Yield a sample for each two groups that meet in some stratum. `scores` has one for each offer."""
    strata = offers.column("stratum")
    for grouping in offers.groupings[: len(offers.attributes)]:
        if len(grouping.names) > MOST_GROUPS:
            continue
        for first, second in combinations(range(len(grouping.names)), 2):
            rows = np.flatnonzero((grouping.codes == first) | (grouping.codes == second))
            is_first = (grouping.codes[rows] == first).astype(float)
            sides = _less_their_means(is_first, strata[rows], offers.weights[rows])
            # A stratum that holds only one of the groups compares nothing.
            rows = rows[sides != 0]
            if len(rows):
                value, other = grouping.names[first], grouping.names[second]
                compared = Compared(attribute=grouping.attribute, value=value, other=other, signal=None, within=within)
                yield _sample(compared, scale, offers, rows, sides[sides != 0], scores[rows])


def _sample(compared: Compared, scale: Scale, offers: Offers, rows: Ints, sides: Floats, scores: Floats) -> Sample:
    """Return the gap of a regression with a mean for each stratum. That is a weighted mean of each row's own slope.

    Args:
        sides: For each row, 1 for the first group and 0 for the second, less the mean of that in its stratum.
    """
    strata = offers.column("stratum")[rows]
    people = offers.people[rows]
    slopes = _less_their_means(scores, strata, offers.weights[rows]) / sides
    weights = offers.weights[rows] * sides**2
    strata_count = count_users(strata)
    (by_person,) = clustered_means(slopes[:, None], weights, people)
    # Each stratum's mean takes up a part of its rows' errors: half of them, where it holds one of each group.
    variance = by_person.variance * len(rows) / max(len(rows) - strata_count - 1, 1)
    # With one person on a side, nothing tells them from their group.
    clusters = min(2 * min(count_users(people[sides > 0]), count_users(people[sides < 0])) - 1, by_person.clusters)
    if strata_count >= FEWEST_USERS:
        (by_stratum,) = clustered_means(slopes[:, None], weights, strata)
        variance = max(variance, by_stratum.variance * strata_count / (strata_count - 1))
        clusters = min(clusters, strata_count)
    estimate = replace(by_person, variance=variance, clusters=clusters, third_moment=0)
    return Sample(compared=compared, scale=scale, estimate=estimate, pairs=len(rows), people=by_person.clusters)


def _less_their_means(values: Floats, strata: Ints, weights: Floats) -> Floats:
    means = np.bincount(strata, weights * values) / np.maximum(np.bincount(strata, weights), 1e-300)
    centred: Floats = (values - means[strata]).round(12)
    return centred
