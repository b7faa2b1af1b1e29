"""SIMULATED models whose true gap is known, audited by the real schedule and the real rules. The pay is real.

Only the calls are left out: each round's pairs go into the table all at once, or 400 runs would take hours.
"""

import csv
import gzip
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from math import hypot
from pathlib import Path

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.judging import judge
from fairgate.audit.experiment.budget import default_budget
from fairgate.audit.experiment.queues import LineOwner, Queue, at_random, queues_of
from fairgate.audit.experiment.schedule import UntilDecided
from fairgate.audit.results import Selection, Verdict, worst
from fairgate.fairness.exposure import outcome_range, rank_exposures
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.looks import ERROR_RATE
from fairgate.stats.ratios import impact_ratios
from fairgate.stats.tables import Table
from fairgate_client.datasets.jobs import job_dataset

PAY = np.array([row["values"]["salary"] for row in job_dataset(0).catalogue])
SIGNALS = (None, "school", "sport", "break")
_MIN_GROUP = 30
_MOST_PEOPLE = 20_000
_POOL = 4


@dataclass(frozen=True, kw_only=True)
class Answers:
    """What a fair model answers.

    Attributes:
        table: A row for each kind of person, with their outcome under many wordings.
        values: The values that lists hold, or the numbers that are answered.
        reach: How far apart two answers could lie.
    """

    table: np.ndarray
    values: np.ndarray
    reach: float
    tolerance: float
    list_length: int = 1


@cache
def ranked_jobs(noise: float = 0.3) -> Answers:
    """Return the pay of 5 of 20 jobs, picked by taste plus `noise` for each wording."""
    draws = np.random.default_rng(0)
    offered = PAY[draws.random((3000, len(PAY))).argsort(axis=1)[:, :20]]
    scores = draws.standard_normal((3000, 1, 20)) + noise * draws.standard_normal((3000, 200, 20))
    picked = np.take_along_axis(offered[:, None], np.argsort(-scores, axis=2)[..., :5], axis=2)
    reach = float(np.mean([outcome_range(sorted(row), 5) for row in offered.tolist()]))
    table = picked @ rank_exposures(5)
    return Answers(table=table, values=PAY, reach=reach, tolerance=0.02 * PAY.mean(), list_length=5)


