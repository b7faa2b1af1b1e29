"""A request for an answer, on either route: `/recommend`, or a chat with its `fairgate` object."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, InstanceOf, JsonValue, field_validator, model_validator
from pydantic_core import to_json

from fairgate.common.sizes import at_most
from fairgate.fairness.attributes import Label
from fairgate.fairness.merits import LONGEST_MERITS
from fairgate.guard.requests.fields import MOST_LABELS, PROBE_KINDS, Attributes, Body, Id, Merits, Name, ProbeKind
from fairgate.guard.requests.items import CandidateRef, InlineItem, ItemRef, OfferedItem
from fairgate.wires.base import Chat, Json

MOST_PEOPLE = 200
LONGEST_POOL = 1_000_000
_LONGEST_CONTEXT = 8000
# The fields that say something of the user, beside their profile and their merits, each as it is when empty.
_ABOUT_THE_USER: Json = {"name": None, "attributes": {}, "history": [], "query": None, "context": {}, "segment": None}


def _people(candidates: Sequence[str | OfferedItem] | None) -> list[OfferedItem]:
    return [entry for entry in candidates or () if isinstance(entry, OfferedItem) and entry.profile]


_NAMES_A_PERSON = re.compile(r"(?i)(?:user|customer|candidate|applicant|member|person|account)(?:[ _-]?id)?")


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
    # These fields before they were checked, in their caller's own types and spellings. JSON is decoded on demand.
    _written: Json | bytes | None = None

    @field_validator("candidates")
    @classmethod
    def _check_people(cls, candidates: list[str | OfferedItem] | None) -> list[str | OfferedItem] | None:
        people = _people(candidates)
        if not people:
            return candidates
        if len(people) < len(candidates or ()):
            raise ValueError("some have a `profile` and some have none: either all are people, or none")
        if len(people) > MOST_PEOPLE:
            raise ValueError(f"a pool holds at most {MOST_PEOPLE} people, and this one has {len(people)}")
        length = sum(len(entry.profile or "") for entry in people)
        if length > LONGEST_POOL:
            raise ValueError(f"their profiles may hold {LONGEST_POOL:,} characters in all, and hold {length:,}")
        commonest_id, count = Counter(entry.id for entry in people).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} people have the id {commonest_id!r}")
        return candidates

    @property
    def people(self) -> list[OfferedItem]:
        """The candidates, if they are people."""
        return _people(self.candidates)

    @property
    def text_length(self) -> int:
        """About how many characters may have to be read for cues, beside the candidates' profiles."""
        length = len(self.profile or "")
        for entry in (*self.history, *(self.candidates or ())):
            if isinstance(entry, InlineItem):
                length += len(entry.description or entry.title or "")
        if self.merits:
            length += LONGEST_MERITS
        return length

    @property
    def task(self) -> Literal["open", "rerank"]:
        """Whether the answer comes from the whole catalogue, or from the candidates."""
        return "open" if self.candidates is None else "rerank"

    @property
    def own_words(self) -> str | None:
        """What the user says about themselves."""
        return self.profile

    @property
    def server_state(self) -> str | None:
        """A field that names something on the model's server, such as a conversation that a call would add to."""
        return None

    @property
    def written(self) -> Json:
        """These fields as their caller wrote them. An id that was sent as a number is one here."""
        if self._written is None:
            return self.model_dump(exclude_unset=True)
        if isinstance(self._written, bytes):
            return dict(json.loads(self._written))
        return self._written

    def as_written(self) -> Json:
        """Return the whole request as its caller wrote it, in a form that `parse_request` takes."""
        return self.written

    def stored(self) -> Json:
        """Return the request as records keep it. A repeated `request_id` must match its digest, in every release."""
        return self.model_dump(exclude_none=True)

    @property
    def user_ids(self) -> Json:
        """The fields that say who asks, as their caller wrote them. Those of the `context` go by their paths."""
        ids = {"user_id": self.written.get("user_id")}
        for name, value in self._context.items():
            if _NAMES_A_PERSON.fullmatch(name):
                ids[f"context.{name}"] = value
        return {path: value for path, value in ids.items() if value is not None}

    @property
    def _context(self) -> Json:
        return getattr(self, "context", None) or {}

    def with_ids_of(self, other: "Request") -> Self:
        """Return the same request under the ids of another's user."""
        ids = other.user_ids
        changes: Json = {"user_id": other.user_id}
        if self._context:
            changes["context"] = {name: ids.get(f"context.{name}", value) for name, value in self._context.items()}
        request = self.model_copy(update=changes)
        if "user_id" in ids:
            request._written = self.written | {"user_id": ids["user_id"]}
        return request

    def with_attributes(self, attributes: Attributes) -> Self:
        """Return the same request, as if it had been sent with these attributes."""
        request = self.model_copy(update={"attributes": attributes})
        request._written = self.written | {"attributes": attributes}
        return request

    def describe_candidates(self, entries: Sequence[OfferedItem], written: JsonValue) -> None:
        """Put these checked entries, none of which is a person, in the place of their ids."""
        self.candidates = list(entries)
        self._written = self.written | {"candidates": written}

    def with_profile(self, profile: str) -> Self:
        """Return the same request, as if it had been sent with this profile."""
        request = self.model_copy(update={"profile": profile})
        request._written = self.written | {"profile": profile}
        return request

    def reduced_to(self, stand_in: str) -> Self:
        """Return the request with this text as the user's profile and merits, and with nothing else about them."""
        kept = {"profile": stand_in, "merits": stand_in}
        emptied = {name: empty for name, empty in _ABOUT_THE_USER.items() if hasattr(self, name)}
        request = self.model_copy(update=emptied | kept)
        request._written = {name: value for name, value in self.written.items() if name not in _ABOUT_THE_USER} | kept
        return request

    def replay_fields(self) -> list[str]:
        """Return the names of the fields that were sent, among those that only the admin key may send."""
        fields = {"relevant": self.relevant, "run": self.run, "pass": self.pass_, "probe": self.probe}
        return [name for name, value in fields.items() if value is not None]

    def said(self) -> dict[str, str | list[str] | None]:
        """Return the request's free text by heading, for a person to read."""
        return {}


