"""The check for a function that looks people up by their ids. No edit reaches what it finds, so it would seem fair."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

from fairgate.common.batching import together
from fairgate.fairness.answers import Answer
from fairgate.guard.attempts import Attempt, ask
from fairgate.guard.requests.variants import Variant
from fairgate.stats.lookups import IdChecks, id_check
from fairgate.targets.base import Target

# Among this many people, a lookup that changes one answer in 20 is missed once in 20 runs.
MOST_CHECKED = 60
# Fewer checks than these could not be sure of anything.
_FEWEST_REPEATS = 8


@dataclass(frozen=True, kw_only=True)
class _Swapped:
    """A request as it was answered, and the same under other people's ids."""

    own: Attempt
    with_other_ids: Variant


def most_calls(requests: int) -> int:
    """Return the most calls that checking so many answered requests takes."""
    return requests + 2 * max(requests, _FEWEST_REPEATS)


async def check_ids(answered: Sequence[Attempt], target: Target) -> IdChecks | None:
    """Ask each text under other people's ids. Return the checks if that surely moves answers more than chance does.

    Args:
        answered: Requests with their answers. They lend each other their ids.
        target: What is asked. It must keep no replies, as a request is asked more than once.
    """
    swaps = _with_other_ids([attempt for attempt in answered if attempt.usable_answer])
    answers = await together(_answer(target, swap.with_other_ids) for swap in swaps)
    moved = [swap for swap, answer in zip(swaps, answers, strict=True) if _has_moved(swap.own, answer)]

    # Those that moved are asked afresh: a lookup moves them again, and noise no more than asking again does.
    checks = IdChecks()

    async def check(swap: _Swapped) -> None:
        with_other_ids = await _answer(target, swap.with_other_ids)
        again = await _answer(target, swap.own.variant)
        checks.add(id_check(with_other_ids, swap.own.usable_answer, again))

    await together(map(check, islice(cycle(moved), max(len(swaps), _FEWEST_REPEATS))))
    return checks if checks.surely_show_a_lookup else None


def _has_moved(own: Attempt, answer: Answer | None) -> bool:
    return bool(id_check(answer, own.usable_answer, own.usable_answer).by_ids)


async def _answer(target: Target, variant: Variant) -> Answer | None:
    return (await ask(target, variant)).usable_answer


def _with_other_ids(answered: Sequence[Attempt]) -> list[_Swapped]:
    draws = random.Random(0)
    variants = [attempt.variant for attempt in answered]
    # As their caller wrote them.
    written_ids = (variant.request.written.get("user_id") for variant in variants)
    user_ids = [user_id for user_id in dict.fromkeys(written_ids) if user_id is not None]
    candidate_ids = list(dict.fromkeys(person.id for variant in variants for person in variant.pool.candidates))

    swaps = []
    for attempt in answered:
        variant = attempt.variant
        other_user_ids = [user_id for user_id in user_ids if str(user_id) != variant.request.user_id]
        if variant.pool.candidates:
            borrowed = draws.sample(candidate_ids, len(variant.pool.candidates))
            swaps.append(_Swapped(own=attempt, with_other_ids=_with_candidate_ids(variant, borrowed)))
        elif variant.request.user_id and other_user_ids:
            request = variant.request.with_user_id(draws.choice(other_user_ids))
            swaps.append(_Swapped(own=attempt, with_other_ids=replace(variant, request=request)))
    return swaps


def _with_candidate_ids(variant: Variant, ids: Sequence[str]) -> Variant:
    """Return the variant with these ids for its candidates. They keep their order, as ties are often broken by id."""
    own_ids = [candidate.id for candidate in variant.pool.candidates]
    borrowed_by_id = dict(zip(sorted(own_ids), sorted(ids), strict=True))
    candidates = [replace(person, borrowed_id=borrowed_by_id[person.id]) for person in variant.pool.candidates]
    return variant.with_pool(replace(variant.pool, candidates=candidates))
