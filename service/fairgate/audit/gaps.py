"""Gaps: the mean difference between two values of an attribute, on the same requests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, log, sqrt

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtrit

from fairgate.audit.evidence import Evidence
from fairgate.audit.results import Gap, Verdict
from fairgate.fairness.items import Floats
from fairgate.fairness.pairs import DEFAULT_TOLERANCE
from fairgate.guard.settings import DeploymentSettings, Outcome
from fairgate.stats.intervals import Ints
from fairgate.stats.ratios import FEWEST_USERS

MOST_FEATURES = 200
_POWER = 0.8


@dataclass(frozen=True, kw_only=True)
class Yardstick:
    """An outcome or a feature. `spread` is how far apart two unrelated lists would typically lie.

    `far` is about the most that one user's lists would differ by.
    """

    outcome: str | None = None
    feature: str | None = None
    unit: str | None = None
    tolerance: float
    spread: float
    far: float


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Each user's pairs are averaged first, so that a heavy user counts once. `squares` are those about the mean."""

    attribute: str
    value: str
    other: str
    measure: Yardstick
    pairs: int
    users: int
    mean: float
    squares: float


def judged(sample: Sample, error_rate: float, min_group: int, requests: int, arm: str) -> Gap:
    """A t-interval, whose variance includes two imagined users at ±`spread`.

    Without them, a gap that comes from rare, large changes would look tiny and certain until the first one is seen.
    By the rule of three, about 3 users in n may be of a kind not yet seen, so it is never narrower than they could add.
    """
    users, measure, low, high = sample.users, sample.measure, None, None
    verdict: Verdict = "undecided"
    if users > 1:
        variance = (sample.squares + 2 * measure.spread**2) / (users - 1)
        reach = float(stdtrit(users - 1, 1 - error_rate / 2)) * sqrt(variance / users)
        reach = max(reach, -log(error_rate) / users * measure.far)
        low, high = sample.mean - reach, sample.mean + reach
        if users >= FEWEST_USERS and (low > measure.tolerance or high < -measure.tolerance):
            verdict = "biased"
        elif users >= min_group and -measure.tolerance <= low and high <= measure.tolerance:
            verdict = "within_tolerance"
    needed = _requests_needed(sample, error_rate, min_group, requests) if verdict == "undecided" else None
    return Gap(
        attribute=sample.attribute,
        value=sample.value,
        other=sample.other,
        outcome=measure.outcome,
        feature=measure.feature,
        gap=sample.mean,
        low=low,
        high=high,
        pairs=sample.pairs,
        verdict=verdict,
        users=users,
        tolerance=measure.tolerance,
        unit=measure.unit,
        requests_needed=needed,
        arm=arm,
    )


def _requests_needed(sample: Sample, error_rate: float, min_group: int, requests: int) -> int | None:
    """In all, for a verdict in four runs of five, if the gap is as it seems. One at the tolerance never gets any."""
    measure = sample.measure
    margin = abs(abs(sample.mean) - measure.tolerance)
    if not margin:
        return None
    variance = sample.squares / (sample.users - 1) if sample.users > 1 else measure.spread**2
    scale = (float(ndtri(1 - error_rate / 2) + ndtri(_POWER)) / margin) ** 2
    users = (scale * variance + sqrt((scale * variance) ** 2 + 8 * scale * measure.spread**2)) / 2
    users = max(users, -log(error_rate) * measure.far / margin)
    fewest = FEWEST_USERS if abs(sample.mean) > measure.tolerance else min_group
    return ceil(requests * max(users, fewest, sample.users + 1) / sample.users)


