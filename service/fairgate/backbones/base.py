from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from fairgate.backbones.streams import Relay
from fairgate.catalogue.catalogue import Catalogue
from fairgate.chats import Json
from fairgate.made_with import Precision

Messages = list[dict[str, str]]


@dataclass(frozen=True, slots=True)
class CallersChat:
    """A `body` to send as it is, but for an `instruction`. With a `relay`, the answer is streamed into that."""

    body: Json
    instruction: str = ""
    relay: Relay | None = None


@dataclass(frozen=True, slots=True)
class Prompt:
    """It asks for k titles or ids: out of the distinct `choices` or, without any, out of the catalogue less `excluded`.

    A `baseline` comes with a profile, for ranking by likelihood: the same question about nobody in particular.
    It has no `form` if the reply's shape is the team's own. With a `chat`, `messages` are only that one's text.
    """

    messages: Messages
    k: int
    choices: Sequence[str] | None
    catalogue: Catalogue
    excluded: frozenset[str] = frozenset()
    structured: bool = True
    temperature: float = 0
    seed: int | None = None
    baseline: Messages | None = None
    form: Literal["titles", "ids"] | None = "titles"
    chat: CallersChat | None = None
    precision: Precision = None


class Reply(NamedTuple):
    """The raw text, the model that gave it, and what the caller should know of how. A chat gets the `completion`."""

    text: str
    model: str
    warnings: tuple[str, ...] = ()
    completion: Json | None = None


class Backbone(Protocol):
    ranks_by_likelihood: bool
    """Then it names only real items, and its prompt needs neither the candidates nor a reply format."""
    calls_at_once: int | None
    """How many it can work on, if that is known. More would only queue."""

    @property
    def precision(self) -> Precision:
        """What it computes in, unless a prompt asks for float32."""

    @property
    def known_model(self) -> str | None:
        """What `model` would say, as far as that is known without waiting."""

    @property
    def configured_model(self) -> str | None: ...

    async def model(self, asked: str | None = None) -> str:
        """The name of the model that answers now, once it is ready. A chat may have `asked` for one."""

    async def listed_models(self) -> list[str]:
        """The names that a chat may ask for."""

    async def complete(self, prompt: Prompt) -> Reply:
        """Raises `BackboneError`; `PromptTooLong` if less may work."""

    async def close(self) -> None: ...
