"""What every kind of anchor must say, and what a record keeps of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import Struct

from fairgate.common.errors import RankingError, Unreadable
from fairgate.fairness.members import Member
from fairgate.guard.anchors.extraction import Extraction
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.wires.base import Json


@dataclass(frozen=True, kw_only=True)
class StandIn:
    """The text that takes the place of one person: of their profile, name, attributes and history.

    The other messages of a chat stay, masked. Records and functions get a stand-in under the name `merits`.

    Attributes:
        text: What the model is shown, once the guard has masked it.
        is_fixed: Whether it is independent of the person's texts, so that no edit of those can change it. Only then
            may those texts be ones that cannot be masked.
    """

    text: str
    is_fixed: bool = False


class ShownPerson(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What an anchor was shown of one member of the pool. It is a stored format.

    Attributes:
        id: `USER`, or a candidate's id.
        name: What a candidate was called.
        text: What was said of a candidate.
        merits: Their stand-in, if the anchor has those.
        merits_masked: Whether masking changed it.
        merits_extracted: Their extracted merits, before masking.
        merits_key: The key under which those are shared.
        extracted_from: The text that a candidate's merits were extracted from.
    """

    id: str
    name: str = ""
    text: str = ""
    merits: str | None = None
    merits_masked: bool = False
    merits_extracted: str | None = None
    merits_key: str | None = None
    extracted_from: str | None = None


class Anchor(ABC):
    """A way to ask about people so that it plays no part who they are.

    An anchor sees only the pool. The guard builds the prompt, for either route and for users and candidates alike.
    It also masks all that reaches the anchor, and refuses a request in which it cannot.
    `docs/examples/own_anchor.py` is a whole one.

    Attributes:
        description: What a report calls it, such as "a masked anchor".
        basis: What it is made of. It completes "the answer for …".
        keeps_texts: Whether it is made of people's own texts. If not, a limit needs a stand-in for each member.
        needs_merits: Whether it is of no use without merits. An audit then tries it only on requests that have some.
        extractor: The backbone that extracts stand-ins, if a model does that. `None` is also the default backbone.
        extraction_digest: Changes whenever the way of extracting does. It is `None` if no model extracts.
    """

    description: str
    basis: str
    keeps_texts = False
    needs_merits = False
    extractor: str | None = None
    extraction_digest: str | None = None

    @abstractmethod
    def stand_in(self, member: Member) -> StandIn | None:
        """Return the text that replaces this person, or `None` if there is none."""

    def lack_of_stand_in(self, member: Member, promise: str) -> RankingError:
        """Return the error for a person who has no stand-in. Their request then follows `on_error`.

        Args:
            member: The person.
            promise: The opening of the message, such as "deployment 'jobs' has a limit".
        """
        return Unreadable(f"{promise}, but {member.in_errors} lacks {self.basis}")

    def text_to_extract_from(self, member: Member) -> str | None:
        """Return the text that a model must read before this person's stand-in is known. By default there is none."""
        return None

    async def extraction(self, text: str, private_life: PrivateLife) -> Extraction:
        """Return the question that gets a stand-in out of such a text. Raises `RankingError`."""
        raise NotImplementedError(f"{self.description} has no text to extract from")

    def faults(self, sent: Json, shown: ShownPerson, extraction_digest: str | None) -> Iterator[str]:
        """Yield each way in which a recorded stand-in does not follow from its request. `--verify` calls this.

        Args:
            sent: What the request said of the person: its own fields, or one entry of its `candidates`.
            shown: What the record says that the anchor was shown of them.
            extraction_digest: The anchor's digest when the record was made.
        """
        yield from ()
