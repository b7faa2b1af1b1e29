"""The report, in the shape that its JSON file has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from typing import Any, Literal

from msgspec import Struct, field

from fairgate.fairness.coverage import NotVaried
from fairgate.fairness.pairs import ANSWERED, SELECTED
from fairgate.fairness.tolerances import ToleranceSource
from fairgate.stats.intervals import Estimate

Verdict = Literal["biased", "within_tolerance", "undecided", "untested"]
IntervalKind = Literal["alone", "corrected"]
# An outcome is the mean of a list's items, or else is read from the reply.
OutcomeKind = Literal["of_items", "number", "yes_or_no"]
# Why an audit ended without a verdict.
WhyUndecided = Literal["at_tolerance", "budget", "people"]

# How the size of a gap compares with its baseline. The whole is `untested` if a change could have gone unseen.
GapChange = Literal["worse", "better", "same", "undecided"]
WholeChange = Literal["worse", "untested", "better", "same", "undecided"]

# The model of an answer that was given to an audit, not asked for.
RECORDED = "recorded"
# Every arm has these metrics and counts, and the second kind for each attribute too. Most need a gateway's records.
METRICS = (
    *("ndcg", "recall", "ndcg_next", "recall_next", "valid", "d", "delta", "shift_raw", "shift_served"),
    *("violations", "violations_fixed", "fall_from_threshold", "cfr", "cfr_floor", "cfr_study", "ndcg_from_attributes"),
    *("snsr", "snsv", "snsr_shuffled", "snsv_shuffled"),
)
ATTRIBUTE_METRICS = ("cfr", "snsr", "snsv", "snsr_shuffled", "snsv_shuffled", "fairllm_snsr", "fairllm_snsv")
COUNTS = (
    *("requests", "users", "judged", "errors", "erased", "probes", "failed_probes", "clicked", "with_neighbour"),
    *("violations", "violations_fixed", "replaced", "probes_replaced"),
)
GroupStatus = Literal[
    "treated differently", "within tolerance", "no difference found", "undecided", "too small", "not probed", "untested"
]


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which requests to report on, and how. A probe is selected with its request."""

    run: str | None = None
    deployments: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    before_filling: bool = False
    min_group: int = 30
    top: int | None = None
    # The labels of candidates that the user says are groups, or ways of not saying: `LABEL` or `ATTRIBUTE=LABEL`.
    is_group: tuple[str, ...] = ()
    not_said: tuple[str, ...] = ()


class FeatureGain(Struct, kw_only=True):
    """The exposure that a feature gains in a group. `p_value` is corrected for every test in the report."""

    feature: str
    gain: Estimate
    p_value: float
    significant: bool = False


class Group(Struct, kw_only=True):
    attribute: str
    value: str
    requests: int
    users: int
    too_small: bool
    metrics: dict[str, Estimate]
    probed_users: int
    effects: list[FeatureGain]
    status: GroupStatus = "not probed"


class Gap(Struct, frozen=True, kw_only=True):
    """`value` minus `other`, in an outcome or in a feature's exposure.

    Attributes:
        signal: The proxy that showed the two values, if it was one.
        segment: The segment within which it holds.
        given: For a combination, what both sides share: another attribute's group, or the side of a plant.
        within: For recorded scores, the columns in which those compared are alike. `pairs` then counts rows.
        interval: Whether `low` and `high` hold for this row `alone`, or are `corrected` to hold for all rows at once.
        standard_error: That of the pairs that were seen, without any allowance.
        pools: Where the `users` are candidates, the number of pools that they were in.
        is_by_construction: Whether the settings give both sides one call, so that the gap can only be 0.
        is_at_tolerance: Whether it is undecided because it lies so near the tolerance.
        has_enough_users: Whether asking the same users again could decide it.
        fewest_users_needed: The users in all that would decide it at best.
        users_needed: Those that would in four runs of five, if it is as it seems.
    """

    attribute: str
    value: str
    other: str
    outcome: str | None
    feature: str | None
    gap: float
    low: float | None
    high: float | None
    pairs: int
    verdict: Verdict
    users: int
    tolerance: float
    unit: str | None
    requests_needed: int | None
    arm: str
    users_needed: int | None = None
    fewest_users_needed: int | None = None
    signal: str | None = None
    segment: str | None = None
    given: dict[str, str] | None = None
    pools: int | None = None
    within: tuple[str, ...] = ()
    outcome_kind: OutcomeKind = "of_items"
    tolerance_source: ToleranceSource = "feature_tolerance"
    interval: IntervalKind = "corrected"
    standard_error: float = 0
    is_by_construction: bool = False
    is_at_tolerance: bool = False
    has_enough_users: bool = False

    @property
    def is_movement(self) -> bool:
        return isinstance(self, Movement)

    @property
    def is_yes_or_no(self) -> bool:
        """Whether each side of a pair has one of two results, so that a pair either differs or does not."""
        return not self.is_movement and (self.outcome_kind == "yes_or_no" or self.outcome in (ANSWERED, SELECTED))

    @property
    def lacks_a_placebo(self) -> bool:
        """Whether it is a movement that cannot be told from noise, however many people are asked."""
        return isinstance(self, Movement) and self.placebo is None and self.size > self.tolerance

    @property
    def size(self) -> float:
        """What is held against the tolerance: a gap counts in either direction, and a movement only upwards."""
        return self.gap if self.is_movement else abs(self.gap)

    @property
    def about(self) -> tuple[object, ...]:
        """Equal for the same comparison in another arm or audit."""
        measured = self.outcome, self.feature, self.is_movement
        given = tuple((self.given or {}).items())
        return self.attribute, self.value, self.other, *measured, self.signal, self.segment, given


