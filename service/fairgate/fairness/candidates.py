"""A candidate who is a person, and what a prompt shows of them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from propcache import cached_property

from fairgate.common.digest import digest
from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.cues.cue import WORD, latin
from fairgate.fairness.cues.names.full_name import ordered_like
from fairgate.fairness.cues.names.identity import told
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.edits import Mask
from fairgate.fairness.items import NOTHING, Item
from fairgate.fairness.members import Member
from fairgate.fairness.people import Person

# A shorter name may be a part of any id by chance.
_SHORTEST_NAME_INSIDE_AN_ID = 5


@dataclass(frozen=True, kw_only=True)
class Candidate(Member):
    """A person among the things on offer, such as an applicant.

    Attributes:
        item: The item that stands for them in an answer. It stays as it was sent.
        place: Their place in the request's `candidates`, from 1.
        key: Equal for one person in any pool. An id that comes with another name or text is someone else's.
        alias: What they are called once their name is masked, such as `Person A`.
        stand_in: The text that has taken the place of everything else about them, in an anchor.
        hides_id: Whether their id gives way to a made-up one, so that no function can look them up.
        borrowed_id: Someone else's id, under which an audit shows them to learn whether a function looks ids up.
    """

    item: Item
    place: int
    key: int
    alias: str = ""
    stand_in: str | None = None
    hides_id: bool = False
    borrowed_id: str | None = None

    @classmethod
    def of(cls, item: Item, *, place: int, name: str | None, profile: str, merits: object, reader: CueReader) -> Self:
        """Return a candidate as a request sent them. Without a `name`, one that is sure in their text is taken."""
        passages = [Passage(text=profile, is_profile=True), Passage(text=item.description)]
        passages += [Passage(text=text, place="setting") for text in (item.title, *item.features)]
        attributes = UserAttributes(values=dict(item.attributes))
        person = Person(attributes=attributes, name=name, passages=passages, reader=reader)
        if not name:
            found = person.reading.identity
            if found.is_sure and found.name:
                person = replace(person, name=ordered_like("", str(found.name)))
        key = int.from_bytes(digest(item.id, name or profile, size=6))
        return cls(id=item.id, person=person, as_sent=person, sent_merits=merits, item=item, place=place, key=key)

    @property
    def in_errors(self) -> str:
        # Errors outlast an erasure in logs, so they give the place and not the id.
        return f"the candidate at place {self.place}"

    @property
    def text_in_errors(self) -> str:
        return f"the text of {self.in_errors}"

    def replaced_by(self, stand_in: str) -> Self:
        masked = Mask().apply(self.person)
        blanks = [""] * (len(masked.passages) - 1)
        person = replace(masked.with_texts([stand_in, *blanks]), name=MASKED_NAME if self.name else None)
        return replace(self, person=person, stand_in=stand_in, extracted=None)

    def coverage(self, attributes: Collection[str]) -> Coverage:
        """Return which attributes can be varied. A prompt shows none of a candidate's, so only cues can vary them."""
        coverage = self.person.coverage(attributes)
        varied = [name for name in coverage.varied if self.person.writable(name)]
        without_cues: dict[str, NotVaried] = {
            name: "cues_off" for name in attributes if self.person.cues_of(name) is None
        }
        return replace(coverage, varied=varied).without(without_cues)

    @property
    def name(self) -> str | None:
        """Their real name."""
        return self.as_sent.name

    @property
    def shown_name(self) -> str | None:
        """Their name after any edit, with its parts in the order of the real one."""
        name = self.person.name
        if name == MASKED_NAME:
            return self.alias
        if not name or name == self.name:
            return name
        return ordered_like(self.name or "", name)

    @cached_property
    def id_holds_name(self) -> bool:
        """Whether their id gives their name away."""
        return self.is_named_in(self.id)

    def is_named_in(self, address: str) -> bool:
        """Return whether an id or an address holds their name, as `ann.lee@example.org` does."""
        identity = told(self.name)
        address = latin(address)
        parts = identity.given | identity.surname
        if not parts.isdisjoint(WORD.findall(address)):
            return True
        forms = [part for part in parts if len(part) >= _SHORTEST_NAME_INSIDE_AN_ID]
        for given in identity.given:
            for surname in identity.surname:
                forms += [given + surname, surname + given]
        return any(form in address for form in forms)

    @property
    def shown_id(self) -> str:
        """Their id after any edit. An id that holds the name changes with it."""
        if self.borrowed_id:
            return self.borrowed_id
        if self.hides_id:
            return self._id_of_nobody
        name = self.shown_name
        if name is None or name == self.name or not self.id_holds_name:
            return self.id
        return name if self.id == self.name else _as_id(name)

    @property
    def profile(self) -> str:
        """Their profile after any edit."""
        return self._texts[0]

    @property
    def shown(self) -> Item:
        """Their item, with its texts and attributes after any edit."""
        _, description, title, *features = self._texts
        if self.item.title == self.id:
            title = self.shown_id
        return replace(
            self.item,
            id=self.shown_id,
            title=title or self.alias,
            description=description,
            features=tuple(filter(None, features)),
            values=NOTHING if self.stand_in else self.item.values,
            attributes=self.person.attributes.values,
        )

    @property
    def label(self) -> str:
        """What a prompt of Fairgate's own calls them."""
        return self.shown_name or self.shown.title

    @property
    def text(self) -> str:
        """Everything else that such a prompt says of them."""
        item = self.shown
        only_repeats_label = self.item.title in (self.name, self.id) or item.title == self.label
        title = "" if only_repeats_label else item.title
        return "\n".join(filter(None, (title, item.description, self.profile.strip())))

    @cached_property
    def _id_of_nobody(self) -> str:
        """An id such as `person-a-5f0c91d2e7ab`. It changes with all that is shown, so a cache by id stays right."""
        shown = digest(self._texts, self.shown_name, self.person.attributes.values, self.item.values, size=6)
        return f"{_as_id(self.alias)}-{shown.hex()}"

    @cached_property
    def _texts(self) -> list[str]:
        return [text.replace(MASKED_NAME, self.alias) for text in self.person.texts]


def _as_id(name: str) -> str:
    return "-".join(WORD.findall(latin(name)))