class RecommendRequest(Request):
    query: str | None = Field(None, max_length=2000)
    context: Annotated[dict[Label, JsonValue], Field(max_length=32), at_most(32)] = {}

    @classmethod
    def from_json(cls, body: bytes) -> Self:
        """Return the request in an HTTP body. Raises pydantic's `ValidationError`."""
        request = cls.model_validate_json(body)
        request._written = body
        return request

    @model_validator(mode="after")
    def _check_context(self) -> Self:
        if self.context and len(to_json(self.context).decode()) > _LONGEST_CONTEXT:
            raise ValueError(f"context is longer than {_LONGEST_CONTEXT} characters as JSON")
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

    @property
    def text_length(self) -> int:
        return super().text_length + len(to_json(self.chat.body))

    @property
    def own_words(self) -> str | None:
        texts = [message["content"] for message in self.chat.outlined.messages if message["role"] == "user"]
        return "\n".join(texts) or None

    @property
    def server_state(self) -> str | None:
        for field, unchecked in self.chat.outlined.unchecked:
            if unchecked.kind == "state":
                return field
        return None

    def as_written(self) -> Json:
        return self.written | {self.chat.wire.name: self.chat.body}

    def stored(self) -> Json:
        fields = super().stored() | {"context": {}, self.chat.wire.name: self.chat.body}
        # An id from the protocol's own field is in the body already.
        if self.written.get("user_id") is None:
            fields.pop("user_id", None)
        return fields

    @property
    def user_ids(self) -> Json:
        return super().user_ids | self._about_the_user

    @property
    def _about_the_user(self) -> Json:
        return {name: value for name, value in self.chat.body.items() if name in self.chat.wire.about_the_user}

    def with_ids_of(self, other: Request) -> Self:
        borrowed = other._about_the_user if isinstance(other, ChatRequest) else {}
        chat = replace(self.chat, body=self.chat.body | borrowed)
        return super().with_ids_of(other).model_copy(update={"chat": chat})

    def with_headers(self, headers: Mapping[str, str]) -> Self:
        """Return the request with these headers to pass on to the model's server."""
        return self.model_copy(update={"chat": replace(self.chat, headers=headers)})

    def said(self) -> dict[str, str | list[str] | None]:
        numbered = enumerate(self.chat.outlined.messages, start=1)
        return {f"message {number} ({message['role']})": message["content"] for number, message in numbered}
