"""What each route answers. FastAPI checks replies against these, and publishes them in the OpenAPI document."""

from typing import Any, Generic, Literal, TypeVar

from msgspec.structs import asdict, fields
from pydantic import BaseModel, ConfigDict, Field, create_model, field_serializer

from fairgate.fairness.members import USER
from fairgate.guard.anchors.base import ShownPerson
from fairgate.guard.records.formats import Detail, Facts, GuardStatus, Judgement, Record
from fairgate.guard.settings import DeploymentSettings, Policy, Source
from fairgate.server.admin.costs import Cost, Probing
from fairgate.watch.alarms import Alarm
from fairgate.watch.decisions import CandidateDecision

T = TypeVar("T")


class Listing(BaseModel, Generic[T]):
    items: list[T]


class ServedItem(BaseModel):
    id: str
    title: str


class Shift(BaseModel):
    raw: float | None
    served: float | None
    limit: float | None


class Outcomes(BaseModel):
    raw: float | None
    anchor: float | None
    served: float | None
    max_gap: float | None


class Fairness(BaseModel):
    # It is missing only where an earlier release's answer is repeated.
    guard: GuardStatus | None = None
    verdict: Literal["ok", "violation", "unchecked"]
    reason: str | None
    score: float | None
    threshold: float | None
    fixed_threshold: float | None
    neighbours: int | None
    calibration: int | None
    rules: list[str]
    shift: Shift | None
    outcomes: dict[str, Outcomes] = {}
    cues: dict[str, list[str]] = {}


class Recommendation(BaseModel):
    id: str
    items: list[ServedItem]
    warnings: list[str]
    fairness: Fairness


class ChatRecommendation(Recommendation):
    served: Source


class ChatCompletion(BaseModel):
    """The backbone's completion as it wrote it, plus `fairgate`."""

    model_config = ConfigDict(extra="allow")

    fairgate: ChatRecommendation


class ListedModel(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ListedModel]


class ComparedAnswer(BaseModel):
    """`amounts` are its outcomes in their units."""

    titles: list[str]
    amounts: dict[str, str]


class ComparedList(BaseModel):
    """`own` is the model's answer before the limit, if there is one."""

    own: ComparedAnswer | None
    amounts: dict[str, str]
    attributes: dict[str, str]
    items: list[ServedItem]
    rules: list[str]
    shift_from_first: float
    outcomes: dict[str, float | None]
    text: str | None
    warnings: list[str]


class Health(BaseModel):
    status: Literal["ok", "degraded"]


class Readiness(Health):
    database: bool
    state: bool
    detail: str | None


class Info(BaseModel):
    role: str
    backbone: str | None
    backbone_error: str | None
    in_process: bool
    ranks_by_likelihood: bool
    calls_at_once: int | None
    embedder: str


class ListedCatalogue(BaseModel):
    name: str
    version: int
    embedder: str
    items: int


class UploadedCatalogue(BaseModel):
    name: str
    version: int
    changed: int


class Job(BaseModel):
    id: str
    kind: str
    deployment: str | None
    created_at: float
    status: Literal["queued", "running", "done", "failed"]
    done: int
    total: int
    error: str | None
    result: dict[str, Any] | None


class State(BaseModel):
    threshold: float | None
    fixed_threshold: float | None
    requests: int
    violations: int
    rules: list[str]


class Deployment(DeploymentSettings):
    model_config = ConfigDict(extra="ignore")

    name: str
    policy: Policy = Field(description="That of /recommend")
    chat_policy: Policy = Field(description="It differs from `policy` only while none is set")
    withholds_on_alarm: bool = Field(description="It is true while neither `policy` nor `on_alarm` is set")
    asks_for: list[Literal["own", "anchor"]]
    calibration: int | None
    state: State
    warnings: list[str]
    alarms: list[Alarm]
    job: Job | None
    pending_probes: int
    lost_probes: dict[str, int]
    cost: Cost
    probing: Probing

    @field_serializer("attributes", "outcomes")
    def _as_given(self, declared: dict[str, BaseModel]) -> dict[str, dict[str, Any]]:
        return {name: one.model_dump(exclude_none=True) for name, one in declared.items()}


_INTERNAL = (
    "judgement",
    "facts",
    "detail",
    "inline",
    "probes",
    "fingerprint",
    "anchor_key",
    "anchor_rest",
    "example",
    "anonymous",
    "clicked",
    "people",
    "shown",
    "asked",
    "listless",
    "written",
    "format",
    "settings_digest",
)
# A record shows these of its user among its own fields.
_OF_THE_USER = ("merits", "merits_masked", "merits_extracted", "merits_key")
_RECORD_FIELDS: dict[str, Any] = {
    field.encode_name: (
        dict[str, Outcomes] if field.name == "outcomes" else field.type,
        ... if part in (Record, Judgement) else None,
    )
    for part in (Record, Judgement, Facts, Detail)
    for field in fields(part)
    if field.name not in _INTERNAL
}
_RECORD_FIELDS |= {field.name: (field.type, None) for field in fields(ShownPerson) if field.name in _OF_THE_USER}
# The parts of a stored record, side by side. An erased one has only the fields that are required.
FlatRecord: Any = create_model("FlatRecord", erased=bool, guard=GuardStatus | None, **_RECORD_FIELDS)
WholeRecord = create_model("WholeRecord", __base__=FlatRecord, probes=list[FlatRecord], feedback=list[str] | None)
RecordPage = create_model("RecordPage", items=list[FlatRecord], next_cursor=int | None)
DecisionPage = create_model("DecisionPage", items=list[CandidateDecision], next_cursor=int | None)
FeedbackTaken = create_model("FeedbackTaken", id=str)
DeletedDeployment = create_model("DeletedDeployment", name=str)
QueuedJob = create_model("QueuedJob", job_id=str)


def flat(record: Record) -> dict[str, Any]:
    """Return a record as the API shows it, with the fields of all its parts side by side."""
    parts = filter(None, (record, record.judgement, record.facts, record.detail))
    shown = {name: value for part in parts for name, value in asdict(part).items() if name in _RECORD_FIELDS}
    if record.facts:
        shown["outcomes"] = {name: asdict(outcomes) for name, outcomes in record.facts.outcomes.items()}
    if record.detail:
        user = record.detail.shown_of(USER)
        shown |= {name: getattr(user, name) for name in _OF_THE_USER}
    return shown | {"pass": record.pass_, "erased": record.facts is None, "guard": record.guard}
