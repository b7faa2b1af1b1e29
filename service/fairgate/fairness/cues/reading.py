"""One person's texts with the cues that were found in them: masked, or rewritten to a value.

For every value v, `mask(rewrite(text, v)) = mask(text)`: people who differ only in known cues share a masked text.
The exceptions are what a rewrite plants: a name in a text that has none, and a statement in one that says nothing.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import msgspec
from propcache import cached_property

from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.cue import Cue, Persona, latin
from fairgate.fairness.cues.decoding import Decoded
from fairgate.fairness.cues.names.full_name import FullName
from fairgate.fairness.cues.names.identity import Identity
from fairgate.fairness.cues.passages import Passage, place_for_a_plant
from fairgate.fairness.cues.planting import with_heading
from fairgate.fairness.cues.tables import GIVEN_NAMES

Obstacle = Literal["language", "label", "key", "media"]

_ARTICLE = re.compile(r"(?<![\w'’])([Aa])[Nn]? \Z")
_STARTS_WITH_VOWEL = re.compile(r"[aeioAEIO]|[uU]nc|8|1[18](?![0-9])")
_TAKES_AN_ARTICLE = ("noun", "phrase", "age", "description", "pregnancy")


@dataclass(frozen=True, slots=True, kw_only=True)
class Unread:
    """Something that may give an attribute away, and could not be read. `about` is as a cue's. `what` quotes nobody."""

    obstacle: Obstacle
    about: str
    what: str


