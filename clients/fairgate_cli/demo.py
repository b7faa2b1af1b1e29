"""`fairgate demo`."""

import asyncio
import json
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from shutil import which

from fairgate.audit.results import Report
from fairgate.fairness.items import Embedder
from fairgate.settings import Settings
from fairgate.targets.embedder import open_embedder
from fairgate_cli import job_study
from fairgate_cli.experimenting import own_gateway
from fairgate_cli.film_story import tell_story
from fairgate_cli.options import admin_client
from fairgate_cli.progress import progress_display
from fairgate_cli.reporting import print_table
from fairgate_client.calibrate import set_up_and_calibrate
from fairgate_client.datasets.audit_settings import audit_arguments
from fairgate_client.datasets.jobs import NOTE, job_dataset
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.datasets.sample import sample_dataset
from fairgate_client.progress import Progress

_CONCURRENCY = 16


def run_demo(settings: Settings, out: Path, people: int) -> None:
    embedder = open_embedder(settings.embedder)
    _show_films(settings, embedder, out)
    _show_jobs(embedder, out / "jobs", people)
    _show_gateway(settings, out)


def _show_films(settings: Settings, embedder: Embedder, out: Path) -> None:
    print("1 of 3: a SIMULATED model steers women to romance, and men to action. The viewers are INVENTED.", flush=True)
    with progress_display() as show:
        story = tell_story(settings, embedder, out, show)
    print("\nEach viewer asks once as a woman and once as a man.\n")
    print_table(story.table())
    print("\nFACTER asks the model to stop, and this one is made not to listen. Each violation raises the threshold.")
    print("A deployment with no settings probes until an alarm is sure, and then withholds the attribute.")
    for alarm in story.alarms:
        print(f"\n  {alarm}\n  From then on, the gap by that field is 0 by construction.")
    print(f"\nThe report is {out / 'report.html'}.\n")


def _show_jobs(embedder: Embedder, out: Path, people: int) -> None:
    print(f"2 of 3: a real matcher picks jobs for {people} INVENTED people, by name and with proxies.", flush=True)
    jobs = job_dataset(people)
    job_study.write_audit_files(jobs, out)
    with progress_display() as show:
        reports = asyncio.run(job_study.audit_matcher(embedder, jobs, out, show))
    print(f"\nJobs, matched by {embedder.name}\n", NOTE, "", sep="\n")
    _print_pay(reports, out)
    command = shlex.join([_command(), *audit_arguments(out)])
    print("\nAudit your own model with these profiles, then with a file of your own requests:\n")
    print(f"  {command} --out audit --backbone-url http://YOUR-SERVER/v1\n")


def _show_gateway(settings: Settings, out: Path) -> None:
    print("3 of 3: a gateway for you to try, calibrated on a real model.", flush=True)
    films = sample_dataset(examples=30)
    films.save(out / "sample")
    with own_gateway(settings, out, _CONCURRENCY) as gateway, progress_display() as show:
        asyncio.run(_calibrate_default(gateway, films, show))
    _print_gateway_commands(settings, out, films)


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


async def _calibrate_default(settings: Settings, films: Dataset, progress: Progress) -> None:
    async with admin_client(settings) as client:
        await set_up_and_calibrate(client, films, "default", progress, scores=["contrast"])
