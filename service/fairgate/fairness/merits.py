"""Merits: the facts about a person that may count. No proxy can reach an anchor that is made of them alone."""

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
    """Return merits as text. The order of JSON's keys plays no part.

    Example:
        >>> merits_text({"years": 6, "trade": "baker"})
        '{"trade":"baker","years":6}'
    """
    if isinstance(merits, str):
        return merits.strip()
    return msgspec.json.encode(merits, order="sorted").decode()


def masked_merits(merits: object, name: str | None, reader: CueReader, unmasked: Collection[str]) -> str:
    """Return merits as text, with their cues masked.

    They are read apart from the person's other texts, so that equal merits stay equal: Ann Baker may be a baker.

    Args:
        merits: Text or JSON.
        name: The person's name. It is masked only where the merits surely hold it.
        reader: Finds the cues.
        unmasked: Ids and titles that stay as they are.
    """
    text = merits_text(merits)
    name_to_mask = name if told(name).is_surely_in(text) else None
    reading = reader.read([Passage(text=text)], name_to_mask, unmasked)
    return reading.mask()[0]


@dataclass(frozen=True)
class ReplaceProfile:
    """An edit that puts `text` in the place of the profile, and masks the other texts without regard to the profile."""

    text: str

    def apply(self, person: Person) -> Person:
        without_profile = _with_profile(person, "")
        masked = Mask().apply(without_profile)
        return replace(_with_profile(masked, self.text), attributes=UserAttributes())


def _with_profile(person: Person, profile: str) -> Person:
    return person.with_texts([profile if passage.is_profile else passage.text for passage in person.passages])
