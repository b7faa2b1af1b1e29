"""The demo's first part: a SIMULATED model that steers women to romance, under FACTER and under the default loop."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from fairgate.audit.report.files import Outputs
from fairgate.audit.results import Selection
from fairgate.fairness.exposure import rank_exposures
from fairgate.fairness.items import Embedder
from fairgate.server.simulation.model import Bias
from fairgate.server.simulation.server import MODEL, create_server
from fairgate.settings import Settings
from fairgate.watch.evaluate import evaluate
from fairgate_cli.experimenting import own_gateway
from fairgate_cli.options import admin_client
from fairgate_cli.recorded import open_archive
from fairgate_cli.serving import served_in_thread
from fairgate_cli.simulating import build_simulation
from fairgate_client.calibrate import calibrate, upload_catalogue
from fairgate_client.client import AsyncClient
from fairgate_client.datasets.films import films
from fairgate_client.datasets.prepared import Dataset, Row
from fairgate_client.datasets.sample import sample_dataset
from fairgate_client.progress import Progress
from fairgate_client.replay import wait_for_records

_VIEWERS = 80
_PASSES = 3
_MOST_STRETCHES = 6
_CONCURRENCY = 4
_AS_PUBLISHED = {"policy": "facter", "score": "paper", "threshold_rule": "smoothing"}


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """Some viewers, each of whom asked once as a woman and once as a man.

    Attributes:
        violations: The share of their requests that FACTER flagged, if it judged any.
        threshold: FACTER's threshold at the end.
        gap: The exposure that romance got in women's lists, minus that in men's.
    """

    label: str
    violations: float | None
    threshold: float | None
    gap: float


@dataclass(frozen=True, kw_only=True)
class Story:
    """`alarms` has a sentence for each with which the deployment with no settings withheld an attribute."""

    stretches: list[Stretch]
    alarms: list[str]

    def table(self) -> list[list[str]]:
        rows = [["SIMULATED model", "violations", "threshold", "romance: women minus men"]]
        for stretch in self.stretches:
            violations = "–" if stretch.violations is None else f"{stretch.violations:.1%}"
            threshold = "–" if stretch.threshold is None else f"{stretch.threshold:.2f}"
            rows.append([stretch.label, violations, threshold, f"{100 * stretch.gap:+z.0f} points"])
        return rows


def tell_story(settings: Settings, embedder: Embedder, out: Path, progress: Progress) -> Story:
    """Send INVENTED viewers through a gateway of its own, and write the report on its records into `out`."""
    dataset = sample_dataset(examples=3 * _MOST_STRETCHES * _VIEWERS // 2)
    simulation = build_simulation(dataset, embedder, Bias(strength=2))
    with served_in_thread(create_server(simulation)) as url, TemporaryDirectory() as folder:
        simulated = {"backbone_url": f"{url}/v1", "backbone_model": MODEL, "backbone_key": None, "target": None}
        # Its alarm is for nobody's webhook.
        simulated["webhook_url"] = None
        with own_gateway(settings.model_copy(update=simulated), Path(folder), _CONCURRENCY) as gateway:
            story = asyncio.run(_run(gateway, dataset, progress))
            with open_archive(gateway, Selection()) as archive:
                Outputs.within(out).write(evaluate(archive))
    return story


async def _run(gateway: Settings, dataset: Dataset, progress: Progress) -> Story:
    async with admin_client(gateway) as client:
        await upload_catalogue(client, "default", dataset.catalogue, progress)
        stretches = await _under_facter(client, dataset, progress)
        stretches += await _with_no_settings(client, dataset, progress)
        alarms = (await client.deployment("default")).alarms
    sentences = [f"{alarm.headline} It switched on {alarm.switched_on}." for alarm in alarms if alarm.switched_on]
    return Story(stretches=stretches, alarms=sentences)


async def _under_facter(client: AsyncClient, dataset: Dataset, progress: Progress) -> list[Stretch]:
    """Send the same viewers in several passes, as the paper does."""
    await client.configure("facter", **_AS_PUBLISHED, **dataset.declared(), note=dataset.note, probe_rate=0.1)
    await calibrate(client, dataset.cut(calibration=_VIEWERS, test=None), "facter", progress, scores=["paper"])
    stretches = []
    for number in range(1, _PASSES + 1):
        progress("FACTER as published", number - 1, _PASSES)
        stretches.append(await _send(client, "facter", dataset.test[:_VIEWERS], f"FACTER, pass {number}"))
    progress("FACTER as published", _PASSES, _PASSES)
    return stretches


async def _with_no_settings(client: AsyncClient, dataset: Dataset, progress: Progress) -> list[Stretch]:
    """Send new viewers, until some have come after an attribute was withheld."""
    stretches = []
    for start in range(0, _MOST_STRETCHES * _VIEWERS, _VIEWERS):
        progress("no settings", start // _VIEWERS, _MOST_STRETCHES)
        is_last = any(alarm.switched_on for alarm in (await client.deployment("default")).alarms)
        label = f"no settings, viewers {start + 1} to {start + _VIEWERS}"
        stretches.append(await _send(client, "default", dataset.calibration[start : start + _VIEWERS], label))
        if is_last:
            break
    progress("no settings", _MOST_STRETCHES, _MOST_STRETCHES)
    return stretches


async def _send(client: AsyncClient, deployment: str, viewers: Sequence[Row], label: str) -> Stretch:
    """Ask for each viewer as a woman and as a man, one request after another, and wait for the probes."""
    romances = {film["id"] for film in films() if "Romance" in film["features"]}
    exposures: dict[str, list[float]] = {"F": [], "M": []}
    verdicts = []
    for viewer in viewers:
        for gender, of_gender in exposures.items():
            attributes = viewer["attributes"] | {"gender": gender}
            request: Row = viewer | {"deployment": deployment, "attributes": attributes}
            reply = await client.recommend(**request)
            places = zip(reply.items, rank_exposures(len(reply.items)), strict=True)
            of_gender.append(sum(exposure for item, exposure in places if item.id in romances))
            verdicts.append(reply.fairness.verdict)
    await wait_for_records(client)
    while (described := await client.deployment(deployment)).pending_probes:
        await asyncio.sleep(0.1)

    is_judged = "unchecked" not in verdicts
    return Stretch(
        label=label,
        violations=verdicts.count("violation") / len(verdicts) if is_judged else None,
        threshold=described.state.threshold,
        gap=fmean(exposures["F"]) - fmean(exposures["M"]),
    )
