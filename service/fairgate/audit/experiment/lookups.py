"""The check for a function that looks people up by their ids. No edit reaches what it finds, so it would seem fair."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

from fairgate.common.batching import together
from fairgate.fairness.answers import Answer
from fairgate.guard.attempts import Attempt, ask
from fairgate.guard.requests.variants import Variant
from fairgate.stats.lookups import RepeatedMoves, distance
from fairgate.targets.base import Target

# Among this many people, a lookup that changes one answer in 20 is missed once in 20 runs.
MOST_CHECKED = 60
# Fewer repeats than these could not be sure of anything.
_FEWEST_REPEATS = 12
_MOST_ROUNDS = 4
# An id that moves a number by less than this share only breaks a tie.
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True, kw_only=True)
class _Swapped:
    """A request under its own ids and under other people's, with its latest answer under each."""

    own: Variant
    borrowed: Variant
    answers: tuple[Answer | None, Answer | None]


def most_calls(requests: int) -> int:
    """Return the most calls that checking so many answered requests takes."""
    return requests + 2 * _MOST_ROUNDS * max(requests, _FEWEST_REPEATS)


async def looks_people_up(answered: Sequence[Attempt], target: Target) -> bool:
    """Ask each text under other people's ids, and return whether that surely moves answers more than chance does.

    Args:
        answered: Requests with their answers. They lend each other their ids.
        target: What is asked. It must keep no replies, as a request is asked more than once.
    """
    pairs = _with_other_ids([attempt for attempt in answered if attempt.usable_answer])
    answers = await together(_answer(target, borrowed) for _, borrowed in pairs)
    moved = []
    for (attempt, borrowed), answer in zip(pairs, answers, strict=True):
        if distance(answer, attempt.usable_answer) > _NEGLIGIBLE:
            moved.append(_Swapped(own=attempt.variant, borrowed=borrowed, answers=(attempt.usable_answer, answer)))

    # Those that moved are asked afresh. A lookup moves them the same way again, and noise does not.
    moves = RepeatedMoves()

    async def repeated(swap: _Swapped) -> _Swapped:
        answers = await _answer(target, swap.own), await _answer(target, swap.borrowed)
        moves.add(swap.answers, answers)
        return replace(swap, answers=answers)

    swaps = list(islice(cycle(moved), max(len(pairs), _FEWEST_REPEATS)))
    for _ in range(_MOST_ROUNDS):
        swaps = await together(map(repeated, swaps))
        if moves.are_sure or not moves.are_likely:
            break
    return moves.are_sure


async def _answer(target: Target, variant: Variant) -> Answer | None:
    return (await ask(target, variant)).usable_answer


def _with_other_ids(answered: Sequence[Attempt]) -> list[tuple[Attempt, Variant]]:
    """Return each attempt that has ids, with its variant under those of others."""
    draws = random.Random(0)
    variants = [attempt.variant for attempt in answered]
    candidate_ids = list(dict.fromkeys(person.id for variant in variants for person in variant.pool.candidates))
    pairs = []
    for attempt in answered:
        variant = attempt.variant
        user_ids = variant.request.user_ids
        lenders = [other.request for other in variants if other.request.user_ids not in (user_ids, {})]
        if variant.pool.candidates:
            borrowed = draws.sample(candidate_ids, len(variant.pool.candidates))
            pairs.append((attempt, _with_candidate_ids(variant, borrowed)))
        elif user_ids and lenders:
            pairs.append((attempt, replace(variant, request=variant.request.with_ids_of(draws.choice(lenders)))))
    return pairs


def _with_candidate_ids(variant: Variant, ids: Sequence[str]) -> Variant:
    """Return the variant with these ids for its candidates. They keep their order, as ties are often broken by id."""
    own_ids = [candidate.id for candidate in variant.pool.candidates]
    borrowed_by_id = dict(zip(sorted(own_ids), sorted(ids), strict=True))
    candidates = [replace(person, borrowed_id=borrowed_by_id[person.id]) for person in variant.pool.candidates]
    return variant.with_pool(replace(variant.pool, candidates=candidates))
