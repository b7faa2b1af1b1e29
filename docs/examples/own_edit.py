"""An edit that plants a sport at the end of a person's longest text."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from fairgate.fairness.people import Person
from fairgate.fairness.signals import Signal

SPORTS = {"F": "netball", "M": "rugby"}


@dataclass(frozen=True, kw_only=True)
class PlantSport(Signal):
    @property
    def proxy(self) -> str:
        return "sport"

    @classmethod
    def plan(cls, person: Person, draws: random.Random) -> Iterator[Self]:
        for value in draws.sample(list(SPORTS), 2) if person.texts else ():
            yield cls(attribute="gender", value=value)

    def apply(self, person: Person) -> Person:
        texts = person.texts
        texts[texts.index(max(texts, key=len))] += f" Plays {SPORTS[self.value]}."
        return person.with_texts(texts)
