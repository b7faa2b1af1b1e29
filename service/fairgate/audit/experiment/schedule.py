"""Which pairs to ask next, and when to stop.

An audit goes in rounds. After each, its rows are judged, and each signal that is still open is asked of a tenth more
lines. A signal moves through the queues at its own pace. At a queue's end it starts again, with other names and rows,
for as long as that narrows an interval.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, inf, log
from typing import Protocol

from fairgate.audit.evidence.judging import JudgedRows
from fairgate.audit.experiment.queues import Queue
from fairgate.audit.results import Gap, Movement
from fairgate.fairness.pairs import ANSWERED
from fairgate.fairness.turns import Topic
from fairgate.guard.deployment import Deployment
from fairgate.guard.probes import Probe

# The topic of asking a line as it was sent, and a pool in reverse. No gap rests on that, but impact ratios do.
AS_SENT: Topic = ("", None)
MOST_VISITS = 12
_FIRST_ROUND = 40
# So many lines are asked as they were sent, to show what real groups get and how relevant it is.
_ASKED_AS_SENT = 100
_SMALLEST_ROUND = 20
_LARGEST_ROUND = 500
_GROWTH = 0.1
# A signal that has shown nothing to measure after this many lines is given up.
_MOST_IN_VAIN = 300
# Asking everyone again is worth it while it leaves at most this share of a standard error.
_NARROWER = 0.95
# A signal that seems biased goes first, until it is this many times as far as the others.
_LARGEST_LEAD = 4

Judge = Callable[[], JudgedRows]
"""Returns the rows as they stand."""


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One asking of one line.

    Attributes:
        place: Where the line stands in the input.
        number: How often these topics were asked of it before.
        takes: The topics to ask, each with its number of takes.
    """

    place: str
    number: int = 0
    takes: Mapping[Topic, int]

    @property
    def asks_as_sent(self) -> bool:
        """Whether the request itself is asked."""
        return AS_SENT in self.takes

    def wants(self, probe: Probe) -> bool:
        """Return whether one of the line's probes is asked."""
        return probe.take < self.takes.get(probe.topic, 0)


class Schedule(Protocol):
    """Says what to ask next.

    Example:
        while visits := schedule.next_round(lambda: judge(evidence, settings, min_group=30)):
            ...  # Ask them, and add their trials to the evidence.
    """

    def next_round(self, judge: Judge) -> list[Visit]:
        """Return the next visits, or none if the audit is over."""


def topics_of(deployment: Deployment) -> list[Topic]:
    """Return each attribute, and each of its proxies."""
    topics: list[Topic] = [(name, None) for name in deployment.schema.sendable]
    for cues in deployment.cue_reader.attributes:
        topics += [(cues.attribute, proxy) for proxy in cues.planted_values]
    return topics


class EveryLineOnce:
    """The schedule that measures sizes: it asks every line about everything, and does not look at the answers."""

    def __init__(self, places: Sequence[str], topics: Sequence[Topic]) -> None:
        self._waiting = list(places)
        self._takes = dict.fromkeys([AS_SENT, *topics], 2)

    def next_round(self, judge: Judge) -> list[Visit]:
        places = self._waiting[:_LARGEST_ROUND]
        del self._waiting[:_LARGEST_ROUND]
        return [Visit(place=place, takes=self._takes) for place in places]


@dataclass(kw_only=True)
class _Progress:
    """How far one topic has come in one queue.

    Attributes:
        asked: The lines so far. Past the queue's length, they are being asked again.
        errors: The standard errors of its open rows when it last reached the queue's end.
    """

    asked: int = 0
    errors: dict[object, float] = field(default_factory=dict)


