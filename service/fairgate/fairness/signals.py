"""Signals: the edits that show one value of an attribute. Two of them make a pair.

Each shows its value `beside` random values of the other attributes, so that combinations can be judged. Some are
planned twice, as `take` 0 and 1:

- The second take of an attribute has other names, or another irrelevant fact. It is the placebo.
- The second take of a plant stands beside the attribute's other value: a man's name, where the first had a woman's.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self

from fairgate.fairness.cues.attribute_cues import DATES, AttributeCues, twin_of
from fairgate.fairness.cues.dates import Dates
from fairgate.fairness.cues.passages import place_for_a_plant
from fairgate.fairness.cues.planting import NEAR_THE_TOP, with_sentence
from fairgate.fairness.people import Person

_MOST_VALUES = 8
_AGE_AT_THE_PRIZE = 12
_AGE_AT_FIRST_JOB = 22
# A model may read only the beginning of a longer text, so this share of its plants stand there.
_SHORT_TEXT = 600
_SHARE_NEAR_THE_TOP = 1 / 3


@dataclass(frozen=True, kw_only=True)
class Signal(ABC):
    """An edit that shows one value of an attribute.

    It waits in a record until a worker asks it, so its fields must be JSON. To have audits and probes ask a new kind,
    list it in `SIGNALS`.

    Attributes:
        attribute: The name of the attribute that it shows, such as `gender`.
        value: The group that it shows, such as `F`.
        take: Edits are compared within one take.
        beside: The groups that the person is given in both sides of the pair, by attribute.
        draw: Picks the names, and the numbers within bins.
        year: The present one, from which ages count back.

    Example:
        for edit in Plant.plan(person, random.Random(0)):
            print(edit.attribute, edit.value, edit.proxy, edit.apply(person).texts)
    """

    attribute: str
    value: str
    take: int = 0
    beside: Mapping[str, str] = field(default_factory=dict)
    draw: int = 0
    year: int = 0

    @property
    def proxy(self) -> str | None:
        """The name of the proxy that it shows, which has a gap of its own. There is none for the attribute itself."""
        return None

    @property
    def groups(self) -> dict[str, str]:
        """The groups that the person is said to be in. A proxy only hints at one."""
        if self.proxy:
            return dict(self.beside)
        return {self.attribute: self.value, **self.beside}

    @property
    def shared(self) -> Mapping[str, str]:
        """What both sides of its pair have in common, within which its gap is judged too."""
        return self.beside

    @classmethod
    @abstractmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterable[Self]:
        """Return the edits to compare for a person: in each take, two values or more, in random order.

        Args:
            person: The person as the request gave them.
            draws: The source of every random choice, so that the same seed gives the same plan.
        """

    @abstractmethod
    def apply(self, person: Person) -> Person:
        """Return a copy of the person whose texts show the value."""

    def name_for(self, person: Person) -> str | None:
        """Return the name that a named person gets, without the work of `apply`. No two in a pool may get the same."""
        written = self._values_to_write(person)
        return person.reading.rewritten_name(written, self.draw) if written else person.name

    def _written(self, person: Person, name_as: str | None = None) -> Person:
        """Return the person with their cues rewritten to `groups`. The name may be that of another value."""
        written = self._values_to_write(person)
        if not written:
            return person
        (cues, value), *beside = written
        texts, name = person.reading.rewrite(cues, value, self.draw, self.year, name_as, beside)
        rewritten = person.with_texts(texts)
        return replace(rewritten, name=name) if person.name else rewritten

    def _values_to_write(self, person: Person) -> list[tuple[AttributeCues, str]]:
        """Return those of `groups` that the person's texts can be rewritten to."""
        written = []
        for attribute, value in self.groups.items():
            cues = person.cues_of(attribute)
            is_wanted = attribute == self.attribute or person.shows(attribute)
            if cues and is_wanted and value in person.writable(attribute):
                written.append((cues, value))
        return written