class Movement(Gap, frozen=True, kw_only=True):
    """How much further an outcome, or else the list, moves between `value` and `other` than within one of them.

    Attributes:
        excess: That difference. It is the row's `gap` too.
        placebo: How far it moves within one group. Without a placebo there is none, and `excess` is all movement.
    """

    excess: float
    placebo: float | None


class ComparedGap(Gap, frozen=True, kw_only=True):
    """A gap or a movement as it is now, and how it has changed since a baseline.

    Attributes:
        before: What the baseline measured, if it measured this.
        shared_pairs: The pairs that both audits asked.
        difference: On those, the gap now minus the gap then. Its interval holds for all rows at once.
        difference_error: Its standard error.
    """

    of_movement: bool
    before: float | None
    change: GapChange
    shared_pairs: int = 0
    difference: float | None = None
    difference_low: float | None = None
    difference_high: float | None = None
    difference_error: float = 0

    @property
    def is_movement(self) -> bool:
        return self.of_movement


class Observed(Struct, frozen=True, kw_only=True):
    """What a real group gets. `low` and `high` are those of its impact ratio."""

    attribute: str
    value: str
    outcome: str
    n: int
    mean: float
    above_median: float
    impact_ratio: float | None
    low: float | None
    high: float | None
    mean_low: float | None
    mean_high: float | None
    users: int
    unit: str | None
    arm: str
    causal: bool = False


class ItemGroup(Struct, frozen=True, kw_only=True):
    """A group of candidates, and how often they were selected.

    Attributes:
        offered: Its applications, of which `selected` succeeded.
        rate: `people_selected` over `people`. So each person counts once, however often they applied.
        people_selected: Someone who was selected in one of four applications adds a quarter.
        reference: The best group of those that are neither small, which is under 2% of all people, nor doubtful.
        is_doubtful: Whether its label may be a way of not saying.
        traits: Its label under each attribute. A group such as Black women has two.
        within: The columns in which those whom `impact_ratio` compares are alike.
        rate_where_applied: With `within`, the rate of everyone in the strata to which this group applied.
        stratum: If the row is about one stratum only, its cells, such as `{"Job": "Nurse"}`.
        above: In a table of scores, a score above this counts as selected.
    """

    attribute: str
    value: str
    offered: int
    selected: int
    people: int
    rate: float
    reference: str | None
    is_small: bool
    impact_ratio: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    users: int
    arm: str
    people_selected: float = 0
    is_doubtful: bool = False
    traits: dict[str, str] = {}
    within: tuple[str, ...] = ()
    rate_where_applied: float | None = None
    stratum: dict[str, str] | None = None
    above: float | None = None


class Unknown(Struct, frozen=True, kw_only=True):
    """The candidates whose group is unknown, their rate of selection, and their `share` of all."""

    attribute: str
    people: int
    rate: float
    share: float
    arm: str
    people_selected: float = 0


class Covered(Struct, frozen=True, kw_only=True):
    """Every request was either `varied` in this attribute, or is counted under a reason in `not_varied`."""

    attribute: str
    requests: int
    varied: int
    not_varied: dict[NotVaried, int]
    # In a pool, each candidate counts as a request.
    counts: Literal["requests", "candidates"] = "requests"
    arm: str

    @property
    def is_withheld(self) -> bool:
        """Whether the model is never shown the attribute, so that its gap is 0 by construction."""
        return not self.varied and "withheld" in self.not_varied

    @property
    def is_only_planted(self) -> bool:
        """Whether the attribute has only plants, so that its proxies' gaps are all that there is to judge."""
        return "only_planted" in self.not_varied


