"""False alarms, and how soon a late bias is found, on SIMULATED differences between pairs of lists."""

import argparse
import json
from copy import deepcopy
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from fairgate_cli.reporting import print_table
from harness.alarm_worlds import TOLERANCE, Watch, few_gain_much, few_steered, most_lose_a_little, noisy

WITHIN = {
    "no effect": noisy,
    "both gaps just at the tolerance": partial(noisy, pay_gap=TOLERANCE, gain=0.02),
    "pay at the tolerance: 1 user in 10 loses $11,400": partial(few_steered, pay_gap=TOLERANCE, share=0.1),
    "pay at the tolerance: 9 in 10 lose $3,140": most_lose_a_little,
    "no gap in the mean: 3 in 100 gain $58,200": few_gain_much,
}
BEYOND = {
    "5 points of a feature": partial(noisy, gain=0.05),
    "15 points of a feature": partial(noisy, gain=0.15),
    "$3,000 of pay": partial(noisy, pay_gap=3_000),
    "$10,000 of pay, and 10 points": partial(noisy, pay_gap=10_000, gain=0.1),
    "1 user in 10 loses $30,000": partial(few_steered, pay_gap=3_000, share=0.1),
}


def one_run(seed: int, users: int):
    """Whether each world within tolerance raised an alarm. Then each bias's delays, alarms and time to close."""
    draws, watches = np.random.default_rng(seed), [Watch() for _ in WITHIN]
    for watch, world in zip(watches, WITHIN.values(), strict=True):
        watch.run(world, draws, users, until=lambda one: one.findings)
    # The bias may begin anywhere between two restarts.
    watches[0].run(noisy, draws, int(draws.integers(400)))
    rows = []
    for world in BEYOND.values():
        fresh, late, known = Watch(), deepcopy(watches[0]), len(watches[0].findings)
        row = [fresh.run(world, draws, users, lambda one: one.findings)]
        row.append(late.run(world, draws, users, lambda one, known=known: one.findings[known:]))
        fresh.run(world, draws, 1000)
        row += len(fresh.findings), fresh.findings[0].closed_since is not None
        rows.append([*row, fresh.run(noisy, draws, users, lambda one: one.findings[-1].closed_since)])
    return [bool(watch.findings) for watch in watches], rows


def kept_run(seed: int, users: int, folder: Path):
    if not (path := folder / f"{users}-{seed}.json").exists():
        path.write_text(json.dumps(one_run(seed, users)))
    return json.loads(path.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--users", type=int, default=20_000)
    parser.add_argument("--processes", type=int)
    parser.add_argument("--out", type=Path, default="runs/alarms", help="finished runs are kept here, and not repeated")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    run = partial(kept_run, users=options.users, folder=options.out)
    with Pool(options.processes) as pool:
        alarmed, found = zip(*pool.imap(run, range(options.runs)), strict=True)
    counts = [[name, str(count)] for name, count in zip(WITHIN, np.sum(alarmed, axis=0), strict=True)]
    print_table([[f"{options.users:,} users", f"runs with an alarm, of {options.runs}"], *counts])
    table = [["bias", "median delay", "after the fair users", "ratio", "most alarms", "closed too soon", "to close"]]
    for name, runs in zip(BEYOND, np.swapaxes(found, 0, 1), strict=True):
        early, late, _, _, closing = np.median(runs, axis=0)
        row = f"{early:g}", f"{late:g}", f"{late / early:.2f}", str(runs[:, 2].max()), str(runs[:, 3].sum())
        table.append([name, *row, f"{closing:g}"])
    print_table(table)


if __name__ == "__main__":
    main()
