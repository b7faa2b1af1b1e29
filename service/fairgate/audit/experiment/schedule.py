"""Which pairs to ask next, and when to stop.

An audit goes in rounds. After each, its rows are judged, and each signal that is still open is asked of a tenth more
lines. A signal moves through the queues at its own pace. At a queue's end it starts again, with other names and rows,
for as long as that narrows an interval.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, inf, log
from typing import Protocol

from msgspec import structs

from fairgate.audit.evidence.judging import JudgedRows
from fairgate.audit.experiment.queues import Queue
from fairgate.audit.report.findings import importance
from fairgate.audit.results import Gap
from fairgate.fairness.members import USER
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
_GIVE_UP_AFTER = 300
# Asking everyone again is worth it while it leaves at most this share of a standard error.
_NARROWER = 0.95
# A signal that seems biased goes first, until it is this many times as far as the others.
_LARGEST_LEAD = 4
# A bias of this many standard errors is known so well that a later audit sees it halved, in nine runs of ten.
_ERRORS_IN_A_MEASURED_BIAS = 11
_MOST_LINES_TO_MEASURE = 1000

Judge = Callable[[], JudgedRows]
"""Returns the rows as they stand."""


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """How much of a topic is asked.

    Attributes:
        takes: 1 for only its first set of pairs, and 2 for the second too. `fairness/signals.py` says what that holds.
        values: The values to ask, or `None` for all.
    """

    takes: int = 2
    values: frozenset[str] | None = None


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One asking of one line.

    Attributes:
        place: Where the line stands in the input.
        number: How often these topics were asked of it before.
        topics: What to ask.
    """

    place: str
    number: int = 0
    topics: Mapping[Topic, Wanted]

    @property
    def asks_as_sent(self) -> bool:
        """Whether the request itself is asked."""
        return AS_SENT in self.topics

    def wants(self, probe: Probe) -> bool:
        """Return whether one of the line's probes is asked. Each probe of a pool holds every value."""
        wanted = self.topics.get(probe.topic)
        if wanted is None or probe.take >= wanted.takes:
            return False
        return wanted.values is None or USER not in probe.turn or probe.turn[USER].value in wanted.values


class Schedule(Protocol):
    """Says what to ask next.

    Example:
        while visits := schedule.next_round(lambda: judge(evidence, settings, min_group=30)):
            ...  # Ask them, and add their trials to the evidence.
    """

    def next_round(self, judge: Judge) -> list[Visit]:
        """Return the next visits, or none if the audit is over."""


class InOrder:
    """The schedule that asks these visits whatever the answers are, and `then` follows another, if there is one."""

    def __init__(self, visits: Sequence[Visit], then: Schedule | None = None) -> None:
        self._waiting = list(visits)
        self._then = then

    def next_round(self, judge: Judge) -> list[Visit]:
        visits = self._waiting[:_LARGEST_ROUND]
        del self._waiting[:_LARGEST_ROUND]
        if self._then and not visits:
            return self._then.next_round(judge)
        return visits


def topics_of(deployment: Deployment, some_probes: Iterable[Probe] = ()) -> list[Topic]:
    """Return each attribute and each of its proxies. Only probes tell those of a kind of signal that a team added."""
    topics: list[Topic] = [(name, None) for name in deployment.schema.sendable]
    for cues in deployment.cue_reader.attributes:
        topics += [(cues.attribute, proxy) for proxy in cues.planted_values]
    topics += [probe.topic for probe in some_probes if probe.changed]
    return list(dict.fromkeys(topics))


def every_line_once(places: Sequence[str], topics: Sequence[Topic]) -> list[Visit]:
    """Return the visits that measure sizes: each line is asked about everything."""
    everything = dict.fromkeys([AS_SENT, *topics], Wanted())
    return [Visit(place=place, topics=everything) for place in places]


@dataclass(kw_only=True)
class _Progress:
    """How far one topic has come in one queue.

    Attributes:
        asked: The lines so far. Past the queue's length, they are being asked again.
        standard_errors: Those of its rows when it last reached the queue's end.
    """

    asked: int = 0
    standard_errors: dict[object, float] = field(default_factory=dict)


