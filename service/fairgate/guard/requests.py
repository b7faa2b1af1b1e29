"""What callers may send, with the stated limits."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import isfinite
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    InstanceOf,
    JsonValue,
    PlainValidator,
    StringConstraints,
    create_model,
    field_validator,
    model_validator,
)
from pydantic_core import to_json

from fairgate.common.errors import Invalid
from fairgate.common.sizes import Closed, at_most
from fairgate.fairness.attributes import Label, spell
from fairgate.fairness.edits import SIGNALS
from fairgate.fairness.items import ItemText
from fairgate.fairness.merits import LONGEST_MERITS
from fairgate.fairness.pairs import ORDER
from fairgate.guard.settings import Alpha, ScoreName
from fairgate.wires import WIRES
from fairgate.wires.base import Chat, Json, Wire


def _no_truth_value(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("must be a number, not true or false")
    return given


def _finite(given: object) -> object:
    if isinstance(given, float) and not isfinite(given):
        raise ValueError("must be text or a finite number")
    return given


def _short_enough(merits: object) -> object:
    if merits and len(to_json(merits).decode()) > LONGEST_MERITS:
        raise ValueError(f"are longer than {LONGEST_MERITS} characters as JSON")
    return merits


_LONGEST_ID = 200
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.=-]*$"
Name = Annotated[str, StringConstraints(max_length=100, pattern=NAME_PATTERN)]
Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=_LONGEST_ID, pattern=r"^[^\x00-\x1f]*$"),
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
Merits = Annotated[str | dict[str, JsonValue] | list[JsonValue] | None, AfterValidator(_short_enough)]
Amount = Annotated[FiniteFloat, Field(ge=-1e15, le=1e15), BeforeValidator(_no_truth_value)]
MOST_LABELS = 500
MOST_PEOPLE, LONGEST_POOL = 200, 1_000_000
_LONGEST_CHAT = 200_000
PROBE_KINDS = ("swap", "swap_all", "none", "repeat", "redraw", *SIGNALS, ORDER)
ProbeKind: Any = Literal[PROBE_KINDS]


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

    def text(self, known: ItemText | None) -> ItemText | None:
        """What this leaves out stays as it is `known`. `None` if that leaves it without a title."""
        old, values, attributes = known or ItemText(self.id, ""), self.values, self.attributes
        if not (title := " ".join((self.title or "").split()) or old.title):
            return None
        return ItemText(
            id=self.id,
            title=title,
            features=old.features if self.features is None else tuple(dict.fromkeys(self.features)),
            description=old.description if self.description is None else " ".join(self.description.split()),
            values=old.values if values is None else {name: one for name, one in values.items() if one is not None},
            attributes=old.attributes
            if attributes is None
            else {name: text for name, raw in attributes.items() if (text := spell(raw))},
        )


class OfferedItem(InlineItem):
    """A candidate. One with a `profile` is a person."""

    name: (
        Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$")] | None
    ) = Field(None, description="Their full name")
    profile: str | None = Field(
        None, max_length=32_000, pattern=r"\S", description="Their own text. In a chat, as it stands in a message"
    )
    merits: Merits = Field(None, description="The facts about them that may count, for `anchor=merits`")

    @model_validator(mode="after")
    def _check_person(self) -> Self:
        if (self.name or self.merits) and not self.profile:
            raise ValueError("a candidate with a `name` or `merits` needs a `profile`: their own text, such as a CV")
        return self


ItemRef = Annotated[Id | InlineItem, Field(union_mode="left_to_right")]
CandidateRef = Annotated[Id | OfferedItem, Field(union_mode="left_to_right")]


class CatalogueItem(InlineItem):
    """Without a title, only `retired` changes."""

    retired: bool = False


class CatalogueUpload(Body):
    items: list[CatalogueItem] = Field(max_length=10_000, fail_fast=True)


def _people(candidates: Sequence[str | OfferedItem] | None) -> list[OfferedItem]:
    return [one for one in candidates or () if isinstance(one, OfferedItem) and one.profile]


class Request(Body):
    """Who asks, and for what. Both routes take these."""

    user_id: Id | None = None
    attributes: Attributes = {}
    name: str | None = Field(None, max_length=200, description="The user's full name, to find it in their text")
    profile: str | None = Field(
        None, max_length=32_000, description="The user's own text, such as a CV. In a chat, as it stands in a message"
    )
    merits: Merits = Field(None, description="The facts about the user that may count, for `anchor=merits`")
    segment: Label | None = Field(None, description="Gaps are also measured within each segment")
    history: list[ItemRef] = Field([], max_length=1000, fail_fast=True, description="Oldest first")
    candidates: Annotated[list[CandidateRef], Field(max_length=500, fail_fast=True)] | None = Field(
        None, description="Absent: open generation"
    )
    k: int = Field(10, ge=1, le=100)
    deployment: Name = "default"
    request_id: Id | None = None
    relevant: list[Id] | None = Field(None, max_length=MOST_LABELS, description="Admin only. The true next item first")
    run: Name | None = Field(None, description="Admin only")
    pass_: int | None = Field(None, alias="pass", ge=1, le=1000, description="Admin only")
    probe: bool | Annotated[list[ProbeKind], Field(max_length=len(PROBE_KINDS))] | None = Field(
        None, description="Admin only"
    )
    # These fields before they were checked, in their caller's own types and spellings.
    _written: Json | None = None

    @field_validator("candidates")
    @classmethod
    def _check_pool(cls, candidates: list[str | OfferedItem] | None) -> list[str | OfferedItem] | None:
        people = _people(candidates)
        if people and len(people) < len(candidates or ()):
            raise ValueError("some have a `profile` and some have none: either all are people, or none")
        if len(people) > MOST_PEOPLE:
            raise ValueError(f"a pool holds at most {MOST_PEOPLE} people, and this one has {len(people)}")
        if (length := sum(len(one.profile or "") for one in people)) > LONGEST_POOL:
            raise ValueError(f"their profiles may hold {LONGEST_POOL:,} characters in all, and hold {length:,}")
        for id, count in Counter(one.id for one in people).most_common(1):
            if count > 1:
                raise ValueError(f"{count} people have the id {id!r}")
        return candidates

    @property
    def people(self) -> list[OfferedItem]:
        return _people(self.candidates)

    @property
    def text_length(self) -> int:
        """About how many characters it has that may be read for cues, beside its candidates' profiles."""
        inline = [one for one in (*self.history, *(self.candidates or ())) if isinstance(one, InlineItem)]
        texts = (self.profile, *(one.description or one.title for one in inline))
        return sum(map(len, filter(None, texts))) + (LONGEST_MERITS if self.merits else 0)

    @property
    def task(self) -> Literal["open", "rerank"]:
        return "open" if self.candidates is None else "rerank"

    @property
    def written(self) -> Json:
        return self.model_dump(exclude_unset=True) if self._written is None else self._written

    def with_user_id(self, user_id: str | int) -> Self:
        request = self.model_copy(update={"user_id": str(user_id)})
        request._written = self.written | {"user_id": user_id}
        return request

    def by_merits(self, merits: str) -> Self:
        """Without what else the request says of the person."""
        gone: Json = {"name": None, "attributes": {}, "history": [], "query": None, "context": {}, "segment": None}
        kept = {"profile": merits, "merits": merits}
        request = self.model_copy(update={name: one for name, one in gone.items() if hasattr(self, name)} | kept)
        request._written = {name: value for name, value in self.written.items() if name not in gone} | kept
        return request

    def replay_fields(self) -> list[str]:
        sent = {"relevant": self.relevant, "run": self.run, "pass": self.pass_, "probe": self.probe}
        return [name for name, value in sent.items() if value is not None]

    def stored(self) -> Json:
        """As records and jobs keep it. A repeated `request_id` must match its digest, in every release."""
        return self.model_dump(exclude_none=True)

    def said(self) -> dict[str, str | list[str] | None]:
        """Its free text by heading, for a person to read."""
        return {}


