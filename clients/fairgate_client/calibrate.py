"""Uploading a data set's catalogue and calibrating on its examples."""

import asyncio
from collections.abc import Sequence

from fairgate_client.client import AsyncClient
from fairgate_client.datasets.prepared import Dataset, Row
from fairgate_client.errors import ClientError
from fairgate_client.models import Job
from fairgate_client.progress import Progress

_CHUNK = 1000


async def upload_catalogue(client: AsyncClient, name: str, items: Sequence[Row], progress: Progress) -> None:
    for start in range(0, len(items), _CHUNK):
        progress("catalogue", start, len(items))
        await client.put_items(name, items[start : start + _CHUNK])
    progress("catalogue", len(items), len(items))


async def calibrate(
    client: AsyncClient, dataset: Dataset, name: str, progress: Progress, scores: Sequence[str] | None = None
) -> Job:
    """Calibrate a deployment, or wait for the calibration that an interrupted run left going."""
    running = (await client.deployment(name)).job
    id = running.id if running else await client.recalibrate(name, examples=dataset.calibration, scores=scores)
    while (job := await client.job(id)).status in ("queued", "running"):
        progress("calibration", job.done, job.total or len(dataset.calibration))
        await asyncio.sleep(0.25)
    if job.status == "failed":
        raise ClientError(f"the calibration failed: {job.error}")
    progress("calibration", job.total, job.total)
    return job


async def set_up_and_calibrate(
    client: AsyncClient, dataset: Dataset, name: str, progress: Progress, scores: Sequence[str] | None = None
) -> Job:
    """A deployment that declares no attributes, or no outcomes, takes the data set's."""
    deployment = await client.configure(name)
    await upload_catalogue(client, deployment.catalogue, dataset.catalogue, progress)
    declared = {key: value for key, value in dataset.declared().items() if not getattr(deployment, key)}
    await client.configure(name, **declared, **({"note": dataset.note} if dataset.note else {}))
    return await calibrate(client, dataset, name, progress, scores)