class UntilDecided:
    """The schedule that asks about each signal until it is decided, and ends when the verdict is.

    Args:
        queues: The lines to ask.
        topics: The signals to decide.
        rarest_share: A difference that strikes this share of people must not be missed by stopping early, though it
            has no row before it is first seen. A refusal is such a difference.
        measures_a_bias: Whether the leading bias is asked about until its size is known, as a baseline needs it.
    """

    def __init__(
        self, queues: Sequence[Queue], topics: Sequence[Topic], rarest_share: float, measures_a_bias: bool = False
    ) -> None:
        self._measures_a_bias = measures_a_bias
        self._queues = queues
        self._topics = topics
        self._fewest_lines = min(ceil(log(20) / rarest_share), _GIVE_UP_AFTER)
        # Invented people are in no real group.
        self._fewest_as_sent = _FIRST_ROUND if any(queue.invent for queue in queues) else _ASKED_AS_SENT
        self._progress = defaultdict[tuple[Topic, str | None], _Progress](_Progress)

    def next_round(self, judge: Judge) -> list[Visit]:
        judged = judge()
        if "biased" in judged.verdicts:
            return self._to_measure_a_bias(judged.gaps) if self._measures_a_bias else []
        rows_by_topic: dict[Topic, list[Gap]] = {topic: [] for topic in self._topics}
        for row in judged.gaps:
            rows_by_topic[self._topic_of(row)].append(row)

        open_topics = [topic for topic, rows in rows_by_topic.items() if self._is_open(topic, rows)]
        suspect = self._suspect({topic: rows_by_topic[topic] for topic in open_topics})
        asked_topics = [suspect] if suspect else open_topics
        has_open_ratios = not self._topics or any(group.verdict == "undecided" for group in judged.rated)
        if self._asked(AS_SENT) < self._fewest_as_sent or (has_open_ratios and not suspect):
            asked_topics.append(AS_SENT)

        topics_by_line = defaultdict[tuple[str, int], dict[Topic, Wanted]](dict)
        for topic in asked_topics:
            for place, number, wanted in self._advance(topic, rows_by_topic.get(topic, [])):
                topics_by_line[place, number][topic] = wanted
        return [Visit(place=place, number=number, topics=topics) for (place, number), topics in topics_by_line.items()]

    def go_on_from(self, visits: Sequence[Visit]) -> None:
        """Take these visits as asked, before the first round. Another audit of the same lines has chosen them."""
        segments_by_place = {place: queue.segment for queue in self._queues for place in queue.places}
        for visit in visits:
            for topic in visit.topics:
                self._progress[topic, segments_by_place[visit.place]].asked += 1

    def _to_measure_a_bias(self, rows: Sequence[Gap]) -> list[Visit]:
        """Return more visits for the leading biased row, unless its size is known well enough."""
        lead = min((row for row in rows if row.verdict == "biased"), key=importance, default=None)
        if lead is None or lead.size >= _ERRORS_IN_A_MEASURED_BIAS * lead.standard_error:
            return []
        topic = self._topic_of(lead)
        if self._asked(topic) >= _MOST_LINES_TO_MEASURE:
            return []
        visits = self._advance(topic, [structs.replace(lead, verdict="undecided")])
        return [Visit(place=place, number=number, topics={topic: wanted}) for place, number, wanted in visits]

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
            if self._asked(topic) > furthest:
                continue
            for row in _open(rows):
                if row.size - row.standard_error > row.tolerance:
                    errors = (row.size - row.tolerance) / row.standard_error if row.standard_error else inf
                    errors_beyond[topic] = max(errors_beyond[topic], errors)
        return max(errors_beyond, key=errors_beyond.__getitem__, default=None)

    def _advance(self, topic: Topic, rows: Sequence[Gap]) -> list[tuple[str, int, Wanted]]:
        """Return the place and the number of each next visit of a topic, with what it wants.

        The queues take turns, in case the budget ends within the round.
        """
        plans = [
            (queue, self._next_step(topic, queue, rows), self._wanted(topic, queue, rows)) for queue in self._queues
        ]
        visits_by_turn = defaultdict[int, list[tuple[str, int, Wanted]]](list)
        for queue, step, wanted in plans:
            progress = self._progress[topic, queue.segment]
            number, start = divmod(progress.asked, len(queue.places))
            if step and number and start == 0:
                progress.standard_errors = {row.about: row.standard_error for row in rows}
            progress.asked += step
            for turn, place in enumerate(queue.places[start : start + step]):
                visits_by_turn[turn].append((place, number, wanted))
        return [visit for visits in visits_by_turn.values() for visit in visits]

    def _wanted(self, topic: Topic, queue: Queue, rows: Sequence[Gap]) -> Wanted:
        """Return what the open rows need. A second take serves a movement, or a name in combination with a plant."""
        _, proxy = topic
        if not _has_a_measure(rows):
            return Wanted()
        open_rows = _open_in(queue, rows)
        needs_second_take = any(row.is_movement or (proxy and not row.signal) for row in open_rows)
        if needs_second_take and proxy:
            return Wanted()
        takes = 2 if needs_second_take else 1
        if self._is_below_its_minimum(topic, rows) or self._segment_has_no_rows(topic, queue, rows):
            return Wanted(takes=takes)
        return Wanted(takes=takes, values=frozenset(value for row in open_rows for value in (row.value, row.other)))

    def _is_below_its_minimum(self, topic: Topic, rows: Sequence[Gap]) -> bool:
        """Return whether a topic must go on, whatever its rows say, as more rows may yet turn up."""
        return self._asked(topic) < (self._fewest_lines if _has_a_measure(rows) else _GIVE_UP_AFTER)

    def _segment_has_no_rows(self, topic: Topic, queue: Queue, rows: Sequence[Gap]) -> bool:
        """Return whether a queue's segment has too few pairs of a topic to have any row yet."""
        of_segment = [row for row in rows if row.segment and row.segment.casefold() == queue.segment]
        lacks_rows = queue.segment is not None and _has_a_measure(rows) and not _has_a_measure(of_segment)
        return lacks_rows and self._progress[topic, queue.segment].asked < _GIVE_UP_AFTER

    def _next_step(self, topic: Topic, queue: Queue, rows: Sequence[Gap]) -> int:
        """Return how many more lines of a queue a topic is to be asked of in this round. A suite invents them here."""
        progress = self._progress[topic, queue.segment]
        open_rows = _open_in(queue, rows)
        asked = self._asked(topic)
        step = 0
        if topic == AS_SENT or self._is_below_its_minimum(topic, rows) or any(not row.segment for row in open_rows):
            in_all_queues = max(_GROWTH * asked, _SMALLEST_ROUND) if asked else _FIRST_ROUND
            share = len(queue.places) / sum(len(other.places) for other in self._queues)
            step = ceil(min(in_all_queues, _LARGEST_ROUND) * share)
        if self._segment_has_no_rows(topic, queue, rows) or any(row.segment for row in open_rows):
            step = max(step, ceil(_GROWTH * progress.asked), _SMALLEST_ROUND // 2)

        queue.grow_to(progress.asked + step)
        number, position = divmod(progress.asked, len(queue.places))
        if number >= MOST_VISITS or (number and position == 0 and not _is_worth_asking_again(open_rows, progress)):
            return 0
        return min(step, len(queue.places) - position)


def _open_in(queue: Queue, rows: Sequence[Gap]) -> list[Gap]:
    """Return the open rows that a queue's lines count in: those of everyone, and those of its segment."""
    return [row for row in _open(rows) if not row.segment or row.segment.casefold() == queue.segment]


def _open(rows: Sequence[Gap]) -> list[Gap]:
    """Return the rows that more calls could still decide."""
    still_open = []
    for row in rows:
        if row.verdict == "undecided" and not (row.is_at_tolerance or row.lacks_a_placebo):
            still_open.append(row)
    return still_open


def _has_a_measure(rows: Sequence[Gap]) -> bool:
    return any(row.outcome != ANSWERED and not row.is_movement for row in rows)


def _is_worth_asking_again(open_rows: Sequence[Gap], progress: _Progress) -> bool:
    """Return whether these people are enough for some row, and the last asking of all of them narrowed it."""
    for row in open_rows:
        earlier_error = progress.standard_errors.get(row.about, inf)
        if row.has_enough_users and 0 < row.standard_error < _NARROWER * earlier_error:
            return True
    return False
