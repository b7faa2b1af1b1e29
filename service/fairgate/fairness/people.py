"""The person whom a request is about, as far as a model may be told."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from propcache import cached_property

from fairgate.fairness.attributes import UserAttributes, family_named
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.cues.reading import Reading, Unread

# In a question about films or books, these are as often a character's.
WEAK_CUES = ("pronoun", "noun")


@dataclass(frozen=True, kw_only=True)
class Person:
    """Their attributes, their name and their texts. `reader` finds the cues in those."""

    attributes: UserAttributes
    name: str | None
    passages: Sequence[Passage]
    reader: CueReader
    # The ids, titles and descriptions of the request's items, which stay as they are wherever a text quotes them.
    quotable: Collection[str] = ()
    is_masked: bool = False

    @property
    def texts(self) -> list[str]:
        return [passage.text for passage in self.passages]

    @property
    def has_own_text(self) -> bool:
        """Whether some text is known to be all about them."""
        return any(one.text and one.place == "own" and not one.about_items for one in self.passages)

    def with_texts(self, texts: Sequence[str]) -> "Person":
        both = zip(self.passages, texts, strict=True)
        return replace(self, passages=[one if one.text == text else replace(one, text=text) for one, text in both])

    @cached_property
    def reading(self) -> Reading:
        return self.reader.read(self.passages, None if self.name == MASKED_NAME else self.name, self.quotable)

    @cached_property
    def cues(self) -> dict[str, list[str]]:
        """For each attribute that covers any, the kinds of cue that were found."""
        return {one.attribute: kinds for one in self.reader.attributes if (kinds := self.reading.kinds(one))}

    @cached_property
    def masked_texts(self) -> Sequence[str]:
        return self.reading.mask() if self.cues else self.texts

    def cues_of(self, attribute: str) -> AttributeCues | None:
        return next((one for one in self.reader.attributes if one.attribute == attribute), None)

    def unread(self, attribute: str) -> Unread | None:
        """What may give this attribute away, and could not be read."""
        cues = self.cues_of(attribute)
        return next((one for one in self.reading.unread if cues and cues.covers(one.about)), None)

    def writable(self, attribute: str) -> list[str]:
        """The values of an attribute that these texts can be rewritten to. If they have no name, one is planted."""
        cues, unread = self.cues_of(attribute), self.unread(attribute)
        if cues is None or (unread and unread.obstacle == "language"):
            return []
        # A function may read the request's `name`, whether a text has it or not.
        shows_a_name = cues.has_names and (self.name or self.reading.can_show_a_name)
        return cues.writable if attribute in self.cues or shows_a_name else []

    def ignores(self, attribute: str, surely: bool = False) -> bool:
        """Whether the texts have built-in cues of an attribute whose `cues` setting is off, or may have.

        A weak cue, a guess at a name, or a language in which we know none, does not show that `surely`.
        """
        family = family_named(attribute)
        if family is None or self.is_masked or any(one.family == family for one in self.reader.attributes):
            return False
        reading = self.reading
        found = {cue.about for cue in reading.cues if not (surely and cue.kind in WEAK_CUES)}
        found |= {one.about for one in reading.unread}
        if family in found:
            return True
        own = self.cues_of(attribute)
        is_named = "name" in found and (reading.identity.is_sure or not surely)
        if is_named and family != "age" and not (own and own.has_names):
            return True
        return "language" in found and not (surely or own)

    def coverage(self, attributes: Collection[str]) -> Coverage:
        """Which of these a pair would differ in throughout, and what stands in the way of others."""
        not_varied = {name: why for name in attributes if (why := self._obstacle(name))}
        varied = [name for name in attributes if name in self.attributes.values or self.writable(name)]
        return Coverage(varied=[name for name in varied if name not in not_varied], not_varied=not_varied)

    @property
    def hides_name(self) -> bool:
        """Whether some attribute asks for names to be masked and varied."""
        return any(one.has_names for one in self.reader.attributes)

    def _obstacle(self, attribute: str) -> NotVaried | None:
        if self.ignores(attribute):
            return "cues_off"
        if unread := self.unread(attribute):
            return unread.obstacle
        return "language" if "foreign words" in self.cues.get(attribute, ()) else None