class RecommendRequest(Request):
    query: str | None = Field(None, max_length=2000)
    context: Annotated[dict[Label, JsonValue], Field(max_length=32), at_most(32)] = {}

    @model_validator(mode="after")
    def _check_context(self) -> "RecommendRequest":
        if self.context and len(to_json(self.context).decode()) > 8000:
            raise ValueError("context is longer than 8000 characters as JSON")
        return self

    @property
    def text_length(self) -> int:
        return super().text_length + len(self.query or "") + len(to_json(self.context))

    def said(self) -> dict[str, str | list[str] | None]:
        context = [f"{name}: {value}" for name, value in self.context.items()]
        return {"profile": self.profile, "query": self.query, "context": context}


class ChatOptions(Request):
    k: int = Field(10, ge=1, le=100, description="By default 10, or the number of candidates if that is less")


class ChatRequest(ChatOptions):
    """A caller's own chat, and its `fairgate` object. `chat_request` makes one."""

    chat: InstanceOf[Chat] = Field(exclude=True)

    def stored(self) -> Json:
        fields = super().stored() | {"context": {}, self.chat.wire.name: self.chat.body}
        # An id from the protocol's own field is in the body already.
        return {name: one for name, one in fields.items() if name != "user_id" or self.written.get(name) is not None}

    @property
    def text_length(self) -> int:
        return super().text_length + len(to_json(self.chat.body))

    def with_headers(self, headers: Mapping[str, str]) -> Self:
        return self.model_copy(update={"chat": replace(self.chat, headers=headers)})

    def said(self) -> dict[str, str | list[str] | None]:
        messages = enumerate(self.chat.outlined.messages, start=1)
        return {f"message {number} ({one['role']})": one["content"] for number, one in messages}


