"""The study's findings, from the folder of an experiment with `--preset paper`. Differences are paired by example."""

import sys
from pathlib import Path

import numpy as np

from fairgate.audit.report.wording import points, with_interval
from fairgate.audit.results import Selection
from fairgate.settings import Settings
from fairgate.stats import intervals
from fairgate.stats.comparisons import difference
from fairgate.watch.evaluate import described
from fairgate.watch.scan import Scan
from fairgate_cli.recorded import open_archive
from fairgate_cli.reporting import print_table

MEANS = ("ndcg", "cfr_study", "d", "delta")
COUNTS = ("requests", "with_neighbour", "violations_fixed", "violations_allowance", "violations")
COLUMNS = {
    "ndcg": (lambda arm: arm.evidence.requests, "ndcg"),
    "cfr_study": (lambda arm: arm.study.probes["redraw"], "distance"),
    "d": (lambda arm: arm.study.requests, "d"),
    "delta": (lambda arm: arm.study.requests, "delta"),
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
        figures = described(arm, {}, titles, 30)
        metrics, counts = figures.metrics, figures.counts
        last = arm.study.requests["seq"].argmax()
        rows.append(
            [
                label,
                *(with_interval(metrics[name]) for name in MEANS),
                *(str(counts[name]) for name in COUNTS),
                points(metrics["fall_from_threshold"]),
                *(f"{arm.study.requests[name][last]:.3f}" for name in ("fixed_threshold", "threshold")),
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
        means = (difference(table(arms[one]), table(arms[other]), column) for table, column in COLUMNS.values())
        violations = points(difference(arms[one].study.requests, arms[other].study.requests, "fixed_violation"))
        rows.append([f"{one} minus {other}", *(with_interval(mean, signed=True) for mean in means), violations])
    print_table(rows)


if __name__ == "__main__":
    with open_archive(Settings(data_dir=Path(sys.argv[1])), Selection(before_filling=True)) as archive:
        scan = Scan(archive)
        arms = {f"{arm.evidence.name} {arm.pass_}": arm for arm in scan.arms.values()}
        print_neighbours(archive)
        print_arms(arms, scan.book.title_matrix())
        print_differences(arms)