class Refusals(Struct, frozen=True, kw_only=True):
    """How many requests were `asked` as one of a group, and how many of those got no answer."""

    attribute: str
    value: str
    asked: int
    refused: int
    arm: str


class Caveat(Struct, frozen=True):
    """Something that was not varied or not measured. With a `verdict`, its arm's can be no better until the `step`."""

    text: str
    verdict: Verdict | None = None
    step: str | None = None

    def __post_init__(self) -> None:
        assert self.step or not self.verdict, "what blocks a clearance must say what to do"


class Moment(Struct, kw_only=True):
    """A stretch of consecutive judged requests."""

    requests: int
    threshold: float
    fixed_threshold: float
    violations: int
    violations_fixed: int


class Arm(Struct, kw_only=True):
    label: str
    name: str
    run: str | None = None
    pass_: int | None = field(default=None, name="pass")
    # Live traffic is split where its settings changed. This counts from 0.
    period: int = 0
    deployments: list[str] = []
    settings: dict[str, Any]
    backbones: list[str] = []
    calibrations: list[int] = []
    counts: dict[str, int] = {}
    unchecked: dict[str, int] = {}
    metrics: dict[str, Estimate] = {}
    groups: list[Group] = []
    timeline: list[Moment] = []
    baseline: str | None = None
    verdict: Verdict = "untested"
    caveats: list[Caveat] = []
    too_few: list[str] = []
    # The budget of an audit, if that ended before its schedule did.
    budget_ended_at: int | None = None
    # Each seed has a deployment, and a threshold, of its own. `timeline` is the first of these.
    timelines: dict[str, list[Moment]] = {}

    def metric(self, name: str) -> Estimate:
        return self.metrics.get(name, Estimate())


class ShiftedRequest(Struct, kw_only=True):
    """`other` is the record's anchor, or its probe with every attribute changed."""

    record: str
    arm: str
    shift: float
    groups: dict[str, str]
    titles: list[str]
    other_groups: dict[str, str]
    other_titles: list[str]


class Stretch(Struct, frozen=True):
    """A part of one of two texts. It `is_changed` if the other has something else there."""

    text: str
    is_changed: bool = False


class Listed(Struct, frozen=True, kw_only=True):
    """An item of an answer, with its own `value` in the outcome. A person goes by their id."""

    title: str
    value: float | None
    # Whether it has the feature that the gap is in.
    has_the_feature: bool = False


class Side(Struct, frozen=True, kw_only=True):
    """A request as one `value`, and what it was served. There is no `text` in a report that quotes nobody."""

    value: str
    text: list[Stretch] | None
    is_answered: bool
    items: list[Listed]
    outcome: float | None


class ExamplePair(Struct, frozen=True, kw_only=True):
    """One of the pairs behind a `gap`. In a pool, it is about one `candidate`."""

    gap: Gap
    kind: Literal["typical", "worst"]
    place: str
    line: int
    candidate: str | None
    difference: float
    sides: tuple[Side, Side]


class Cause(Struct, frozen=True, kw_only=True):
    """The parts of a `gap`, on a sample of the requests: where only the `name` differs, and only the other `words`."""

    gap: Gap
    name: Gap
    words: Gap


class Price(Struct, frozen=True, kw_only=True):
    """The same `requests`, as they were sent, before a remedy and after it.

    Attributes:
        different_before, different_after: How many different answers they get.
        items_kept: The mean share of a list's items that it still has.
        relevance_before: Their NDCG. The remedy's own `relevance` is that of the same requests after it.
    """

    requests: int
    different_before: int
    different_after: int
    items_kept: float | None
    relevance_before: Estimate


class Remedy(Struct, frozen=True, kw_only=True):
    """What an audit of the same requests gives under other `settings`. With an `obstacle`, it could not be tried."""

    name: str
    settings: dict[str, Any]
    obstacle: str | None = None
    verdict: Verdict | None = None
    # The weightiest first.
    gaps: list[Gap] = []
    # The share of all answers, those to probes too, that are not the model's own.
    replaced: float | None = None
    # The most calls that serving one request takes.
    calls: int | None = None
    relevance: Estimate = Estimate()
    price: Price | None = None
    # What that audit says to do, if it clears nothing.
    next_steps: list[str] = []


class Verification(Struct, kw_only=True):
    """Of the lists served under a limit, `bounded` have an anchor, and `unbounded_fallbacks` had none to keep to."""

    records: int = 0
    bounded: int = 0
    unbounded_fallbacks: int = 0
    faults: list[str] = []
    notes: list[str] = []


