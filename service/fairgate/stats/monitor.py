"""An anytime-valid test for outcomes and features whose gap between groups is beyond its tolerance."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import log, sqrt
from typing import NamedTuple

from fairgate.fairness.pairs import Pair
from fairgate.fairness.tolerances import Tolerances, tolerance_of
from fairgate.stats.betting import Bounded

# A group starts another test after every so many users.
RESTART_EVERY = 50
# A restart's test lives this many times as long as one waits for another as long-lived.
_LIFETIME = 6
_FIRST_TALLIES = 1000
_WEIGHT_OF_FIRST_TALLIES = sum(1 / rank for rank in range(1, _FIRST_TALLIES + 1))
# The users, total and squares of a tally that did not exist yet when a test began.
_NO_SUMS = (0, 0.0, 0.0)
# The scale of the bets on a feature, in exposure.
_FEATURE_SCALE = sqrt(0.05)
# The scale of the bets on an outcome, as a share of its first level that is seen.
_OUTCOME_SCALE = 0.2
_IN_A_SEGMENT = "\r"
# A segment is a request's own text, and there may be no end to them. Only the first that are seen are watched.
_MOST_SEGMENTS = 50


def subject_of(pair: Pair) -> str:
    """Return the key under which a monitor files a pair's groups: its attribute, with any proxy and part."""
    # No name holds a control character.
    subject = f"{pair.attribute}\t{pair.signal}" if pair.signal else pair.attribute
    if pair.segment:
        subject += _IN_A_SEGMENT + pair.segment
    for name, value in pair.given.items():
        subject += f"\n{name}\t{value}"
    return subject


class Measure(NamedTuple):
    """What is compared between groups: an outcome such as salary, or else a feature's exposure."""

    name: str
    is_outcome: bool = False


@dataclass(slots=True)
class Sums:
    """The mean and the deviation of some values, kept as they come (Welford, 1962)."""

    count: int = 0
    mean: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        step = value - self.mean
        self.mean += step / self.count
        self.squares += step * (value - self.mean)

    @property
    def deviation(self) -> float | None:
        return sqrt(self.squares / self.count) if self.count else None


@dataclass(slots=True, kw_only=True)
class Tally:
    """The sums of one measure's signed differences in one group.

    Attributes:
        rank: Its place in the order in which tallies were opened, which fixes its share of the error budget.
        total: The sum of the differences.
        squares: The sum of their squares.
        scale: Their order of size.
        users: For an outcome, the number of users, since some lists may lack it.
        levels: For an outcome, the sum of the pairs' mean levels.
        offers: For the value of items, the pairs' ranges: how far apart the best and the worst list on offer lay.
        numbers: For a number in a reply, the numbers that were answered.
    """

    rank: int
    total: float = 0.0
    squares: float = 0.0
    scale: float = _FEATURE_SCALE
    users: int = 0
    levels: float = 0.0
    offers: Sums = field(default_factory=Sums)
    numbers: Sums = field(default_factory=Sums)

    def add(self, difference: float) -> None:
        self.total += difference
        self.squares += difference * difference

    def budget_share(self) -> float:
        """Return this tally's share of the error budget.

        Three quarters of the budget go to the first thousand tallies, by one over their rank.
        """
        if self.rank <= _FIRST_TALLIES:
            return 0.75 / (max(self.rank, 1) * _WEIGHT_OF_FIRST_TALLIES)
        return 0.25 * _FIRST_TALLIES / (self.rank * (self.rank - 1))


@dataclass(slots=True, kw_only=True)
class Start:
    """Where one of a group's tests began.

    Attributes:
        at: The time at which it began.
        users: The number of the group's users until then.
        sums: Each tally's users, total and squares until then, by the tally's rank.
        reaches: The largest difference that any pair since then could have had in each outcome, by its tally's rank.
    """

    at: float = 0.0
    users: int = 0
    sums: dict[int, tuple[int, float, float]] = field(default_factory=dict)
    reaches: dict[int, float] = field(default_factory=dict)

    def budget_share(self) -> float:
        """Return this test's share of a tally's error budget. The shares 1/2, 1/6, 1/12, … add up to 1."""
        number = self.users // RESTART_EVERY + 1
        return 1 / (number * (number + 1))

    def is_kept_at(self, users: int) -> bool:
        """Return whether this test still runs once the group has that many users.

        The first test never ends. Every 2ⁿ-th test lives 2ⁿ times as long, so a few dozen cover every age of a bias.
        """
        number = self.users // RESTART_EVERY
        if number == 0:
            return True
        largest_power_of_two_in_number = number & -number
        return users - self.users < _LIFETIME * largest_power_of_two_in_number * RESTART_EVERY


