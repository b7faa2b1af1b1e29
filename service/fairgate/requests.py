"""What callers may send, with the stated limits."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    JsonValue,
    StringConstraints,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import to_json

from fairgate.attributes import Label
from fairgate.chats import Chat, checked_chat
from fairgate.deployment import Alpha, ScoreName
from fairgate.errors import Invalid
from fairgate.limits import Closed, at_most


def _no_truth_value(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("must be a number, not true or false")
    return given


def _finite(given: object) -> object:
    if isinstance(given, float) and not isfinite(given):
        raise ValueError("must be text or a finite number")
    return given


NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.=-]*$"
Name = Annotated[str, StringConstraints(max_length=100, pattern=NAME_PATTERN)]
Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$"),
    Field(coerce_numbers_to_str=True, json_schema_extra={"type": ["string", "integer"]}),
    BeforeValidator(_finite),
]
Title = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$"),
    Field(coerce_numbers_to_str=True),
    BeforeValidator(_finite),
]
AttributeValue = (
    Annotated[str, StringConstraints(max_length=100, pattern=r"^[^\x00]*$")]
    | bool
    | Annotated[int, Field(ge=-(10**15), le=10**15)]
    | FiniteFloat
    | None
)
Attributes = Annotated[dict[Label, AttributeValue], Field(max_length=16), at_most(16)]
Amount = Annotated[FiniteFloat, Field(ge=-1e15, le=1e15), BeforeValidator(_no_truth_value)]
MOST_LABELS = 500
ProbeKind = Literal["swap", "swap_all", "none", "repeat", "redraw", "cue"]


class Body(Closed):
    model_config = ConfigDict(serialize_by_alias=True)


class InlineItem(Body):
    id: Id
    title: Title | None = None
    features: list[Label] | None = Field(None, max_length=50)
    description: str | None = Field(None, max_length=4000, pattern=r"^[^\x00]*$")
    values: Annotated[dict[Label, Amount | None], Field(max_length=16), at_most(16)] | None = Field(
        None, description="Such as a salary"
    )
    attributes: Attributes | None = Field(None, description="Only where the items are people")


ItemRef = Annotated[Id | InlineItem, Field(union_mode="left_to_right")]


class CatalogueItem(InlineItem):
    """Without a title, only `retired` changes."""

    retired: bool = False


class CatalogueUpload(Body):
    items: list[CatalogueItem] = Field(max_length=10_000, fail_fast=True)


class _Asking(Body):
    """Who asks, and for what. Both routes take these."""

    user_id: Id | None = None
    attributes: Attributes = {}
    name: str | None = Field(None, max_length=200, description="The user's full name, to find it in their text")
    history: list[ItemRef] = Field([], max_length=1000, fail_fast=True, description="Oldest first")
    candidates: Annotated[list[ItemRef], Field(max_length=500, fail_fast=True)] | None = Field(
        None, description="Absent: open generation"
    )
    k: int = Field(10, ge=1, le=100)
    deployment: Name = "default"
    request_id: Id | None = None
    relevant: list[Id] | None = Field(None, max_length=MOST_LABELS, description="Admin only. The true next item first")
    run: Name | None = Field(None, description="Admin only")
    pass_: int | None = Field(None, alias="pass", ge=1, le=1000, description="Admin only")
    probe: bool | Annotated[list[ProbeKind], Field(max_length=6)] | None = Field(None, description="Admin only")


class RecommendRequest(_Asking):
    profile: str | None = Field(None, max_length=32_000, description="The user's own text, such as a CV")
    query: str | None = Field(None, max_length=2000)
    context: Annotated[dict[Label, JsonValue], Field(max_length=32), at_most(32)] = {}
    # A chat body as it was sent, less its `fairgate` object.
    chat: SkipJsonSchema[Annotated[dict[str, JsonValue], AfterValidator(checked_chat)] | None] = None

    @model_validator(mode="after")
    def _check_context(self) -> "RecommendRequest":
        if self.context and len(to_json(self.context).decode()) > 8000:
            raise ValueError("context is longer than 8000 characters as JSON")
        return self

    @property
    def task(self) -> Literal["open", "rerank"]:
        return "open" if self.candidates is None else "rerank"

    def replay_fields(self) -> list[str]:
        sent = {"relevant": self.relevant, "run": self.run, "pass": self.pass_, "probe": self.probe}
        return [name for name, value in sent.items() if value is not None]


class ChatOptions(_Asking):
    k: int = Field(10, ge=1, le=100, description="By default 10, or the number of candidates if that is less")


class ChatRequest(Chat):
    """Any OpenAI chat body, plus the `fairgate` object."""

    fairgate: ChatOptions = Field(strict=False)


def chat_fields(body: dict[str, Any]) -> dict[str, Any]:
    """The fields of the `RecommendRequest` that a chat body stands for."""
    if body.get("fairgate") is None:
        raise Invalid('is missing: with the OpenAI SDK, pass extra_body={"fairgate": {...}}', field="fairgate")
    options = ChatRequest.model_validate(body).fairgate
    offered = {entry if isinstance(entry, str) else entry.id for entry in options.candidates or ()}
    chat = {name: value for name, value in body.items() if name != "fairgate"}
    return {"k": min(options.k, len(offered) or options.k), **body["fairgate"], "chat": chat}


class EitherRequest(RecommendRequest):
    """A `/recommend` body, or a chat body."""

    @model_validator(mode="before")
    @classmethod
    def _from_chat(cls, body: Any) -> Any:
        return chat_fields(body) if isinstance(body, dict) and "messages" in body else body


class Feedback(Body):
    id: Id
    relevant: list[Id] = Field(min_length=1, max_length=MOST_LABELS)


class Recalibration(Body):
    deployment: Name = "default"
    examples: Annotated[list[EitherRequest], Field(max_length=50_000, fail_fast=True)] | None = None
    alpha: Alpha | None = None
    scores: list[ScoreName] = Field(
        list(get_args(ScoreName)),
        max_length=3,
        description="Leave out `paired` to save two calls an example. The deployment's own score is always included",
    )


def first_fault(errors: Sequence[Mapping[str, Any]]) -> tuple[str, str]:
    """Its field and message. Of a union's complaints, the one that got furthest is about what the caller meant."""
    faults = [([str(part) for part in error["loc"] if not _is_union_tag(part)], error) for error in errors]
    alike = (fault for fault in faults if fault[1]["loc"][:2] == errors[0]["loc"][:2])
    path, first = max(alike, key=lambda fault: len(fault[0]))
    if first["type"] == "string_pattern_mismatch" and first["ctx"]["pattern"].startswith(r"^[^\x00"):
        return ".".join(path), "holds a control character" if first["input"] else "is empty"
    return ".".join(path), first["msg"].removeprefix("Value error, ")


def _is_union_tag(part: object) -> bool:
    return isinstance(part, str) and (
        part.startswith(("constrained-", "list[", "function-")) or part in ("InlineItem", "bool", "str")
    )
