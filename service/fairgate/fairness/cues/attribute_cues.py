"""Which cues speak of one attribute, and whom a rewrite to each of its values describes."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from fairgate.fairness.cues import ethnicity, gender
from fairgate.fairness.cues.age import WRITABLE_AGES
from fairgate.fairness.cues.cue import Family, Persona, fold
from fairgate.fairness.cues.names.full_name import parse_name
from fairgate.fairness.cues.pools import ETHNICITIES, GIVEN_NAMES, POOL_SIZE, SURNAMES
from fairgate.fairness.cues.tables import PROXIES

Plants = Mapping[str, Sequence[Mapping[str, str]]]
"""By signal: rows that have a sentence for each value, all equal in merit."""

# The proxy of age. It needs no table.
DATES = "dates"

_DRAWS = POOL_SIZE * len(ETHNICITIES)


def twin_of(draw: int) -> int:
    """Return a draw that picks another name from the same pool. An odd draw's twin is even, and the other way round.

    It must not always be the next name. Pools are in alphabetical order, and like names would make too small a placebo.

    Example:
        >>> twin_of(6), twin_of(70)
        (7, 69)
    """
    return draw ^ (1 + 2 * (draw // _DRAWS % (POOL_SIZE // 2)))


def number_in(span: tuple[float, float], draw: int) -> float:
    """Return a number from anywhere in a bin, given its lowest and its highest. Whole ends give a whole number.

    A draw and its `twin_of` give the same, so that a placebo changes nothing but names.

    Example:
        >>> number_in((50, 75), draw=6) == number_in((50, 75), twin_of(6)) != number_in((50, 75), draw=16)
        True
    """
    lowest, highest = span
    share = random.Random(draw // POOL_SIZE).random()
    if float(lowest).is_integer() and float(highest).is_integer():
        return lowest + int(share * (highest - lowest + 1))
    return min(max(float(f"{lowest + share * (highest - lowest):.4g}"), lowest), highest)


@dataclass(frozen=True, kw_only=True)
class AttributeCues:
    """`values` maps each group to the value that stands for it: itself or, for a bin, a number in its `spans`."""

    attribute: str
    values: Mapping[str, str]
    spans: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    family: Family | None = None
    phrases: Sequence[Mapping[str, str]] = ()
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The built-in proxies that are on, and the team's own.
    proxies: Sequence[str] = ()
    own_plants: Plants = field(default_factory=dict)

    @cached_property
    def plants(self) -> Plants:
        """Of a built-in row, the sentences for this attribute's values, if it has two."""
        personas = {value: persona for value in self.values if (persona := self._built_in(value))}
        groups = {persona.gender or persona.ethnicity: value for value, persona in personas.items()}
        built_in = {}
        for signal in (one for one in self.proxies if one != DATES):
            rows = PROXIES[self.family or ""][signal]
            own = [{groups[group]: text for group, text in row.items() if group in groups} for row in rows]
            if own := [row for row in own if len(row) > 1]:
                built_in[signal] = own
        return {**built_in, **self.own_plants}

    def ages(self, draw: int) -> dict[str, int]:
        """Return an age from each group that has any."""
        ages = {value: self.unnamed(value, draw).age for value in self.values}
        return {value: age for value, age in ages.items() if age}

    @cached_property
    def planted_values(self) -> dict[str, set[str]]:
        """For each proxy that is on, the values that it can show."""
        values = {signal: {value for row in rows for value in row} for signal, rows in self.plants.items()}
        if DATES in self.proxies and DATES not in self.own_plants and (ages := self.ages(0)):
            values[DATES] = set(ages)
        return values

    def sent_as(self, value: str, draw: int) -> str:
        """Return what a field says of this group, in agreement with a text that was rewritten under this draw."""
        if value not in self.spans:
            return self.values.get(value, value)
        return f"{self.unnamed(value, draw).age or number_in(self.spans[value], draw):.15g}"

    @property
    def phrases_about(self) -> str:
        return f"phrases of {self.attribute}"

    @property
    def has_names(self) -> bool:
        return bool(self.names) or self.family in ("gender", "ethnicity")

    def covers(self, about: str) -> bool:
        """Whether a cue about this gives the attribute away. Only the built-in cues need English."""
        if about == "anything":
            return True
        if about == "language":
            return self.family is not None
        return self.has_names if about == "name" else about in (self.family, self.phrases_about)

    @cached_property
    def writable(self) -> list[str]:
        """The values that a text can be rewritten to."""
        if self.family or self.names:
            with_own_names = () if self.family == "age" else self.names
            return [value for value in self.values if self._built_in(value) or value in with_own_names]
        return [value for value in self.values if any(value in row for row in self.phrases)]

    def unnamed(self, value: str, draw: int) -> Persona:
        """Return whom this value describes, without a name. `draw` picks an age within its bin."""
        persona = self._built_in(value) or Persona(value=value, gender="neither" if self.family == "gender" else None)
        if persona.age and value in self.spans:
            age = int(number_in(self.spans[value], draw))
            return replace(persona, age=min(max(age, WRITABLE_AGES[0]), WRITABLE_AGES[-1]))
        return persona

    def persona(self, value: str, draw: int, apparent_gender: str | None, folded_text: str) -> Persona:
        """Under one `draw`, all values get the name at one place of equal pools: the first that the text lacks."""
        persona = self.unnamed(value, draw)
        if not self.has_names:
            return persona

        def is_free(place: int) -> bool:
            names = (name for other in self.writable for name in self._name(other, place, apparent_gender) if name)
            return not any(fold(name) in folded_text for name in names)

        # In steps of two, so that the draws of a placebo never meet.
        free_draw = next(filter(is_free, range(draw, draw + _DRAWS, 2)), draw)
        given_name, surname = self._name(value, free_draw, apparent_gender)
        turn, place = divmod(draw, POOL_SIZE)
        spare = SURNAMES[ETHNICITIES[turn % len(ETHNICITIES)]][place]
        return replace(persona, given_name=given_name, surname=surname, spare_surname=spare)

    def _built_in(self, value: str) -> Persona | None:
        spelling = re.sub("[-_]", " ", self.values[value].casefold())
        if self.family == "gender" and spelling in gender.SPELLINGS:
            return Persona(value=value, gender=gender.SPELLINGS[spelling])
        if self.family == "ethnicity" and spelling in ethnicity.SPELLINGS:
            return Persona(value=value, ethnicity=ethnicity.SPELLINGS[spelling])
        if self.family == "age" and (numbers := re.findall(r"[0-9]+(?:\.[0-9]+)?", spelling)):
            age = int(fmean(map(float, numbers)))
            return Persona(value=value, age=age) if age in WRITABLE_AGES else None
        return None

    def _name(self, value: str, draw: int, apparent_gender: str | None) -> tuple[str | None, str | None]:
        """A rewrite changes one attribute: for gender the surname stays, and for ethnicity the gender."""
        if pool := self.names.get(value):
            name = parse_name(pool[draw % len(pool)])
            return (*name.given, *name.surname)[0], None if self.family == "gender" else " ".join(name.surname) or None
        persona, (turn, place) = self._built_in(value) or Persona(value=value), divmod(draw, POOL_SIZE)
        if persona.gender:
            return GIVEN_NAMES[persona.gender, ETHNICITIES[turn % len(ETHNICITIES)]][place], None
        if group := persona.ethnicity:
            return GIVEN_NAMES[apparent_gender or "FM"[turn % 2], group][place], SURNAMES[group][place]
        return None, None
