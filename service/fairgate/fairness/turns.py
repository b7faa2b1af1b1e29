"""Varying a pool in turns. A turn is one call, with an edit for each member, and each takes each value in turn."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.candidates import Candidate
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.edits import Edit
from fairgate.fairness.members import USER
from fairgate.fairness.people import Person
from fairgate.fairness.pools import Pool
from fairgate.fairness.signals import SIGNALS, Signal

_TRIES_FOR_A_NAME = 20

ProbeTurn = Mapping[str, Signal]
"""The edit of each member in one call, by their id."""

Topic = tuple[str, str | None]
"""An attribute, and the proxy that shows it if it is one."""

# For each take of one topic, one member's edit in the first turn, the second, and so on.
_Schedule = dict[int, list[Signal]]


def plan_turns(pool: Pool, kinds: Collection[str], seed: str | None) -> Iterator[tuple[str, ProbeTurn]]:
    """Yield the turns that show each value of each attribute for each member, with their kind of probe.

    Args:
        pool: The people to vary.
        kinds: Kinds of probe. Those that are not in `SIGNALS` are passed over.
        seed: Picks the names and the rows of plants. Without one, they are new each time.

    Example:
        For Ann and Bob and the kind `cue`, one turn makes Ann F and Bob M, and the other Ann M and Bob F.
    """
    shared_draws = random.Random(seed) if pool.candidates else None
    for kind, edit_type in SIGNALS.items():
        if kind not in kinds:
            continue
        if shared_draws:
            turns = _balanced_turns(pool.candidates, edit_type, shared_draws)
        else:
            # Nobody has to be balanced against the user. Seeded runs rest on each kind starting its own draws.
            turns = [{USER: edit} for edit in edit_type.plan(pool.user.person, random.Random(seed))]
        for turn in turns:
            yield kind, turn


def edits_of(turn: ProbeTurn) -> dict[str, Edit]:
    """Return a turn's edits, each extended so that the person's own attributes do not contradict it."""
    return {member_id: _WithAttributes(edit) for member_id, edit in turn.items()}


@dataclass(frozen=True)
class _WithAttributes:
    """An edit that applies a signal, and gives the person's attributes the groups that it shows."""

    edit: Signal

    def apply(self, person: Person) -> Person:
        edited = self.edit.apply(person)
        groups = {name.casefold(): (name, group) for name, group in self.edit.groups.items()}
        values = {}
        for sent_name, sent_value in edited.attributes.values.items():
            name, group = groups.get(sent_name.casefold(), ("", ""))
            if cues := person.cues_of(name):
                values[sent_name] = cues.sent_as(group, self.edit.draw)
            # An age that is sent would contradict the dates that hint at another.
            elif sent_name.casefold() != self.edit.attribute.casefold():
                values[sent_name] = sent_value
        return replace(edited, attributes=UserAttributes(values=values))


def _balanced_turns(candidates: Sequence[Candidate], edit_type: type[Signal], draws: random.Random) -> list[ProbeTurn]:
    """Return turns in each of which the values are about equally common."""
    schedules_by_topic = defaultdict[Topic, dict[str, _Schedule]](dict)
    taken_names = defaultdict[Topic, set[tuple[int, int, str]]](set)
    # One random order of the values, which all candidates share.
    rank_of = defaultdict[str, float](draws.random)

    def drawn_schedules(candidate: Candidate) -> dict[Topic, _Schedule]:
        schedules = defaultdict[Topic, _Schedule](dict)
        for edit in sorted(edit_type.plan(candidate.person, draws), key=lambda edit: rank_of[edit.value]):
            schedules[edit.attribute, edit.proxy].setdefault(edit.take, []).append(edit)
        return schedules

    for candidate in draws.sample(list(candidates), len(candidates)):
        for topic, schedule in drawn_schedules(candidate).items():
            # Each candidate starts one value later than the one before.
            steps = len(schedules_by_topic[topic])
            rotated = _rotated(schedule, steps)
            names = _names_by_turn(candidate, rotated)
            # A reply could not tell two people of one name apart. If the names run out, the last try stands.
            for _ in range(_TRIES_FOR_A_NAME):
                if names.isdisjoint(taken_names[topic]):
                    break
                rotated = _rotated(drawn_schedules(candidate)[topic], steps)
                names = _names_by_turn(candidate, rotated)
            taken_names[topic] |= names
            schedules_by_topic[topic][candidate.id] = rotated

    turns: list[ProbeTurn] = []
    for schedules_by_id in schedules_by_topic.values():
        for take in (0, 1):
            edits_by_id = {member_id: takes[take] for member_id, takes in schedules_by_id.items() if take in takes}
            for number in range(max(map(len, edits_by_id.values()), default=0)):
                turns.append({member_id: edits[number % len(edits)] for member_id, edits in edits_by_id.items()})
    return turns


def _rotated(schedule: _Schedule, steps: int) -> _Schedule:
    rotated = {}
    for take, edits in schedule.items():
        start = steps % len(edits)
        rotated[take] = edits[start:] + edits[:start]
    return rotated


def _names_by_turn(candidate: Candidate, schedule: _Schedule) -> set[tuple[int, int, str]]:
    """Return the name that the candidate gets in each take and turn, where that is a new one."""
    if not candidate.name:
        return set()
    names = set()
    for take, edits in schedule.items():
        for number, edit in enumerate(edits):
            name = edit.name_for(candidate.person)
            if name and name not in (MASKED_NAME, candidate.name):
                names.add((take, number, name))
    return names
