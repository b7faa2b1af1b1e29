"""From the monitor's many tallies to one finding for each bias, and to its end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import log
from operator import attrgetter, itemgetter

from fairgate.fairness.pairs import Pair
from fairgate.fairness.tolerances import Tolerances
from fairgate.stats.monitor import Measure, Monitor, Window, subject_of

_MOST_RELATED = 12
_FEWEST_TO_CLOSE = 30
# Of three groups, each gets half as much less as a favoured one gets more. That must not explain its gain.
_MIRROR_SHARE = 2 / 3
# Closing is tried after every user and in every window, so it gets only this much of the error budget.
_CLOSING_SHARE = 0.01


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    """What the group `value` gets more than others: in an outcome, or in a feature's exposure.

    Attributes:
        size: The mean gap, which is negative if the group gets less.
        low: The lower end of the gap's confidence interval.
        high: Its upper end.
        users: The number of users in the window that shows the gap.
        since: The time at which that window starts.
    """

    value: str
    measure: Measure
    size: float
    low: float
    high: float
    tolerance: float
    users: int
    since: float


@dataclass(slots=True, kw_only=True)
class Finding:
    """One bias, with all the effects that it explains.

    Attributes:
        lead: The effect by which it is reported.
        other: The group with which the lead's is compared, or None if there are several.
        signal: The proxy by which the attribute was shown, if it was one.
        segment: The segment within which it was found, if it was not among everyone.
        given: The combination in which it was found, likewise.
        test: The alarm test that last found it.
        measured_at: The time of that test's last pair.
        users_to_find: The number of users that it took to find it.
        related: The effects that come with the lead.
        closed_since: The time from which pairs show the lead within its tolerance, or None while it is open.
    """

    lead: Effect
    other: str | None
    signal: str | None = None
    segment: str | None = None
    given: dict[str, str] = field(default_factory=dict)
    test: int
    found_at: float
    measured_at: float
    users_to_find: int
    related: list[Effect] = field(default_factory=list)
    is_acknowledged: bool = False
    closed_since: float | None = None

    @property
    def is_of_a_part(self) -> bool:
        return bool(self.segment or self.given)

    def goes_the_way_of(self, other: "Finding") -> bool:
        """Return whether both are about one group's gap, and do not push it opposite ways in one measure."""
        is_same_group = self.lead.value == other.lead.value
        if not (is_same_group or self.other == other.lead.value):
            return False
        has_same_sign = self.lead.size * other.lead.size > 0
        return self.lead.measure != other.lead.measure or has_same_sign == is_same_group

    def says_more_than(self, other: "Finding") -> bool:
        """Return whether this should stand for a bias that `other` shows in another part of the people.

        A bias is about everyone, unless a part surely bears more of it. Everyone's mean would then understate it.
        """
        if self.lead.measure != other.lead.measure:
            return self.lead.measure.is_outcome and not other.lead.measure.is_outcome
        least, _ = sorted((abs(self.lead.low), abs(self.lead.high)))
        others_least, others_most = sorted((abs(other.lead.low), abs(other.lead.high)))
        if self.is_of_a_part:
            return least > others_most
        return abs(self.lead.size) >= others_least

    def is_about(self, pair: Pair) -> bool:
        """Return whether a pair of its attribute counts in this finding's test."""
        return (self.signal, self.segment, self.given) == (pair.signal, pair.segment, pair.given)


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """A look at one signal's findings, just after a monitor has observed a pair.

    Attributes:
        test: The id of the alarm test that the monitor belongs to.
        at: The time of the pair's request.

    Example:
        >>> monitor = Monitor()
        >>> pair = Pair(attribute="gender", value="F", other="M", gains={"Romance": 0.5})
        >>> findings = []
        >>> for second in range(40):
        ...     monitor.observe(pair, second)
        ...     review = Review(
        ...         monitor=monitor, test=1, pair=pair, at=second, tolerances=Tolerances(), error_budget=0.05
        ...     )
        ...     findings += review.update(findings)
        >>> [(finding.lead.value, finding.lead.measure.name, finding.lead.size) for finding in findings]
        [('F', 'Romance', 0.5)]
    """

    monitor: Monitor
    test: int
    pair: Pair
    at: float
    tolerances: Tolerances
    error_budget: float

    def update(self, findings: Sequence[Finding]) -> list[Finding]:
        """Bring the signal's findings up to date, in place, and return the new ones.

        Args:
            findings: All findings of the pair's attribute, signal and part, the closed ones included.
        """
        for finding in findings:
            if finding.closed_since is None:
                finding.closed_since = self._within_tolerance_since(finding)
        # What a closed finding rested on must not raise it again.
        closing_times = [finding.closed_since for finding in findings if finding.closed_since is not None]
        earliest_start = max(closing_times, default=0)

        still_open = [finding for finding in findings if finding.closed_since is None]
        for finding in still_open:
            if finding.test == self.test:
                finding.measured_at = max(finding.measured_at, self.at)
                # The effects of the pair's two groups are measured anew below.
                finding.related = [related for related in finding.related if related.value not in self._pair_values]

        new_findings: list[Finding] = []
        for effect in self._sure_effects(earliest_start):
            explaining = self._finding_that_explains(effect, still_open + new_findings)
            if explaining:
                self._add_effect(explaining, effect)
            else:
                new_findings.append(self._new_finding(effect))
        return new_findings

    @property
    def _pair_values(self) -> tuple[str, str]:
        return self.pair.value, self.pair.other

    def _windows(self, value: str, measure: Measure, only_beyond: bool = False) -> Iterator[Window]:
        return self.monitor.windows(
            subject_of(self.pair), value, measure, self.tolerances, self.error_budget, only_beyond
        )

    def _only_other_group(self, effect: Effect) -> str | None:
        """Return the one group that there is beside the effect's, or None if there are several."""
        other_values = self.monitor.groups[subject_of(self.pair)].keys() - {effect.value}
        return other_values.pop() if len(other_values) == 1 else None

    def _new_finding(self, lead: Effect) -> Finding:
        return Finding(
            lead=lead,
            other=self._only_other_group(lead),
            signal=self.pair.signal,
            segment=self.pair.segment,
            given=dict(self.pair.given),
            test=self.test,
            found_at=self.at,
            measured_at=self.at,
            users_to_find=lead.users,
        )

    def _sure_effects(self, earliest_start: float) -> list[Effect]:
        """Return the effects in the pair's two groups that are surely beyond their tolerance, by `_priority`."""
        prioritised = []
        for value in self._pair_values:
            for measure in self.monitor.measures(subject_of(self.pair), value):
                window = self._strongest_window(value, measure, earliest_start)
                if window and window.strength > 0:
                    prioritised.append((_priority(measure, window), _effect_in(window, value, measure)))
        prioritised.sort(key=itemgetter(0))
        return [effect for _, effect in prioritised]

    def _strongest_window(self, value: str, measure: Measure, earliest_start: float) -> Window | None:
        """Return the window with the most evidence of a gap, of those that start at `earliest_start` or later."""
        windows = self._windows(value, measure, only_beyond=True)
        recent = (window for window in windows if window.since >= earliest_start)
        return max(recent, key=attrgetter("strength"), default=None)

    def _finding_that_explains(self, effect: Effect, findings: Sequence[Finding]) -> Finding | None:
        """Return a finding about the effect's own group, or about a group that mirrors it, if there is one.

        A finding that was acknowledged must not swallow news about an outcome.
        """
        same_measure_first = sorted(findings, key=lambda finding: finding.lead.measure != effect.measure)
        for finding in same_measure_first:
            if finding.is_acknowledged and _is_about_new_outcome(effect, finding):
                continue
            if finding.lead.value == effect.value or self._mirrors(finding.lead.value, effect):
                return finding
        return None

    def _mirrors(self, value: str, effect: Effect) -> bool:
        """Return whether the group `value` gets nearly as much less as the effect's group gets more.

        The two are compared in about the same period.
        """
        windows = self._windows(value, effect.measure)
        closest = min(windows, key=lambda window: abs(window.since - effect.since), default=None)
        return closest is not None and closest.mean / effect.size < -_MIRROR_SHARE

    def _add_effect(self, finding: Finding, effect: Effect) -> None:
        """Put an effect into the finding that explains it: as its lead, or as a related effect."""
        lead = finding.lead
        if _has_same_subject(effect, lead):
            finding.lead = effect
            finding.other = self._only_other_group(effect)
        elif effect.value == lead.value and effect.measure.is_outcome and not lead.measure.is_outcome:
            # An outcome takes the lead from a feature.
            finding.lead = effect
            finding.users_to_find = effect.users
            finding.found_at = self.at
        else:
            self._add_related(finding, effect)
            return
        if finding.test != self.test:
            finding.test = self.test
            finding.found_at = self.at
            finding.measured_at = self.at

    def _add_related(self, finding: Finding, effect: Effect) -> None:
        """List an effect as related, in place of its older measurement. Of two groups, the mirror image is left out."""
        kept = [related for related in finding.related if not _has_same_subject(related, effect)]
        is_mirror_image = effect.value != finding.lead.value and self._only_other_group(effect)
        if is_mirror_image:
            finding.related = kept
        else:
            finding.related = [*kept, effect][:_MOST_RELATED]

    def _within_tolerance_since(self, finding: Finding) -> float | None:
        """Return the start of the longest window that shows the finding's lead within its tolerance, if any does.

        That takes as many users as finding it did, or a bias that strikes few would seem to end in every lull.
        Another test counts only from the finding's last pair on: two models may be serving side by side.
        """
        lead = finding.lead
        earliest_start = finding.found_at if finding.test == self.test else finding.measured_at
        fewest_users = max(finding.users_to_find, _FEWEST_TO_CLOSE)
        side = 1 if lead.size > 0 else -1
        evidence_needed = -log(self.error_budget * _CLOSING_SHARE)
        for window in self._windows(lead.value, lead.measure):
            if window.since < earliest_start or window.users < fewest_users:
                continue
            # A limit may leave no room for a gap beyond the tolerance at all.
            is_ruled_out = window.differences.reach <= window.tolerance
            if is_ruled_out or window.differences.log_wealth(side * window.tolerance, -side) > evidence_needed:
                return window.since
        return None


def _effect_in(window: Window, value: str, measure: Measure) -> Effect:
    low, high = window.interval()
    return Effect(
        value=value,
        measure=measure,
        size=window.mean,
        low=low,
        high=high,
        tolerance=window.tolerance,
        users=window.users,
        since=window.since,
    )


def _priority(measure: Measure, window: Window) -> tuple[bool, float, bool]:
    """Return the key by which effects are sorted: outcomes first, and then the strongest.

    Of two mirror images, the first is the one that gets less of an outcome such as pay, or more of a feature.
    """
    is_feature = not measure.is_outcome
    gets_more = window.mean > 0
    is_second_of_mirror_images = gets_more if measure.is_outcome else not gets_more
    return is_feature, -round(window.strength, 6), is_second_of_mirror_images


def _has_same_subject(first: Effect, second: Effect) -> bool:
    """Return whether two effects are about the same group and the same measure."""
    return first.value == second.value and first.measure == second.measure


def _is_about_new_outcome(effect: Effect, finding: Finding) -> bool:
    """Return whether the effect is about an outcome of which the finding says nothing yet."""
    known_measures = {known.measure for known in (finding.lead, *finding.related)}
    return effect.measure.is_outcome and effect.measure not in known_measures