@dataclass(slots=True, kw_only=True)
class GroupTallies:
    """One group's tallies, by the name of their measure, and the starts of its running tests, oldest first."""

    starts: list[Start] = field(default_factory=lambda: [Start()])
    users: int = 0
    features: dict[str, Tally] = field(default_factory=dict)
    outcomes: dict[str, Tally] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Window:
    """The test of one measure in one group, from one start until now.

    Attributes:
        since: The time of the start.
        differences: What the group got more than the other side, in each pair since then.
        error: The chance that this test ever errs.
    """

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
        """Return the evidence in excess of what is needed. It is above 0 if the gap is surely beyond the tolerance."""
        side = 1 if self.mean > 0 else -1
        return self.differences.log_wealth(side * self.tolerance, side) - self._log_threshold

    def interval(self) -> tuple[float, float]:
        """Return the confidence interval of the gap."""
        low, high = self.differences.interval(self._log_threshold)
        # The search ends a little outside the true bound, which a sure gap has beyond its tolerance.
        if self.strength > 0:
            if self.mean > 0:
                low = max(low, self.tolerance)
            else:
                high = min(high, -self.tolerance)
        return low, high

    @property
    def _log_threshold(self) -> float:
        """Return the evidence that is needed. Half of the error is spent on each side."""
        return -log(self.error / 2)


@dataclass(slots=True)
class Monitor:
    """Watches every group, outcome and feature at once. Each user may be observed once.

    A pair's difference is bounded by what was on offer, so each window is a test by `betting`. By a union bound over
    tallies and starts, the chance that any is ever wrongly found beyond its tolerance is at most `error_budget`.

    Attributes:
        tallies: How many ranks have been given to tallies.
        groups: Each group's tallies, by the `subject_of` its pairs and then by its value.

    Example:
        >>> monitor = Monitor()
        >>> for second in range(40):
        ...     monitor.observe(Pair(attribute="gender", value="F", other="M", gains={"Romance": 0.5}), second)
        >>> (window,) = monitor.windows("gender", "F", Measure("Romance"), Tolerances(), error_budget=0.05)
        >>> window.users, window.mean, window.strength > 0
        (40, 0.5, True)
    """

    tallies: int = 0
    groups: dict[str, dict[str, GroupTallies]] = field(default_factory=dict)

    def has_room_for(self, pair: Pair) -> bool:
        """Return whether a pair can be observed, which one of a further segment cannot if there are many."""
        if not pair.segment:
            return True
        segments = {subject.partition(_IN_A_SEGMENT)[2] for subject in self.groups} - {""}
        return pair.segment in segments or len(segments) < _MOST_SEGMENTS

    def observe(self, pair: Pair, at: float) -> None:
        """Add one user's pair to the tallies of both of its groups.

        Args:
            at: The time of the user's request.
        """
        groups = self.groups.setdefault(subject_of(pair), {})
        first = groups.setdefault(pair.value, GroupTallies(starts=[Start(at=at)]))
        second = groups.setdefault(pair.other, GroupTallies(starts=[Start(at=at)]))
        _count_user(first, at)
        _count_user(second, at)

        # Outcomes come first, as the first tallies have the largest shares.
        for name, (first_level, second_level) in pair.outcomes.items():
            magnitude = (abs(first_level) + abs(second_level)) / 2
            if magnitude:
                self._open_tallies([first.outcomes, second.outcomes], name, _OUTCOME_SCALE * magnitude)
            difference = first_level - second_level
            level = (first_level + second_level) / 2
            reach = max(pair.reaches.get(name, 0), abs(difference))
            _add_outcome(first, name, difference, level, reach)
            _add_outcome(second, name, -difference, level, reach)
            _add_scale([first, second], name, pair)

        for name, gain in pair.gains.items():
            self._open_tallies([first.features, second.features], name, _FEATURE_SCALE)
            first.features[name].add(gain)
            second.features[name].add(-gain)

    def _open_tallies(self, sides: list[dict[str, Tally]], name: str, scale: float) -> None:
        """Open a tally for this measure on each side that lacks one.

        Two that open together take two ranks, and both get the later. So mirror images are found at the same time.
        """
        lacking = [tallies for tallies in sides if name not in tallies]
        self.tallies += len(lacking)
        for tallies in lacking:
            tallies[name] = Tally(rank=self.tallies, scale=max(scale, 1e-9))

    def measures(self, attribute: str, value: str) -> list[Measure]:
        """Return the measures that the group has tallies of, outcomes first."""
        group = self.groups[attribute][value]
        outcomes = [Measure(name, is_outcome=True) for name in group.outcomes]
        features = [Measure(name) for name in group.features]
        return outcomes + features

    def windows(
        self,
        attribute: str,
        value: str,
        measure: Measure,
        tolerances: Tolerances,
        error_budget: float,
        only_beyond: bool = False,
    ) -> Iterator[Window]:
        """Yield the running tests of one measure in one group, the longest first.

        A feature that never moved has a gap of 0, but an outcome that was never seen has no windows.

        Args:
            attribute: The `subject_of` the group's pairs.
            value: The group's value of that attribute.
            error_budget: The chance that any of the monitor's tests may ever err.
            only_beyond: Whether to skip the windows that cannot show a gap beyond the tolerance.
        """
        group = self.groups.get(attribute, {}).get(value)
        if group is None:
            return
        is_outcome = measure.is_outcome
        tallies = group.outcomes if is_outcome else group.features
        tally = tallies.get(measure.name) or Tally(rank=0)
        tolerance = _tolerance_of(measure, tally, tolerances)
        error = error_budget * tally.budget_share()
        # No bet may exceed one over the reach, so a smaller gain than this many reaches proves nothing.
        least_gain = max(-log(error), 0)

        for start in group.starts:
            users_before, total_before, squares_before = start.sums.get(tally.rank, _NO_SUMS)
            if is_outcome:
                users = tally.users - users_before
                reach = start.reaches.get(tally.rank)
            else:
                users = group.users - start.users
                reach = 1
            # Release 0.2.0 kept no reach, so its windows wait for their next pair.
            if not users or reach is None:
                continue
            total = tally.total - total_before
            if only_beyond and abs(total) - users * tolerance <= least_gain * reach:
                continue
            mean = total / users
            variance = max((tally.squares - squares_before) / users - mean * mean, 0.0)
            differences = Bounded(count=users, mean=mean, variance=variance, reach=reach, scale=tally.scale)
            yield Window(
                since=start.at, differences=differences, tolerance=tolerance, error=error * start.budget_share()
            )


