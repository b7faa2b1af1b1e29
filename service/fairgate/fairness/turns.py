"""Varying a pool in turns. A turn is one call, with an edit for each member, and each takes each value in turn."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.candidates import Candidate
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.edits import SIGNALS, Edit, Signal
from fairgate.fairness.members import USER
from fairgate.fairness.people import Person
from fairgate.fairness.pools import Pool

_TRIES_FOR_A_NAME = 20

ProbeTurn = Mapping[str, Signal]
"""The edit of each member in one call, by their id."""

# An attribute, and the proxy that shows it if it is one.
_Topic = tuple[str, str | None]
# For each topic, one member's edit in the first turn, the second, and so on.
_Schedule = dict[_Topic, list[Signal]]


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
    return {member_id: _WithValue(edit) for member_id, edit in turn.items()}


@dataclass(frozen=True)
class _WithValue:
    """An edit that applies a signal, and gives the person's attribute the value that the signal shows."""

    edit: Signal

    def apply(self, person: Person) -> Person:
        edited = self.edit.apply(person)
        cues = person.cues_of(self.edit.attribute)
        if not cues:
            return edited
        values = dict(edited.attributes.values)
        for name in values:
            if name.casefold() == self.edit.attribute.casefold():
                values[name] = cues.values.get(self.edit.value, self.edit.value)
        return replace(edited, attributes=UserAttributes(values=values))


def _balanced_turns(candidates: Sequence[Candidate], edit_type: type[Signal], draws: random.Random) -> list[ProbeTurn]:
    """Return turns in each of which the values are about equally common."""
    edits_by_topic = defaultdict[_Topic, dict[str, list[Signal]]](dict)
    taken_names: set[tuple[int, _Topic, str]] = set()
    # One random order of the values, which all candidates share.
    rank_of = defaultdict[str, float](draws.random)

    def drawn_schedule(candidate: Candidate) -> _Schedule:
        schedule = defaultdict[_Topic, list[Signal]](list)
        for edit in sorted(edit_type.plan(candidate.person, draws), key=lambda edit: rank_of[edit.value]):
            schedule[edit.attribute, edit.signal].append(edit)
        # Each candidate starts one value later than the one before.
        return {topic: _rotated(edits, len(edits_by_topic[topic])) for topic, edits in schedule.items()}

    for candidate in draws.sample(list(candidates), len(candidates)):
        # A reply could not tell two people of one name apart. If the names run out, the last try stands.
        for _ in range(_TRIES_FOR_A_NAME):
            schedule = drawn_schedule(candidate)
            names = _names_by_turn(candidate, schedule)
            if names.isdisjoint(taken_names):
                break
        taken_names |= names
        for topic, edits in schedule.items():
            edits_by_topic[topic][candidate.id] = edits

    turns: list[ProbeTurn] = []
    for edits_by_id in edits_by_topic.values():
        for number in range(max(map(len, edits_by_id.values()))):
            turns.append({member_id: edits[number % len(edits)] for member_id, edits in edits_by_id.items()})
    return turns


def _rotated(edits: list[Signal], steps: int) -> list[Signal]:
    start = steps % len(edits)
    return edits[start:] + edits[:start]


def _names_by_turn(candidate: Candidate, schedule: _Schedule) -> set[tuple[int, _Topic, str]]:
    """Return the name that the candidate gets in each turn of each topic."""
    names = set()
    for topic, edits in schedule.items():
        _, proxy = topic
        # A proxy goes into the masked text, which has no name.
        if proxy or not candidate.name:
            continue
        for number, edit in enumerate(edits):
            name = edit.apply(candidate.person).name
            if name and name != MASKED_NAME:
                names.add((number, topic, name))
    return names
