"""The report, in the shape that its JSON file has."""

from typing import Any, Literal

from msgspec import Struct, field


class Estimate(Struct, frozen=True):
    """A figure with its 95% interval, from `n` observations of `users` users."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    users: int = 0


class Effect(Struct):
    """The exposure that a feature gains in a group. `p_value` is corrected for every test in the report."""

    feature: str
    gain: Estimate
    p_value: float
    significant: bool = False


class Group(Struct):
    attribute: str
    value: str
    requests: int
    users: int
    too_small: bool
    metrics: dict[str, Estimate]
    probed_users: int
    effects: list[Effect]
    status: Literal["treated differently", "no difference found", "too small", "not probed"] = "not probed"


class Moment(Struct):
    """A stretch of consecutive judged requests."""

    requests: int
    threshold: float
    fixed_threshold: float
    violations: int
    violations_fixed: int


class Arm(Struct):
    label: str
    name: str
    run: str | None
    pass_: int | None = field(name="pass")
    deployments: list[str]
    settings: dict[str, Any]
    backbones: list[str]
    calibrations: list[int]
    counts: dict[str, int]
    unchecked: dict[str, int]
    metrics: dict[str, Estimate]
    groups: list[Group]
    timeline: list[Moment]
    baseline: str | None = None

    def metric(self, name: str) -> Estimate:
        return self.metrics.get(name, Estimate())


class ShiftedRequest(Struct):
    """`other` is the record's anchor, or its probe with every attribute changed."""

    record: str
    arm: str
    shift: float
    groups: dict[str, str]
    titles: list[str]
    other_groups: dict[str, str]
    other_titles: list[str]


class Report(Struct):
    generated_at: str
    version: str
    selection: dict[str, Any]
    notes: list[str]
    departures: list[str]
    findings: list[str]
    arms: list[Arm]
    references: dict[str, dict[str, Estimate]]
    most_shifted: list[ShiftedRequest]
    calibrations: list[dict[str, Any]]
    format: int = 1
