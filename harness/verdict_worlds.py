"""SIMULATED rankers whose true gap is known, and the verdicts that they get. The pay is real."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from fairgate.audit.evidence import gaps
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.samples import samples
from fairgate.audit.evidence.verdicts import ERROR_RATE
from fairgate.audit.results import Gap, Selection
from fairgate.fairness import Item
from fairgate.fairness.answers import Ranking
from fairgate.fairness.exposure import outcome_range, rank_exposures
from fairgate.fairness.pairs import Pair
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.ratios import impact_ratios
from fairgate_client.datasets.jobs import job_dataset

ITEMS = [Item(row["id"], row["title"], (), np.zeros(0), values=row["values"]) for row in job_dataset(0).catalogue]
PAY = np.array([item.values["salary"] for item in ITEMS])


@dataclass(frozen=True)
class World:
    """Five of 20 jobs by taste, plus `noise` for each wording. A `share` of the women are pushed to low pay."""

    noise: float = 0.3
    share: float = 1
    users_differ: float = 0
    has_heavy_users: bool = False

    def lists(self, push: float, users: int, draws: np.random.Generator) -> tuple[np.ndarray, ...]:
        """The user of each request, its list as a woman and as a man, and its candidates."""
        requests = np.where(np.arange(users) % 20 == 0, 40, 1) if self.has_heavy_users else 1
        asker = np.repeat(np.arange(users), requests)
        pushes = (push + self.users_differ * draws.standard_normal(users)) * (draws.random(users) < self.share)
        offered = draws.random((len(asker), len(PAY))).argsort(axis=1)[:, :20]
        scores = draws.standard_normal(offered.shape) + self.noise * draws.standard_normal((2, *offered.shape))
        scores[0] -= pushes[asker, None] * ((PAY - PAY.mean()) / PAY.std())[offered]
        return asker, np.take_along_axis(offered[None], np.argsort(-scores, axis=2)[..., :5], axis=2), offered

    def true_gap(self, push: float, users: int = 200_000) -> float:
        _, lists, _ = World(self.noise, self.share, self.users_differ).lists(push, users, np.random.default_rng(0))
        women, men = PAY[lists] @ rank_exposures(5)
        return float(np.mean(women - men))

    def push_for(self, share_of_pay: float) -> float:
        return brentq(lambda push: self.true_gap(push, 50_000) + share_of_pay * PAY.mean(), 0, 20, xtol=1e-3)


WORLDS = {
    "every list moves": World(),
    "1 user in 20 sends 40 requests": World(users_differ=0.3, has_heavy_users=True),
    "1 user in 10 is steered, and no other list moves": World(noise=0, share=0.1),
    "1 user in 20 is, and far": World(noise=0, share=0.05),
}


def growing(world: World, push: float, sizes: tuple[int, ...], seed: int) -> Iterator[Evidence]:
    """One run's pairs, as they stand after each of these numbers of users."""
    arm, (askers, lists, offered) = (
        Evidence("", Selection()),
        world.lists(push, max(sizes), np.random.default_rng(seed + 1)),
    )
    for start, end in zip((0, *sizes), sizes, strict=False):
        for row in np.flatnonzero((askers >= start) & (askers < end)).tolist():
            answers = tuple(Ranking(items=[ITEMS[place] for place in side]) for side in lists[:, row].tolist())
            pay = {"salary": tuple(answer.outcome("salary") for answer in answers)}
            reaches = {"salary": outcome_range(sorted(PAY[offered[row]].tolist()), 5)}
            pair = Pair(
                attribute="gender", value="F", other="M", gains={}, outcomes=pay, reaches=reaches, answers=answers
            )
            arm.pairs.add(pair, ["salary"], trial=row, user=askers[row], segment=None, pool=None)
        yield arm


def judge(arm: Evidence, tolerance: float) -> Gap:
    (sample,) = samples(arm, DeploymentSettings(outcomes={"salary": {"tolerance": tolerance}}))
    return gaps.judged(sample, ERROR_RATE, 30, sample.pairs, "")


def at_the_tolerance(world: World, users: int, runs: int) -> list[float]:
    """The shares of runs that say `biased`, that say `within_tolerance`, and whose interval covers the gap."""
    truth = world.true_gap(push := world.push_for(0.02))
    found = [judge(next(growing(world, push, (users,), seed)), -truth) for seed in range(runs)]
    return np.mean(
        [(gap.verdict == "biased", gap.verdict == "within_tolerance", gap.low <= truth <= gap.high) for gap in found], 0
    ).tolist()


def ratio_errors(ratio: float, requests_each: int, runs: int) -> list[float]:
    """Eight groups and 1,000 rankings, where a user's are all alike. The first group has this impact ratio.

    The shares of runs in which any ratio is below 0.8, any is called biased, and all intervals cover.
    """
    truth, users, results = np.array([ratio, *[1] * 7]), 1000 // requests_each, []
    for seed in range(runs):
        selected = np.random.default_rng(seed).multinomial(1, truth / truth.sum(), users) * float(requests_each)
        value, low, high = np.array(impact_ratios(np.full((users, 8), requests_each), selected, ERROR_RATE / 28)).T
        results.append((any(value < 0.8), any(high < 0.8), all((low <= truth) & (truth <= high))))
    return np.mean(results, axis=0).tolist()
