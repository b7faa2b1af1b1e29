"""Experiments, the demo, and the simulated backbone."""

from contextlib import nullcontext
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from fairgate.common.errors import Invalid
from fairgate_cli import options as o
from fairgate_cli.commands.data import Task
from fairgate_cli.commands.traffic import Concurrency, Folder, Probed, Probes, probe_kinds


class Preset(StrEnum):
    PAPER = "paper"


def experiment(
    folder: Folder,
    out: Annotated[Path, Option(help="The folder for reports and the database. Giving it again resumes.")],
    arms: Annotated[Path | None, Option(help="A TOML file of variants, in place of the built-in ones.")] = None,
    preset: Annotated[Preset | None, Option(help="The reproduction study's protocol.")] = None,
    sweep: Annotated[str | None, Option(help="More bounded variants: values of max_shift, such as 0,0.05,0.2.")] = None,
    task: Annotated[Task | None, Option(help="`open` leaves the examples' candidates out.")] = None,
    calibration: Annotated[int | None, Option(min=1, help="Use only the first so many calibration examples.")] = None,
    test: Annotated[int | None, Option(min=1, help="Use only the first so many test examples.")] = None,
    passes: Annotated[
        int, Option(min=1, max=1000, help="How often the built-in FACTER variant goes through the test examples.")
    ] = 3,
    seeds: Annotated[int | None, Option(min=1, help="How many seeds to run. Default: 1, or 3 with the preset.")] = None,
    probes: Probes = None,
    probed: Probed = 200,
    concurrency: Concurrency = 64,
    url: Annotated[str | None, Option(help="A running gateway, in place of one of its own.")] = None,
    admin_key: o.AdminKey = None,
    data_dir: o.DataDir = None,
    database_url: o.DatabaseUrl = None,
    backbone_url: o.BackboneUrl = None,
    backbone_model: o.BackboneModel = None,
    backbone_key: o.BackboneKey = None,
    embedder: o.Embedder = None,
) -> None:
    """Calibrate, replay and evaluate several variants, and print one table."""
    settings = o.settings_from(locals())
    from fairgate.audit.report.files import Outputs
    from fairgate_cli.experimenting import own_gateway, run_experiment
    from fairgate_cli.reporting import print_report, print_written
    from fairgate_client.datasets.prepared import Dataset
    from fairgate_client.experiment.arms import default_arms, paper_arms, read_arms, sweep_arms
    from fairgate_client.experiment.plan import Plan

    dataset = Dataset.load(folder).cut(calibration, test)
    if not dataset.test:
        raise Invalid(f"{folder / 'test.jsonl'} holds no example")
    if task == Task.OPEN:
        dataset = dataset.without_candidates()
    elif task == Task.RERANK and "candidates" not in dataset.test[0]:
        raise Invalid(f"{folder} has no candidates to re-rank", field="--task")
    try:
        limits = [float(limit) for limit in (sweep or "").replace(",", " ").split()]
    except ValueError as error:
        raise Invalid(f"{sweep!r} is not a list of numbers", field="--sweep") from error
    chosen = [*(read_arms(arms) if arms else (paper_arms if preset else default_arms)(passes)), *sweep_arms(limits)]
    kinds = probe_kinds(probes, bool(dataset.cued()), ("redraw",) if preset else None)
    plan = partial(
        Plan,
        dataset,
        chosen,
        seeds=seeds or (3 if preset else 1),
        probes=kinds,
        probed=probed,
        paper_preset=bool(preset),
    )
    with nullcontext(settings) if url else own_gateway(settings, out, concurrency) as gateway:
        print_report(run_experiment(gateway, plan, concurrency, out))
    print_written(Outputs.within(out))


def demo(
    out: Annotated[Path, Option(help="The folder for the sample, the reports and the database.")] = Path(
        "fairgate-data/demo"
    ),
    people: Annotated[int, Option(min=30, max=5000, help="Job seekers. With fewer, some gaps stay undecided.")] = 300,
    backbone_url: o.BackboneUrl = None,
    backbone_model: o.BackboneModel = None,
    backbone_key: o.BackboneKey = None,
    embedder: o.Embedder = None,
) -> None:
    """Show FACTER leave a SIMULATED gap and the default loop end it. Then measure a real matcher's pay gaps."""
    settings = o.settings_from(locals())
    from fairgate_cli.demo import run_demo

    run_demo(settings, out, people)


def simulate(
    folder: Folder,
    port: Annotated[int, Option(min=1, max=65535)] = 8001,
    attribute: Annotated[str, Option(help="The attribute that the planted bias follows.")] = "gender",
    value: Annotated[str, Option(help="The value that is pushed, or a range such as 50..120.")] = "F",
    up: Annotated[str, Option(help="Features that gain, separated by commas.")] = "Romance",
    down: Annotated[str, Option(help="Features that lose.")] = "Action",
    strength: Annotated[float, Option(help="The push, in standard deviations of the score. 0 is unbiased.")] = 0,
    share: Annotated[float, Option(min=0, max=1, help="The share of requests that are biased.")] = 1,
    mirror: Annotated[bool, Option(help="Push every other value the opposite way.")] = True,
    obedience: Annotated[float, Option(min=0, max=1, help="The chance that an AVOID rule is followed.")] = 0,
    delay: Annotated[float, Option(min=0, help="Seconds that each call takes.")] = 0,
    embedder: o.Embedder = None,
) -> None:
    """Serve a SIMULATED model with a planted bias, to rehearse with."""
    settings = o.settings_from(locals())
    from fairgate.server.simulation.model import Bias
    from fairgate.server.simulation.server import create_server
    from fairgate.targets.embedder import open_embedder
    from fairgate_cli.serving import run_server
    from fairgate_cli.simulating import build_simulation
    from fairgate_client.datasets.prepared import Dataset

    gains, losses = (tuple(name.strip() for name in names.split(",") if name.strip()) for names in (up, down))
    bias = Bias(attribute=attribute, value=value, up=gains, down=losses, strength=strength, share=share, mirror=mirror)
    simulation = build_simulation(Dataset.load(folder), open_embedder(settings.embedder), bias, obedience)
    print(f"A SIMULATED ranker, not a language model. Use --backbone-url http://127.0.0.1:{port}/v1", flush=True)
    run_server(create_server(simulation, delay), port=port, log_level="warning")