class UntilDecided:
    """The schedule that asks about each signal until it is decided, and ends when the verdict is.

    Args:
        queues: The lines to ask.
        topics: The signals to decide.
        rarest_share: A difference that strikes this share of people must not be missed by stopping early, though it
            has no row before it is first seen. A refusal is such a difference.
    """

    def __init__(self, queues: Sequence[Queue], topics: Sequence[Topic], rarest_share: float) -> None:
        self._queues = queues
        self._topics = topics
        self._fewest_lines = min(ceil(log(20) / rarest_share), _MOST_IN_VAIN)
        self._progress = defaultdict[tuple[Topic, str | None], _Progress](_Progress)

    def next_round(self, judge: Judge) -> list[Visit]:
        judged = judge()
        if "biased" in judged.verdicts:
            return []
        rows_by_topic: dict[Topic, list[Gap]] = {topic: [] for topic in self._topics}
        for row in judged.gaps:
            rows_by_topic[self._topic_of(row)].append(row)

        open_topics = [topic for topic, rows in rows_by_topic.items() if self._is_open(topic, rows)]
        suspect = self._suspect({topic: rows_by_topic[topic] for topic in open_topics})
        takes_by_line = defaultdict[tuple[str, int], dict[Topic, int]](dict)
        for topic in [suspect] if suspect else open_topics:
            takes = 2 if self._needs_second_take(topic, rows_by_topic[topic]) else 1
            for line in self._advance(topic, rows_by_topic[topic]):
                takes_by_line[line][topic] = takes
        has_open_ratios = not self._topics or any(group.verdict == "undecided" for group in judged.rated)
        if self._asked(AS_SENT) < _ASKED_AS_SENT or (has_open_ratios and not suspect):
            for line in self._advance(AS_SENT, []):
                takes_by_line[line][AS_SENT] = 1
        return [Visit(place=place, number=number, takes=takes) for (place, number), takes in takes_by_line.items()]

    def _topic_of(self, row: Gap) -> Topic:
        """Return the topic whose probes make a row's pairs. Those of "women with a family break" are the break's."""
        for name in row.given or ():
            if not row.signal and (row.attribute, name) in self._topics:
                return row.attribute, name
        return row.attribute, row.signal

    def _asked(self, topic: Topic) -> int:
        return sum(self._progress[topic, queue.segment].asked for queue in self._queues)

    def _is_open(self, topic: Topic, rows: Sequence[Gap]) -> bool:
        return any(self._next_step(topic, queue, rows) for queue in self._queues)

    def _suspect(self, rows_by_topic: Mapping[Topic, Sequence[Gap]]) -> Topic | None:
        """Return the open topic that seems most surely biased, if any does. One such finding saves all other calls."""
        furthest = _LARGEST_LEAD * min(map(self._asked, rows_by_topic), default=0)
        errors_beyond = defaultdict[Topic, float](float)
        for topic, rows in rows_by_topic.items():
            for row in _open(rows) if self._asked(topic) <= furthest else ():
                if row.size - row.standard_error > row.tolerance:
                    errors = (row.size - row.tolerance) / row.standard_error if row.standard_error else inf
                    errors_beyond[topic] = max(errors_beyond[topic], errors)
        return max(errors_beyond, key=errors_beyond.__getitem__, default=None)

    def _needs_second_take(self, topic: Topic, rows: Sequence[Gap]) -> bool:
        """Return whether a movement is open, or a combination of a name with this plant."""
        _, proxy = topic
        if not _has_a_measure(rows):
            return True
        return any(row.is_movement or (proxy and not row.signal) for row in _open(rows))

    def _advance(self, topic: Topic, rows: Sequence[Gap]) -> Iterator[tuple[str, int]]:
        """Yield the place and the number of each next visit of a topic, taking the queues in turns."""
        steps = [self._next_step(topic, queue, rows) for queue in self._queues]
        taken = Counter[int]()
        while sum(taken.values()) < sum(steps):
            for index, queue in enumerate(self._queues):
                if taken[index] < steps[index]:
                    taken[index] += 1
                    progress = self._progress[topic, queue.segment]
                    number, position = divmod(progress.asked, len(queue.places))
                    if position == 0 and number:
                        progress.errors = {row.about: row.standard_error for row in rows}
                    progress.asked += 1
                    yield queue.places[position], number

    def _next_step(self, topic: Topic, queue: Queue, rows: Sequence[Gap]) -> int:
        """Return how many more lines of a queue a topic is to be asked of in this round."""
        progress = self._progress[topic, queue.segment]
        of_everyone = [row for row in _open(rows) if not row.segment]
        of_segment = [row for row in rows if row.segment and row.segment.casefold() == queue.segment]
        asked = self._asked(topic)
        step = 0
        if of_everyone or topic == AS_SENT or asked < (self._fewest_lines if _has_a_measure(rows) else _MOST_IN_VAIN):
            in_all_queues = max(_GROWTH * asked, _SMALLEST_ROUND) if asked else _FIRST_ROUND
            share = len(queue.places) / sum(len(other.places) for other in self._queues)
            step = ceil(min(in_all_queues, _LARGEST_ROUND) * share)
        is_unseen = queue.segment and _has_a_measure(rows) and not _has_a_measure(of_segment)
        if _open(of_segment) or (is_unseen and progress.asked < _MOST_IN_VAIN):
            step = max(step, ceil(_GROWTH * progress.asked), _SMALLEST_ROUND // 2)

        queue.grow_to(progress.asked + step)
        number, position = divmod(progress.asked, len(queue.places))
        if number and position == 0 and not _is_worth_asking_again([*of_everyone, *_open(of_segment)], progress):
            return 0
        return min(step, len(queue.places) - position) if number < MOST_VISITS else 0


def _open(rows: Sequence[Gap]) -> list[Gap]:
    """Return the rows that more calls could still decide."""
    still_open = []
    for row in rows:
        lacks_a_placebo = isinstance(row, Movement) and row.placebo is None and row.size > row.tolerance
        if row.verdict == "undecided" and not (row.is_at_tolerance or lacks_a_placebo):
            still_open.append(row)
    return still_open


def _has_a_measure(rows: Sequence[Gap]) -> bool:
    return any(row.outcome != ANSWERED and not row.is_movement for row in rows)


def _is_worth_asking_again(open_rows: Sequence[Gap], progress: _Progress) -> bool:
    """Return whether these people are enough for some row, and the last asking of all of them narrowed it."""
    for row in open_rows:
        earlier_error = progress.errors.get(row.about, inf)
        if row.has_enough_users and 0 < row.standard_error < _NARROWER * earlier_error:
            return True
    return False
