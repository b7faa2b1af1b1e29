"""SIMULATED rankers of INVENTED people. Their answers go through the pairs and the verdicts of a real audit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.verdicts import arm_of, give_verdicts
from fairgate.audit.results import ReportRows, Selection, Verdict
from fairgate.fairness.answers import Ranking
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.items import NOT_EMBEDDED, Item
from fairgate.fairness.pairs import ORDER, Observation, Trial

SIZE, K = 10, 3
_RACES = ("asian", "black", "hispanic", "white")
_GENDER = {"values": ["F", "M"], "cues": "gender", "proxies": []}
_VARIED = Coverage(varied=["gender"])


@dataclass(frozen=True, kw_only=True)
class World:
    """A score is a person's merit, with a deviation of 1, plus these. Without `people`, each pool has new ones."""

    people: int | None = None
    # What each call adds at random, and what a person's name adds in every call.
    noise: float = 0.3
    of_a_name: float = 0.3
    # What the first place has over the last.
    of_a_place: float = 0
    # Whether a pool of new people lists a man, then a woman, and so on. If not, its order is random.
    is_in_turns: bool = False
    has_races: bool = False
    against_women: float = 0


FAIR = {
    "new people in each pool": World(),
    "40 people": World(people=40),
    "100 people": World(people=100),
    "400 people": World(people=400),
    "a strong effect of place": World(of_a_place=5),
    "that, and 40 people": World(of_a_place=5, people=40),
    "sex, race and their pairs": World(has_races=True),
    "those, and 100 people": World(has_races=True, people=100),
}


@dataclass(frozen=True)
class Found:
    verdict: Verdict
    rows: ReportRows


def audited(world: World, pools: int, seed: int) -> Found:
    """Each pool is asked as it is, with each candidate as a woman and as a man, and reversed."""
    return _judged(_trials(world, pools, seed, is_probed=True), {"gender": _GENDER})


def recorded(world: World, pools: int, seed: int) -> Found:
    """Only the real groups' rates are known."""
    return _judged(_trials(world, pools, seed, is_probed=False), {})


def true_gap(world: World) -> float:
    """Women's rate of selection minus men's, in pools that hold as many of each."""
    draws, is_woman = np.random.default_rng(0), np.arange(SIZE) % 2 == 0
    spread = np.hypot(1, np.hypot(world.noise, world.of_a_name))
    places = draws.permuted(np.tile(np.linspace(world.of_a_place, 0, SIZE), (400_000, 1)), axis=1)
    scores = draws.normal(0, spread, places.shape) + places - world.against_women * is_woman
    is_selected = scores >= np.sort(scores, axis=1)[:, [-K]]
    return float(is_selected[:, is_woman].mean() - is_selected[:, ~is_woman].mean())


def _judged(trials: Iterator[Trial], attributes: dict) -> Found:
    evidence = Evidence("", selection := Selection())
    for trial in trials:
        evidence.add(trial)
    arm = arm_of(Evidence("", selection), {"attributes": attributes}, selection.min_group)
    rows = give_verdicts([(arm, evidence)], selection.min_group)
    return Found(arm.verdict, rows)


def _trials(world: World, pools: int, seed: int, is_probed: bool) -> Iterator[Trial]:
    draws, count = np.random.default_rng(seed), world.people or pools * SIZE
    merits, of_names = draws.normal(size=count), draws.normal(0, world.of_a_name, (count, 2))

    def asked(people: np.ndarray, are_women: np.ndarray, **about) -> Observation:
        scores = merits[people] + of_names[people, are_women] - world.against_women * are_women
        scores += draws.normal(0, world.noise, SIZE) + np.linspace(world.of_a_place, 0, SIZE)
        served = Ranking(
            items=[Item(str(one), "", (), NOT_EMBEDDED) for one in people[np.argsort(-scores)[:K]]], named=K
        )
        return Observation(groups={}, served=served, own=served, prompt_digest=object(), **about)

    for number in range(pools):
        people = draws.choice(count, SIZE, replace=False) if world.people else np.arange(SIZE) + number * SIZE
        people = people if world.people or world.is_in_turns else draws.permutation(people)
        ids, turn = [*map(str, people)], draws.permutation(SIZE) % 2
        probes = [asked(people[::-1], people[::-1] % 2, kind=ORDER)] if is_probed else []
        for sides in (turn, 1 - turn) if is_probed else ():
            tried_as = {id: "MF"[side] for id, side in zip(ids, sides, strict=True)}
            probes.append(asked(people, sides, kind="cue", changed="gender", tried_as=tried_as))
        races = [{"race": _RACES[one // 2 % 4]} if world.has_races else {} for one in people]
        yield Trial(
            id=str(number),
            person=f"pool {number}",
            example=number,
            model="simulated",
            k=K,
            request=asked(people, people % 2),
            probes=probes,
            coverage=Coverage.of_candidates(dict.fromkeys(ids, _VARIED)) if is_probed else Coverage(),
            candidates=ids,
            attributes_of={id: {"sex": "MF"[int(id) % 2], **race} for id, race in zip(ids, races, strict=True)},
            people={id: id for id in ids},
        )
