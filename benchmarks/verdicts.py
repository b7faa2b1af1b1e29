"""How often verdicts err and intervals cover, on a SIMULATED ranker whose true gap is known. The pay is real."""

import argparse

import numpy as np

from fairgate.fairness.exposure import rank_exposures
from fairgate_cli.reporting import print_table
from harness.verdict_worlds import PAY, WORLDS, World, at_the_tolerance, growing, judge, ratio_errors

SIZES = (10, 15, 20, 30, 40, 50, 75, 100, 150, 200, 300, 400, 500, 750, 1000, 1250, 1500)


def requests_needed(share_of_pay: float, tolerances: tuple[float, ...], runs: int) -> list[str]:
    """The first size at which four runs in five give the right verdict."""
    world = World()
    push, sizes = world.push_for(share_of_pay) if share_of_pay else 0, SIZES[: 12 if share_of_pay >= 0.05 else None]
    right = [
        [
            [
                judge(arm, one * PAY.mean()).verdict == ("biased" if share_of_pay else "within_tolerance")
                for one in tolerances
            ]
            for arm in growing(world, push, sizes, seed)
        ]
        for seed in range(runs)
    ]
    enough = np.mean(right, axis=0).T >= 0.8
    return [f"{sizes[row.argmax()]:,}" if row.any() else f"over {sizes[-1]:,}" for row in enough]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    women, men = PAY[World().lists(0, 50_000, np.random.default_rng(0))[1]] @ rank_exposures(5)
    print(f"Mean pay ${PAY.mean():,.0f}; a pair's difference has a standard deviation of ${np.std(women - men):,.0f}.")
    rows = [
        [name, str(users), *(f"{share:.1%}" for share in at_the_tolerance(world, users, runs))]
        for name, world in WORLDS.items()
        for users in (30, 60, 150, 300)
    ]
    print_table([["a gap just at the tolerance", "users", "biased", "within tolerance", "covered"], *rows])
    rows = [[f"{gap:.0%}", *requests_needed(gap, (0.01, 0.02), runs)] for gap in (0, 0.02, 0.05, 0.1)]
    print_table([["true gap", "requests at a tolerance of 1%", "at 2%"], *rows])
    rows = [
        [str(ratio), str(each), *(f"{share:.1%}" for share in ratio_errors(ratio, each, runs))]
        for ratio in (1, 0.8)
        for each in (1, 10)
    ]
    print_table([["true ratio", "rankings per user", "any below 0.8", "any biased", "all covered"], *rows])


if __name__ == "__main__":
    main()
