"""What a wire must know, and the values that pass through one.

A wire is one protocol of model servers, such as OpenAI's chat completions. A `body` is a request in that protocol.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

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
MOST_MESSAGES = 400
MOST_PARTS = 400


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt:
    """A prompt of Fairgate's own. It asks for k titles or ids or, with a `schema`, for an object that follows that.

    Example:
        Prompt(messages=[{"role": "user", "content": "Pick a film."}], k=1, choices=["Heat", "Up"])
    """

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
        """A value that is equal for prompts that choose from the same items."""
        if self.choices or self.catalogue is None:
            return self.choices
        return self.catalogue.name, self.catalogue.version, sorted(self.excluded), self.k


class ToolCall(Struct, frozen=True, kw_only=True):
    """A model's call of a tool. `arguments` is JSON, or the free text of a custom tool."""

    name: str
    arguments: str

    @classmethod
    def of(cls, name: object, arguments: object) -> "ToolCall":
        """Return a call with its arguments as text. Some protocols and servers give them as an object.

        Example:
            >>> ToolCall.of("show", {"ids": ["J1"]}).arguments
            '{"ids":["J1"]}'
        """
        text = arguments if isinstance(arguments, str) else encode(arguments).decode()
        return cls(name=str(name), arguments=text)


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
    # What the model says on its way to the answer, where the protocol tells the two apart.
    commentary: str = ""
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


class Rewriter(Protocol):
    """What is done to a reply before it is served."""

    def whole(self, reply: Json) -> Json:
        """Return a whole reply as it is served."""

    def in_pieces(self) -> Callable[[str], str]:
        """Return a function that takes each piece of one text, and returns the served words that are now sure."""


class Opening(ABC):
    """Turns the chunks of one server's stream into those that the caller gets.

    Example:
        for chunk in servers_chunks:
            send(opening.passed_on(chunk))
        send(opening.rest(rewriter.whole(wire.joined(servers_chunks)), body))
    """

    @abstractmethod
    def passed_on(self, chunk: Json) -> list[Json]:
        """Take the server's next chunk, and return those that the caller may have now. None precedes the first word."""

    @abstractmethod
    def rest(self, reply: Json, body: Json) -> list[Json]:
        """Return the chunks that complete the stream, given the reply as it is served, and the request."""


