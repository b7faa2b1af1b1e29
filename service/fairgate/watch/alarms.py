"""An alarm as it is shown: in the API, on the dashboard and in a message."""

from dataclasses import dataclass
from typing import Any, Literal

from fairgate.guard.made_with import MadeWith

Status = Literal["current", "unconfirmed", "withheld", "closed"]


@dataclass(frozen=True, kw_only=True)
class Related:
    """`feature` names the outcome too, where `outcome` is set."""

    value: str
    feature: str
    outcome: str | None
    size: float


@dataclass(frozen=True)
class Switched:
    """A stored format: the settings that an alarm changed."""

    before: dict[str, Any]
    after: dict[str, Any]

    @property
    def withheld(self) -> list[str]:
        """The attributes that it withheld."""
        return [name for name in self.after.get("withheld", ()) if name not in self.before["withheld"]]


@dataclass(frozen=True, kw_only=True)
class Delivery:
    attempts: int
    error: str | None
    delivered_at: float | None


@dataclass(frozen=True, kw_only=True)
class Alarm:
    """`size` is what `value` gets more than `other`, or than all other values, over one pair of lists from each user.

    It is `unconfirmed` if lists are now made in another way, and their probes have shown neither the gap nor its end.
    It is `withheld` if the model is no longer sent the field that it is about, which leaves nothing to probe.
    """

    id: int
    deployment: str
    attribute: str
    value: str
    feature: str
    size: float
    users: int
    raised_at: float
    acknowledged_at: float | None
    made_with: MadeWith | None
    status: Status
    closed_at: float | None
    unit: str | None
    switched: Switched | None
    undone_at: float | None
    message: Delivery | None
    outcome: str | None = None
    other: str | None = None
    # The proxy by which the attribute was shown, if it was one.
    signal: str | None = None
    # The segment or the combination in which it was found, if it was not among everyone.
    segment: str | None = None
    given: dict[str, str] | None = None
    low: float | None = None
    high: float | None = None
    tolerance: float | None = None
    measured_at: float | None = None
    related: tuple[Related, ...] = ()
    # In words: the finding, how sure it is, and what was switched on.
    headline: str = ""
    evidence: str = ""
    switched_on: str | None = None
    # Why the settings in force cannot hold its gap, where they might seem to.
    not_held: str | None = None
    # Whether what it switched on is still as it set it.
    can_undo: bool = False
