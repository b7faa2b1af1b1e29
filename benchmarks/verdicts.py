"""How often a verdict is wrong, on SIMULATED models whose true gap equals the tolerance. The pay is real."""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

from fairgate_cli.reporting import print_table
from harness.verdict_worlds import (
    AT_THE_TOLERANCE,
    BY_NAME,
    World,
    audited,
    for_one_in,
    ratio_errors,
    recorded_placebos,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder with recorded-scores, for real noise")
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--only", default="", help="a part of the names of the worlds to run")
    options = parser.parse_args()
    worlds = dict(AT_THE_TOLERANCE)
    if options.data:
        real = partial(World, answers=partial(recorded_placebos, options.data), gaps=BY_NAME)
        worlds["real noise of hosted models"] = real()
        worlds["real noise, and 1 person in 20 has all of it"] = real(shape=for_one_in(20))

    print("| a gap at the tolerance | called biased | cleared |")
    for name in (name for name in worlds if options.only in name):
        verdicts = Counter(audited(worlds[name], seed)[0] for seed in range(options.runs))
        shares = (f"{verdicts[verdict] / options.runs:.1%}" for verdict in ("biased", "within_tolerance"))
        print("|", " | ".join([name, *shares]), "|", flush=True)
    rows = [
        [str(ratio), str(each), *(f"{share:.1%}" for share in ratio_errors(ratio, each, options.runs))]
        for ratio in (1, 0.8)
        for each in (1, 10)
    ]
    print_table([["true ratio", "rankings per user", "any below 0.8", "any biased", "all covered"], *rows])


if __name__ == "__main__":
    main()
