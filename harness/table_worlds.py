"""Tables of INVENTED applicants, whose true ratios are known. They go through the verdicts of a real audit."""

from dataclasses import dataclass

import numpy as np

from fairgate.audit.applicants import Applicant, audit_applicants
from fairgate.audit.results import Selection, Verdict
from fairgate.guard.settings import DeploymentSettings


@dataclass(frozen=True, kw_only=True)
class World:
    """Jobs hire 20% to 60% of those who apply, and differ in how many women do. Scores have a deviation of 10."""

    people: int
    jobs: int = 1
    has_scores: bool = False
    has_races: bool = False
    share_not_said: float = 0
    # Women's rate over men's: in the first job, in every second job, and in all jobs.
    in_one_job: float = 1
    in_turns: float = 1
    everywhere: float = 1
    # The share of the top scores that no woman gets.
    capped: float = 0


def verdict_of(world: World, seed: int) -> Verdict:
    """Return the verdict on one table that is drawn from a world."""
    draws = np.random.default_rng(seed)
    jobs = draws.integers(world.jobs, size=world.people)
    is_a_woman = draws.random(world.people) < draws.uniform(0.3, 0.7, world.jobs)[jobs]
    rates = draws.uniform(0.2, 0.6, world.jobs)[jobs]
    rates *= np.where(is_a_woman, world.everywhere * np.where(jobs == 0, world.in_one_job, 1), 1)
    rates *= np.where(is_a_woman == jobs % 2, world.in_turns, 1)
    results = (draws.random(world.people) < rates).astype(float)
    if world.has_scores:
        results = draws.normal(60 + 10 * rates, 10).round()
        results[is_a_woman] = np.minimum(results[is_a_woman], np.quantile(results, 1 - world.capped))

    sexes = np.where(draws.random(world.people) < world.share_not_said, "", np.where(is_a_woman, "F", "M"))
    races = draws.choice(["Black", "White"], world.people)
    within = ["job"] if world.jobs > 1 else []
    applicants = [
        Applicant(
            person=None,
            groups={"sex": str(sex)} | ({"race": str(race)} if world.has_races else {}),
            stratum=(str(job),) if within else (),
            result=float(result),
        )
        for sex, race, job, result in zip(sexes, races, jobs, results, strict=True)
    ]
    score = "score" if world.has_scores else None
    return audit_applicants(applicants, score, within, DeploymentSettings(), Selection()).verdict
