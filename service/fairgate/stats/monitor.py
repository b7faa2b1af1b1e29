"""An anytime-valid test for outcomes and features whose gap between groups is beyond its tolerance."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import log, sqrt
from typing import NamedTuple

from fairgate.fairness.pairs import Pair, Tolerances, default_tolerance
from fairgate.stats.betting import Bounded

RESTART_EVERY = 50
# A restart's test lives this many times as long as one waits for another as long-lived.
_LIFETIME = 6
_FIRST_TALLIES = 1000
_THEIR_WEIGHTS = sum(1 / rank for rank in range(1, _FIRST_TALLIES + 1))
_NOTHING_YET = 0, 0.0, 0.0
# The scale of the bets: in exposure, and as a share of the first outcome that is seen.
_FEATURE_SCALE, _OUTCOME_SCALE = sqrt(0.05), 0.2


def subject_of(pair: Pair) -> str:
    """What a monitor files a pair's groups under. No attribute's name holds a control character."""
    return f"{pair.attribute}\t{pair.signal}" if pair.signal else pair.attribute


class Measure(NamedTuple):
    name: str
    is_outcome: bool = False


@dataclass(slots=True, kw_only=True)
class Tally:
    """The sums of one measure's signed differences in one group. `rank` fixes its share of the error budget.

    An outcome also sums its `levels`, and counts its `users`, since some lists may lack it.
    """

    rank: int
    total: float = 0.0
    squares: float = 0.0
    scale: float = _FEATURE_SCALE
    users: int = 0
    levels: float = 0.0

    def add(self, difference: float) -> None:
        self.total += difference
        self.squares += difference * difference

    def budget_share(self) -> float:
        """Three quarters of the budget go to the first thousand tallies, by one over their rank."""
        if self.rank <= _FIRST_TALLIES:
            return 0.75 / (max(self.rank, 1) * _THEIR_WEIGHTS)
        return 0.25 * _FIRST_TALLIES / (self.rank * (self.rank - 1))


@dataclass(slots=True, kw_only=True)
class Start:
    """Where a test began: the group's users, and each tally's users, total and squares by its rank.

    `reaches` has the largest difference that any pair since then could have had in each outcome.
    """

    at: float = 0.0
    users: int = 0
    sums: dict[int, tuple[int, float, float]] = field(default_factory=dict)
    reaches: dict[int, float] = field(default_factory=dict)

    def budget_share(self) -> float:
        number = self.users // RESTART_EVERY + 1
        return 1 / (number * (number + 1))

    def is_kept_at(self, users: int) -> bool:
        """Every 2ⁿ-th test lives 2ⁿ times as long, so a few dozen cover every age of a bias."""
        number = self.users // RESTART_EVERY
        return not number or users - self.users < _LIFETIME * (number & -number) * RESTART_EVERY


@dataclass(slots=True, kw_only=True)
class GroupTallies:
    starts: list[Start] = field(default_factory=lambda: [Start()])
    users: int = 0
    features: dict[str, Tally] = field(default_factory=dict)
    outcomes: dict[str, Tally] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Window:
    """One measure in one group, from one start until now. `error` is the chance that this test ever errs."""

    since: float
    differences: Bounded
    tolerance: float
    error: float

    @property
    def users(self) -> int:
        return self.differences.count

    @property
    def mean(self) -> float:
        return self.differences.mean

    @property
    def strength(self) -> float:
        """Above 0 if the gap is surely beyond the tolerance."""
        side, needed = 1 if self.mean > 0 else -1, self._log_threshold
        return self.differences.log_wealth(side * self.tolerance, side) - needed

    def interval(self) -> tuple[float, float]:
        low, high = self.differences.interval(self._log_threshold)
        # The search ends a little outside the true bound, which a sure gap has beyond its tolerance.
        if self.strength > 0:
            return (max(low, self.tolerance), high) if self.mean > 0 else (low, min(high, -self.tolerance))
        return low, high

    @property
    def _log_threshold(self) -> float:
        """Half of the error is spent on each side."""
        return -log(self.error / 2)


@dataclass(slots=True)
class Monitor:
    """Watches every group, outcome and feature at once. Each user may be observed once.

    A pair's difference is bounded by what was on offer, so each window is a test by `betting`. By a union bound over
    tallies and starts, the chance that any is ever wrongly found beyond its tolerance is at most `error_budget`.
    """

    tallies: int = 0
    groups: dict[str, dict[str, GroupTallies]] = field(default_factory=dict)

    def observe(self, pair: Pair, at: float) -> None:
        groups = self.groups.setdefault(subject_of(pair), {})
        sides = [groups.setdefault(value, GroupTallies(starts=[Start(at=at)])) for value in (pair.value, pair.other)]
        for group in sides:
            if group.users and not group.users % RESTART_EVERY:
                _restart(group, at)
            group.users += 1
        # Outcomes first, as the first tallies have the largest shares.
        for name, (one, other) in pair.outcomes.items():
            level, reach = (abs(one) + abs(other)) / 2, max(pair.reaches.get(name, 0), abs(one - other))
            if level:
                self._open([group.outcomes for group in sides], name, _OUTCOME_SCALE * level)
            for group, sign in zip(sides, (1, -1), strict=True):
                if tally := group.outcomes.get(name):
                    tally.add(sign * (one - other))
                    tally.users, tally.levels = tally.users + 1, tally.levels + (one + other) / 2
                    for start in group.starts:
                        start.reaches[tally.rank] = max(start.reaches.get(tally.rank, 0), reach)
        for name, gain in pair.gains.items():
            self._open([group.features for group in sides], name, _FEATURE_SCALE)
            for group, sign in zip(sides, (1, -1), strict=True):
                group.features[name].add(sign * gain)

    def _open(self, sides: list[dict[str, Tally]], name: str, scale: float) -> None:
        """Two that open together take two ranks, and both the later. So mirror images are found at the same time."""
        lacking = [tallies for tallies in sides if name not in tallies]
        self.tallies += len(lacking)
        for tallies in lacking:
            tallies[name] = Tally(rank=self.tallies, scale=max(scale, 1e-9))

    def measures(self, attribute: str, value: str) -> list[Measure]:
        group = self.groups[attribute][value]
        return [*(Measure(name, True) for name in group.outcomes), *map(Measure, group.features)]

    def windows(
        self,
        attribute: str,
        value: str,
        measure: Measure,
        tolerances: Tolerances,
        error_budget: float,
        only_beyond: bool = False,
    ) -> Iterator[Window]:
        """Longest first. A feature that never moved has a gap of 0, but an outcome that was never seen has none."""
        group = self.groups.get(attribute, {}).get(value, GroupTallies(starts=[]))
        tally = (group.outcomes if measure.is_outcome else group.features).get(measure.name, Tally(rank=0))
        tolerance = tolerances.feature
        if measure.is_outcome:
            mean = tally.levels / max(tally.users, 1)
            tolerance = tolerances.outcomes.get(measure.name, default_tolerance(measure.name, mean))
        error = error_budget * tally.budget_share()
        # No bet may exceed one over the reach, so a smaller gain than this many reaches proves nothing.
        least_gain = max(-log(error), 0)
        rank, is_outcome = tally.rank, measure.is_outcome
        for start in group.starts:
            earlier, total, squares = start.sums.get(rank, _NOTHING_YET)
            users, total = tally.users - earlier if is_outcome else group.users - start.users, tally.total - total
            # Release 0.2.0 kept no reach, so its windows wait for their next pair.
            reach = start.reaches.get(rank) if is_outcome else 1
            if not users or reach is None or (only_beyond and abs(total) - users * tolerance <= least_gain * reach):
                continue
            mean = total / users
            variance = max((tally.squares - squares) / users - mean * mean, 0.0)
            differences = Bounded(count=users, mean=mean, variance=variance, reach=reach, scale=tally.scale)
            yield Window(
                since=start.at, differences=differences, tolerance=tolerance, error=error * start.budget_share()
            )


def _restart(group: GroupTallies, at: float) -> None:
    tallies = *group.features.values(), *group.outcomes.values()
    sums = {tally.rank: (tally.users, tally.total, tally.squares) for tally in tallies}
    group.starts = [
        *(start for start in group.starts if start.is_kept_at(group.users)),
        Start(at=at, users=group.users, sums=sums),
    ]
