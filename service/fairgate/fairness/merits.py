"""Merits: the facts about a person that may count. An anchor that is made of them alone can be reached by no proxy."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import msgspec

from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.cues.names.identity import told
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.edits import Mask
from fairgate.fairness.people import Person

LONGEST_MERITS = 8000


def merits_text(merits: object) -> str:
    """The order of JSON's keys plays no part."""
    return merits.strip() if isinstance(merits, str) else msgspec.json.encode(merits, order="sorted").decode()


def masked_merits(merits: object, name: str | None, reader: CueReader, candidates: Collection[str]) -> str:
    """They are read apart from the person's other texts, so that equal merits stay equal: Ann Baker may be a baker."""
    text = merits_text(merits)
    hint = name if told(name).is_surely_in(text) else None
    return reader.read([Passage(text=text)], hint, candidates).mask()[0]


@dataclass(frozen=True)
class KeepMerits:
    """Puts `merits` in the place of the profile, and masks what is left without regard to it."""

    merits: str

    def apply(self, person: Person) -> Person:
        rest = Mask().apply(person.with_texts(["" if one.is_profile else one.text for one in person.passages]))
        texts = [self.merits if one.is_profile else one.text for one in rest.passages]
        return replace(rest.with_texts(texts), attributes=UserAttributes())
