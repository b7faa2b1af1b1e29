"""A sample of differences: what it compares, what it measures, and its mean."""

from dataclasses import dataclass

from fairgate.audit.results import OutcomeKind
from fairgate.fairness.tolerances import ToleranceSource
from fairgate.stats.clustered import ClusteredMean


@dataclass(frozen=True, kw_only=True)
class Scale:
    """What is measured, and how large its differences can be.

    Attributes:
        outcome: The outcome's name. There is none for a feature, or for the movement of a list.
        feature: The feature whose exposure is measured.
        is_movement: Whether the differences are excesses over a placebo, which count only upwards.
        is_a_share: Whether no difference can lie beyond ±1.
        tolerance: The gap that matters.
        spread: How far apart the answers of two unrelated people typically lie.
        reach: The most that one person's answers could differ by.
    """

    outcome: str | None = None
    outcome_kind: OutcomeKind = "of_items"
    feature: str | None = None
    is_movement: bool = False
    is_a_share: bool = False
    unit: str | None = None
    tolerance: float
    tolerance_source: ToleranceSource = "feature_tolerance"
    spread: float
    reach: float


@dataclass(frozen=True, kw_only=True)
class Compared:
    """`value` minus `other`, of one attribute.

    Attributes:
        signal: The proxy that shows the two values, if it is one.
        segment: The segment within which they are compared.
        given: For a combination, the other attribute or the plant that both sides share, with its value.
        within: For recorded scores, the columns in which those compared are alike.
    """

    attribute: str
    value: str
    other: str
    signal: str | None
    segment: str | None = None
    given: tuple[str, str] | None = None
    within: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The differences behind one row of a report.

    Attributes:
        pools: Where the people are candidates, the number of their pools.
        placebo: For a movement, the mean distance within a group. There is none if no placebo was asked.
        is_by_construction: Whether the settings gave both sides of every pair one and the same call.
    """

    compared: Compared
    scale: Scale
    estimate: ClusteredMean
    pairs: int
    people: int
    pools: int | None = None
    placebo: float | None = None
    is_by_construction: bool = False