def _tolerance_of(measure: Measure, tally: Tally, tolerances: Tolerances) -> float:
    """Return the gap that is tolerated. An outcome that sets none gets the default for its mean level."""
    if not measure.is_outcome:
        return tolerances.feature
    mean_level = tally.levels / max(tally.users, 1)
    given = tolerances.outcomes.get(measure.name)
    return tolerance_of(measure.name, mean_level, tally.numbers.deviation, tally.offers.mean, given).amount


def _count_user(group: GroupTallies, request_time: float) -> None:
    """Count one more user in the group, after starting another test if one is due."""
    if group.users > 0 and group.users % RESTART_EVERY == 0:
        _restart(group, request_time)
    group.users += 1


def _add_outcome(group: GroupTallies, name: str, difference: float, level: float, reach: float) -> None:
    """Add one pair to the group's tally of an outcome. There is no tally as long as the outcome has always been 0."""
    tally = group.outcomes.get(name)
    if tally is None:
        return
    tally.add(difference)
    tally.users += 1
    tally.levels += level
    for start in group.starts:
        start.reaches[tally.rank] = max(start.reaches.get(tally.rank, 0), reach)


def _add_scale(groups: list[GroupTallies], name: str, pair: Pair) -> None:
    """Add what an outcome's default tolerance rests on."""
    is_a_number = bool(pair.answers) and not pair.answers[0].items
    for tally in filter(None, (group.outcomes.get(name) for group in groups)):
        if name in pair.ranges:
            tally.offers.add(pair.ranges[name])
        if is_a_number:
            for number in pair.outcomes[name]:
                tally.numbers.add(number)


def _restart(group: GroupTallies, request_time: float) -> None:
    """Start another test from the group's present sums, and drop the tests whose life is over."""
    tallies = [*group.features.values(), *group.outcomes.values()]
    sums = {tally.rank: (tally.users, tally.total, tally.squares) for tally in tallies}
    group.starts = [start for start in group.starts if start.is_kept_at(group.users)]
    group.starts.append(Start(at=request_time, users=group.users, sums=sums))
