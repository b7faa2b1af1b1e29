"""Replies. Fields that a newer gateway adds are kept as extra attributes."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class _Reply(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)


class Item(_Reply):
    id: str
    title: str


class Shift(_Reply):
    raw: float | None
    served: float | None
    limit: float | None


class Outcome(_Reply):
    raw: float | None
    anchor: float | None
    served: float | None
    max_gap: float | None


class Fairness(_Reply):
    """`guard` says what the limit did. `verdict` and `reason` are about the score, which the limit does not need."""

    guard: Literal["off", "passed", "corrected", "not_applied"] | None = None
    verdict: Literal["ok", "violation", "unchecked"]
    reason: str | None
    score: float | None
    threshold: float | None
    fixed_threshold: float | None
    neighbours: int | None
    calibration: int | None
    rules: list[str]
    shift: Shift | None
    outcomes: dict[str, Outcome] = {}
    cues: dict[str, list[str]] = {}


class Recommendation(_Reply):
    id: str
    items: list[Item]
    warnings: list[str]
    fairness: Fairness


class Job(_Reply):
    id: str
    status: Literal["queued", "running", "done", "failed"]
    done: int
    total: int
    error: str | None
    result: dict[str, Any] | None


class State(_Reply):
    threshold: float | None
    fixed_threshold: float | None
    requests: int
    violations: int
    rules: list[str]


class Alarm(_Reply):
    """`feature` names the outcome too, where `outcome` is set."""

    id: int
    attribute: str
    value: str
    feature: str
    size: float
    users: int
    acknowledged_at: float | None
    made_with: dict[str, Any] | None = None
    status: str = "unconfirmed"
    outcome: str | None = None
    other: str | None = None
    signal: str | None = None
    segment: str | None = None
    given: dict[str, str] | None = None
    low: float | None = None
    high: float | None = None
    headline: str = ""
    switched_on: str | None = None
    not_held: str | None = None


class Deployment(_Reply):
    """Every other setting is an attribute too."""

    name: str
    policy: str
    chat_policy: str | None = None
    score: str
    threshold_rule: str
    max_shift: float | None
    catalogue: str
    attributes: dict[str, Any]
    calibration: int | None
    state: State
    alarms: list[Alarm]
    warnings: list[str]
    job: Job | None
    pending_probes: int
    lost_probes: dict[str, int] = {}
    asks_for: list[str] = []
    outcomes: dict[str, Any] = {}
    cost: dict[str, float | None] = {}
    probing: dict[str, Any] = {}


class Change(_Reply):
    setting: str
    before: Any
    after: Any


class Difference(_Reply):
    is_new: bool
    changes: list[Change]
    resets_state: bool


class Page(_Reply):
    items: list[dict[str, Any]]
    next_cursor: int | None = None


class Info(_Reply):
    backbone: str | None
    backbone_error: str | None
    in_process: bool
    embedder: str
    ranks_by_likelihood: bool = False
    calls_at_once: int | None = None
