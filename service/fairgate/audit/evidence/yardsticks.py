"""A sample of differences, what it compares, and what it is measured by."""

from dataclasses import dataclass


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
class Compared:
    """`value` minus `other`, as a proxy shows them if there is a `signal`, and within a `segment` if there is one."""

    attribute: str
    value: str
    other: str
    signal: str | None
    segment: str | None = None
    within: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Each user's pairs are averaged first, so that a heavy user counts once. The sums are about the mean."""

    compared: Compared
    measure: Yardstick
    pairs: int
    users: int
    mean: float
    squares: float
    cubes: float
    # Where these are given, `users` is the number of independent units: the fewer of the two, or of the strata.
    people: int | None = None
    pools: int | None = None
