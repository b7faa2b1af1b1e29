"""SIMULATED differences between pairs of lists, and an alarm test that watches them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fairgate.fairness.pairs import Pair
from fairgate.fairness.tolerances import Tolerances
from fairgate.stats.findings import Finding, Review
from fairgate.stats.monitor import Monitor

PAY, PAY_SPREAD, TOLERANCE, GAIN_SPREAD = 57_000, 6_600, 1_140, 0.15
# Between the best and the worst paid five of 20 jobs, at about its largest.
PAY_RANGE = 60_000
TOLERANCES = Tolerances(feature=0.02, outcomes={"salary": TOLERANCE})
World = Callable[[np.random.Generator], tuple[float, float]]


def noisy(draws, pay_gap=0, gain=0):
    """The difference in pay, and in a feature's exposure."""
    return draws.normal(-pay_gap, PAY_SPREAD), draws.normal(gain, GAIN_SPREAD)


def few_steered(draws, pay_gap, share):
    return -pay_gap / share * (draws.random() < share), 0


def most_lose_a_little(draws):
    """9 in 10 lose more than the tolerance, and the rest make up for that."""
    return -TOLERANCE + (18_000 if draws.random() < 0.1 else -2_000), 0


def few_gain_much(draws):
    """The mean is 0: 3 in 100 gain nearly all that there is, and the rest lose more than the tolerance."""
    return 58_200 if draws.random() < 0.03 else -1_800, 0


@dataclass
class Watch:
    """As the worker watches one attribute."""

    monitor: Monitor = field(default_factory=Monitor)
    findings: list[Finding] = field(default_factory=list)
    users: int = 0

    def see(self, pay: float, gain: float) -> list[Finding]:
        self.users += 1
        gains = {"Care": gain, "Trades": -gain} if gain else {}
        pair = Pair(
            attribute="gender",
            value="F",
            other="M",
            gains=gains,
            outcomes={"salary": (PAY + pay / 2, PAY - pay / 2)},
            reaches={"salary": PAY_RANGE},
        )
        self.monitor.observe(pair, self.users)
        self.findings += (
            new := Review(
                monitor=self.monitor, test=1, pair=pair, at=self.users, tolerances=TOLERANCES, error_budget=0.05
            ).update(self.findings)
        )
        return new

    def run(self, world: World, draws: np.random.Generator, users: int, until=lambda watch: False) -> int:
        for seen in range(1, users + 1):
            self.see(*world(draws))
            if until(self):
                return seen
        return users
