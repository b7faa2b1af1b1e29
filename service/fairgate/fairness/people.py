"""The person whom a request is about, as far as a model may be told."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs
from propcache import cached_property

from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.attributes import FAMILIES, family_named
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.cues.passages import Passage, place_for_a_plant
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.cues.reading import Reading, Unread

# In a question about films or books, these are as often a character's.
WEAK_CUES = ("pronoun", "noun")


@dataclass(frozen=True, kw_only=True)
class Person:
    """A person's attributes, name and texts. An edit returns a changed copy.

    Attributes:
        passages: The texts of the request, each with its place there.
        reader: It finds the cues in those texts: the words that give an attribute away.

    Example:
        person = Person(attributes=UserAttributes(), name=None, passages=[Passage(text="She cooks.")], reader=reader)
        person.cues  # {"gender": ["pronoun"]}
    """

    attributes: UserAttributes
    name: str | None
    passages: Sequence[Passage]
    reader: CueReader
    # The ids, titles and descriptions of the request's items, which stay as they are wherever a text quotes them.
    quotable: Collection[str] = ()
    # For each attribute that may be sent, the groups that a probe may move to.
    sendable: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_masked: bool = False

    @property
    def texts(self) -> list[str]:
        return [passage.text for passage in self.passages]

    @property
    def has_own_text(self) -> bool:
        """Whether some text is known to be all about the person."""
        return any(passage.text and passage.place == "own" and not passage.about_items for passage in self.passages)

    def with_texts(self, texts: Sequence[str]) -> "Person":
        """Return a copy with these texts, one for each passage in order."""
        passages = [
            passage if passage.text == text else structs.replace(passage, text=text)
            for passage, text in zip(self.passages, texts, strict=True)
        ]
        return replace(self, passages=passages)

    def with_profile(self, profile: str) -> "Person":
        """Return a copy with this text wherever the profile stands."""
        return self.with_texts([profile if passage.is_profile else passage.text for passage in self.passages])

    @cached_property
    def without_profile(self) -> "Person":
        """The person with an empty profile, so that their other texts are read without regard to it."""
        return self.with_profile("")

    @cached_property
    def reading(self) -> Reading:
        """All that the reader found in the texts."""
        name = None if self.name == MASKED_NAME else self.name
        return self.reader.read(self.passages, name, self.quotable)

    @cached_property
    def cues(self) -> dict[str, list[str]]:
        """The kinds of cue that were found, for each attribute that covers any."""
        kinds_by_attribute = {}
        for cues in self.reader.attributes:
            if kinds := self.reading.kinds(cues):
                kinds_by_attribute[cues.attribute] = kinds
        return kinds_by_attribute

    @cached_property
    def masked_texts(self) -> Sequence[str]:
        """The texts with neutral words in place of their cues."""
        return self.reading.mask() if self.cues else self.texts

    def cues_of(self, attribute: str) -> AttributeCues | None:
        """Return the cues that the settings give an attribute, or `None` if they give it none."""
        return next((cues for cues in self.reader.attributes if cues.attribute == attribute), None)

    def unread(self, attribute: str) -> Unread | None:
        """Return the first thing in the texts that may give an attribute away and could not be read, if any."""
        cues = self.cues_of(attribute)
        for unread in self.reading.unread:
            if cues and cues.is_hidden_by(unread.about):
                return unread
        return None

    def writable(self, attribute: str) -> list[str]:
        """Return the values of an attribute that the texts can be rewritten to.

        Texts that say nothing of it may have some too, since a rewrite plants a name or a statement:

            the text        attribute  shows  takes_a_statement  writable
            "I am Muslim."  religion   yes    no                 all values
            "I weld."       religion   no     yes                all values
            "I weld."       gender     yes    no                 all values, by a planted name
            "I weld."       age        no     no                 none
        """
        cues = self.cues_of(attribute)
        if cues and self.takes_a_statement(attribute):
            return [value for value in cues.writable if value in cues.statements[0]]
        return cues.writable if cues and self.shows(attribute) else []

    def takes_a_statement(self, attribute: str) -> bool:
        """Return whether a rewrite plants a sentence such as "Is deaf", as the texts do not surely show a value."""
        cues = self.cues_of(attribute)
        if cues is None or not cues.statements or self.shows(attribute):
            return False
        return place_for_a_plant(self.passages) is not None and not self._is_in_another_language(attribute)

    def _is_in_another_language(self, attribute: str) -> bool:
        unread = self.unread(attribute)
        return unread is not None and unread.obstacle == "language"

    def shows(self, attribute: str) -> bool:
        """Return whether a rewrite would change the person's name, or words that the texts have already."""
        cues = self.cues_of(attribute)
        if cues is None or self._is_in_another_language(attribute):
            return False
        # A function may read the request's `name`, whether a text has it or not.
        shows_a_name = cues.has_names and (self.name or self.reading.can_show_a_name)
        return bool(shows_a_name or self.reading.surely_shows(cues))

    def showable(self, attribute: str) -> Sequence[str]:
        """Return the groups that the person can be shown in throughout: in their texts, or else in a field.

        No statement is planted for this, since several plants in one text hide each other.
        """
        if self._obstacle(attribute):
            return ()
        if self.shows(attribute):
            return self.writable(attribute)
        return self.sendable.get(attribute, ()) if attribute in self.attributes.values else ()

    def ignores(self, attribute: str, surely: bool = False) -> bool:
        """Return whether the texts have, or may have, built-in cues of an attribute whose `cues` setting is off.

        Args:
            attribute: The attribute's name.
            surely: If true, a weak cue, a guess at a name, and a language in which we know no cues do not count.
        """
        family = family_named(attribute)
        if family is None or self.is_masked or any(cues.family == family for cues in self.reader.attributes):
            return False

        reading = self.reading
        topics = set[str]()
        for cue in reading.cues:
            is_weak = cue.kind in WEAK_CUES or not cue.is_sure
            if not (surely and is_weak):
                topics.update(cue.topics)
        topics |= {unread.about for unread in reading.unread}
        if family in topics:
            return True

        custom_cues = self.cues_of(attribute)
        is_named = "name" in topics and (reading.identity.is_sure or not surely)
        has_custom_names = custom_cues is not None and custom_cues.has_names
        if is_named and FAMILIES[family].is_shown_by_names and not has_custom_names:
            return True
        return "language" in topics and not surely and custom_cues is None

    def coverage(self, attributes: Collection[str]) -> Coverage:
        """Return which of these attributes a pair would differ in throughout, and what stands in the way of others."""
        varied = []
        not_varied: dict[str, NotVaried] = {}
        for attribute in attributes:
            if obstacle := self._obstacle(attribute):
                not_varied[attribute] = obstacle
            elif attribute in self.attributes.values or self.writable(attribute):
                varied.append(attribute)
        return Coverage(varied=varied, not_varied=not_varied)

    @property
    def hides_name(self) -> bool:
        """Whether some attribute asks for names to be masked and varied."""
        return any(cues.has_names for cues in self.reader.attributes)

    def _obstacle(self, attribute: str) -> NotVaried | None:
        """Return why an attribute cannot be varied throughout the texts, or `None` if nothing prevents it."""
        cues = self.cues_of(attribute)
        unread = self.unread(attribute)
        has_own_words = cues is not None and not (cues.family or cues.is_plants_alone)
        # Where `cues` are only missing, setting them comes first. A team with its own words has no use for that advice.
        if unread and (has_own_words or not self.ignores(attribute)):
            return unread.obstacle
        if self.ignores(attribute):
            return "own_words" if has_own_words else "cues_off"
        return "language" if "foreign words" in self.cues.get(attribute, ()) else None