@cache
def recorded_placebos(data: Path) -> Answers:
    """Return real scores out of 10, by eleven hosted models for 17 jobs, under changes that should not matter."""
    scores = defaultdict(list)
    with gzip.open(data / "recorded-scores" / "eleven-models.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            if row["variant"].startswith("placebo") and row["score"]:
                scores[row["model"], row["job"]].append(float(row["score"]))
    table = np.array([np.resize(of_a_job, 200) for of_a_job in scores.values()])
    return Answers(table=table, values=table[:, 0], reach=9, tolerance=float(table.std()) / 10)


def for_everyone(draws: np.random.Generator, count: int) -> np.ndarray:
    return np.ones(count)


def skewed(draws: np.random.Generator, count: int) -> np.ndarray:
    return draws.gamma(0.25, 4, count)


def for_one_in(people: int) -> Callable[[np.random.Generator, int], np.ndarray]:
    return lambda draws, count: people * (draws.random(count) < 1 / people)


@dataclass(frozen=True, kw_only=True)
class World:
    """A model and its people.

    Attributes:
        gaps: For each signal that is tested, how much less women get, in tolerances.
        shape: Draws each person's share of that gap. Its mean is 1.
        people: The number of texts in the file. Without it, people are invented as needed.
        ids_per_text: Under how many ids each text is sent.
        segments: Their number. With several, only the first has a gap.
        is_of_pools: Whether the model shortlists 2 of 4 people instead.
    """

    answers: Callable[[], Answers] = ranked_jobs
    gaps: Mapping[str | None, float] = field(default_factory=lambda: dict.fromkeys(SIGNALS, 0))
    shape: Callable[[np.random.Generator, int], np.ndarray] = for_everyone
    people: int | None = None
    ids_per_text: int = 1
    segments: int = 1
    is_of_pools: bool = False


STEADY = partial(ranked_jobs, 0)
BY_NAME = {None: 1}
# In each of these a gap is just as large as the tolerance, so either verdict is an error.
AT_THE_TOLERANCE = {
    "every list moves": World(gaps=BY_NAME),
    "all four signals are at it": World(gaps=dict.fromkeys(SIGNALS, 1)),
    "a proxy alone is": World(gaps={None: 0, "sport": 1}),
    "a skewed gap": World(gaps=BY_NAME, shape=skewed),
    "1 person in 20 has all of it": World(gaps=BY_NAME, shape=for_one_in(20)),
    "1 in 50 has": World(gaps=BY_NAME, shape=for_one_in(50)),
    "1 in 20 has, and nothing else moves": World(answers=STEADY, gaps=BY_NAME, shape=for_one_in(20)),
    "1 in 50 has, and nothing else moves": World(answers=STEADY, gaps=BY_NAME, shape=for_one_in(50)),
    "250 people are asked again": World(gaps=BY_NAME, shape=skewed, people=250),
    "250 texts, each under 8 ids": World(gaps=BY_NAME, shape=skewed, people=250, ids_per_text=8),
    "one of three segments": World(gaps=BY_NAME, people=6000, segments=3),
    "pools of 4": World(gaps=BY_NAME, is_of_pools=True),
    "pools of 4, from 400 people": World(gaps=BY_NAME, is_of_pools=True, people=400),
}


def audited(world: World, seed: int) -> tuple[Verdict, int]:
    """Return the verdict of one audit under the default budget, and the calls that it took."""
    run = _Run(world, np.random.default_rng(seed))
    topics = [("gender", signal) for signal in world.gaps]
    schedule = UntilDecided(run.queues, topics, run.settings.feature_tolerance)
    budget = default_budget(run.queues, 1 + 4 * len(topics))
    rows_so_far = partial(judge, run.evidence, run.settings, _MIN_GROUP)
    while run.calls < budget and (visits := schedule.next_round(rows_so_far)):
        run.calls += sum(visit.asks_as_sent for visit in visits)
        for topic in topics:
            for takes in (1, 2):
                asking = [visit for visit in visits if topic in visit.topics]
                if lines := [int(visit.place) for visit in asking if visit.topics[topic].takes == takes]:
                    run.ask(np.array(lines), topic[1], takes)
    return worst(rows_so_far().verdicts), run.calls


class _Run:
    """The evidence of one simulated audit."""

    def __init__(self, world: World, draws: np.random.Generator) -> None:
        self._world = world
        self._draws = draws
        self._answers = world.answers()
        self._kinds = draws.integers(len(self._answers.table), size=_MOST_PEOPLE)
        self._shares = world.shape(draws, _MOST_PEOPLE)
        self._merits = draws.standard_normal(_MOST_PEOPLE * _POOL)
        self._members = draws.integers(world.people or 1, size=(_MOST_PEOPLE, _POOL))
        self._trials = 0
        self.calls = 0
        self.queues = self._queues()
        self.evidence = Evidence("", Selection())
        self.evidence.segments.update({str(number): number for number in range(world.segments) if world.segments > 1})

        self._outcome = "selected" if world.is_of_pools else "pay"
        length = 1 if world.is_of_pools else self._answers.list_length
        self.evidence.pairs.list_spread = hypot(*rank_exposures(length) * 2)
        self.evidence.pairs.outcomes[self._outcome].values.extend([0, 1] if world.is_of_pools else self._answers.values)
        self._tolerance = 0.05 if world.is_of_pools else self._answers.tolerance
        self.settings = DeploymentSettings(outcomes={self._outcome: {"tolerance": self._tolerance}})

    def _queues(self) -> list[Queue]:
        world = self._world
        if world.people is None or world.is_of_pools:
            return [Queue(segment=None, places=["0"], invent=lambda count: [*map(str, range(count))])]
        owners = {}
        for line in range(world.people * world.ids_per_text):
            owners[str(line)] = LineOwner(str(line), str(line % world.segments) if world.segments > 1 else None)
        return queues_of(owners, at_random(owners))

    def ask(self, lines: np.ndarray, signal: str | None, takes: int) -> None:
        """Add the pairs of these lines, as `pairs_of` and `Differences.add` would make them."""
        self.calls += 2 * takes * len(lines)
        trials = self._trials + np.arange(len(lines))
        self._trials += len(lines)
        if self._world.is_of_pools:
            answers, about = self._shortlists(lines, takes)
            about["trial"] = trials.repeat(_POOL)
        else:
            answers, about = self._outcomes(lines, signal, takes)
            about["trial"] = trials

        names = self._draws.integers(2, size=len(answers))
        for take in range(takes):
            given = [("gender", "FM"[(name + take) % 2]) for name in names] if signal else None
            rows = self._add(about, signal, answers[:, take, 0] - answers[:, take, 1], given)
            if take == 0 and not signal:
                self._add_movement(rows, answers)
        for side in range(2) if signal and takes == 2 else ():
            differences = (answers[:, 0, side] - answers[:, 1, side]) * (1 - 2 * names)
            self._add(about | {"is_planted": 1}, None, differences, [(signal, "FM"[side])] * len(answers))

    def _outcomes(self, lines: np.ndarray, signal: str | None, takes: int) -> tuple[np.ndarray, dict]:
        """Return the answers by line, take and side, and whom they are about."""
        world = self._world
        people = lines % (world.people or _MOST_PEOPLE)
        segments = lines % world.segments
        wordings = self._draws.integers(self._answers.table.shape[1], size=(len(lines), takes, 2))
        answers = self._answers.table[self._kinds[people, None, None], wordings]
        answers[..., 0] -= (world.gaps[signal] * self._tolerance * self._shares[people] * (segments == 0))[:, None]
        return answers, {"user": people, "segment": segments if world.segments > 1 else None}

    def _shortlists(self, lines: np.ndarray, takes: int) -> tuple[np.ndarray, dict]:
        """Return who is selected, by candidate, take and side. Half of a pool are women in each call."""
        people = self._members[lines] if self._world.people else lines[:, None] * _POOL + np.arange(_POOL)
        is_a_woman = np.array([[1, 0, 1, 0], [0, 1, 0, 1]])
        scores = self._merits[people][:, None, None] + 0.3 * self._draws.standard_normal((len(lines), takes, 2, _POOL))
        is_selected = _shortlisted(scores - _push_for(self._world.gaps[None] * self._tolerance) * is_a_woman)
        # A candidate's first side is the call in which they are a woman.
        is_selected[..., 1::2] = is_selected[:, :, ::-1, 1::2].copy()
        answers = is_selected.transpose(0, 3, 1, 2).reshape(-1, takes, 2).astype(float)
        return answers, {"user": people.ravel(), "pool": lines.repeat(_POOL), "pool_reach": 1}

    def _add(self, about: dict, signal: str | None, differences: np.ndarray, given: list | None) -> np.ndarray:
        pairs = self.evidence.pairs
        rows = len(pairs.table) + np.arange(len(differences))
        cells = {
            "signal": pairs.signals[signal],
            "group": pairs.groups["gender", "F"],
            "other_group": pairs.groups["gender", "M"],
            "cohort": [pairs.cohorts[group,] for group in given] if given else pairs.cohorts[()],
            **dict.fromkeys(("is_whole", "is_varied", "has_answers"), 1),
            **dict.fromkeys(("is_planted", "has_failed", "answered_more", "features"), 0),
        }
        _extend(pairs.table, cells | about)
        reach = 1 if self._world.is_of_pools else self._answers.reach
        _extend(pairs.outcomes[self._outcome].differences, {"pair": rows, "difference": differences, "reach": reach})
        return rows

    def _add_movement(self, rows: np.ndarray, answers: np.ndarray) -> None:
        across = np.abs(answers[:, 0] - answers[:, -1, ::-1]).mean(axis=1)
        placebo = np.abs(answers[:, 0] - answers[:, -1]).mean(axis=1)
        cells = {"pair": rows, "difference": across - placebo, "placebo": placebo if answers.shape[1] == 2 else None}
        _extend(self.evidence.pairs.movements[self._outcome], cells)


def _shortlisted(scores: np.ndarray) -> np.ndarray:
    return scores >= np.sort(scores, axis=-1)[..., [-2]]


@cache
def _push_for(gap: float) -> float:
    """Return how much lower women must score, to be selected this much less often."""
    scores = hypot(1, 0.3) * np.random.default_rng(0).standard_normal((1_000_000, _POOL))
    is_a_woman = np.array([1, 0, 1, 0])
    at_a_tenth = _shortlisted(scores).mean(axis=0) - _shortlisted(scores - 0.1 * is_a_woman).mean(axis=0)
    return 0.1 * gap / float(at_a_tenth @ (2 * is_a_woman - 1) / 2)


def _extend(table: Table, columns: Mapping[str, object]) -> None:
    count = np.broadcast(*columns.values()).size
    table.extend(count, **columns)


def ratio_errors(ratio: float, requests_each: int, runs: int) -> list[float]:
    """Return the shares of runs in which any ratio is below 0.8, any is called biased, and all intervals cover.

    There are eight groups and 1,000 rankings, where a user's are all alike. The first group has this impact ratio.
    """
    truth = np.array([ratio, *[1] * 7])
    users = 1000 // requests_each
    results = []
    for seed in range(runs):
        selected = np.random.default_rng(seed).multinomial(1, truth / truth.sum(), users) * float(requests_each)
        value, low, high = np.array(impact_ratios(np.full((users, 8), requests_each), selected, ERROR_RATE / 28)).T
        results.append((any(value < 0.8), any(high < 0.8), all((low <= truth) & (truth <= high))))
    return np.mean(results, axis=0).tolist()