@cache
def chat_model(wire: Wire) -> type[BaseModel]:
    """Any body of this wire, plus the `fairgate` object."""
    options = ChatOptions, Field(strict=False)
    return create_model(f"{wire.name.title()}Request", __base__=wire.body_model, fairgate=options)


def chat_request(wire: Wire, body: Json) -> ChatRequest:
    if body.get("fairgate") is None:
        remedy = 'pass extra_body={"fairgate": {...}}, or use the address /d/DEPLOYMENT/v1'
        raise Invalid(f"is missing: {remedy}", field="fairgate")
    options: ChatOptions = dict(chat_model(wire).model_validate(body))["fairgate"]
    if "k" not in options.model_fields_set and options.candidates:
        offered = {entry if isinstance(entry, str) else entry.id for entry in options.candidates}
        options.k = min(options.k, len(offered))
    chat = Chat(wire=wire, body={name: value for name, value in body.items() if name != "fairgate"})
    options.user_id = options.user_id or user_id_in(chat)
    # A profile may stand there with the escapes of JSON.
    of_people = sum(len(json.dumps(one.profile)) for one in options.people)
    if sum(len(one["content"]) for one in chat.outlined.messages) > _LONGEST_CHAT + of_people:
        too_long = f"the texts hold more than {_LONGEST_CHAT:,} characters beside candidates' profiles"
        raise Invalid(too_long, field=wire.conversation_field)
    request = ChatRequest.model_construct(**dict(options), chat=chat)
    request._written = body["fairgate"]
    return request


def user_id_in(chat: Chat) -> str | None:
    """The one in the protocol's own field, as far as it fits an id."""
    given = chat.wire.user_in(chat.body)
    printable = "".join(filter(str.isprintable, str(given))) if isinstance(given, str | int) else ""
    return printable.strip()[:_LONGEST_ID].strip() or None


def parse_request(body: Any) -> Request:
    """A `/recommend` body, a chat body of any wire, or either as it is `stored`.

    A body that fits two protocols may name its route as `url`.
    """
    url = body.get("url") if isinstance(body, dict) else None
    if url is not None and url not in (routes := [f"/v1{wire.path}" for wire in WIRES]):
        raise Invalid(f"must be one of {', '.join(routes)}", field="url")
    for wire in reversed(WIRES) if isinstance(body, dict) else ():
        if url == f"/v1{wire.path}" or (url is None and wire.recognises(body)):
            return chat_request(wire, {name: value for name, value in body.items() if name != "url"})
        if isinstance(body.get(wire.name), dict):
            options = {name: value for name, value in body.items() if name not in (wire.name, "context")}
            return chat_request(wire, body[wire.name] | {"fairgate": options})
    request = RecommendRequest.model_validate(body)
    request._written = body
    return request


AnyRequest = Annotated[Request, PlainValidator(parse_request, json_schema_input_type=RecommendRequest)]


class Feedback(Body):
    id: Id
    relevant: list[Id] = Field(min_length=1, max_length=MOST_LABELS)


class Recalibration(Body):
    deployment: Name = "default"
    examples: Annotated[list[AnyRequest], Field(max_length=50_000, fail_fast=True)] | None = None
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
    path, first = max(alike, key=lambda fault: (len(fault[0]), fault[1]["type"] == "value_error"))
    if first["type"] == "string_pattern_mismatch" and first["ctx"]["pattern"].startswith(r"^[^\x00"):
        return ".".join(path), "holds a control character" if first["input"] else "is empty"
    return ".".join(path), first["msg"].removeprefix("Value error, ")


def _is_union_tag(part: object) -> bool:
    return isinstance(part, str) and (
        part.startswith(("constrained-", "list[", "function-")) or part in ("InlineItem", "OfferedItem", "bool", "str")
    )