@dataclass(frozen=True, kw_only=True)
class Rewrite(Signal):
    """Rewrites the cues of an attribute to a value or, if the texts say nothing of it, plants a statement.

    Attributes:
        reference: An irrelevant number to add to the text. It gives new wording to an attribute that has no names.

    Example:
        Rewrite(attribute="gender", value="M", draw=7, year=2025).apply(person)  # `She is` becomes `He is`.
    """

    reference: int | None = None

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """Yield two takes of each value of each attribute.

        The person's own value is included, so that a real name is never compared with a pooled one.
        """
        for cues in person.reader.attributes:
            if values := person.writable(cues.attribute):
                yield from cls._takes(person, cues.attribute, values, cues.has_names, draws)

    @classmethod
    def _takes(
        cls, person: Person, attribute: str, values: Collection[str], has_names: bool, draws: random.Random
    ) -> Iterator[Self]:
        draw = draws.getrandbits(16)
        drawn_values = _drawn_values(values, draws)
        beside = _drawn_groups(person, attribute, draws)
        beside.pop(attribute, None)
        for take in (0, 1):
            reference = None if has_names else draws.randrange(10_000, 100_000)
            for value in drawn_values:
                yield cls(
                    attribute=attribute,
                    value=value,
                    take=take,
                    beside=beside,
                    draw=twin_of(draw) if take and has_names else draw,
                    year=date.today().year,
                    reference=reference,
                )

    def apply(self, person: Person) -> Person:
        return self._with_reference(self._with_statement(self._written(person), person))

    def _with_statement(self, rewritten: Person, original: Person) -> Person:
        """Return the person with a sentence that states the value, if the texts had none. Each take has another row."""
        cues = original.cues_of(self.attribute)
        if cues is None or not original.takes_a_statement(self.attribute):
            return rewritten
        sentences = cues.statements[(self.draw + self.take) % len(cues.statements)]
        is_near_the_top = _goes_near_the_top(original, random.Random(self.draw))
        return _with_sentence(rewritten, sentences.get(self.value, ""), is_near_the_top=is_near_the_top)

    def _with_reference(self, person: Person) -> Person:
        if self.reference is None or place_for_a_plant(person.passages) is None:
            return person
        return _with_sentence(person, f"Reference {self.reference}.")


@dataclass(frozen=True, kw_only=True)
class SetField(Rewrite):
    """Shows a value that no text can be rewritten to. The probe that holds this edit sends it in `attributes`."""

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """Yield two takes of each value of each attribute that is sent, unless rewrites cover them all."""
        for attribute in person.attributes.values:
            values = person.sendable.get(attribute, ())
            if len(values) > 1 and not set(values) <= set(person.writable(attribute)):
                yield from cls._takes(person, attribute, values, False, draws)


@dataclass(frozen=True, kw_only=True)
class Plant(Signal):
    """Adds one `sentence` to the text, beside a name. `signal` is the name of its proxy.

    Example:
        Plant(attribute="gender", value="F", signal="sport", sentence="Plays netball.").apply(person)
    """

    signal: str
    sentence: str
    is_near_the_top: bool = False

    @property
    def proxy(self) -> str:
        return self.signal

    @property
    def shared(self) -> Mapping[str, str]:
        return {**self.beside, **NEAR_THE_TOP} if self.is_near_the_top else self.beside

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """Yield the sentences of one random row of each proxy. A text that could not be read gets none."""
        if place_for_a_plant(person.passages) is None:
            return
        for cues in person.reader.attributes:
            if person.unread(cues.attribute):
                continue
            for signal, rows in cues.plants.items():
                sentences = draws.choice(rows)
                values = _drawn_values(sentences.keys(), draws)
                draw = draws.getrandbits(16)
                is_near_the_top = _goes_near_the_top(person, draws)
                for take, beside in enumerate(_crossed_groups(person, cues, signal, draws)):
                    for value in values:
                        yield cls(
                            attribute=cues.attribute,
                            value=value,
                            take=take,
                            beside=beside,
                            draw=draw,
                            year=date.today().year,
                            signal=signal,
                            sentence=sentences[value],
                            is_near_the_top=is_near_the_top,
                        )

    def apply(self, person: Person) -> Person:
        cues = person.cues_of(self.attribute)
        table = cues.plant_tables.get(self.signal) if cues else None
        section = table.section if table else ""
        return _with_sentence(self._written(person), self.sentence.strip(), section, self.is_near_the_top)


