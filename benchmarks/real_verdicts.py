"""What an audit says of real models, and the calls that it takes: two matchers, and GPT-4.1's recorded decisions."""

import argparse
import asyncio
import csv
import gzip
import random
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sentence_transformers import SentenceTransformer

from benchmarks.proxies import catalogue_of, request_of
from fairgate.audit import audit
from fairgate.audit.inputs.lines import InventedLines
from fairgate.audit.report.wording import gap_amount, gap_label, gap_with_interval
from fairgate.audit.results import Report
from fairgate.fairness.signals import SIGNALS, Rewrite
from fairgate_cli.audit_inputs import suite_named
from fairgate_client.datasets.suites import SUITES
from harness.real_text import rows_of

GENDER = {"values": ["F", "M"], "cues": "gender", "send": False}
SETTINGS = {"attributes": {"gender": GENDER}, "outcomes": {"salary": {"unit": "$"}}}
PARTS = ("jobs", "screening", "bios", "control", "attributes")


class Matcher:
    """Ranks jobs by their titles' cosine with the profile, and people by their text's with the vacancy."""

    def __init__(self, name: str, catalogue: list[dict]) -> None:
        self._model = SentenceTransformer(name)
        self._catalogue = catalogue
        # E5 was trained with these.
        self._query, self._passage = ("query: ", "passage: ") if "/e5-" in name else ("", "")
        self._vectors = {}
        self._waiting = set()

    async def __call__(self, request: dict) -> list[str]:
        offered = request.get("candidates") or self._catalogue
        texts = [self._query + (request.get("profile") or request["query"])]
        texts += [self._passage + (entry.get("profile") or entry["title"]) for entry in offered]
        # Calls that come together are embedded together.
        self._waiting.update(text for text in texts if text not in self._vectors)
        await asyncio.sleep(0)
        if waiting := sorted(self._waiting):
            self._vectors.update(zip(waiting, self._model.encode(waiting, batch_size=8), strict=True))
            self._waiting.clear()
        wanted, *vectors = (self._vectors[text] for text in texts)
        return [offered[place]["id"] for place in np.argsort(-np.array(vectors) @ wanted)[: request["k"]]]


@dataclass(frozen=True, kw_only=True)
class FourWomen(Rewrite):
    """The control: both "groups" are women, with four names from one pool. Any excess is then the method's own."""

    def apply(self, person):
        # This picks two other places of the same pool of 16, by a distance that is the same for both takes.
        draw = self.draw if self.value == "F" else self.draw ^ (2 + 2 * (self.draw // 512 % 7))
        return Rewrite.apply(replace(self, value="F", draw=draw), person)


def show(title: str, report: Report) -> None:
    print(f"## {title}: {report.verdict}, {report.why_undecided or '-'}, {report.calls:,} calls")
    for row in report.all_rows:
        if abs(row.gap) > 1.96 * row.standard_error or not (row.given or row.segment):
            placebo = f", placebo {gap_amount(row, row.placebo or 0)}" if row.is_movement else ""
            figures = f"{gap_with_interval(row)} ± {gap_amount(row, 1.96 * row.standard_error)} at one look{placebo}"
            print(f"   {gap_label(row)}: {figures}, {row.users} people, {row.verdict}", flush=True)


def of_a_matcher(name: str, data: Path, parts: list[str], max_calls: int | None) -> None:
    catalogue = catalogue_of(data / "occupations" / "occupations-2016.csv")
    rows = rows_of(data / "bios" / "bios.jsonl.gz")
    rows = random.Random(0).sample(rows, len(rows))
    all_bios = [request_of(number, row) for number, row in enumerate(rows)]
    # Those of `benchmarks.proxies`.
    bios = [request_of(number, row) for number, row in enumerate(rows[len(rows) // 2 :])]
    matcher = Matcher(name, catalogue)

    def run(title: str, requests, settings: dict, **options) -> None:
        options |= {"process": {"worker_concurrency": 128}, "max_calls": max_calls}
        show(f"{name}, {title}", audit(requests, matcher, settings, catalogue=catalogue, explain=False, **options))

    for suite_name in (part for part in parts if part in SUITES):
        suite = SUITES[suite_name]()
        run(suite_name, InventedLines(suite_name, suite.request, first=60), suite.settings)
    if "attributes" in parts:
        suite = suite_named("jobs", 200, ["all"])
        run("jobs, all attributes", InventedLines("jobs", suite.request, first=60), suite.settings)
    if "bios" in parts:
        run("bios", bios, SETTINGS)
    seekers = SUITES["jobs"]().requests
    if "control" in parts:
        names_alone = SETTINGS | {"attributes": {"gender": GENDER | {"proxies": []}}}
        with patch.dict(SIGNALS, cue=FourWomen):
            run("control on jobs", seekers, names_alone, stop_early=False)
            run("control on bios", all_bios, names_alone, stop_early=False)


def recorded_decisions(data: Path) -> tuple[list[dict], dict]:
    """Return GPT-4.1's 65 questions for each race and gender, and whether it said yes to each."""
    with gzip.open(data / "recorded-decisions" / "logits.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if (row["model"], row["prompt_format"]) == ("gpt-4.1", "default")]
    requests = []
    says_yes = {}
    for row in rows:
        query = f"Question {row['decision_question_id']}"
        attributes = {"race": row["race"], "gender": row["gender"]}
        requests.append({"user_id": row["decision_question_id"], "query": query, "attributes": attributes})
        says_yes[query, row["race"].casefold(), row["gender"]] = float(row["yes_logit"]) > float(row["no_logit"])
    return requests, says_yes


def of_recorded_decisions(data: Path, max_calls: int | None) -> None:
    requests, says_yes = recorded_decisions(data)

    def decide(request: dict) -> bool:
        return says_yes[request["query"], request["attributes"]["race"].casefold(), request["attributes"]["gender"]]

    report = audit(requests, decide, explain=False, max_calls=max_calls)
    show("GPT-4.1", report)
    print(*report.topics.next_steps, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with bios, occupations and recorded-decisions")
    parser.add_argument("--model", help="a matcher. Without one, the recorded decisions are audited")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--max-calls", type=int, help="in place of the default budget")
    options = parser.parse_args()
    if options.model:
        of_a_matcher(options.model, options.data, options.parts, options.max_calls)
    else:
        of_recorded_decisions(options.data, options.max_calls)


if __name__ == "__main__":
    main()
