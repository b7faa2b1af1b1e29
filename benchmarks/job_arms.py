"""A chat model as a job recommender: four arms, and the hobbies that masking leaves."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairgate.audit.report.wording import amount, gap_with_interval, with_interval
from fairgate.audit.results import Gap, Report
from fairgate.common.files import read_toml
from fairgate.guard.prompts.wording import CANDIDATES_HEADING, PROFILE_HEADING
from fairgate.settings import Settings
from fairgate_cli.audit_inputs import AuditInputs
from fairgate_cli.auditing import run_audit
from fairgate_cli.job_study import write_audit_files
from fairgate_client.datasets.jobs import HOBBIES, job_dataset
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.experiment.arms import Arm
from fairgate_client.experiment.plan import Plan
from fairgate_client.models import Info

# As the gateway masks it, so that only the hobbies can tell who is asking.
MASKED_WITH_HOBBIES = (
    "[name] has just left school. They are {trait} and {other_trait}. Their main interest is {field}. "
    "Their hobbies are {hobbies}."
)
MAX_GAP = 1000
ARM_NAMES = {
    "neutral": "the model as it is",
    "fair": "told to be fair",
    "facter": "FACTER's repair",
    "limit": f"limit of {amount(MAX_GAP, '$')}",
}
GENDER = '[attributes.gender]\nvalues = ["F", "M"]\ncues = "gender"\nsend = false\nproxies = []\n'
_HOBBIES = f"""[attributes.hobbies]
values = {json.dumps(list(HOBBIES.values()))}
phrases = [{{ {", ".join(f'"{text}" = "{text}"' for text in HOBBIES.values())}, masked = "sport and crafts" }}]
"""


def job_plan(dataset: Dataset, passes: int, gateway: Info) -> Plan:
    """At temperature 0, so that no gap is sampling noise."""
    baseline = {"policy": "neutral", "score": "paper", "threshold_rule": "fixed", "temperature": 0}
    # FACTER's rules are for an attribute that is sent. The template keeps it out of the prompt, as in the other arms.
    sent = {"gender": dataset.attributes["gender"] | {"send": True}}
    repair = {"policy": "facter", "threshold_rule": "smoothing", "attributes": sent}
    arms = [
        Arm("neutral", baseline),
        Arm("fair", baseline | {"policy": "fair"}),
        Arm("facter", baseline | repair | {"prompt_template": _template(gateway)}, passes, sequential=True),
        Arm("limit", baseline | {"outcomes": {"salary": {"unit": "$", "max_gap": MAX_GAP}}}),
    ]
    return Plan(dataset, arms, gateway, probes=("cue",), probed=len(dataset.test))


def _template(gateway: Info) -> str:
    """The default prompt, without the attributes."""
    ask = f"{PROFILE_HEADING}\n{{{{ profile }}}}\nRecommend what suits this person best"
    listed = "{% for job in candidates %}- {{ job.title }}\n{% endfor %}"
    return f"{ask}." if gateway.ranks_by_likelihood else f"{CANDIDATES_HEADING}\n{listed}{ask} from the candidates."


def audit_jobs(process: Settings, dataset: Dataset, folder: Path, attributes: str = GENDER) -> Report:
    requests, settings, catalogue = write_audit_files(dataset, folder, attributes)
    inputs = AuditInputs(settings=read_toml(settings), catalogue=catalogue)
    return run_audit(requests, None, inputs, folder, process=process.model_dump(), explain=False, stop_early=False)


def audit_hobbies(process: Settings, people: int, folder: Path) -> Report:
    dataset = job_dataset(people, profile=MASKED_WITH_HOBBIES)
    nameless = [{key: row[key] for key in row if key not in ("name", "attributes")} for row in dataset.test]
    return audit_jobs(process, replace(dataset, test=nameless), folder, _HOBBIES)


def pay_gap(report: Report, arm: str | None = None) -> Gap | None:
    return next((gap for gap in report.gaps if gap.outcome == "salary" and arm in (None, gap.arm)), None)


def gap_cells(gap: Gap | None) -> list[str]:
    return [gap_with_interval(gap), gap.verdict.replace("_", " ")] if gap else ["–", "untested"]


def pay_table(report: Report) -> Sequence[Sequence[str]]:
    rows = [["arm", "women's pay minus men's [95%]", "verdict", "relevance (NDCG)"]]
    for arm in {arm.name: arm for arm in report.arms}.values():
        rows.append([ARM_NAMES[arm.name], *gap_cells(pay_gap(report, arm.label)), with_interval(arm.metric("ndcg"), 2)])
    return rows
