"""A member of a pool: one person whom an answer is about."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

from propcache import cached_property

from fairgate.common.errors import RankingError
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.edits import Edit, Mask
from fairgate.fairness.items import Item
from fairgate.fairness.merits import ReplaceProfile, merits_text, read_apart
from fairgate.fairness.people import Person

# The id of the user among the people of a request. No candidate has an empty id.
USER = ""


@dataclass(frozen=True, kw_only=True)
class Extracted:
    """The merits that a `model` found in the `source`, a person's masked text, or the `failure` to get any."""

    merits: str | None = None
    source: str | None = None
    model: str | None = None
    cache_key: str | None = None
    usage: dict[str, Any] | None = None
    failure: RankingError | None = None


@dataclass(frozen=True, kw_only=True)
class Member:
    """One person whom an answer is about. This class is the user, and `Candidate` extends it.

    Attributes:
        id: `USER`, or a candidate's id.
        person: Their attributes, name and texts, after any edits.
        as_sent: The same, before any edit.
        sent_merits: The request's `merits` for them, as text or JSON.
        extracted: The merits that a model found in their present texts.
        offered: The items whose ids and titles stay unmasked in their merits.
    """

    id: str = USER
    person: Person
    as_sent: Person
    sent_merits: object = None
    extracted: Extracted | None = None
    offered: Collection[Item] = ()

    @property
    def in_errors(self) -> str:
        """What an error message calls them."""
        return "the request"

    @property
    def text_in_errors(self) -> str:
        """What an error message calls their text."""
        return "this request"

    def edited(self, edit: Edit) -> Self:
        """Return them after an edit. Merits that were extracted from the earlier text are dropped."""
        return replace(self, person=edit.apply(self.person), extracted=None)

    def replaced_by(self, stand_in: str) -> Self:
        """Return them with this text in the place of their profile, and with no name or attributes."""
        member = self.edited(ReplaceProfile(stand_in))
        return replace(member, person=replace(member.person, name=None))

    @property
    def masked_profile(self) -> str:
        """Their profile, with its cues masked. It is empty if the request does not say which text that is."""
        masked = Mask().apply(self.person)
        return next((passage.text for passage in masked.passages if passage.is_profile), "")

    @property
    def merits(self) -> object:
        """The merits that were sent for them or else extracted, as text or JSON."""
        if self.sent_merits or not self.extracted:
            return self.sent_merits
        return self.extracted.merits

    @cached_property
    def masked_merits(self) -> str:
        """Their merits as text, with any cue in them masked. It is empty if they have none."""
        if not self.merits:
            return ""
        return self.read_apart(merits_text(self.merits)).masked_texts[0]

    def read_apart(self, text: str) -> Person:
        """Return them as a person of whom only this text is known."""
        unmasked = {label for item in self.offered for label in (item.id, item.title)}
        return read_apart(text, self.as_sent.name, self.as_sent.reader, unmasked)

    def coverage(self, attributes: Collection[str]) -> Coverage:
        """Return which of these attributes can be varied for them, and why the others cannot."""
        return self.person.coverage(attributes)
