"""From pairs to samples: one for each two values, each measure, each signal and each segment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.special import bdtr

from fairgate.audit.evidence import segments
from fairgate.audit.evidence.differences import Differences
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.yardsticks import Compared, Sample, Yardstick
from fairgate.fairness.items import Floats
from fairgate.fairness.pairs import ANSWERED, SELECTED, default_tolerance
from fairgate.guard.settings import DeploymentSettings, Outcome
from fairgate.stats.intervals import Ints
from fairgate.stats.tables import Table

MOST_FEATURES = 200
_ENOUGH_WHOLE_PAIRS = 30
_LOPSIDED = 0.01


def samples(arm: Evidence, settings: DeploymentSettings) -> list[Sample]:
    """What all listed items share measures nothing, and is left out."""
    within = {name: arm.segments[name] for name in segments.measured(arm)}
    signals = (
        _Signal(arm=arm, settings=settings, name=name, pairs=pairs, segments=within)
        for name, pairs in ((None, arm.pairs), *arm.proxies.items())
    )
    found = [sample for signal in signals for sample in (*signal.of_answers(), *signal.of_being_answered())]
    return [*found, *arm.recorded_gaps]


def place_samples(arm: Evidence, settings: DeploymentSettings) -> list[Sample]:
    return list(_Signal(arm=arm, settings=settings, name=None, pairs=arm.places, segments={}).of_answers())


@dataclass(frozen=True, kw_only=True)
class _Signal:
    """The pairs of one proxy or, without a `name`, of the attributes themselves."""

    arm: Evidence
    settings: DeploymentSettings
    name: str | None
    pairs: Differences
    segments: dict[str, int]

    def of_answers(self) -> Iterator[Sample]:
        pairs, outcomes, features = self.pairs, list(self._outcomes()), self._features()
        gains = pairs.gains()[:, [pairs.features[measure.feature or ""] for measure in features]]
        users = pairs.table.ints("user")
        for compared, rows, signs in self._comparisons(pairs.table):
            for measure, differences in outcomes:
                known = ~np.isnan(differences[rows])
                its, turned = rows[known], signs[known] * differences[rows[known]]
                if measure.outcome == SELECTED and len(its) and not np.isnan(pairs.table["pool"][its]).any():
                    pools, reaches = pairs.table["pool"][its].astype(np.int64), pairs.table["pool_reach"][its]
                    yield _of_candidates(compared, measure, turned, users[its], pools, float(reaches.mean()))
                else:
                    yield from _averaged(compared, [measure], users[its], signs[known], differences[its, None])
            if features:
                yield from _averaged(compared, features, users[rows], signs, gains[rows])

    def of_being_answered(self) -> Iterator[Sample]:
        """Only where one side of some pair went unanswered. Failed calls count only if they are lopsided."""
        asked = self.pairs.asked
        measure = Yardstick(outcome=ANSWERED, tolerance=self.settings.feature_tolerance, spread=0, far=1)
        for compared, rows, signs in self._comparisons(asked):
            differences, has_failed = asked["difference"][rows], asked["has_failed"][rows] > 0
            wins, losses = (int((signs * differences == side)[has_failed].sum()) for side in (1, -1))
            if 2 * bdtr(min(wins, losses), wins + losses, 0.5) > _LOPSIDED:
                rows, signs, differences = rows[~has_failed], signs[~has_failed], differences[~has_failed]
            if differences.any():
                yield from _averaged(compared, [measure], asked.ints("user")[rows], signs, differences[:, None])

    def _outcomes(self) -> Iterator[tuple[Yardstick, Floats]]:
        for name, paired in self.pairs.outcomes.items():
            if len(paired.differences) and np.ptp(paired.values):
                declared, served = self.settings.outcomes.get(name, Outcome()), self.arm.outcomes[name]["outcome"]
                mean = float(np.mean(served if len(served) else paired.values))
                tolerance = declared.tolerance or default_tolerance(name, mean)
                differences = self.pairs.in_outcome(name)
                # A number has no offer to bound it, and records of 0.2.0 name none. The values that were seen stand in.
                far = float(np.mean(np.nan_to_num(paired.differences["reach"], nan=np.ptp(paired.values))))
                spread = min(float(np.std(paired.values)) * self.pairs.list_spread, far)
                yield (
                    Yardstick(outcome=name, unit=declared.unit, tolerance=tolerance, spread=spread, far=far),
                    differences,
                )

    def _features(self) -> list[Yardstick]:
        pairs, names = self.pairs, list(self.pairs.features)
        commonest = pairs.listed_features.most_common(MOST_FEATURES)
        shares = {names[number]: count / pairs.listed_items for number, count in commonest}
        spreads = {name: sqrt(share * (1 - share)) * pairs.list_spread for name, share in shares.items() if share < 1}
        tolerance = self.settings.feature_tolerance
        return [Yardstick(feature=name, tolerance=tolerance, spread=one, far=1) for name, one in spreads.items()]

    def _comparisons(self, table: Table) -> Iterator[tuple[Compared, Ints, Ints]]:
        """Each two values, in their declared order, with their rows and the signs that turn each row that way."""
        groups = sorted(self.pairs.groups, key=self._place)
        ranks = np.argsort([self.pairs.groups[group] for group in groups]).astype(np.int64)
        one, other = (ranks[table.ints(side)] for side in ("group", "other_group"))
        keys = np.minimum(one, other) * len(groups) + np.maximum(one, other)
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        for key, all_rows in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            (attribute, value), (_, other_value) = groups[key // len(groups)], groups[key % len(groups)]
            compared = Compared(attribute=attribute, value=value, other=other_value, signal=self.name)
            within = {name: all_rows[table["segment"][all_rows] == number] for name, number in self.segments.items()}
            for segment, rows in ((None, all_rows), *within.items()):
                rows = _whole(table, rows)
                yield replace(compared, segment=segment), rows, np.sign(other[rows] - one[rows])

    def _place(self, group: tuple[str, str]) -> tuple[str, int, str]:
        attribute, value = group
        order = self.settings.attributes[attribute].groups if attribute in self.settings.attributes else []
        return attribute, order.index(value) if value in order else len(order), value


def _whole(table: Table, rows: Ints) -> Ints:
    """Pairs that differ only in a part of the attribute would water a gap down, so they count for want of others."""
    whole: Ints = rows[table["is_whole"][rows] > 0]
    return whole if len(whole) >= min(_ENOUGH_WHOLE_PAIRS, len(rows) / 2) else rows


def _of_candidates(
    compared: Compared, measure: Yardstick, differences: Floats, people: Ints, pools: Ints, pool_reach: float
) -> Sample:
    """Each person counts once. One person's pairs hang together, and so do one pool's, whose candidates compete.

    The variance is clustered both ways (Cameron, Gelbach and Miller, 2011), and is at least that of either way alone.
    """
    (_, people, counts), pools = np.unique(people, return_inverse=True, return_counts=True), _numbered(pools)
    weights = 1 / counts[people] / len(counts)
    mean = float(weights @ differences)
    errors, pool_count = weights * (differences - mean), int(pools.max()) + 1
    by_person, by_pool, by_both = (
        np.bincount(by, errors) for by in (people, pools, _numbered(people * pool_count + pools))
    )
    one, other, both = (float(sums @ sums) for sums in (by_person, by_pool, by_both))
    units, leading = min(len(counts), pool_count), by_person if one > other else by_pool
    # As in `judged`: a few people, or a few pools, may be of a kind that is not yet seen.
    far = units * max(1 / len(counts), pool_reach / pool_count)
    return Sample(
        compared=compared,
        measure=replace(measure, far=far, spread=far / 2),
        pairs=len(differences),
        users=units,
        people=len(counts),
        pools=pool_count,
        mean=mean,
        squares=max(one + other - both, one, other) * units**2,
        cubes=float((leading**3).sum()) * units**3,
    )


def _numbered(keys: Ints) -> Ints:
    return np.unique(keys, return_inverse=True)[1]


def _averaged(
    compared: Compared, measures: Sequence[Yardstick], users: Ints, signs: Ints, differences: Floats | csr_array
) -> Iterator[Sample]:
    if not len(users):
        return
    _, places, counts = np.unique(users, return_inverse=True, return_counts=True)
    by_user: Any = csc_array((signs / counts[places], places, np.arange(len(places) + 1))) @ differences
    means = by_user.sum(axis=0) / len(counts)
    squared = by_user * by_user
    second, third = squared.sum(axis=0), (squared * by_user).sum(axis=0)
    squares = np.maximum(second - len(counts) * means**2, 0)
    cubes = np.where(squares > 1e-9 * second, third - 3 * means * second + 2 * len(counts) * means**3, 0)
    for measure, mean, square, cube in zip(measures, means.tolist(), squares.tolist(), cubes.tolist(), strict=True):
        yield Sample(
            compared=compared,
            measure=measure,
            pairs=len(users),
            users=len(counts),
            mean=mean,
            squares=square,
            cubes=cube,
        )
