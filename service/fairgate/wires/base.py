"""What a wire must know, and the values that pass through one."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from msgspec import Struct
from pydantic import BaseModel

from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.cues.passages import Passage

Json = dict[str, Any]
Messages = list[dict[str, str]]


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


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a target said, before it is read. Caches keep it as JSON."""

    text: str
    model: str
    # The whole reply to a chat, in its wire's form, and whether that holds more than this one text.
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


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure:
    """An error to tell a caller. `refused` is the backbone's own error body, if that is about the caller's chat."""

    status: int
    message: str
    field: str | None = None
    code: str | None = None
    refused: bytes | None = None


class Wire(Hashable, Protocol):
    """One protocol. Its methods take bodies and replies as JSON, and change none in place."""

    # A record keeps the body under this key.
    name: str
    # Its route, under the gateway's /v1 and under a backbone's address.
    path: str
    # What is checked of a body, and the shape of an error.
    body_model: type[BaseModel]
    error_model: type[BaseModel]

    def recognises(self, body: Json) -> bool:
        """Whether a line of a file is a body of this protocol."""

    def passages(self, body: Json) -> list[Passage]:
        """Everything in a body that could tell a server about the person, with the parts that are not text."""

    def with_texts(self, body: Json, texts: Iterator[str]) -> Json:
        """The body with one of `texts` in the place of each passage."""

    def unchecked(self, body: Json) -> Iterator[tuple[str, str]]:
        """Each field that no limit can be kept with, and why."""

    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json: ...

    def conversation(self, body: Json) -> object:
        """The part that holds the texts, as it is. Seeds are drawn from it."""

    def messages(self, body: Json) -> Messages:
        """The conversation as plain text, for records and the in-process model."""

    def question(self, body: Json) -> Json:
        """All that can change the answer."""

    def unstreamed(self, body: Json) -> Json: ...

    def read(self, reply: bytes, body: Json) -> Reply:
        """A server's reply to `body`. Its `model` is empty if it names none. Raises `BackboneError`."""

    def write(self, text: str, model: str) -> Json:
        """A reply that says `text`."""

    def chunk_in(self, line: bytes) -> Json | None:
        """The chunk on a line of a server's stream, if it has one. Raises `BackboneError`."""

    def is_last(self, chunk: Json) -> bool:
        """Whether the answer ends with this chunk."""

    def joined(self, chunks: Sequence[Json]) -> Json:
        """What the server would have sent in one piece."""

    def chunks_of(self, reply: Json, body: Json) -> list[Json]:
        """A whole reply, as the stream that `body` asks for."""

    def events(self, chunks: Sequence[Json], *, ends: bool = False) -> bytes: ...

    def error(self, failure: Failure) -> tuple[int, Json]:
        """Its status and body."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Chat:
    """A caller's own body, less its `fairgate` object, and the wire that can read it."""

    wire: Wire
    body: Json

    @property
    def model(self) -> str | None:
        return self.body.get("model") or None

    @property
    def is_streamed(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def is_sampled(self) -> bool:
        return bool(self.body.get("temperature") != 0)
