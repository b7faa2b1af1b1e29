"""The order in which an audit's lines are asked: at random, segment by segment."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fairgate.audit.evidence.segments import MOST_SEGMENTS
from fairgate.stats.ratios import FEWEST_USERS


@dataclass(frozen=True, slots=True)
class LineOwner:
    """Whose request a line is, as far as that is known without reading its text."""

    person: str
    segment: str | None


@dataclass(kw_only=True)
class Queue:
    """The lines of one segment, in the order in which they are asked.

    Attributes:
        segment: Its name in small letters. There is none for the lines of no segment, or of one that is too small.
        places: Where each line stands in the input.
        invent: For a suite: given a number of lines, it returns the places of that many, or of as many as it may.
    """

    segment: str | None
    places: Sequence[str]
    invent: Callable[[int], Sequence[str]] | None = None

    def grow_to(self, count: int) -> None:
        """Hold at least this many lines, if more can be invented."""
        if self.invent and len(self.places) < count:
            self.places = self.invent(count)


def queues_of(owners: Mapping[str, LineOwner], places: Sequence[str]) -> list[Queue]:
    """Return a queue for each segment that could show a bias, and one for all other lines.

    Args:
        owners: Whose each line is, by its place.
        places: Those places, as `at_random` orders them.
    """
    people_by_segment = defaultdict[str | None, set[str]](set)
    for owner in owners.values():
        people_by_segment[_segment_of(owner)].add(owner.person)
    sizes = Counter({segment: len(people) for segment, people in people_by_segment.items() if segment})
    measured = {segment for segment, size in sizes.most_common(MOST_SEGMENTS) if size >= FEWEST_USERS}

    places_by_segment = defaultdict[str | None, list[str]](list)
    for place in places:
        segment = _segment_of(owners[place])
        places_by_segment[segment if segment in measured else None].append(place)
    return [Queue(segment=segment, places=places) for segment, places in places_by_segment.items()]


def at_random(owners: Mapping[str, LineOwner]) -> list[str]:
    """Return the places in a seeded random order, as a file may be sorted by group.

    Everyone's first line comes before anyone's second, since only new people add much.
    """
    draws = random.Random(0)
    turn_by_person = defaultdict[str, float](draws.random)
    lines_so_far = Counter[str]()
    turns = {}
    for place in draws.sample(list(owners), len(owners)):
        person = owners[place].person
        turns[place] = lines_so_far[person] + turn_by_person[person]
        lines_so_far[person] += 1
    return sorted(turns, key=turns.__getitem__)


def _segment_of(owner: LineOwner) -> str | None:
    return owner.segment.casefold() if owner.segment else None
