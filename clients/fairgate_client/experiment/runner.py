"""Carrying out a plan. Running it again picks up where it stopped."""

import asyncio
from typing import Any

from fairgate_client.calibrate import calibrate, upload_catalogue
from fairgate_client.client import AsyncClient
from fairgate_client.errors import APIError, ClientError
from fairgate_client.experiment.arms import Arm
from fairgate_client.experiment.plan import Plan, short_digest
from fairgate_client.models import Deployment
from fairgate_client.progress import Progress
from fairgate_client.replay import Replay


async def set_up(client: AsyncClient, plan: Plan) -> list[tuple[Arm, Deployment]]:
    """Create every arm's deployment, named `RUN.ARM.sSEED`, so that bad settings are found before any work."""
    run, arms = plan.run_name(), []
    for seed in range(plan.seeds):
        for arm in plan.arms:
            try:
                arms.append((arm, await _ensure(client, _name(run, arm, seed), plan.settings(arm, run, seed))))
            except APIError as error:
                raise ClientError(f"arm {arm.name!r}: {error}") from error
    return arms


async def carry_out(client: AsyncClient, plan: Plan, concurrency: int, progress: Progress) -> None:
    run, replays = plan.run_name(), []
    await upload_catalogue(client, run, plan.dataset.catalogue, progress)
    for seed in range(plan.seeds):
        for arm in plan.arms:
            name = _name(run, arm, seed)
            if plan.calibrated_score() and (await client.deployment(name)).calibration is None:
                await client.activate(
                    await _calibration(client, plan, plan.calibration(arm, run, seed), progress), name
                )
            label = arm.name if plan.seeds == 1 else f"{arm.name}, seed {seed}"
            replay = Replay(client, name, run, plan.dataset.test, progress, arm.passes, plan.probes, plan.probed, label)
            replays.append((replay, 1 if arm.sequential else concurrency))

    slots = asyncio.Semaphore(concurrency)

    async def finish(replay: Replay, lanes: int) -> None:
        # A sequential arm sets the pace of the whole run, so it does not queue behind the others.
        await replay.send(lanes, slots if lanes > 1 else None)
        await replay.wait_for_probes()

    if concurrency == 1:
        for replay, lanes in replays:
            await finish(replay, lanes)
    else:
        await asyncio.gather(*(finish(replay, lanes) for replay, lanes in replays))


def _name(run: str, arm: Arm, seed: int) -> str:
    return f"{run}.{arm.name}.s{seed}"


async def _ensure(client: AsyncClient, name: str, settings: dict[str, Any]) -> Deployment:
    try:
        existing = await client.deployment(name)
    except APIError as error:
        if error.status != 404:
            raise
        return await client.configure(name, **settings)
    differing = [key for key, value in settings.items() if getattr(existing, key, None) != value]
    if differing and existing.calibration is not None:
        raise ClientError(f"{name} has run with another {differing[0]}: rename the arm, or choose another --out")
    return await client.configure(name, **settings) if differing else existing


async def _calibration(client: AsyncClient, plan: Plan, settings: dict[str, Any], progress: Progress) -> int:
    name = f"{settings['catalogue']}.calibration-{short_digest([settings, plan.scores()])}"
    if (await _ensure(client, name, settings | {"score": plan.calibrated_score()})).calibration is None:
        await calibrate(client, plan.dataset, name, progress, plan.scores())
    calibration = (await client.deployment(name)).calibration
    assert calibration is not None
    return calibration
