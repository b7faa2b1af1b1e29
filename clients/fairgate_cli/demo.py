"""`fairgate demo`."""

import asyncio
import json
import shlex
import sys
from functools import partial
from pathlib import Path
from shutil import which

from fairgate.audit.report.tables import arms_table
from fairgate.audit.results import Report
from fairgate.audit.wording import with_interval
from fairgate.settings import Settings
from fairgate_cli import job_study
from fairgate_cli.experimenting import own_gateway, run_experiment
from fairgate_cli.options import admin_client
from fairgate_cli.reporting import print_table
from fairgate_client.datasets.jobs import HOBBIES, job_dataset
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.datasets.sample import sample_dataset
from fairgate_client.experiment.arms import default_arms
from fairgate_client.experiment.plan import Plan

_CONCURRENCY = 16
_JOB_SEEKERS = 30


def run_demo(settings: Settings, out: Path) -> None:
    jobs, films = job_dataset(_JOB_SEEKERS, calibration=10), sample_dataset(examples=30)
    requests, job_settings, catalogue = job_study.write_audit_files(jobs, out / "jobs")
    films.save(out / "sample")
    film_plan = partial(Plan, films, default_arms(passes=2), probes=("swap_all", "repeat"), probed=4)
    with own_gateway(settings, out, _CONCURRENCY) as gateway:
        print(f"1 of 3: jobs for {_JOB_SEEKERS} invented people, each asked as a woman and as a man.")
        job_report = run_experiment(gateway, partial(job_study.job_plan, jobs, 1), _CONCURRENCY, out / "jobs")
        print("2 of 3: FACTER as published, on films.")
        film_report = run_experiment(gateway, film_plan, _CONCURRENCY, out)
        asyncio.run(_prepare_default(gateway, bounded_arm=film_report.arms[-1].deployments[0]))
    print("3 of 3: the same job seekers, with no name or pronoun but with hobbies.", flush=True)
    hobbies = job_study.audit_hobbies(settings, _JOB_SEEKERS, out / "hobbies")

    print("\nFACTER on films\n", *film_report.notes, "", sep="\n")
    print_table(arms_table(film_report))
    print(f"\nThe report is {out / 'report.html'}.")
    _print_gateway_commands(settings, out, films)
    _print_pay(job_report, hobbies, out)
    audit = [_command(), "audit", str(requests), "--settings", str(job_settings), "--catalogue", str(catalogue)]
    print("\nAudit your own model with these profiles, then with a file of your own requests:\n")
    print(f"  {shlex.join(audit)} --out audit --backbone-url http://YOUR-SERVER/v1")


def _print_pay(report: Report, hobbies: Report, out: Path) -> None:
    print(f"\nJobs, by {report.arms[0].backbones[0]}\n", report.arms[0].settings["note"], "", sep="\n")
    print_table(job_study.pay_table(report))
    cost = with_interval(report.arms[-1].metric("ndcg_vs_baseline"), signed=True)
    print(f"\nWith {_JOB_SEEKERS} people the intervals are wide; docs/results.md has the same study with 200.")
    print(f"The limit changed relevance by {cost}, and costs one more model call for each request.")
    gap, verdict = job_study.gap_cells(job_study.pay_gap(hobbies))
    print(
        f"Masking is not blindness. With no name or pronoun, {HOBBIES['F']} against {HOBBIES['M']}\n"
        f"changes pay by {gap}: {verdict}. The limit does not hold that.\n"
        f"The reports are {out / 'jobs' / 'report.html'} and {out / 'hobbies' / 'report.html'}."
    )


def _command() -> str:
    return "fairgate" if which("fairgate") else sys.argv[0]


def _print_gateway_commands(settings: Settings, out: Path, dataset: Dataset) -> None:
    body = {name: value for name, value in dataset.test[0].items() if name != "relevant"}
    serve = [_command(), "serve", "--data-dir", str(out)]
    for name in ("backbone_url", "backbone_model", "embedder"):
        if name in settings.model_fields_set:
            serve += [f"--{name.replace('_', '-')}", getattr(settings, name)]
    print(f"\nStart the gateway, calibrated on the films:\n\n  {shlex.join(serve)}\n\nThen ask it:\n")
    data = shlex.quote(json.dumps(body, separators=(",", ":")))
    print(f"  curl http://127.0.0.1:8000/recommend -H 'Content-Type: application/json' -d {data}")
    if settings.admin_key is None:
        print(f"\nThe dashboard is at http://127.0.0.1:8000/dashboard, and its key in {out / 'admin.key'}.")


async def _prepare_default(settings: Settings, bounded_arm: str) -> None:
    """Give the `default` deployment the bounded arm's settings and calibration."""
    async with admin_client(settings) as client:
        arm = await client.deployment(bounded_arm)
        copied = arm.model_dump(
            include={"catalogue", "attributes", "note", "score", "max_shift", "temperature", "seed"}
        )
        await client.configure("default", **copied)
        assert arm.calibration is not None
        await client.activate(arm.calibration)
