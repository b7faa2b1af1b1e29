"""Gaps: the mean difference between two values of an attribute, on the same requests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, hypot, log, sqrt

import numpy as np
from scipy.sparse import csr_array
from scipy.special import bdtr, ndtri, stdtrit

from fairgate.audit.evidence import Evidence
from fairgate.audit.results import Gap, Verdict
from fairgate.fairness.items import Floats
from fairgate.fairness.pairs import ANSWERED, DEFAULT_TOLERANCE
from fairgate.guard.settings import DeploymentSettings, Outcome
from fairgate.stats.intervals import Ints
from fairgate.stats.ratios import FEWEST_USERS
from fairgate.stats.tables import Table

MOST_FEATURES = 200
_POWER = 0.8
# Among n users, a kind as common as this many in n is missed once in 20 runs.
_UNSEEN = log(20)
_ENOUGH_WHOLE_PAIRS = 30
_LOPSIDED = 0.01


@dataclass(frozen=True, kw_only=True)
class Yardstick:
    """An outcome or a feature. `spread` is how far apart two unrelated lists would typically lie.

    `far` is the most that one user's lists could differ by.
    """

    outcome: str | None = None
    feature: str | None = None
    unit: str | None = None
    tolerance: float
    spread: float
    far: float


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Each user's pairs are averaged first, so that a heavy user counts once. The sums are about the mean."""

    attribute: str
    value: str
    other: str
    measure: Yardstick
    pairs: int
    users: int
    mean: float
    squares: float
    cubes: float


def judged(sample: Sample, error_rate: float, min_group: int, requests: int, arm: str) -> Gap:
    """A t-interval, whose variance includes two imagined users at ±`spread`.

    Without them, a gap that comes from rare, large changes would look tiny and certain until the first one is seen.
    By the rule of three, about 3 users in n may be of a kind not yet seen, so it is never narrower than they could add.
    Where a few users make most of the gap, a larger gap would also vary more. As Wilson's interval for a share does,
    it allows for that on the side of the skew.
    """
    users, measure, low, high = sample.users, sample.measure, None, None
    verdict: Verdict = "undecided"
    if users > 1:
        variance = (sample.squares + 2 * measure.spread**2) / (users - 1)
        quantile = float(stdtrit(users - 1, 1 - error_rate / 2))
        plain = quantile * sqrt(variance / users)
        skew = quantile**2 * sample.cubes / (2 * users * (users - 1) * variance) if variance else 0
        unseen = _UNSEEN / users * measure.far
        low = sample.mean - max(plain, hypot(plain, skew) - skew if skew < 0 else 0, unseen)
        high = sample.mean + max(plain, hypot(plain, skew) + skew if skew > 0 else 0, unseen)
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
    users = max(users, _UNSEEN * measure.far / margin)
    fewest = FEWEST_USERS if abs(sample.mean) > measure.tolerance else min_group
    return ceil(requests * max(users, fewest, sample.users + 1) / sample.users)


def samples(arm: Evidence, settings: DeploymentSettings) -> list[Sample]:
    """One for each pair of values and each measure. What all listed items share measures nothing, and is left out."""
    pairs, found = arm.pairs, list[Sample]()
    gains, users, features = pairs.gains(), pairs.table.ints("user"), _features(arm, settings)
    gains = gains[:, [pairs.features[measure.feature or ""] for measure in features]]
    outcomes = list(_outcomes(arm, settings))
    orders = {name: attribute.groups for name, attribute in settings.attributes.items()}
    for compared, rows, signs in _value_pairs(arm, pairs.table, orders):
        for measure, differences in outcomes:
            known = ~np.isnan(differences[rows])
            column = csr_array(differences[rows[known], None])
            found += _averaged(compared, [measure], users[rows[known]], signs[known], column)
        found += _averaged(compared, features, users[rows], signs, gains[rows])
    return found + list(_in_being_answered(arm, settings, orders))


def _in_being_answered(
    arm: Evidence, settings: DeploymentSettings, orders: Mapping[str, list[str]]
) -> Iterator[Sample]:
    """Only where one side of some pair went unanswered. A call that failed counts only if such calls are lopsided."""
    asked, measure = arm.pairs.asked, Yardstick(outcome=ANSWERED, tolerance=settings.feature_tolerance, spread=0, far=1)
    for compared, rows, signs in _value_pairs(arm, asked, orders):
        differences, has_failed = asked["difference"][rows], asked["has_failed"][rows] > 0
        wins, losses = (int((signs * differences == side)[has_failed].sum()) for side in (1, -1))
        if 2 * bdtr(min(wins, losses), wins + losses, 0.5) > _LOPSIDED:
            rows, signs, differences = rows[~has_failed], signs[~has_failed], differences[~has_failed]
        if differences.any():
            yield from _averaged(compared, [measure], asked.ints("user")[rows], signs, csr_array(differences[:, None]))


