"""From the monitor's many tallies to one finding for each bias, and to its end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import log

from fairgate.fairness.pairs import Pair, Tolerances
from fairgate.stats.monitor import Measure, Monitor, Window, subject_of

_MOST_RELATED = 12
_FEWEST_TO_CLOSE = 30
# Of three groups, each gets half as much less as a favoured one gets more. That must not explain its gain.
_MIRROR_SHARE = 2 / 3
# Closing is tried after every user and in every window, so it gets only this much of the error budget.
_CLOSING_SHARE = 0.01


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    """What the group `value` gets more than others: in an outcome, or in a feature's exposure."""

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
    """A bias: its `lead`, and the `related` effects that come with it. `other` is None if there are several.

    `test` is the alarm test that last found it, and `measured_at` that test's last pair. Pairs from `closed_since` on
    show the lead within its tolerance.
    """

    lead: Effect
    other: str | None
    signal: str | None = None
    test: int
    found_at: float
    measured_at: float
    users_to_find: int
    related: list[Effect] = field(default_factory=list)
    is_acknowledged: bool = False
    closed_since: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """A look at one signal, once the `monitor` of this `test` has observed a `pair` of a request made `at`."""

    monitor: Monitor
    test: int
    pair: Pair
    at: float
    tolerances: Tolerances
    error_budget: float

    def update(self, findings: Sequence[Finding]) -> list[Finding]:
        """Brings the signal's findings up to date, the closed ones included, and returns the new ones."""
        for finding in findings:
            if finding.closed_since is None:
                finding.closed_since = self._within_tolerance_since(finding)
        # What a closed finding rested on must not raise it again.
        after = max((one.closed_since for one in findings if one.closed_since is not None), default=0)
        standing, new = [one for one in findings if one.closed_since is None], list[Finding]()
        for finding in standing:
            if finding.test == self.test:
                finding.measured_at = max(finding.measured_at, self.at)
                finding.related = [one for one in finding.related if one.value not in self._values]
        for effect in self._effects(after):
            if owner := self._owner(effect, [*standing, *new]):
                self._join(owner, effect)
            else:
                new.append(
                    Finding(
                        lead=effect,
                        other=self._other(effect),
                        signal=self.pair.signal,
                        test=self.test,
                        found_at=self.at,
                        measured_at=self.at,
                        users_to_find=effect.users,
                    )
                )
        return new

    @property
    def _values(self) -> tuple[str, str]:
        return self.pair.value, self.pair.other

    def _windows(self, value: str, measure: Measure, only_beyond: bool = False) -> Iterator[Window]:
        return self.monitor.windows(
            subject_of(self.pair), value, measure, self.tolerances, self.error_budget, only_beyond
        )

    def _other(self, effect: Effect) -> str | None:
        others = self.monitor.groups[subject_of(self.pair)].keys() - {effect.value}
        return others.pop() if len(others) == 1 else None

    def _effects(self, after: float) -> list[Effect]:
        """Outcomes first, then the strongest. Of mirror images, the one that gets less pay, or more of a feature."""
        found = []
        for value in self._values:
            for measure in self.monitor.measures(subject_of(self.pair), value):
                windows = (one for one in self._windows(value, measure, only_beyond=True) if one.since >= after)
                if (window := max(windows, key=lambda one: one.strength, default=None)) and window.strength > 0:
                    size, (low, high) = window.mean, window.interval()
                    effect = Effect(
                        value=value,
                        measure=measure,
                        size=size,
                        low=low,
                        high=high,
                        tolerance=window.tolerance,
                        users=window.users,
                        since=window.since,
                    )
                    order = not measure.is_outcome, -round(window.strength, 6), (size > 0) == measure.is_outcome
                    found.append((order, effect))
        return [effect for _, effect in sorted(found, key=lambda entry: entry[0])]

    def _owner(self, effect: Effect, findings: Sequence[Finding]) -> Finding | None:
        """The finding that explains an effect. One that was acknowledged must not swallow news about an outcome."""
        for finding in sorted(findings, key=lambda one: one.lead.measure != effect.measure):
            known = {one.measure for one in (finding.lead, *finding.related)}
            is_news = finding.is_acknowledged and effect.measure.is_outcome and effect.measure not in known
            if not is_news and (finding.lead.value == effect.value or self._mirrors(finding.lead.value, effect)):
                return finding
        return None

    def _mirrors(self, value: str, effect: Effect) -> bool:
        """Whether, in about the same period, the group `value` gets nearly as much less as the effect's gets more."""
        windows = list(self._windows(value, effect.measure))
        window = min(windows, key=lambda one: abs(one.since - effect.since), default=None)
        return window is not None and window.mean / effect.size < -_MIRROR_SHARE

    def _join(self, finding: Finding, effect: Effect) -> None:
        lead = finding.lead
        if (effect.value, effect.measure) == (lead.value, lead.measure):
            finding.lead, finding.other = effect, self._other(effect)
        elif effect.value == lead.value and effect.measure.is_outcome and not lead.measure.is_outcome:
            finding.lead, finding.users_to_find, finding.found_at = effect, effect.users, self.at
        else:
            is_mirror = effect.value != lead.value and self._other(effect)
            others = [one for one in finding.related if (one.value, one.measure) != (effect.value, effect.measure)]
            finding.related = others if is_mirror else [*others, effect][:_MOST_RELATED]
            return
        if finding.test != self.test:
            finding.test, finding.found_at, finding.measured_at = self.test, self.at, self.at

    def _within_tolerance_since(self, finding: Finding) -> float | None:
        """It takes as many users as finding it did, or a bias that strikes few would seem to end in every lull.

        Another test counts only from the finding's last pair on: two models may be serving side by side.
        """
        lead, after = finding.lead, finding.found_at if finding.test == self.test else finding.measured_at
        side, needed = 1 if lead.size > 0 else -1, -log(self.error_budget * _CLOSING_SHARE)
        for window in self._windows(lead.value, lead.measure):
            is_long = window.since >= after and window.users >= max(finding.users_to_find, _FEWEST_TO_CLOSE)
            # A limit may leave no room for a gap beyond the tolerance at all.
            is_ruled_out = window.differences.reach <= window.tolerance
            if is_long and (is_ruled_out or window.differences.log_wealth(side * window.tolerance, -side) > needed):
                return window.since
        return None
