"""Counting an audit's calls before it makes any, and choosing the requests that a budget allows."""

import random
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Sequence
from dataclasses import dataclass

from fairgate.audit.inputs.entries import CheckedLine, CheckedLines
from fairgate.common.errors import Invalid

# Counting takes about a millisecond a question. Beyond these many, the rest are estimated.
_MOST_COUNTED = 3000
_FEWEST_AT_ONCE, _MOST_PASSES = 50, 200

QuestionsOf = Callable[[CheckedLine], Awaitable[set[str]]]


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """The `places` of the lines to ask, and the `questions` of those that were `counted`."""

    places: Sequence[str]
    questions: set[str]
    counted: int

    @property
    def is_exact(self) -> bool:
        return self.counted == len(self.places)

    def total(self, among: Container[str] | None = None) -> int:
        """How many questions there are in all lines, or how many of those are `among` these."""
        count = sum(among is None or key in among for key in self.questions)
        return round(count * len(self.places) / max(self.counted, 1))


async def forecast(
    entries: CheckedLines, places: Sequence[str], questions_of: QuestionsOf, max_calls: int | None
) -> Forecast:
    """It counts a seeded sample, as the file may be sorted by group. With `max_calls`, only that sample is asked."""
    counted, asked = list[str](), set[str]()
    async for place, its in _at_random(entries, places, questions_of):
        if max_calls is not None and len(asked) + len(its - asked) > max_calls:
            if not counted:
                raise Invalid(f"is too few: one request takes {len(its)} calls", field="max_calls")
            break
        asked |= its
        counted.append(place)
        if max_calls is None and len(asked) >= _MOST_COUNTED:
            break
    return Forecast(places=places if max_calls is None else counted, questions=asked, counted=len(counted))


async def _at_random(
    entries: CheckedLines, places: Sequence[str], questions_of: QuestionsOf
) -> AsyncIterator[tuple[str, set[str]]]:
    order, at_once = random.Random(0).sample(places, len(places)), max(_FEWEST_AT_ONCE, len(places) // _MOST_PASSES)
    for start in range(0, len(order), at_once):
        some = order[start : start + at_once]
        by_place = {entry.place: entry for entry in entries.at(set(some))}
        for place in some:
            yield place, await questions_of(by_place.pop(place))
