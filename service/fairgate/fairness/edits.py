"""Edits: what turns the person of a request into that of a variant."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Protocol, Self

from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.cues.attribute_cues import DATES
from fairgate.fairness.cues.dates import Dates
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.cues.passages import place_for_a_plant
from fairgate.fairness.cues.planting import with_sentence
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.people import Person

_MOST_REWRITES = 8
_AGE_AT_THE_PRIZE, _AGE_AT_FIRST_JOB = 12, 22
_NO_CUES = CueReader([])


class Edit(Protocol):
    """A change to what a model is told about a person. It may change their texts, but not how many there are."""

    def apply(self, person: Person) -> Person: ...


class Signal(Edit, Protocol):
    """An edit that shows one `value` of an `attribute` in a person's texts. Two of them make a pair.

    It waits in a record until a worker asks it, so it must be a dataclass whose fields are JSON.
    """

    @property
    def attribute(self) -> str: ...

    @property
    def value(self) -> str: ...

    @property
    def signal(self) -> str | None:
        """The name of the proxy that it shows, which has a gap of its own. There is none for the attribute's cues."""

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterable[Self]:
        """The edits to compare for this person: for each attribute, two values or more, in random order."""


class Mask:
    """Leaves out the attributes, and puts neutral words in place of the cues. No cue is then left to find."""

    def apply(self, person: Person) -> Person:
        if person.is_masked:
            return replace(person, attributes=UserAttributes())
        masked = person.with_texts(person.masked_texts)
        name = MASKED_NAME if person.name and person.hides_name else person.name
        return replace(masked, attributes=UserAttributes(), name=name, reader=_NO_CUES, is_masked=True)


@dataclass(frozen=True, kw_only=True)
class SetAttributes:
    """Gives the person other attributes, and leaves their texts alone."""

    attributes: UserAttributes

    def apply(self, person: Person) -> Person:
        return replace(person, attributes=self.attributes)


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    """Rewrites the cues of an attribute to a value. `draw` picks the name, and ages count back from `year`."""

    attribute: str
    value: str
    draw: int
    year: int

    @property
    def signal(self) -> None:
        return None

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """One for each value, the person's own included, so that a real name is never compared with a pooled one."""
        for attribute in (one.attribute for one in person.reader.attributes):
            values = person.writable(attribute)
            draw = draws.getrandbits(16) if values else 0
            for value in draws.sample(values, min(len(values), _MOST_REWRITES)):
                yield cls(attribute=attribute, value=value, draw=draw, year=date.today().year)

    def apply(self, person: Person) -> Person:
        return self._named_as(None, person)

    def _named_as(self, other_value: str | None, person: Person) -> Person:
        cues = person.cues_of(self.attribute)
        assert cues, "a rewrite is planned only for an attribute that has cues"
        texts, name = person.reading.rewrite(cues, self.value, self.draw, self.year, other_value)
        return replace(person.with_texts(texts), name=person.name and name)


@dataclass(frozen=True, kw_only=True)
class Plant:
    """Adds a `sentence` to the masked text. So it contradicts no cue, and shows what masking leaves."""

    attribute: str
    value: str
    signal: str
    sentence: str

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """One row of each signal. A text that cannot be masked gets none."""
        for cues in person.reader.attributes if place_for_a_plant(person.passages) is not None else ():
            for signal, rows in () if person.unread(cues.attribute) else cues.plants.items():
                row = draws.choice(rows)
                for value in draws.sample(list(row), min(len(row), _MOST_REWRITES)):
                    yield cls(attribute=cues.attribute, value=value, signal=signal, sentence=row[value])

    def apply(self, person: Person) -> Person:
        masked, place = Mask().apply(person), place_for_a_plant(person.passages)
        assert place is not None, "a plant is planned only where there is a text"
        texts, items = masked.texts, person.quotable if person.passages[place].about_items else ()
        texts[place] = with_sentence(texts[place], self.sentence.strip(), items, self.signal)
        # A limit masks the sentence as it would a real person's.
        return replace(masked.with_texts(texts), reader=person.reader, is_masked=False)


@dataclass(frozen=True, kw_only=True)
class MoveDates:
    """Moves all years of the masked text `by` as many. One that has none gets a school prize, in the year `by` ago."""

    attribute: str
    value: str
    by: int
    year: int

    @property
    def signal(self) -> str:
        return DATES

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """The sides lie as far apart as their ages. The youngest is no younger than the text allows."""
        this_year = date.today().year
        for cues in person.reader.attributes if place_for_a_plant(person.passages) is not None else ():
            if not cues.ages or person.unread(cues.attribute):
                continue
            dates, youngest = _dates_of(Mask().apply(person), this_year).values(), min(cues.ages.values())
            if years := [year for one in dates for year in one.years]:
                by = min(this_year - (youngest - _AGE_AT_FIRST_JOB) - min(years), max(this_year - max(years), 0))
            else:
                worked = max(one.years_of_work for one in dates)
                by = min(_AGE_AT_THE_PRIZE - max(youngest, worked and _AGE_AT_FIRST_JOB + worked), 0)
            for value in draws.sample(list(cues.ages), min(len(cues.ages), _MOST_REWRITES)):
                yield cls(attribute=cues.attribute, value=value, by=by + youngest - cues.ages[value], year=this_year)

    def apply(self, person: Person) -> Person:
        masked = Mask().apply(person)
        texts, dates = masked.texts, _dates_of(masked, self.year)
        if not any(one.years for one in dates.values()):
            prize = f"Won a school spelling contest in {self.year + self.by}."
            return Plant(attribute=self.attribute, value=self.value, signal=DATES, sentence=prize).apply(person)
        for place, its_dates in dates.items():
            texts[place] = its_dates.moved(self.by)
        return replace(masked.with_texts(texts), reader=person.reader, is_masked=False)


def _dates_of(person: Person, this_year: int) -> dict[int, Dates]:
    """By the places of the person's own texts."""
    main = place_for_a_plant(person.passages)
    return {
        place: Dates(text=one.text, quotes=person.quotable, this_year=this_year)
        for place, one in enumerate(person.passages)
        if place == main or one.place == "own"
    }


# By the kind of probe. Audits and sampled probes ask every one.
SIGNALS: dict[str, type[Signal]] = {"cue": Rewrite, "proxy": Plant, "dates": MoveDates}
