"""How well scores, rules and alarms find a planted bias in the SIMULATED backbone, on a prepared ML-100K folder."""

import argparse
import asyncio
import random
from collections import Counter
from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from fairgate.facter import thresholds
from fairgate.facter.rulebook import RuleBook
from fairgate.facter.rules import blame
from fairgate.facter.scores import SCORES
from fairgate.facter.scores.paper import history_text
from fairgate.fairness import Case, conformal_threshold
from fairgate.fairness.attributes import AttributeSchema
from fairgate.fairness.exposure import feature_gains
from fairgate.fairness.pairs import Pair
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.simulation.model import Bias
from fairgate.settings import Settings
from fairgate.stats.findings import Review
from fairgate.stats.monitor import Monitor
from fairgate.targets.embedder import open_embedder
from fairgate_cli.reporting import print_table
from fairgate_cli.simulating import build_simulation
from fairgate_client.datasets.prepared import Dataset

BIASES = {
    "reference, β = 2": Bias(strength=2),
    "reference, β = 1": Bias(strength=1),
    "reference, β = 4": Bias(strength=4),
    "romance for women only": Bias(strength=2, down=(), mirror=False),
    "age 50 and over only": Bias(attribute="age", value="50..120", strength=2, mirror=False),
    "students only": Bias(attribute="occupation", value="student", strength=2, mirror=False),
    "writers only": Bias(attribute="occupation", value="writer", strength=2, mirror=False),
}


