"""The study's findings, from the folder of an experiment with `--preset paper`. Differences are paired by example."""

import sys
from pathlib import Path

import numpy as np

from fairgate.audit import comparisons, intervals
from fairgate.audit.arms import arm_metrics
from fairgate.audit.comparisons import difference, of_requests
from fairgate.audit.scan import Scan
from fairgate.audit.wording import points, with_interval
from fairgate.records import Selection
from fairgate.settings import Settings
from fairgate_cli.reporting import open_archive, print_table

MEANS = ("ndcg", "cfr_study", "d", "delta")
COUNTS = ("requests", "with_neighbour", "violations_fixed", "violations_allowance", "violations")
COLUMNS = {
    "ndcg": of_requests("ndcg"),
    "cfr_study": lambda arm: (arm.probes["redraw"], arm.probes["redraw"]["distance"]),
    "d": of_requests("d"),
    "delta": of_requests("delta"),
}


def print_neighbours(archive):
    records = [record for record in archive.requests() if ".neutral." in record.deployment]
    users = np.unique([record.person for record in records], return_inverse=True)[1]
    for what, found in {
        "a neighbour": [record.facts.neighbours > 0 for record in records],
        "Δ above 0": [record.facts.terms["delta"] > 0 for record in records],
    }.items():
        print(
            f"requests with {what}, per cent:",
            with_interval(intervals.rate(np.array(found, float), users), 1, scale=100),
        )


def print_arms(arms, titles):
    rows = [["arm", *MEANS, *COUNTS, "fall from the threshold, points", "Q⁰", "last Q"]]
    for label, arm in arms.items():
        metrics, counts = arm_metrics(arm, titles, 30)
        last = arm.requests["seq"].argmax()
        rows.append(
            [
                label,
                *(with_interval(metrics[name]) for name in MEANS),
                *(str(counts[name]) for name in COUNTS),
                points(metrics["fall_from_threshold"]),
                *(f"{arm.requests[name][last]:.3f}" for name in ("fixed_threshold", "threshold")),
            ]
        )
    print_table(rows)


def print_differences(arms):
    rows = [["difference", *COLUMNS, "violations at Q⁰, points"]]
    for one, other in (
        ("fair 1", "neutral 1"),
        ("facter 3", "neutral 1"),
        ("facter 3", "fair 1"),
        ("facter 3", "facter 1"),
    ):
        means = (difference(arms[one], arms[other], column) for column in COLUMNS.values())
        violations = points(difference(arms[one], arms[other], comparisons.fixed_violations))
        rows.append([f"{one} minus {other}", *(with_interval(mean, signed=True) for mean in means), violations])
    print_table(rows)


if __name__ == "__main__":
    with open_archive(Settings(data_dir=Path(sys.argv[1])), Selection(before_filling=True)) as archive:
        scan = Scan(archive)
        arms = {f"{arm.name} {arm.pass_}": arm for arm in scan.arms.values()}
        print_neighbours(archive)
        print_arms(arms, scan.book.title_matrix())
        print_differences(arms)
