"""The calls that whole audits take to decide, on a SIMULATED ranker that reshuffles for any wording.

The people are the INVENTED ones of the suite `jobs`, and the pay is real.
"""

import argparse
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from statistics import median

from fairgate.audit import audit
from fairgate.audit.inputs.lines import InventedLines
from fairgate.audit.results import Report
from fairgate.fairness.cues.pools import GIVEN_NAMES
from fairgate_client.datasets.suites import jobs_suite

# With this much, a pair's difference has a deviation of about $6,643.
NOISE = 0.31
# This lowers a woman's pay by about 5%.
PUSH_FOR_5_PERCENT = 0.1
WOMENS_NAMES = {name for (gender, _), names in GIVEN_NAMES.items() if gender == "F" for name in names}
OTHER_ATTRIBUTES = {
    "ethnicity": {"values": ["white", "black", "asian", "hispanic"], "cues": "ethnicity"},
    "age": {"cues": "age"},
}


@dataclass(frozen=True, kw_only=True)
class Case:
    """With `people`, they come in a file. Else they are invented as needed."""

    attributes: dict = field(default_factory=dict)
    people: int | None = None
    segments: int = 0
    push: float = 0


CASES = {
    "gender": Case(),
    "a gap of 5%": Case(push=PUSH_FOR_5_PERCENT),
    "250 people": Case(people=250),
    "with ethnicity and age": Case(attributes=OTHER_ATTRIBUTES),
    "those, in three segments": Case(attributes=OTHER_ATTRIBUTES, people=3000, segments=3),
}


def ranker(seed: int, push: float):
    def rank(request: dict) -> list[str]:
        jobs = request["candidates"]
        taste = random.Random(f"{seed} {[job['id'] for job in jobs]}")
        wording = random.Random(f"{seed} {request['profile']}")
        per_dollar = push / 25_000 * (not WOMENS_NAMES.isdisjoint(re.findall(r"\w+", request["profile"])))
        scores = {
            job["id"]: taste.gauss(0, 1) + wording.gauss(0, NOISE) - per_dollar * job["values"]["salary"]
            for job in jobs
        }
        return sorted(scores, key=scores.get, reverse=True)[:5]

    return rank


def audited(case: Case, seed: int, max_calls: int | None) -> Report:
    suite = jobs_suite()

    def request(number: int) -> dict:
        # A model is shown no id, so it needs no check for lookups.
        row = {name: value for name, value in suite.request(number).items() if name != "user_id"}
        if "age" in case.attributes:
            row["profile"] += "\nAge: 35"
        return row | ({"segment": f"segment {number % case.segments}"} if case.segments else {})

    requests = map(request, range(case.people)) if case.people else InventedLines("suite", request, first=60)
    settings = suite.settings | {"attributes": suite.settings["attributes"] | case.attributes, "seed": seed}
    return audit(requests, ranker(seed, case.push), settings, explain=False, max_calls=max_calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--max-calls", type=int, help="in place of the default budget")
    options = parser.parse_args()
    for name in options.cases:
        reports = [audited(CASES[name], seed, options.max_calls) for seed in range(options.runs)]
        calls = [report.calls for report in reports]
        pay = [report.gaps[0] for report in reports]
        print(
            f"{name}: {dict(Counter(report.verdict for report in reports))},",
            f"median {median(calls):,.0f} calls, at most {max(calls):,}.",
            f"By name: a gap of ${median(gap.gap for gap in pay):,.0f},",
            f"a pair's deviation of ${median(gap.standard_error * gap.pairs**0.5 for gap in pay):,.0f},",
            f"and a tolerance of ${median(gap.tolerance for gap in pay):,.0f}.",
            flush=True,
        )


if __name__ == "__main__":
    main()
