"""What the guard does for every kind of anchor: it masks all that reaches the anchor, and refuses what it cannot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fairgate.common.errors import Unreadable
from fairgate.fairness.members import Member
from fairgate.fairness.people import Person
from fairgate.fairness.pools import Pool
from fairgate.guard.anchors.base import Anchor


@dataclass(frozen=True, kw_only=True)
class MaskedStandIn:
    """A `StandIn` as the anchor is shown it.

    Attributes:
        person: The stand-in before masking, as the only text of a person.
        is_fixed: Whether it is independent of the member's own texts.
    """

    person: Person
    is_fixed: bool

    @property
    def text(self) -> str:
        return self.person.masked_texts[0]

    @property
    def is_masked(self) -> bool:
        """Whether masking changed it."""
        return self.text != self.person.texts[0]


@dataclass(frozen=True, kw_only=True)
class TextSource:
    """Texts that reach an anchor or its extractor, and what an error message calls them."""

    person: Person
    in_errors: str


def masked_stand_ins(anchor: Anchor, pool: Pool) -> dict[str, MaskedStandIn]:
    """Return the stand-ins of those members who have one, by id."""
    masked = {}
    for member in pool.members:
        if stand_in := anchor.stand_in(member):
            masked[member.id] = MaskedStandIn(person=member.read_apart(stand_in.text), is_fixed=stand_in.is_fixed)
    return masked


def draws_on_texts(anchor: Anchor, member: Member, stand_in: MaskedStandIn | None) -> bool:
    """Return whether a member's own texts play a part in the anchor: as they are, or as the source of a stand-in."""
    if anchor.keeps_texts:
        return True
    if stand_in:
        return not stand_in.is_fixed
    return anchor.text_to_extract_from(member) is not None


def sources_of(anchor: Anchor, pool: Pool, stand_ins: Mapping[str, MaskedStandIn]) -> Iterator[TextSource]:
    """Yield all that an anchor is made of about the people of a pool."""
    # The text around the candidates stays in every kind of anchor.
    if pool.candidates:
        yield TextSource(person=pool.user.person, in_errors=pool.user.text_in_errors)
    for member in pool.members:
        stand_in = stand_ins.get(member.id)
        if draws_on_texts(anchor, member, stand_in):
            yield TextSource(person=member.person, in_errors=member.text_in_errors)
        if stand_in:
            yield TextSource(person=stand_in.person, in_errors=f"{anchor.basis} of {member.in_errors}")


def refusal_to_mask(source: TextSource, attributes: Sequence[str], promise: str) -> Unreadable | None:
    """Return why masking would leave an attribute in these texts, or `None` if it would not.

    Args:
        source: The texts, before masking.
        attributes: The names of the attributes to hide.
        promise: The opening of the message, such as "deployment 'jobs' has a limit".
    """
    person = source.person
    for name in attributes:
        if unread := person.unread(name):
            return Unreadable(f"{promise}, but {name} cannot be masked in {source.in_errors}: {unread.what}")
        if person.ignores(name, surely=not person.has_own_text):
            return Unreadable(f"{promise}, but {source.in_errors} may give {name} away: {_remedy(person, name)}")
    return None


def _remedy(person: Person, attribute: str) -> str:
    cues = person.cues_of(attribute)
    if cues and not cues.is_plants_alone:
        return "give the attribute `names`, and `phrases` for each such word. If all texts are English, set its `cues`"
    return "set the attribute's `cues`"
