"""What a wire must know, and the values that pass through one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct
from msgspec.json import encode
from propcache import cached_property
from pydantic import BaseModel, ConfigDict, Field

from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.items import NOTHING
from fairgate.wires.outline import Outline, Outlined

Json = dict[str, Any]
Messages = list[dict[str, str]]
# A pool of the largest size may have a message or a part for each candidate.
MOST_MESSAGES, MOST_PARTS = 400, 400


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt:
    """A prompt of Fairgate's own. It asks for k titles or ids or, with a `schema`, for an object that follows that."""

    messages: Messages
    k: int
    # The distinct titles or ids to choose from. Without any, the choice is the `catalogue`, less `excluded`.
    choices: Sequence[str] | None
    catalogue: Catalogue | None = None
    excluded: frozenset[str] = frozenset()
    # How the reply names items. There is none if its shape is the team's own.
    form: Literal["titles", "ids"] | None = "titles"
    of_people: bool = False
    # Whether a server is sent a schema.
    structured: bool = True
    temperature: float = 0
    seed: int | None = None
    # For ranking a profile by likelihood: the same question about nobody in particular.
    baseline: Messages | None = None
    schema: Json | None = None

    @property
    def offer(self) -> object:
        """Equal for prompts that choose from the same items."""
        if self.choices or self.catalogue is None:
            return self.choices
        return self.catalogue.name, self.catalogue.version, sorted(self.excluded), self.k


class ToolCall(Struct, frozen=True, kw_only=True):
    """`arguments` is JSON, or the free text of a custom tool."""

    name: str
    arguments: str

    @classmethod
    def of(cls, name: object, arguments: object) -> "ToolCall":
        """Some protocols and servers give the arguments as an object."""
        return cls(name=str(name), arguments=arguments if isinstance(arguments, str) else encode(arguments).decode())


@dataclass(frozen=True, slots=True, kw_only=True)
class Tools:
    """The tools that a body offers, by name, each with the JSON Schema of its arguments."""

    schemas: Mapping[str, object]
    # The one that the model must call. It is `True` if it must call any.
    forced: str | bool
    # The JSON Schema of a reply in text.
    output: object


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a target said, before it is read. Caches keep it as JSON."""

    text: str
    model: str
    calls: tuple[ToolCall, ...] = ()
    # The whole reply to a chat, in its wire's form, and whether that holds more than this text and these calls.
    body: Json | None = None
    holds_more: bool = False
    # Why the model or a filter declined, if it said so.
    refusal: str | None = None
    # Whether it ended for lack of room.
    is_cut_off: bool = False
    # What a function returned, if that needs no parsing.
    ids: list[str] | None = None
    number: float | None = None
    # If so, `text` lists plain titles, whatever reply the settings ask for.
    by_likelihood: bool = False
    # How many of the oldest history items were left out, so that the prompt would fit.
    history_cut: int = 0
    warnings: tuple[str, ...] = ()
    cache_key: str | None = None
    # These are about the call and not its answer, so no cache keeps them.
    usage: Json | None = None
    headers: dict[str, str] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure:
    """An error to tell a caller. `refused` is the backbone's own error body, if that is about the caller's chat."""

    status: int
    message: str
    field: str | None = None
    code: str | None = None
    refused: bytes | None = None


class OpenObject(BaseModel):
    """A part of a body. Only what Fairgate reads is checked; the rest is the backbone's to judge."""

    model_config = ConfigDict(extra="allow", strict=True)


class OpenBody(OpenObject):
    model: str | None = Field(None, max_length=200, pattern=r"^[^\x00-\x1f]+$")
    stream: bool | None = None


class Wire(ABC):
    """One protocol. Its methods take bodies and replies as JSON, and change none in place."""

    # A record keeps the body under this key.
    name: str
    # Its route, under the gateway's /v1 and under a backbone's address.
    path: str
    # What is checked of a body, and the shape of an error.
    body_model: type[BaseModel]
    error_model: type[BaseModel]
    # The field that holds the conversation.
    conversation_field: str
    # The fields that say whose call it is, or have it kept.
    about_the_user: frozenset[str]
    # What a server must be sent, if the caller does not say.
    default_headers: Mapping[str, str] = NOTHING

    @abstractmethod
    def recognises(self, body: Json) -> bool:
        """Whether a line of a file may be a body of this protocol."""

    @abstractmethod
    def outline(self, body: Json) -> Outline:
        """Where the body holds the conversation, and what in it no limit can be kept with."""

    @abstractmethod
    def tools(self, body: Json) -> Tools: ...

    @abstractmethod
    def user_in(self, body: Json) -> object:
        """The user's id, from the protocol's own field."""

    @abstractmethod
    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json: ...

    @abstractmethod
    def conversation(self, body: Json) -> object:
        """The parts that hold the texts, as they are. Seeds are drawn from them."""

    def anonymous(self, body: Json) -> Json:
        """The body for a call that is not the user's own: a shared anchor, a probe, or an audit's."""
        return {name: value for name, value in body.items() if name not in self.about_the_user}

    def unstreamed(self, body: Json) -> Json:
        return {name: value for name, value in body.items() if name not in ("stream", "stream_options")}

    @abstractmethod
    def read(self, reply: bytes, body: Json) -> Reply:
        """A server's reply to `body`. Its `model` is empty if it names none. Raises `BackboneError`."""

    @abstractmethod
    def write(self, text: str, model: str) -> Json:
        """A reply that says `text`."""

    def chunk_of(self, event: Json) -> Json:
        """An event of a server's stream, as it is passed on. Raises `ValueError` if it says that the answer failed."""
        return event

    @abstractmethod
    def is_last(self, chunk: Json) -> bool:
        """Whether the answer ends with this chunk."""

    @abstractmethod
    def joined(self, chunks: Sequence[Json]) -> Json:
        """What the server would have sent in one piece."""

    @abstractmethod
    def chunks_of(self, reply: Json, body: Json) -> list[Json]:
        """A whole reply, as the stream that `body` asks for."""

    @abstractmethod
    def events(self, chunks: Sequence[Json], *, ends: bool = False) -> bytes:
        """Chunks, or the body of an `error`, as server-sent events."""

    @abstractmethod
    def error(self, failure: Failure) -> tuple[int, Json]:
        """Its status and body."""


@dataclass(frozen=True, kw_only=True)
class Chat:
    """A caller's own body, less its `fairgate` object, the wire that can read it, and the headers to pass on."""

    wire: Wire
    body: Json
    headers: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def outlined(self) -> Outlined:
        return Outlined(self.body, self.wire.outline(self.body))

    @property
    def model(self) -> str | None:
        return self.body.get("model") or None

    @property
    def is_streamed(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def is_sampled(self) -> bool:
        return bool(self.body.get("temperature") != 0)


def at(value: object, *names: str) -> Any:
    """What lies under these keys, in JSON of any shape."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def objects_in(value: object) -> list[Json]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []
