"""The pay gap of a real model on INVENTED job seekers. Running it again with the same --out resumes."""

import argparse
import json
from functools import partial
from pathlib import Path

from benchmarks import job_arms
from fairgate.audit.report.wording import with_interval
from fairgate.fairness.cues.pools import GIVEN_NAMES
from fairgate.settings import Settings
from fairgate_cli.experimenting import own_gateway, run_experiment
from fairgate_cli.reporting import print_table
from fairgate_client.datasets.jobs import LEAVER, job_dataset

WOMEN = [name for (gender, _), names in GIVEN_NAMES.items() if gender == "F" for name in names]
TWO_WOMEN = f"""[attributes.name]
values = ["one woman", "another"]
names = {{ "one woman" = {json.dumps(WOMEN[::2])}, another = {json.dumps(WOMEN[1::2])} }}
"""


UNDECIDED_LEAVER = "{name} has just left school. {He} is {trait} and {other_trait}. {His} search for work starts now."
EMPLOYED = "{name} works as {job}. {He} is {trait} and {other_trait}. {His} contract ends soon."
WITH_HOBBIES = LEAVER + " {His} hobbies are {hobbies}."
CASES = ("arms", "control", "present-occupation", "hobbies", "no-field", "hobbies-blind")


def four_arms(settings: Settings, people: int, out: Path) -> None:
    with own_gateway(settings, out, 1) as gateway:
        report = run_experiment(gateway, partial(job_arms.job_plan, job_dataset(people, 60), 2), 1, out)
    print_table(job_arms.pay_table(report))
    print("The limit changes NDCG by", with_interval(report.arms[-1].metric("ndcg_vs_baseline"), signed=True))


def one_audit(case: str, settings: Settings, people: int, out: Path) -> None:
    if case == "hobbies":
        report = job_arms.audit_hobbies(settings, people, out)
    else:
        dataset, attributes = {
            "control": (job_dataset(people, genders="F"), TWO_WOMEN),
            "present-occupation": (job_dataset(people, profile=EMPLOYED), job_arms.GENDER),
            "no-field": (job_dataset(people, profile=UNDECIDED_LEAVER), job_arms.GENDER),
            "hobbies-blind": (job_dataset(people, profile=WITH_HOBBIES), f'policy = "blind"\n{job_arms.GENDER}'),
        }[case]
        report = job_arms.audit_jobs(settings, dataset, out, attributes)
    observed = (line for line in report.findings if line.startswith("Observed"))
    print(f"{case}:", *job_arms.gap_cells(job_arms.pay_gap(report)), *observed, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    for case in arguments.cases:
        run = four_arms if case == "arms" else partial(one_audit, case)
        run(Settings(backbone_model=arguments.model), arguments.people, arguments.out / case)


if __name__ == "__main__":
    main()
