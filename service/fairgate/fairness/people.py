"""The person whom a request is about, as far as a model may be told."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from fairgate.fairness.attributes import UserAttributes, family_named
from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.reader import CueReader, Passage, Reading

NameFault = Literal["not_given", "not_found"]


@dataclass(frozen=True, kw_only=True)
class Person:
    """Their attributes, their name and their texts. `reader` finds the cues in those."""

    attributes: UserAttributes
    name: str | None
    passages: Sequence[Passage]
    reader: CueReader
    # The ids, titles and descriptions of the request's items, which stay as they are wherever a text quotes them.
    quotable: Collection[str] = ()

    @property
    def texts(self) -> list[str]:
        return [passage.text for passage in self.passages]

    def with_texts(self, texts: Sequence[str]) -> "Person":
        passages = [replace(passage, text=text) for passage, text in zip(self.passages, texts, strict=True)]
        return replace(self, passages=passages)

    @cached_property
    def reading(self) -> Reading:
        return self.reader.read(self.passages, self.name if self.passages else None, self.quotable)

    @cached_property
    def cues(self) -> dict[str, list[str]]:
        """For each attribute that covers any, the kinds of cue that were found."""
        return {one.attribute: kinds for one in self.reader.attributes if (kinds := self.reading.kinds(one))}

    def cues_of(self, attribute: str) -> AttributeCues:
        return next(one for one in self.reader.attributes if one.attribute == attribute)

    def writable(self, attribute: str) -> list[str]:
        """The values of an attribute that these texts can be rewritten to."""
        return self.cues_of(attribute).writable if attribute in self.cues else []

    def ignored(self, attributes: Collection[str]) -> list[str]:
        """Those of `attributes` that the texts have built-in cues of, while their `cues` setting is off."""
        found = self._found_about | ({"gender", "ethnicity"} if "name" in self._found_about else set())
        found -= {one.family for one in self.reader.attributes}
        return [name for name in attributes if family_named(name) in found]

    @property
    def hides_name(self) -> bool:
        """Whether some attribute asks for names to be masked and varied."""
        return any(one.has_names for one in self.reader.attributes)

    @property
    def name_fault(self) -> NameFault | None:
        """Why names were neither masked nor varied, though an attribute asks for that."""
        if not (self.passages and self.hides_name) or "name" in self._found_about:
            return None
        return "not_found" if self.name else "not_given"

    @cached_property
    def _found_about(self) -> set[str]:
        return {cue.about for cues in self.reading.cues for cue in cues}
