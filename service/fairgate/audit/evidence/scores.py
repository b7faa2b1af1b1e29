"""The mean difference between two groups' recorded scores, among people who are alike."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fairgate.audit.evidence.impact import MOST_GROUPS
from fairgate.audit.evidence.offers import Offers
from fairgate.audit.evidence.yardsticks import Compared, Sample, Yardstick
from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints
from fairgate.stats.ratios import FEWEST_USERS


def score_samples(offers: Offers, scores: Floats, measure: Yardstick, within: tuple[str, ...]) -> Iterator[Sample]:
    """One for each two groups that meet in some stratum. `scores` has one for each offer."""
    strata = offers.table.ints("stratum")
    for grouping in offers.groupings[: len(offers.attributes)]:
        places = range(len(grouping.names) if len(grouping.names) <= MOST_GROUPS else 0)
        for one, other in combinations(places, 2):
            rows = np.flatnonzero((grouping.codes == one) | (grouping.codes == other))
            sides = grouping.codes[rows] == one
            compared = Compared(
                attribute=grouping.attribute,
                value=grouping.names[one],
                other=grouping.names[other],
                signal=None,
                within=within,
            )
            rows = rows[_less_their_means(sides.astype(float), strata[rows], offers.weights[rows]) != 0]
            if len(rows):
                columns = grouping.codes[rows] == one, scores[rows], offers.weights[rows]
                yield _sample(compared, measure, *columns, strata[rows], offers.people[rows])


def _sample(
    compared: Compared, measure: Yardstick, sides: Floats, scores: Floats, weights: Floats, strata: Ints, people: Ints
) -> Sample:
    """A regression with a mean for each stratum. Its variance is the larger of those by person and by stratum."""
    side, score = (_less_their_means(one.astype(float), strata, weights) for one in (sides, scores))
    information = float(weights @ side**2)
    gap = float(weights @ (side * score)) / information
    influence = weights * side * (score - gap * side) / information
    counts = {name: len(np.unique(by)) for name, by in (("strata", strata), ("people", people))}
    # Each stratum's mean takes up a part of its rows' errors: half of them, where it holds one of each group.
    by_person = _squares(influence, people) * len(scores) / max(len(scores) - counts["strata"] - 1, 1)
    has_strata = counts["strata"] >= FEWEST_USERS
    by_stratum = _squares(influence, strata) * counts["strata"] / (counts["strata"] - 1) if has_strata else 0
    fewest = min(len(np.unique(people[sides == one])) for one in (0, 1))
    # With one person on a side, nothing tells them from their group.
    units = min(2 * fewest - 1, counts["strata"] if has_strata else counts["people"])
    squares = max(by_person, by_stratum) * units**2
    return Sample(
        compared=compared,
        measure=measure,
        pairs=len(scores),
        users=units,
        people=counts["people"],
        mean=gap,
        squares=squares,
        cubes=0,
    )


def _less_their_means(values: Floats, strata: Ints, weights: Floats) -> Floats:
    means = np.bincount(strata, weights * values) / np.maximum(np.bincount(strata, weights), 1e-300)
    centred: Floats = (values - means[strata]).round(12)
    return centred


def _squares(values: Floats, clusters: Ints) -> float:
    return float((np.bincount(clusters, values) ** 2).sum())
