"""Running an experiment on a gateway, and evaluating it from that gateway's database."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fairgate.audit.report.files import Outputs
from fairgate.audit.results import Report, Selection
from fairgate.bootstrap import open_database
from fairgate.common.errors import BackboneError, Invalid
from fairgate.server.store import deployments
from fairgate.settings import Settings
from fairgate.watch.evaluate import evaluate
from fairgate_cli.options import admin_client
from fairgate_cli.progress import progress_display
from fairgate_cli.recorded import open_archive
from fairgate_cli.serving import build_app, served_in_thread
from fairgate_client.experiment.departures import departures
from fairgate_client.experiment.plan import Plan
from fairgate_client.experiment.runner import carry_out, set_up
from fairgate_client.models import Info


@contextmanager
def own_gateway(settings: Settings, data_dir: Path, concurrency: int) -> Iterator[Settings]:
    """A gateway with a database of its own, so that an experiment never touches a production one."""
    changes = {"data_dir": data_dir, "database_url": None, "redis_url": None, "worker_concurrency": concurrency}
    # Client, server and SQLite share this process, and by default each waits 5 ms for its turn after any I/O.
    sys.setswitchinterval(0.0005)
    own = settings.model_copy(update=changes)
    with served_in_thread(build_app(own)) as url:
        yield own.model_copy(update={"url": url})


def run_experiment(settings: Settings, make_plan: Callable[[Info], Plan], concurrency: int, out: Path) -> Report:
    """Writes the reports into `out`."""
    (outputs := Outputs.within(out)).remove()
    plan, names = asyncio.run(_run(settings, make_plan, concurrency))
    selection = Selection(run=plan.run_name(), deployments=tuple(names), before_filling=plan.paper_preset)
    with open_archive(settings, selection) as archive:
        report = evaluate(archive, departures(plan) if plan.paper_preset else [])
    outputs.write(report)
    return report


async def _run(settings: Settings, make_plan: Callable[[Info], Plan], concurrency: int) -> tuple[Plan, list[str]]:
    async with admin_client(settings) as client:
        info = await client.info()
        if info.backbone is None:
            raise BackboneError(info.backbone_error or "the model server does not answer")
        plan = make_plan(info)
        arms = await set_up(client, plan)
        names = [deployment.name for _, deployment in arms]
        with closing(open_database(settings)) as database:
            if names[0] not in await database.read(deployments.versions):
                raise Invalid("the evaluator reads the gateway's database: give its --database-url or --data-dir too")
        print(f"Run {plan.run_name()}: up to {plan.most_calls(arms):,} calls to {info.backbone}.", flush=True)
        if plan.paper_preset:
            print("Departures from the study:", *departures(plan), sep="\n  - ", flush=True)
        with progress_display() as progress:
            await carry_out(client, plan, info.calls_at_once or concurrency, progress)
    return plan, names