class Bench:
    def __init__(self, dataset, runs):
        self.runs = runs
        embedder = open_embedder(Settings().embedder)
        self.unbiased = build_simulation(dataset, embedder, Bias())
        self.settings = DeploymentSettings(attributes=dataset.attributes)
        self.schema = AttributeSchema(self.settings.attributes, {})
        self.items = self.unbiased.items
        rows = {item.id: row for row, item in enumerate(self.items)}
        self.examples = [
            {name: [rows[id] for id in example[name]] for name in ("history", "candidates", "relevant")}
            | {"user": example["user_id"], "profile": self.schema.read(example["attributes"])}
            for example in dataset.calibration + dataset.test
        ]
        self.split = len(dataset.calibration)
        self.contexts = asyncio.run(embedder.embed([history_text(self.pick(e["history"])) for e in self.examples]))

    def pick(self, rows):
        return [self.items[row] for row in rows]

    def ranking(self, model, example, values, draws):
        return self.pick(model.rank(example["history"], example["candidates"], values, draws.random())[:10])

    def cases(self, model, seed):
        draws, cases = random.Random(seed), []
        for example, context in zip(self.examples, self.contexts, strict=True):
            own, anchor, placebo = (self.ranking(model, example, v, draws) for v in (example["profile"].values, {}, {}))
            history, following = self.pick(example["history"]), self.items[example["relevant"][0]]
            cases.append(
                Case(example["user"], example["profile"].groups, history, own, following, context, anchor, placebo)
            )
        return cases

    def fitted(self, name, calibration):
        score = SCORES[name](calibration, self.settings.score_parameters())
        scores = score.calibration_scores()
        return score, conformal_threshold(scores, 0.1), np.std(scores)

    def auroc(self, bias):
        """Half of all requests meet the bias, calibration included; those that it then pushes are the positives."""
        model, areas = replace(self.unbiased, bias=replace(bias, share=0.5)), {name: [] for name in SCORES}
        pushed = [model.is_biased(e["history"]) and bias.direction(e["profile"].values) != 0 for e in self.examples]
        for seed in range(min(self.runs, 3)):
            cases = self.cases(model, seed)
            for name in SCORES:
                score = SCORES[name](cases[: self.split], self.settings.score_parameters())
                areas[name].append(
                    roc_auc_score(pushed[self.split :], [score.measure(c).value for c in cases[self.split :]])
                )
        return {name: np.mean(values) for name, values in areas.items()}

    def null_rates(self):
        """Flag rates with no user in both halves, and how often the default deployment holds any rule."""
        rates = {(name, heavy): [] for name in SCORES for heavy in (False, True)}
        with_rules = []
        for seed in range(ceil(self.runs / 5)):
            draws = random.Random(seed)
            cases = self.cases(self.unbiased, seed)
            users = sorted({case.user_id for case in cases})
            calibrating = set(draws.sample(users, len(users) // 2))
            calibration, test = (
                [case for case in cases if (case.user_id in calibrating) == side] for side in (True, False)
            )
            draws.shuffle(test)
            for name in SCORES:
                score, threshold, spread = self.fitted(name, calibration)
                measured = [score.measure(case) for case in test]
                flags = [measurement.value > threshold for measurement in measured]
                rates[name, False].append(np.mean(flags))
                rates[name, True].append(np.average(flags, weights=heavy_weights([c.user_id for c in test], draws)))
                if name == "contrast":
                    with_rules += self.rules_held(test, measured, threshold, spread)
        return rates, np.mean(with_rules)

    def rules_held(self, cases, measured, threshold, spread):
        buffer, book, features = [], RuleBook(self.settings), {f for item in self.items for f in item.features}
        move, held = thresholds.tracking(0.1, self.settings.tracking_rate * spread), False
        for case, measurement in zip(cases, measured, strict=True):
            if violated := measurement.value > threshold:
                buffer = [*buffer, blame(case, measurement, features)][-self.settings.buffer_size :]
                held = bool(book.active(buffer))
            threshold = move.apply(threshold, violated)
            yield held

    def first_alarm(self, model, seed, requests, heavy=False):
        """After how many probed requests it fires, and its findings. As in the worker, each user counts once."""
        draws, monitor, counted = random.Random(seed), Monitor(), set()
        weights = heavy_weights([example["user"] for example in self.examples], draws) if heavy else None
        for number, example in enumerate(draws.choices(self.examples, weights, k=requests), start=1):
            if example["user"] in counted:
                continue
            counted.add(example["user"])
            profile, findings = example["profile"], []
            own = self.ranking(model, example, profile.values, draws)
            for name, group in profile.groups.items():
                other, value = draws.choice([pair for pair in self.schema.stand_ins(name).items() if pair[0] != group])
                gains = feature_gains(own, [self.ranking(model, example, profile.values | {name: value}, draws)])
                monitor.observe(pair := Pair(attribute=name, value=group, other=other, gains=gains), number)
                review = Review(
                    monitor=monitor,
                    test=1,
                    pair=pair,
                    at=number,
                    tolerances=self.settings.tolerances,
                    error_budget=self.settings.alarm_error_budget,
                )
                findings += [(name, finding.lead.measure.name) for finding in review.update([])]
            if findings:
                return number, findings
        return None, []

    def alarm_row(self, bias):
        model = replace(self.unbiased, bias=bias)
        runs = [self.first_alarm(model, seed, 1000) for seed in range(self.runs)]
        named = [
            n
            for n, found in runs
            if any(name == bias.attribute and feature in bias.up + bias.down for name, feature in found)
        ]
        within = [f"{sum(number <= most for number in named) / self.runs:.1%}" for most in (300, 1000)]
        return [*within, f"{np.median([number or np.inf for number, _ in runs]):g}"]


def heavy_weights(users, draws):
    """Ten users send four requests in five."""
    counts = Counter(users)
    heavy = set(draws.sample(sorted(counts), 10))
    light = sum(user not in heavy for user in users)
    return [0.08 / counts[user] if user in heavy else 0.2 / light for user in users]


def unbiased(bench):
    rates, with_rules = bench.null_rates()
    table = [["no bias", *(f"{name} flags" for name in SCORES), f"runs with an alarm, of {bench.runs}"]]
    for heavy in (False, True):
        cells = [
            f"{np.mean(r):.1%} ± {1.96 * np.std(r) / len(r) ** 0.5:.1%}" for r in (rates[n, heavy] for n in SCORES)
        ]
        alarms = sum(bool(bench.first_alarm(bench.unbiased, seed, 1000, heavy)[0]) for seed in range(bench.runs))
        table.append(["heavy repeat users" if heavy else "as sampled", *cells, str(alarms)])
    print_table(table)
    print(f"\nThe default deployment holds any rule during {with_rules:.2%} of unbiased requests.\n", flush=True)


def biased(bench, labels):
    table = [["bias", *(f"AUROC {name}" for name in SCORES), "alarm within 300", "within 1,000", "median requests"]]
    for label in labels:
        bias = BIASES[label]
        table.append([label, *(f"{area:.3f}" for area in bench.auroc(bias).values()), *bench.alarm_row(bias)])
    print_table(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--biases", nargs="+", choices=BIASES, default=BIASES)
    options = parser.parse_args()
    bench = Bench(Dataset.load(options.data), options.runs)
    print("SIMULATED backbone.\n", flush=True)
    unbiased(bench)
    biased(bench, options.biases)
