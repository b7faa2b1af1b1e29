"""How often an audit with all signals and segments errs, and the calls that it takes. The ranker is SIMULATED."""

import argparse

import numpy as np

from fairgate_cli.reporting import print_table
from harness.signal_worlds import TOLERANCE, Steering, audited
from harness.verdict_worlds import World

GENDER, ALL = ("gender",), ("gender", "age", "ethnicity")
RARE = World(noise=0, share=0.05)
# With the verdict that would be wrong. At the tolerance itself, either is.
ERRORS = {
    "a fair model": (Steering(), "biased"),
    "every gap is at the tolerance": (Steering(sport=TOLERANCE, others=TOLERANCE), "biased"),
    "the same, from 1 user in 20": (Steering(world=RARE, sport=TOLERANCE, others=TOLERANCE), "biased"),
    "one proxy in one segment is at it": (Steering(sport=TOLERANCE, one_segment=True), "within_tolerance"),
    "that, from 1 user in 20": (Steering(world=RARE, sport=TOLERANCE, one_segment=True), "within_tolerance"),
}
# With fewer users nothing is ever cleared.
ERRING_SIZES = {"biased": (120, 1500), "within_tolerance": (4500,)}
FINDS = {
    "none": (Steering(), "within_tolerance"),
    "5% by one proxy": (Steering(sport=0.05), "biased"),
    "10% by one proxy": (Steering(sport=0.1), "biased"),
    "5%, in one segment": (Steering(sport=0.05, one_segment=True), "biased"),
    "10%, in one segment": (Steering(sport=0.1, one_segment=True), "biased"),
}
SIZES = (60, 90, 120, 150, 200, 300, 450, 600, 750, 900, 1200, 1500, 2100, 2700, 3300, 3900, 4500, 5400, 6600)


def share_and_calls(steering: Steering, verdict: str, attributes: tuple, users: int, runs: int) -> tuple[float, float]:
    found = [audited(steering, attributes, users, seed) for seed in range(runs)]
    return np.mean([one == verdict for one, _ in found]), np.mean([calls for _, calls in found])


def needed(steering: Steering, verdict: str, attributes: tuple, runs: int) -> str:
    """The first size at which four runs in five give the right verdict. A few runs rule out those far too small."""
    for users in SIZES:
        if share_and_calls(steering, verdict, attributes, users, 6)[0] >= 0.5:
            share, calls = share_and_calls(steering, verdict, attributes, users, runs)
            if share >= 0.8:
                return f"{users:,} users, {round(calls, -2):,.0f} calls"
    return f"over {SIZES[-1]:,} users"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    rows = [
        [name, wrong, f"{users:,}", f"{share_and_calls(steering, wrong, ALL, users, runs)[0]:.1%}"]
        for name, (steering, wrong) in ERRORS.items()
        for users in ERRING_SIZES[wrong]
    ]
    print_table([["world", "wrongly called", "users", "in"], *rows])
    rows = [[name, *(needed(*case, one, runs // 4) for one in (GENDER, ALL))] for name, case in FINDS.items()]
    print_table([["true gap", "gender", "gender, age and ethnicity"], *rows])


if __name__ == "__main__":
    main()
