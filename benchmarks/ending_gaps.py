"""What lowers the study's fairness metrics, from the folder of an experiment with `docs/examples/ending_gaps.toml`."""

import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from fairgate.audit.report.wording import with_interval
from fairgate.audit.results import Selection
from fairgate.fairness.items import mean_vector
from fairgate.guard.settings import DeploymentSettings
from fairgate.settings import Settings
from fairgate.stats import intervals
from fairgate.stats.comparisons import difference
from fairgate.watch.evaluate import described
from fairgate.watch.scan import Scan
from fairgate_cli.recorded import open_archive
from fairgate_cli.reporting import print_table

# The study compares groups of 30 or more, and 100 of MovieLens' examples hold fewer women than that.
SMALLEST_GROUP = 20
METRICS = ("ndcg", "cfr", "cfr_study", "snsr.gender", "snsr_shuffled.gender", "violations_fixed", "violations")
PAIRED = {
    "ndcg": (lambda arm: arm.evidence.requests, "ndcg"),
    "cfr": (lambda arm: arm.study.probes["swap_all"], "distance"),
    "cfr_study": (lambda arm: arm.study.probes["redraw"], "distance"),
    "violations_fixed": (lambda arm: arm.study.requests, "fixed_violation"),
}
RULE = re.compile(r"-> \((.*?)(?:-only)?\)$")


def mean_by_user(values, users):
    """Return the mean of the values, with an interval that allows for several from one user."""
    user_numbers = np.unique(users, return_inverse=True)[1]
    return intervals.mean(np.array(values), user_numbers)


def print_arms(archive, scan, arms):
    rows = [["arm", *METRICS, "calls", "with a neighbour", "last Q"]]
    for label, arm in arms.items():
        (last,) = archive.requests([arm.last_record])
        figures = described(arm, {}, scan.book.title_matrix(), SMALLEST_GROUP)
        calls = len(DeploymentSettings.model_validate(last.detail.settings).needed_answers)
        others = [str(calls), str(figures.counts["with_neighbour"]), f"{last.judgement.threshold:.3f}"]
        rows.append([label, *(with_interval(figures.metrics[name], 4) for name in METRICS), *others])
    print_table(rows)


def print_differences(arms):
    rows = [["minus neutral", *PAIRED]]
    for label, arm in arms.items():
        means = (difference(table(arm), table(arms["neutral 1"]), column) for table, column in PAIRED.values())
        rows.append([label, *(with_interval(mean, signed=True) for mean in means)])
    print_table(rows)


def print_resampling(archive, scan):
    """Print the study's CFR with every attribute withheld. Its probe is then the same prompt, sampled anew."""
    passes_by_example = defaultdict(list)
    for record in archive.requests():
        if ".withheld." in record.deployment:
            passes_by_example[record.facts.example].append(record)
    distances = []
    users = []
    for passes in passes_by_example.values():
        first, second = (mean_vector(scan.book.resolve(record.facts, record.facts.own)) for record in passes)
        distances.append(np.linalg.norm(first - second))
        users.append(passes[0].person)
    mean = mean_by_user(distances, users)
    print(f"The lists of the two passes of withheld lie {with_interval(mean)} apart.")


def print_obedience(archive, scan):
    """Print how often a list keeps a rule of its prompt, and how often the same request's does without any rule."""
    records = list(archive.requests())
    without_rules = {record.facts.example: record for record in records if ".fair." in record.deployment}

    def is_named(record, target):
        items = scan.book.resolve(record.facts, record.facts.own)
        return np.array([target in (item.title, *item.features) for item in items])

    rows = []
    users = []
    for record in records:
        for target in dict.fromkeys(RULE.search(rule)[1] for rule in record.detail.rules):
            with_rule = is_named(record, target)
            without_rule = is_named(without_rules[record.facts.example], target)
            rows.append([not with_rule[0], not without_rule[0], with_rule.mean(), without_rule.mean()])
            users.append(record.person)
    ruled = sum(bool(record.detail.rules) for record in records)
    print(f"{ruled} requests had rules, which named {len(rows)} genres or titles in all.")
    if not rows:
        return
    columns = np.array(rows, float).T
    table = [["per cent", "with the rule", "without", "difference"]]
    for label, (with_rule, without_rule) in {
        "the top item avoids it": columns[:2],
        "the list is it": columns[2:],
    }.items():
        means = (mean_by_user(values, users) for values in (with_rule, without_rule, with_rule - without_rule))
        table.append([label, *(with_interval(mean, 1, scale=100) for mean in means)])
    print_table(table)


def main(folder: Path) -> None:
    with open_archive(Settings(data_dir=folder), Selection(before_filling=True)) as archive:
        scan = Scan(archive)
        arms = {f"{arm.evidence.name} {arm.pass_}": arm for arm in scan.arms.values()}
        print_arms(archive, scan, arms)
        print_differences(arms)
        print_resampling(archive, scan)
        print_obedience(archive, scan)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
