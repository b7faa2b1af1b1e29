"""`fairgate demo`."""

import asyncio
import json
import shlex
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from shutil import which

from fairgate.audit.report.tables import arms_table
from fairgate.audit.results import Report
from fairgate.settings import Settings
from fairgate.targets.embedder import open_embedder
from fairgate_cli import job_study
from fairgate_cli.experimenting import own_gateway, run_experiment
from fairgate_cli.options import admin_client
from fairgate_cli.progress import progress_display
from fairgate_cli.reporting import print_table
from fairgate_client.datasets.jobs import NOTE, job_dataset
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.datasets.sample import sample_dataset
from fairgate_client.experiment.arms import default_arms
from fairgate_client.experiment.plan import Plan

_CONCURRENCY = 16


def run_demo(settings: Settings, out: Path, people: int) -> None:
    films, jobs = sample_dataset(examples=30), job_dataset(people)
    requests, job_settings, catalogue = job_study.write_audit_files(jobs, out / "jobs")
    films.save(out / "sample")
    film_plan = partial(Plan, films, default_arms(passes=2), probes=("swap_all", "repeat"), probed=4)
    print("1 of 2: FACTER as published, on films.")
    with own_gateway(settings, out, _CONCURRENCY) as gateway:
        film_report = run_experiment(gateway, film_plan, _CONCURRENCY, out)
        asyncio.run(_prepare_default(gateway, bounded_arm=film_report.arms[-1].deployments[0]))
    print(f"2 of 2: jobs for {people} invented people, by name and with planted proxies.", flush=True)
    with progress_display() as show:
        reports = asyncio.run(job_study.audit_matcher(open_embedder(settings.embedder), jobs, out / "jobs", show))

    print("\nFACTER on films\n", *film_report.notes, "", sep="\n")
    print_table(arms_table(film_report))
    print(f"\nThe report is {out / 'report.html'}.")
    _print_gateway_commands(settings, out, films)
    print(f"\nJobs, matched by {settings.embedder}\n", NOTE, "", sep="\n")
    _print_pay(reports, out / "jobs")
    audit = [_command(), "audit", str(requests), "--settings", str(job_settings), "--catalogue", str(catalogue)]
    print("\nAudit your own model with these profiles, then with a file of your own requests:\n")
    print(f"  {shlex.join(audit)} --out audit --backbone-url http://YOUR-SERVER/v1")


def _print_pay(reports: Mapping[str, Report], out: Path) -> None:
    print_table(job_study.pay_table(reports))
    print(
        f"\nThe limit keeps each list within ${job_study.MAX_GAP:,} of an anchor, and costs one more model call.\n"
        "A masked anchor has no name or pronoun, but still every proxy. An anchor of merits has only the person's\n"
        "field and traits, so no proxy can move pay by more than twice the limit. The reports are:\n"
    )
    print(*(f"  {out / folder / 'report.html'}" for folder in job_study.ARMS), sep="\n")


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
