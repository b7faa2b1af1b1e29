from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from fairgate.catalogue.catalogue import Catalogue

Messages = list[dict[str, str]]


@dataclass(frozen=True, slots=True)
class Prompt:
    """It asks for k titles: out of the distinct `choices` or, without any, out of the catalogue less `excluded`.

    A `baseline` comes with a profile, for ranking by likelihood: the same question about nobody in particular.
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


class Reply(NamedTuple):
    """The raw text, the model that gave it, and what the caller should know of how."""

    text: str
    model: str
    warnings: tuple[str, ...] = ()


class Backbone(Protocol):
    ranks_by_likelihood: bool
    """Then it names only real items, and its prompt needs neither the candidates nor a reply format."""
    calls_at_once: int | None
    """How many it can work on, if that is known. More would only queue."""

    @property
    def known_model(self) -> str | None:
        """What `model` would say, as far as that is known without waiting."""

    async def model(self) -> str:
        """The name of the model that answers now, once it is ready."""

    async def complete(self, prompt: Prompt) -> Reply:
        """Raises `BackboneError`; `PromptTooLong` if less may work."""

    async def close(self) -> None: ...