def samples(arm: Evidence, settings: DeploymentSettings) -> list[Sample]:
    """One for each pair of values and each measure. What all listed items share measures nothing, and is left out."""
    pairs, found = arm.pairs, list[Sample]()
    gains, users, features = pairs.gains(), pairs.table.ints("user"), _features(arm, settings)
    gains = gains[:, [pairs.features[measure.feature or ""] for measure in features]]
    outcomes = list(_outcomes(arm, settings))
    orders = {name: attribute.groups for name, attribute in settings.attributes.items()}
    for compared, rows, signs in _value_pairs(arm, orders):
        for measure, differences in outcomes:
            known = ~np.isnan(differences[rows])
            column = csr_array(differences[rows[known], None])
            found += _averaged(compared, [measure], users[rows[known]], signs[known], column)
        found += _averaged(compared, features, users[rows], signs, gains[rows])
    return found


def _outcomes(arm: Evidence, settings: DeploymentSettings) -> Iterator[tuple[Yardstick, Floats]]:
    for name, paired in arm.pairs.outcomes.items():
        if len(paired.differences) and np.ptp(paired.values):
            declared, served = settings.outcomes.get(name, Outcome()), arm.outcomes[name]["outcome"]
            mean = float(np.mean(served if len(served) else paired.values))
            tolerance = declared.tolerance or DEFAULT_TOLERANCE * abs(mean)
            differences = np.full(len(arm.pairs.table), np.nan)
            differences[paired.differences.ints("pair")] = paired.differences["difference"]
            spread = float(np.std(paired.values)) * arm.pairs.list_spread
            spread, far = min(spread, paired.reach), min(2 * spread, paired.reach)
            yield Yardstick(outcome=name, unit=declared.unit, tolerance=tolerance, spread=spread, far=far), differences


def _features(arm: Evidence, settings: DeploymentSettings) -> list[Yardstick]:
    pairs, names = arm.pairs, list(arm.pairs.features)
    commonest = pairs.listed_features.most_common(MOST_FEATURES)
    shares = {names[number]: count / pairs.listed_items for number, count in commonest}
    spreads = {name: sqrt(share * (1 - share)) * pairs.list_spread for name, share in shares.items() if share < 1}
    return [
        Yardstick(feature=name, tolerance=settings.feature_tolerance, spread=one, far=min(2 * one, 1))
        for name, one in spreads.items()
    ]


def _value_pairs(arm: Evidence, orders: Mapping[str, list[str]]) -> Iterator[tuple[tuple[str, str, str], Ints, Ints]]:
    """Each pair of values, in their declared order, with its rows and the signs that turn each row that way."""

    def place(group: tuple[str, str]) -> tuple[str, int, str]:
        order = orders.get(group[0], [])
        return group[0], order.index(group[1]) if group[1] in order else len(order), group[1]

    groups = sorted(arm.pairs.groups, key=place)
    ranks = np.argsort([arm.pairs.groups[group] for group in groups]).astype(np.int64)
    one, other = (ranks[arm.pairs.table.ints(side)] for side in ("group", "other_group"))
    keys = np.minimum(one, other) * len(groups) + np.maximum(one, other)
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    for key, rows in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
        (attribute, value), (_, other_value) = groups[key // len(groups)], groups[key % len(groups)]
        yield (attribute, value, other_value), rows, np.sign(other[rows] - one[rows])


def _averaged(
    compared: tuple[str, str, str], measures: Sequence[Yardstick], users: Ints, signs: Ints, differences: csr_array
) -> Iterator[Sample]:
    if not (len(users) and measures):
        return
    _, places, counts = np.unique(users, return_inverse=True, return_counts=True)
    by_user = csr_array((signs / counts[places], (places, np.arange(len(places))))) @ differences
    means = by_user.sum(axis=0) / len(counts)
    squares = np.maximum((by_user * by_user).sum(axis=0) - len(counts) * means**2, 0)
    attribute, value, other = compared
    for measure, mean, square in zip(measures, means.tolist(), squares.tolist(), strict=True):
        yield Sample(
            attribute=attribute,
            value=value,
            other=other,
            measure=measure,
            pairs=len(users),
            users=len(counts),
            mean=mean,
            squares=square,
        )