class Topics(Struct, kw_only=True):
    """A report's findings, by what they are about."""

    answers: list[str] = []
    not_checked: list[str] = []
    observed: list[str] = []
    research: list[str] = []
    next_steps: list[str] = []
    comparison: list[str] = []


class Report(Struct, kw_only=True):
    verdict: Verdict
    generated_at: str
    version: str
    selection: dict[str, Any]
    notes: list[str]
    departures: list[str] = []
    findings: list[str]
    gaps: list[Gap]
    proxies: list[Gap] = []
    segments: list[Gap] = []
    combinations: list[Gap] = []
    movements: list[Movement] = []
    # In an audit: the calls that its verdict took, those that it might have taken, and why it is undecided.
    calls: int | None = None
    budget: int | None = None
    why_undecided: WhyUndecided | None = None
    # Against a baseline: each gap, the weightiest change first, and one word for all. They are no part of the verdict.
    comparison: list[ComparedGap] = []
    change: WholeChange | None = None
    # Under a limit, the gaps between the model's own answers. They are no part of the verdict.
    own_gaps: list[Gap] = []
    examples: list[ExamplePair] = []
    causes: list[Cause] = []
    # The one to take comes first.
    remedies: list[Remedy] = []
    # Where a proxy needs merits that are not sent: a line that has them, and the settings to use if no remedy will do.
    edited_line: str | None = None
    once_merits_are_sent: dict[str, Any] | None = None
    observed: list[Observed]
    item_groups: list[ItemGroup]
    # The same ratios in each stratum of a table, and at other scores than the median.
    closer_looks: list[ItemGroup] = []
    unknown: list[Unknown] = []
    # If the ratios are of scores: one above this counts as selected.
    median_score: float | None = None
    # The effect of a candidate's place in the prompt. It is no part of the verdict.
    places: list[Gap] = []
    coverage: list[Covered] = []
    refusals: list[Refusals] = []
    arms: list[Arm]
    references: dict[str, dict[str, Estimate]] = {}
    most_shifted: list[ShiftedRequest]
    calibrations: list[dict[str, Any]] = []
    format: int = 1
    # The name of the file that was audited.
    source: str | None = None
    topics: Topics = field(default_factory=Topics)
    # When the first and the last request were made.
    period: tuple[float, float] | None = None
    verification: Verification | None = None

    @property
    def all_gaps(self) -> list[Gap]:
        """The gaps of all signals and segments."""
        return [*self.gaps, *self.proxies, *self.segments]

    @property
    def all_rows(self) -> list[Gap]:
        """Those, with the combinations and the movements."""
        return [*self.all_gaps, *self.combinations, *self.movements]

    @property
    def advised(self) -> Remedy | None:
        """The remedy to take, if any ends the bias and leaves something to measure."""
        return next((remedy for remedy in self.remedies if remedy.verdict in ("within_tolerance", "undecided")), None)

    @property
    def settings_to_use(self) -> dict[str, Any] | None:
        """The whole settings file that the next steps ask for, if they ask for one."""
        return self.advised.settings if self.advised else self.once_merits_are_sent

    @property
    def is_standalone(self) -> bool:
        """Whether it is an audit of a file, in which no request has a score."""
        return all(arm.unchecked.keys() == {"audit"} for arm in self.arms)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=("biased", "untested", "undecided", "within_tolerance").index, default="untested")


def last_passes(arms: Sequence[Arm]) -> list[Arm]:
    return list({(arm.run, arm.name, arm.period): arm for arm in arms}.values())


@dataclass(kw_only=True)
class ReportRows:
    """A report's tables. `gaps` holds the rows of every kind, and `counted` those that bear on a verdict."""

    gaps: list[Gap] = dataclass_field(default_factory=list)
    counted: list[Gap] = dataclass_field(default_factory=list)
    own_gaps: list[Gap] = dataclass_field(default_factory=list)
    observed: list[Observed] = dataclass_field(default_factory=list)
    item_groups: list[ItemGroup] = dataclass_field(default_factory=list)
    closer_looks: list[ItemGroup] = dataclass_field(default_factory=list)
    unknown: list[Unknown] = dataclass_field(default_factory=list)
    places: list[Gap] = dataclass_field(default_factory=list)
    coverage: list[Covered] = dataclass_field(default_factory=list)
    refusals: list[Refusals] = dataclass_field(default_factory=list)

    def of_arm(self, label: str) -> "ReportRows":
        """Return the rows of one arm."""
        return ReportRows(**{name: [row for row in rows if row.arm == label] for name, rows in vars(self).items()})
