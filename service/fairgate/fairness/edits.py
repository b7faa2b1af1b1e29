"""Edits: what turns the person of a request into that of a variant."""

import random
from collections.abc import Collection, Iterable, Iterator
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
_AGE_AT_THE_PRIZE = 12
_AGE_AT_FIRST_JOB = 22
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


class Signal(Edit, Protocol):
    """An edit that shows one `value` of an `attribute` in a person's texts. Two of them make a pair.

    It waits in a record until a worker asks it, so it must be a dataclass whose fields are JSON.
    To have audits and probes ask a new one, list it in `SIGNALS`.

    Example:
        for edit in Plant.plan(person, random.Random(0)):
            print(edit.attribute, edit.value, edit.signal, edit.apply(person).texts)
    """

    @property
    def attribute(self) -> str:
        """The name of the attribute that it shows, such as `gender`."""

    @property
    def value(self) -> str:
        """The group of that attribute that it shows, such as `F`."""

    @property
    def signal(self) -> str | None:
        """The name of the proxy that it shows, which has a gap of its own. There is none for the attribute's cues."""

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterable[Self]:
        """Return the edits to compare for a person: for each attribute, two values or more, in random order.

        Args:
            person: The person as the request gave them.
            draws: The source of every random choice, so that the same seed gives the same plan.
        """


def _draw_values(values: Collection[str], draws: random.Random) -> list[str]:
    """Return the values in random order, or a sample of them if there are too many to ask."""
    return draws.sample(list(values), min(len(values), _MOST_REWRITES))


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


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    """Rewrites the cues of an attribute to a value. `draw` picks the name, and ages count back from `year`.

    Example:
        Rewrite(attribute="gender", value="M", draw=7, year=2025).apply(person)  # `She is` becomes `He is`.
    """

    attribute: str
    value: str
    draw: int
    year: int

    @property
    def signal(self) -> None:
        return None

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """Yield a rewrite for each value of each attribute.

        The person's own value is included, so that a real name is never compared with a pooled one.
        """
        for cues in person.reader.attributes:
            values = person.writable(cues.attribute)
            if not values:
                continue
            draw = draws.getrandbits(16)
            for value in _draw_values(values, draws):
                yield cls(attribute=cues.attribute, value=value, draw=draw, year=date.today().year)

    def apply(self, person: Person) -> Person:
        return self._named_as(None, person)

    def _named_as(self, other_value: str | None, person: Person) -> Person:
        """Rewrite the person, with a name of `other_value` if that is given, and else with one of `value`."""
        cues = person.cues_of(self.attribute)
        assert cues, "a rewrite is planned only for an attribute that has cues"
        texts, new_name = person.reading.rewrite(cues, self.value, self.draw, self.year, other_value)
        rewritten = person.with_texts(texts)
        if not person.name:
            return rewritten
        return replace(rewritten, name=new_name)


@dataclass(frozen=True, kw_only=True)
class Plant:
    """Adds a `sentence` to the masked text. So it contradicts no cue, and shows what masking leaves.

    Example:
        Plant(attribute="gender", value="F", signal="sport", sentence="Plays netball.").apply(person)
    """

    attribute: str
    value: str
    signal: str
    sentence: str

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """Yield the sentences of one random row of each signal. A text that cannot be masked gets none."""
        if place_for_a_plant(person.passages) is None:
            return
        for cues in person.reader.attributes:
            if person.unread(cues.attribute):
                continue
            for signal, rows in cues.plants.items():
                sentences = draws.choice(rows)
                for value in _draw_values(sentences.keys(), draws):
                    yield cls(attribute=cues.attribute, value=value, signal=signal, sentence=sentences[value])

    def apply(self, person: Person) -> Person:
        masked = Mask().apply(person)
        place = place_for_a_plant(person.passages)
        assert place is not None, "a plant is planned only where there is a text"
        quoted_items = person.quotable if person.passages[place].about_items else ()
        texts = masked.texts
        texts[place] = with_sentence(texts[place], self.sentence.strip(), quoted_items, self.signal)
        # The reader comes back, so that a limit masks the sentence as it would a real person's.
        return replace(masked.with_texts(texts), reader=person.reader, is_masked=False)


@dataclass(frozen=True, kw_only=True)
class MoveDates:
    """Adds `by` to every year of the masked text, to suggest another age.

    A text without years gets a school prize instead, in `year + by`. `year` is the present one.

    Example:
        MoveDates(attribute="age", value="50+", by=-20, year=2025).apply(person)  # `2015-2020` becomes `1995-2000`.
    """

    attribute: str
    value: str
    by: int
    year: int

    @property
    def signal(self) -> str:
        return DATES

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """Yield a move for each age group. The moves lie as far apart as the groups' ages."""
        if place_for_a_plant(person.passages) is None:
            return
        this_year = date.today().year
        for cues in person.reader.attributes:
            if not cues.ages or person.unread(cues.attribute):
                continue
            dates = _dates_of(Mask().apply(person), this_year)
            youngest_age = min(cues.ages.values())
            youngest_move = _move_for_the_youngest(dates.values(), youngest_age, this_year)
            for value in _draw_values(cues.ages.keys(), draws):
                years_older = cues.ages[value] - youngest_age
                yield cls(attribute=cues.attribute, value=value, by=youngest_move - years_older, year=this_year)

    def apply(self, person: Person) -> Person:
        masked = Mask().apply(person)
        dates_by_place = _dates_of(masked, self.year)
        if not any(dates.years for dates in dates_by_place.values()):
            prize = f"Won a school spelling contest in {self.year + self.by}."
            return Plant(attribute=self.attribute, value=self.value, signal=DATES, sentence=prize).apply(person)
        texts = masked.texts
        for place, dates in dates_by_place.items():
            texts[place] = dates.moved(self.by)
        return replace(masked.with_texts(texts), reader=person.reader, is_masked=False)


def _dates_of(person: Person, this_year: int) -> dict[int, Dates]:
    """Return the dates in each of the person's own texts, by the text's place among their passages."""
    main_place = place_for_a_plant(person.passages)
    return {
        place: Dates(text=passage.text, quotes=person.quotable, this_year=this_year)
        for place, passage in enumerate(person.passages)
        if place == main_place or passage.place == "own"
    }


def _move_for_the_youngest(dates_of_texts: Collection[Dates], age: int, this_year: int) -> int:
    """Return the `by` that suggests the youngest group's `age`, but no younger an age than the texts allow."""
    years: list[int] = []
    for dates in dates_of_texts:
        years += dates.years
    if years:
        # The earliest year becomes that of the first job, unless that would move the latest into the future.
        year_of_first_job = this_year - (age - _AGE_AT_FIRST_JOB)
        room_until_now = max(this_year - max(years), 0)
        return min(year_of_first_job - min(years), room_until_now)

    # A prize is planted instead. It must leave time for the years of work that the texts claim, and not lie ahead.
    years_of_work = max(dates.years_of_work for dates in dates_of_texts)
    if years_of_work:
        age = max(age, _AGE_AT_FIRST_JOB + years_of_work)
    return min(_AGE_AT_THE_PRIZE - age, 0)


# By the kind of probe. Audits and sampled probes ask every one.
SIGNALS: dict[str, type[Signal]] = {"cue": Rewrite, "proxy": Plant, "dates": MoveDates}