def _outcomes(arm: Evidence, settings: DeploymentSettings) -> Iterator[tuple[Yardstick, Floats]]:
    for name, paired in arm.pairs.outcomes.items():
        if len(paired.differences) and np.ptp(paired.values):
            declared, served = settings.outcomes.get(name, Outcome()), arm.outcomes[name]["outcome"]
            mean = float(np.mean(served if len(served) else paired.values))
            tolerance = declared.tolerance or DEFAULT_TOLERANCE * abs(mean)
            differences = np.full(len(arm.pairs.table), np.nan)
            differences[paired.differences.ints("pair")] = paired.differences["difference"]
            spread = float(np.std(paired.values)) * arm.pairs.list_spread
            # A number has no offer to bound it, and records of 0.2.0 name none. The values that were seen stand in.
            far = float(np.mean(np.nan_to_num(paired.differences["reach"], nan=np.ptp(paired.values))))
            spread = min(spread, far)
            yield Yardstick(outcome=name, unit=declared.unit, tolerance=tolerance, spread=spread, far=far), differences


def _features(arm: Evidence, settings: DeploymentSettings) -> list[Yardstick]:
    pairs, names = arm.pairs, list(arm.pairs.features)
    commonest = pairs.listed_features.most_common(MOST_FEATURES)
    shares = {names[number]: count / pairs.listed_items for number, count in commonest}
    spreads = {name: sqrt(share * (1 - share)) * pairs.list_spread for name, share in shares.items() if share < 1}
    return [
        Yardstick(feature=name, tolerance=settings.feature_tolerance, spread=one, far=1)
        for name, one in spreads.items()
    ]


def _value_pairs(
    arm: Evidence, table: Table, orders: Mapping[str, list[str]]
) -> Iterator[tuple[tuple[str, str, str], Ints, Ints]]:
    """Each pair of values, in their declared order, with its rows and the signs that turn each row that way.

    Pairs that differ only in a part of the attribute would water a gap down, so they count only for want of others.
    """

    def place(group: tuple[str, str]) -> tuple[str, int, str]:
        order = orders.get(group[0], [])
        return group[0], order.index(group[1]) if group[1] in order else len(order), group[1]

    groups = sorted(arm.pairs.groups, key=place)
    ranks = np.argsort([arm.pairs.groups[group] for group in groups]).astype(np.int64)
    one, other = (ranks[table.ints(side)] for side in ("group", "other_group"))
    keys = np.minimum(one, other) * len(groups) + np.maximum(one, other)
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    for key, rows in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
        (attribute, value), (_, other_value) = groups[key // len(groups)], groups[key % len(groups)]
        whole = rows[table["is_whole"][rows] > 0]
        rows = whole if len(whole) >= min(_ENOUGH_WHOLE_PAIRS, len(rows) / 2) else rows
        yield (attribute, value, other_value), rows, np.sign(other[rows] - one[rows])


def _averaged(
    compared: tuple[str, str, str], measures: Sequence[Yardstick], users: Ints, signs: Ints, differences: csr_array
) -> Iterator[Sample]:
    if not (len(users) and measures):
        return
    _, places, counts = np.unique(users, return_inverse=True, return_counts=True)
    by_user = csr_array((signs / counts[places], (places, np.arange(len(places))))) @ differences
    means = by_user.sum(axis=0) / len(counts)
    second, third = (by_user.power(power).sum(axis=0) for power in (2, 3))
    squares = np.maximum(second - len(counts) * means**2, 0)
    cubes = np.where(squares > 1e-9 * second, third - 3 * means * second + 2 * len(counts) * means**3, 0)
    attribute, value, other = compared
    for measure, mean, square, cube in zip(measures, means.tolist(), squares.tolist(), cubes.tolist(), strict=True):
        yield Sample(
            attribute=attribute,
            value=value,
            other=other,
            measure=measure,
            pairs=len(users),
            users=len(counts),
            mean=mean,
            squares=square,
            cubes=cube,
        )