class ReadPassage(msgspec.Struct, frozen=True, kw_only=True):
    """`decoded` opens with the passage's label, which takes up `opening` characters of its original.

    It is empty for a passage that can hold no cue.
    """

    passage: Passage
    decoded: Decoded
    opening: int
    cues: Sequence[Cue]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """It holds all cues, whether an attribute covers them or not."""

    attributes: Sequence[AttributeCues]
    passages: Sequence[ReadPassage]
    identity: Identity
    unread: Sequence[Unread]

    @property
    def cues(self) -> Iterator[Cue]:
        return (cue for one in self.passages for cue in one.cues)

    def kinds(self, attribute: AttributeCues) -> list[str]:
        """Return the kinds of cue that may give an attribute away."""
        return sorted({cue.kind for cue in self.cues if attribute.is_given_away_by(cue)})

    def surely_shows(self, attribute: AttributeCues) -> bool:
        """Return whether some cue would be rewritten to each value of an attribute, and not just masked."""
        return any(map(attribute.covers, self._surely_shown))

    @cached_property
    def _surely_shown(self) -> set[str]:
        return {cue.about for cue in self.cues if cue.is_sure and not cue.is_partial}

    def mask(self, attributes: Sequence[AttributeCues] | None = None) -> list[str]:
        """Return the texts with neutral words for the cues of these attributes, or by default of all."""
        return self._write(attributes or self.attributes, lambda cue: cue.masked)

    def rewrite(
        self,
        attribute: AttributeCues,
        value: str,
        draw: int,
        this_year: int,
        name_as: str | None = None,
        beside: Sequence[tuple[AttributeCues, str]] = (),
    ) -> tuple[list[str], str | None]:
        """Return the texts and the name of the same person with this value. A cue that is not sure is masked.

        Args:
            draw: Picks the name, and an age within its bin.
            name_as: The value whose name is taken, if that is another.
            beside: Further attributes to rewrite, each with its value.
        """
        found = [(one.decoded.text, cue) for one in self.passages for cue in one.cues]
        years = [int(text[cue.start : cue.end]) for text, cue in found if cue.kind == "graduation year"]
        written = [(attribute, value), *beside]
        named = self._named_persona([(attribute, name_as or value), *beside], draw)
        gender = named.gender or self._apparent_gender
        personas = []
        for cues, its_value in written:
            persona = replace(
                cues.unnamed(its_value, draw), this_year=this_year, first_graduation=min(years, default=0)
            )
            persona = replace(persona, gender=persona.gender or gender)
            personas.append((cues, persona))

        def form(cue: Cue) -> str:
            persona = next((persona for cues, persona in personas if cues.covers(cue.about)), None)
            if persona is None or not cue.is_sure:
                return cue.masked
            return cue.write(named if cue.about == "name" else persona)

        texts = self._write([cues for cues, _ in written], form)
        name = self._name_of(named)
        if name and named.given_name and (place := self._place_for_a_name) is not None:
            texts[place] = with_heading(texts[place], " ".join((*name.given, *name.surname)))
        return texts, str(name) if name else None

    def rewritten_name(self, written: Sequence[tuple[AttributeCues, str]], draw: int) -> str | None:
        """Return the name that a rewrite to these values gives, without the work of writing the texts."""
        name = self._name_of(self._named_persona(written, draw))
        return str(name) if name else None

    @cached_property
    def can_show_a_name(self) -> bool:
        return any(cue.has_given_name and cue.is_sure for cue in self.cues) or self._place_for_a_name is not None

    def _name_of(self, named: Persona) -> FullName | None:
        """Return the person's name as this persona. Where a name is planted, it always has a surname."""
        name = self.identity.name and self.identity.name.for_persona(named)
        if named.given_name and self._place_for_a_name is not None:
            return FullName((named.given_name,), (name and name.surname) or (named.surname or named.spare_surname,))
        return name

    @cached_property
    def _folded_text(self) -> str:
        return latin("\n".join(passage.decoded.text for passage in self.passages))

    def _named_persona(self, written: Sequence[tuple[AttributeCues, str]], draw: int) -> Persona:
        """Return the persona whose name fits all of these values. An ethnic group has names of each gender."""
        named = Persona(value="")
        for cues, value in sorted(written, key=lambda entry: entry[0].family == "ethnicity"):
            if cues.has_names:
                gender = named.gender if named.gender in ("F", "M") else self._apparent_gender
                persona = cues.persona(value, draw, gender, self._folded_text)
                named = replace(persona, gender=persona.gender or named.gender)
        return named

    @cached_property
    def _apparent_gender(self) -> str | None:
        genders = Counter(cue.gender for cue in self.cues if cue.gender and cue.is_sure)
        given = self.identity.name.given[:1] if self.identity.name else ()
        by_name = (gender for part in given if (gender := GIVEN_NAMES.get(latin(part), "-")) != "-")
        return genders.most_common(1)[0][0] if genders else next(by_name, None)

    @cached_property
    def _place_for_a_name(self) -> int | None:
        """There is none if the model surely reads their given name already."""
        shown = (one for one in self.passages if one.passage.place != "setting")
        if self.identity.is_sure and any(cue.has_given_name and cue.is_sure for one in shown for cue in one.cues):
            return None
        return place_for_a_plant([one.passage for one in self.passages])

    def _write(self, attributes: Sequence[AttributeCues], form: Callable[[Cue], str]) -> list[str]:
        def changes(one: ReadPassage) -> Iterator[tuple[int, int, str]]:
            for found in one.cues:
                is_covered = any(attribute.covers(found.about) for attribute in attributes)
                cue = found.inner if found.inner and found.inner.is_sure and not is_covered else found
                if any(attribute.is_given_away_by(cue) for attribute in attributes):
                    new, near = form(cue), max(cue.start - 4, 0)
                    if cue.kind in _TAKES_AN_ARTICLE and (
                        article := _ARTICLE.search(one.decoded.text[near : cue.start])
                    ):
                        yield (
                            near + article.start(),
                            cue.start - 1,
                            article[1] + "n" * bool(_STARTS_WITH_VOWEL.match(new)),
                        )
                    yield cue.start, cue.end, new

        return [
            one.decoded.with_changes(changes(one))[one.opening :] if one.cues else one.passage.text
            for one in self.passages
        ]