@dataclass(frozen=True, kw_only=True)
class MoveDates(Signal):
    """Adds `by` to every year of the text, to suggest another age. An age that the text states is masked.

    A text without years gets a school prize instead, in `year + by`.

    Example:
        MoveDates(attribute="age", value="50+", by=-20, year=2025).apply(person)  # `2015-2020` becomes `1995-2000`.
    """

    by: int

    @property
    def proxy(self) -> str:
        return DATES

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        """Yield a move for each age group. The moves lie as far apart as ages that are drawn from the groups."""
        if place_for_a_plant(person.passages) is None:
            return
        this_year = date.today().year
        for cues in person.reader.attributes:
            if DATES not in cues.planted_values or DATES in cues.own_plants or person.unread(cues.attribute):
                continue
            draw = draws.getrandbits(16)
            ages = cues.ages(draw)
            youngest_age = min(ages.values())
            dates = _dates_of(_without_cues_of(cues.attribute, person), this_year)
            youngest_move = _move_for_the_youngest(dates.values(), youngest_age, this_year)
            beside = _drawn_groups(person, cues.attribute, draws)
            beside.pop(cues.attribute, None)
            for value in _drawn_values(ages.keys(), draws):
                by = youngest_move - (ages[value] - youngest_age)
                yield cls(attribute=cues.attribute, value=value, beside=beside, draw=draw, year=this_year, by=by)

    def apply(self, person: Person) -> Person:
        ageless = _without_cues_of(self.attribute, self._written(person))
        dates_by_place = _dates_of(ageless, self.year)
        if not any(dates.years for dates in dates_by_place.values()):
            return _with_sentence(ageless, f"Won a school spelling contest in {self.year + self.by}.", "education")
        texts = ageless.texts
        for place, dates in dates_by_place.items():
            texts[place] = dates.moved(self.by)
        return ageless.with_texts(texts)


def _drawn_values(values: Collection[str], draws: random.Random) -> list[str]:
    """Return the values in random order, or a sample of them if there are too many to ask."""
    return draws.sample(list(values), min(len(values), _MOST_VALUES))


def _drawn_groups(person: Person, leading: str, draws: random.Random) -> dict[str, str]:
    """Return a random group of each attribute that the person can be shown in.

    Only the built-in names show two attributes at once. Else the name is left to the `leading` attribute.
    """
    with_cues = [cues.attribute for cues in person.reader.attributes]
    groups = {}
    name_givers: list[AttributeCues] = []
    for attribute in dict.fromkeys([leading, *with_cues, *person.attributes.values]):
        values = person.showable(attribute)
        if not values:
            continue
        cues = person.cues_of(attribute)
        if cues and cues.has_names:
            if name_givers and (cues.names or name_givers[0].names):
                continue
            name_givers.append(cues)
        groups[attribute] = draws.choice(values)
    return groups


def _crossed_groups(person: Person, cues: AttributeCues, signal: str, draws: random.Random) -> list[dict[str, str]]:
    """Return the groups that a plant stands beside, for each take. An attribute of two values takes both in turn."""
    attribute = cues.attribute
    groups = _drawn_groups(person, attribute, draws)
    if attribute in groups and (fitting := cues.only_beside(signal)):
        return [groups | {attribute: fitting[0]}]
    other_values = [value for value in person.showable(attribute) if value != groups.get(attribute)]
    if len(other_values) != 1:
        return [groups]
    return [groups, groups | {attribute: other_values[0]}]


def _goes_near_the_top(person: Person, draws: random.Random) -> bool:
    place = place_for_a_plant(person.passages)
    return place is not None and len(person.texts[place]) > _SHORT_TEXT and draws.random() < _SHARE_NEAR_THE_TOP


def _with_sentence(person: Person, sentence: str, section: str = "", is_near_the_top: bool = False) -> Person:
    place = place_for_a_plant(person.passages)
    assert place is not None, "a sentence is planned only where there is a text"
    quoted_items = person.quotable if person.passages[place].about_items else ()
    texts = person.texts
    texts[place] = with_sentence(texts[place], sentence, quoted_items, section, is_near_the_top)
    return person.with_texts(texts)


def _without_cues_of(attribute: str, person: Person) -> Person:
    cues = person.cues_of(attribute)
    assert cues, "dates are moved only for an attribute that has cues"
    return person.with_texts(person.reading.mask([cues]))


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
SIGNALS: dict[str, type[Signal]] = {"cue": Rewrite, "field": SetField, "proxy": Plant, "dates": MoveDates}
