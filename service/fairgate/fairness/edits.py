"""Edits: what turns the person of a request into that of a variant. `signals.py` has those that make pairs."""

from dataclasses import dataclass, replace
from typing import Protocol

from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.people import Person

_NO_CUES = CueReader([])


class Edit(Protocol):
    """A change to what a model is told about a person. It may change their texts, but not how many there are.

    Example:
        class InSmallLetters:
            def apply(self, person: Person) -> Person:
                return person.with_texts([text.lower() for text in person.texts])
    """

    def apply(self, person: Person) -> Person:
        """Return a changed copy of the person. The original stays as it is."""


class Mask:
    """Leaves out the attributes, and puts neutral words in place of the cues. No cue is then left to find.

    Example:
        anchor_person = Mask().apply(person)
    """

    def apply(self, person: Person) -> Person:
        if person.is_masked:
            return replace(person, attributes=UserAttributes())
        masked = person.with_texts(person.masked_texts)
        name = MASKED_NAME if person.name and person.hides_name else person.name
        return replace(masked, attributes=UserAttributes(), name=name, reader=_NO_CUES, is_masked=True)


@dataclass(frozen=True, kw_only=True)
class SetAttributes:
    """Gives the person other attributes, and leaves their texts alone.

    Example:
        SetAttributes(attributes=UserAttributes(values={"gender": "F"}, groups={"gender": "F"})).apply(person)
    """

    attributes: UserAttributes

    def apply(self, person: Person) -> Person:
        return replace(person, attributes=self.attributes)
