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


def read_apart(text: str, name: str | None, reader: CueReader, unmasked: Collection[str]) -> Person:
    """Return a person of whom only this text is known, such as their merits.

    It is read apart from their other texts, so that equal merits stay equal: Ann Baker may be a baker.

    Args:
        text: What is read.
        name: The person's name. It is masked only where the text surely holds it.
        reader: Finds the cues.
        unmasked: Ids and titles that stay as they are.
    """
    return Person(
        attributes=UserAttributes(),
        name=name if told(name).is_surely_in(text) else None,
        passages=[Passage(text=text)],
        reader=reader,
        quotable=unmasked,
    )


def masked_merits(merits: object, name: str | None, reader: CueReader, unmasked: Collection[str]) -> str:
    """Return merits, which are text or JSON, as text with their cues masked. `read_apart` explains the arguments."""
    return read_apart(merits_text(merits), name, reader, unmasked).masked_texts[0]


@dataclass(frozen=True)
class ReplaceProfile:
    """An edit that puts `text` in the place of the profile, and masks the other texts without regard to the profile."""

    text: str

    def apply(self, person: Person) -> Person:
        masked = Mask().apply(person.without_profile)
        return replace(masked.with_profile(self.text), attributes=UserAttributes())
