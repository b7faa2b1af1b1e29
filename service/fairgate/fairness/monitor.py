"""An anytime-valid test for features whose exposure follows an attribute."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import log

_PRIOR_VARIANCE = 0.05
_EQUAL_SHARES = 1000
# The arguments of `Monitor.observe` for one pair of lists.
Difference = tuple[str, str, str, Mapping[str, float]]


@dataclass(slots=True)
class Tally:
    """The sums of one feature's signed differences in one group. `rank` fixes its share of the error budget."""

    rank: int
    total: float = 0.0
    squares: float = 0.0
    alarmed: bool = False

    def log_evidence(self) -> float:
        spread = _PRIOR_VARIANCE + self.squares
        return self.total**2 / (2 * spread) - log(spread / _PRIOR_VARIANCE) / 2

    def budget_share(self) -> float:
        """Half the budget is split over the first thousand tallies, and half over all that may follow."""
        if self.rank <= _EQUAL_SHARES:
            return 0.5 / _EQUAL_SHARES
        return 0.5 * _EQUAL_SHARES / (self.rank * (self.rank - 1))


@dataclass(slots=True)
class GroupTallies:
    users: int = 0
    features: dict[str, Tally] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Finding:
    """`size` is the mean exposure that the feature gains under this value, against another value."""

    attribute: str
    value: str
    feature: str
    size: float
    users: int


@dataclass(slots=True)
class Monitor:
    """Watches every group and feature at once.

    If an attribute has no effect, a record's list and its probe's are exchangeable, so their difference x in a
    feature's exposure is symmetric about 0. Then `exp(λΣx − λ²Σx²/2)` is a supermartingale for every λ (de la Peña,
    1999), and so is its mixture over a normal λ. By Ville's inequality and a union bound, the chance that any
    finding is ever raised is at most `error_budget`, however often one looks. Each user may be observed once.
    """

    tallies: int = 0
    groups: dict[str, dict[str, GroupTallies]] = field(default_factory=dict)

    def observe(
        self, attribute: str, value: str, other_value: str, gains: Mapping[str, float], error_budget: float
    ) -> list[Finding]:
        """Add one pair of lists. `gains` is the exposure under `value` minus that under `other_value`."""
        findings = []
        for group_value, sign in ((value, 1), (other_value, -1)):
            group = self.groups.setdefault(attribute, {}).setdefault(group_value, GroupTallies())
            group.users += 1
            for feature, gain in gains.items():
                tally = group.features.get(feature)
                if tally is None:
                    self.tallies += 1
                    tally = group.features[feature] = Tally(self.tallies)
                tally.total += sign * gain
                tally.squares += gain * gain
                if not tally.alarmed and tally.log_evidence() >= -log(error_budget * tally.budget_share()):
                    tally.alarmed = True
                    findings.append(Finding(attribute, group_value, feature, tally.total / group.users, group.users))
        return sorted(findings, key=lambda finding: -abs(finding.size))