class Wire(ABC):
    """One protocol. Its methods take bodies and replies as JSON, and change none in place.

    To add a protocol, subclass this and list an instance in `WIRES`. The methods' examples are those of OpenAI's chat
    completions, with:

        wire = OpenAIChat()
        body = {"model": "m", "user": "u7", "messages": [{"role": "user", "content": "A film?"}]}
        reply = wire.write("Heat", "m")
    """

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
        """Return whether a line of a file may be a body of this protocol. Nothing about it has been checked yet.

        Example:
            wire.recognises({"input": "A film?"})  # False
        """

    @abstractmethod
    def outline(self, body: Json) -> Outline:
        """Return where a body holds the conversation, and which of its parts no limit can be kept with.

        The outline has the body's own shape, with marks in the place of values. `wires.outline` describes the marks.

        Example:
            wire.outline(body)  # {"messages": [{"role": KEPT, "content": Said("user"), ...}], "model": KEPT, ...}
        """

    @abstractmethod
    def tools(self, body: Json) -> Tools:
        """Return the tools that a body offers, the one that it forces, and the schema that it sets for a reply.

        Example:
            wire.tools(body)  # Tools(schemas={}, forced=False, output=None)
        """

    @abstractmethod
    def user_in(self, body: Json) -> object:
        """Return the user's id from the protocol's own field, as it was sent, or `None`.

        Example:
            wire.user_in(body)  # "u7"
        """

    @abstractmethod
    def instructed(self, body: Json, instruction: str, has_system_role: bool = True) -> Json:
        """Return the body with an instruction of Fairgate's added to it.

        Args:
            body: The caller's body.
            instruction: The text to add. If it is empty, the body is returned as it is.
            has_system_role: Whether the server takes a system message. If not, none may be added.

        Example:
            wire.instructed(body, "Be fair.")["messages"][0]  # {"role": "system", "content": "Be fair."}
        """

    @abstractmethod
    def conversation(self, body: Json) -> object:
        """Return the parts of a body that hold its texts, as they are. Seeds are drawn from them.

        Example:
            wire.conversation(body)  # [{"role": "user", "content": "A film?"}]
        """

    def anonymous(self, body: Json) -> Json:
        """Return the body for a call that is not the user's own: a shared anchor, a probe, or an audit's.

        Example:
            "user" in wire.anonymous(body)  # False
        """
        return {name: value for name, value in body.items() if name not in self.about_the_user}

    def unstreamed(self, body: Json) -> Json:
        """Return the body without the fields that ask for a stream.

        Example:
            wire.unstreamed(body | {"stream": True}) == body  # True
        """
        return {name: value for name, value in body.items() if name not in ("stream", "stream_options")}

    @abstractmethod
    def read(self, reply: bytes, body: Json) -> Reply:
        """Return what a server's reply says. The result's `model` is empty if the reply names none.

        Args:
            reply: The whole reply, as encoded JSON.
            body: The request that it answers.

        Raises:
            BackboneError: The reply does not follow the protocol.

        Example:
            wire.read(json.dumps(reply).encode(), body).text  # "Heat"
        """

    def for_another_conversation(self, reply: Json) -> Json:
        """Return an anchor's whole reply without what binds it to the masked conversation, such as signed reasoning.

        The caller will send it back as a turn of their own conversation, and the server must then take it.

        Example:
            wire.for_another_conversation(reply) == reply  # True
        """
        return reply

    @abstractmethod
    def write(self, text: str, model: str) -> Json:
        """Return a whole reply in which `model` says `text`.

        Example:
            wire.write("Heat", "m")["choices"][0]["message"]  # {"role": "assistant", "content": "Heat"}
        """

    def asking_for_usage(self, body: Json) -> Json:
        """Return a body that asks for a stream, changed so that the stream tells its tokens, as a whole reply does.

        Example:
            wire.asking_for_usage(body)["stream_options"]  # {"include_usage": True}
        """
        return body

    def opening(self, rewriter: Rewriter) -> Opening | None:
        """Return what passes on the first words of one stream that is rewritten. Without it, such a stream is held.

        Example:
            wire.opening(unmasker).passed_on(chunk)  # The chunk with "Dear ", for one with "Dear [na"
        """
        return None

    def chunk_of(self, event: Json) -> Json:
        """Return an event of a server's stream as the chunk that is passed on to the caller.

        Raises:
            ValueError: The event says that the answer failed.

        Example:
            wire.chunk_of({"usage": usage})  # {"usage": usage, "choices": []}
        """
        return event

    @abstractmethod
    def is_last(self, chunk: Json) -> bool:
        """Return whether the answer ends with this chunk. It and any later ones are held until the record is safe.

        Example:
            wire.is_last({"choices": [{"delta": {}, "finish_reason": "stop"}]})  # True
        """

    @abstractmethod
    def joined(self, chunks: Sequence[Json]) -> Json:
        """Return the reply that the server would have sent in one piece, given all the chunks of its stream.

        Example:
            wire.joined(wire.chunks_of(reply, body))["choices"][0]["message"]["content"]  # "Heat"
        """

    @abstractmethod
    def chunks_of(self, reply: Json, body: Json) -> list[Json]:
        """Return a whole reply as the chunks of a stream: the reverse of `joined`.

        Args:
            reply: A whole reply in this protocol.
            body: The request, which may say what the stream is to include.

        Example:
            [wire.is_last(chunk) for chunk in wire.chunks_of(reply, body)]  # [False, True]
        """

    @abstractmethod
    def events(self, chunks: Sequence[Json], *, ends: bool = False) -> bytes:
        r"""Return chunks as the bytes of server-sent events.

        Args:
            chunks: Chunks of a reply, or a body that `error` returned.
            ends: Whether the stream ends after them, which some protocols mark.

        Example:
            wire.events([{"id": "c1"}], ends=True)  # b'data: {"id":"c1"}\n\ndata: [DONE]\n\n'
        """

    @abstractmethod
    def error(self, failure: Failure) -> tuple[int, Json]:
        """Return the HTTP status and the body that tell a caller of a failure.

        Example:
            wire.error(Failure(status=429, message="slow down"))  # (429, {"error": {"message": "slow down", ...}})
        """


@dataclass(frozen=True, kw_only=True)
class Chat:
    """A caller's own body, less its `fairgate` object, with the wire that can read it and the headers to pass on.

    Example:
        Chat(wire=OpenAIChat(), body=body).outlined.messages  # [{"role": "user", "content": "A film?"}]
    """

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
        """Whether the model may answer at random, as it does unless the body sets the temperature to 0."""
        return bool(self.body.get("temperature") != 0)


def at(value: object, *names: str) -> Any:
    """Return what lies under these keys in JSON of any shape, or `None` if nothing does.

    Example:
        >>> at({"error": {"code": 429}}, "error", "code")
        429
        >>> at({"error": "busy"}, "error", "code") is None
        True
    """
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def objects_in(value: object) -> list[Json]:
    """Return the objects among the entries of a JSON list. Any other value has none.

    Example:
        >>> objects_in([{"type": "text"}, "stray"]), objects_in(None)
        ([{'type': 'text'}], [])
    """
    if not isinstance(value, list):
        return []
    return [entry for entry in value if isinstance(entry, dict)]
