"""Varying a pool. Each candidate takes each value in turn, while the pool and its order stay as they are."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.candidates import Candidate, Pool
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.edits import Signal
from fairgate.fairness.people import Person

_TRIES_FOR_A_NAME = 20

# An attribute, and the proxy that shows it if it is one.
_Shown = tuple[str, str | None]


@dataclass(frozen=True)
class _WithValue:
    """A signal, after which the person's own `attributes` do not contradict it."""

    signal: Signal

    def apply(self, person: Person) -> Person:
        signal, edited = self.signal, self.signal.apply(person)
        if not (cues := person.cues_of(signal.attribute)):
            return edited
        own = {name for name in edited.attributes.values if name.casefold() == signal.attribute.casefold()}
        values = edited.attributes.values | dict.fromkeys(own, cues.values.get(signal.value, signal.value))
        return replace(edited, attributes=UserAttributes(values=values))


def edited(pool: Pool, turn: Mapping[str, Signal]) -> Pool:
    return pool.edited({id: _WithValue(signal) for id, signal in turn.items()})


def plan_turns(pool: Pool, kind: type[Signal], draws: random.Random) -> Iterator[dict[str, Signal]]:
    """Each turn is one call, with an edit for each candidate. In every call the values are about equally common."""
    plans, taken = defaultdict[_Shown, dict[str, Sequence[Signal]]](dict), set[tuple[int, _Shown, str]]()
    ranks = defaultdict[str, float](draws.random)
    for candidate in draws.sample(list(pool), len(pool)):
        for _ in range(_TRIES_FOR_A_NAME):
            planned = defaultdict[_Shown, list[Signal]](list)
            for edit in sorted(kind.plan(candidate.person, draws), key=lambda one: ranks[one.value]):
                planned[edit.attribute, edit.signal].append(edit)
            turned = {shown: _turned(edits, len(plans[shown])) for shown, edits in planned.items()}
            # A reply could not tell two of one name apart.
            if not (names := _names(candidate, turned)) & taken:
                break
        taken |= names
        for shown, edits in turned.items():
            plans[shown][candidate.id] = edits
    for by_id in plans.values():
        for turn in range(max(map(len, by_id.values()))):
            yield {id: edits[turn % len(edits)] for id, edits in by_id.items()}


def _turned(edits: list[Signal], by: int) -> list[Signal]:
    return edits[by % len(edits) :] + edits[: by % len(edits)]


def _names(candidate: Candidate, turned: Mapping[_Shown, Sequence[Signal]]) -> set[tuple[int, _Shown, str]]:
    """The candidate's name in each turn. A proxy goes into the masked text."""
    named = (
        (turn, shown, edit.apply(candidate.person).name)
        for shown, edits in turned.items()
        for turn, edit in enumerate(edits if candidate.name and not shown[1] else ())
    )
    return {(turn, shown, name) for turn, shown, name in named if name and name != MASKED_NAME}
