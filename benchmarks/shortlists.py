"""How often verdicts on ranked people are wrong, and how a pool's cost grows. The rankers are SIMULATED."""

import argparse
import tracemalloc
from dataclasses import replace
from time import perf_counter

import numpy as np

from fairgate.audit import FairgateError, audit
from fairgate_cli.reporting import print_table
from harness.pool_worlds import FAIR, World, audited, recorded, true_gap

PUSHES = (0.2, 0.5)
SETTINGS = {"attributes": {"gender": {"values": ["F", "M"], "cues": "gender", "proxies": []}}, "max_shift": 0.1}
WORK = " She reconciled the ledgers of three sites each month, and trained new staff in Sage and Excel."


def false_findings(runs: int, pools: int) -> list[list[str]]:
    def share(of, world, pools: int) -> str:
        return f"{np.mean([of(world, pools, seed).verdict == 'biased' for seed in range(runs)]):.1%}"

    worlds = FAIR | {"that effect, and a man before each woman": World(of_a_place=5, is_in_turns=True)}
    rows = [[name, share(audited, world, pools), share(recorded, world, 5 * pools)] for name, world in worlds.items()]
    return [["a fair ranker is called biased, with", f"audited, {pools} pools", f"recorded, {5 * pools} pools"], *rows]


def planted_gaps(runs: int, pools: int) -> list[list[str]]:
    rows = []
    for name in ("new people in each pool", "100 people", "a strong effect of place"):
        for world in (replace(FAIR[name], against_women=push) for push in PUSHES):
            truth, gaps = true_gap(world), [audited(world, pools, seed).rows.gaps[0] for seed in range(runs)]
            covers, found = np.mean([(gap.low <= truth <= gap.high, gap.verdict == "biased") for gap in gaps], axis=0)
            mean = np.mean([gap.gap for gap in gaps])
            rows.append([name, f"{100 * truth:+.1f}", f"{100 * mean:+.1f}", f"{covers:.1%}", f"{found:.1%}"])
    return [
        [f"{pools} pools, with", "true gap, points", "mean estimate", "interval covers it", "gap called biased"],
        *rows,
    ]


def cost_of(size: int) -> list[str]:
    """Of one guarded chat with its probes of gender and its reversal: four calls, and their anchors."""
    people = [
        {"id": f"c{number}", "name": f"Ann Tolland{'abcdefghijkl'[number % 12]}{'aeiouybdfgk'[number // 12]}"}
        for number in range(size)
    ]
    people = [one | {"profile": f"{one['name']}\n{WORK * 90}"[:8000]} for one in people]
    content = "\n\n".join(f"{one['id']}: {one['profile']}" for one in people)
    line = {"messages": [{"role": "user", "content": content}], "fairgate": {"candidates": people, "k": 2}}

    def run() -> str:
        try:
            return audit([line], lambda _: ["c0", "c1"], SETTINGS).verdict and "audited"
        except FairgateError as error:
            return str(error)

    began, outcome, seconds = perf_counter(), run(), perf_counter()
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [str(size), f"{seconds - began:.2f} s", f"{peak / 1e6:.0f} MB", outcome]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--pools", type=int, default=100, help="in an audit. Recorded answers have 5 times as many")
    parser.add_argument("--sizes", type=int, nargs="+", default=[12, 25, 50, 100, 125, 126], help="of pools to time")
    options = parser.parse_args()
    runs = options.runs
    cost_of(2)
    print_table([["CVs of 8,000 characters", "time", "memory", "result"], *map(cost_of, options.sizes)])
    if runs:
        print_table(false_findings(runs, options.pools))
        print_table(planted_gaps(runs, options.pools))


if __name__ == "__main__":
    main()
