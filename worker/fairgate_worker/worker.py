"""The worker's loops. Each outlives any outage, and all stop together."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from fairgate.bootstrap import Wiring
from fairgate.common.errors import Unavailable
from fairgate.server.store import privacy, probes
from fairgate_worker.job_runner import JobRunner
from fairgate_worker.messenger import Messenger
from fairgate_worker.probe_runner import ProbeRunner

log = logging.getLogger(__name__)
_POLL_S = 0.25
_ROOM_S = 2
_HOUSEKEEPING_S = 60
# Waiting a little lets records gather, which makes each one cheaper to write.
_GATHER_S = 0.2


async def run_worker(wiring: Wiring, stop: asyncio.Event) -> None:
    """Returns once `stop` is set and the current batch is written. Jobs and probes are handed back."""
    settings, database, stream = wiring.settings, wiring.database, wiring.stream
    runner = JobRunner(database, wiring.job_kinds)
    prober = ProbeRunner(database, wiring.catalogues, wiring.backbones, wiring.prober, wiring.watch, wiring.lanes)

    async def keep_house() -> bool:
        await database.write(probes.drop_stale_samples)
        more = await database.write(privacy.expire, settings.retention_days, settings.request_id_ttl_s)
        if stream:
            await stream.drop_gone_consumers()
        return more

    loops = [(runner.step, _POLL_S), (prober.step, _POLL_S), (keep_house, _HOUSEKEEPING_S)]
    if stream:
        # Redis is an extra.
        from fairgate_worker.writer import Writer

        loops += (Writer(database, wiring.state, stream).step, _GATHER_S), (stream.make_room, _ROOM_S)
    if settings.webhook_url and settings.webhook_secret:
        loops.append((Messenger(database, settings.webhook_url, settings.webhook_secret).step, _POLL_S))
    try:
        await asyncio.gather(*(_repeat(step, pause_s, stop) for step, pause_s in loops))
    finally:
        await asyncio.gather(runner.hand_back(), prober.hand_back())


async def _repeat(step: Callable[[], Awaitable[bool]], pause_s: float, stop: asyncio.Event) -> None:
    """Run `step` again at once while it reports more to do, and otherwise after a pause."""
    while not stop.is_set():
        wait_s = 1.0
        try:
            wait_s = 0 if await step() else pause_s
        except Unavailable as error:
            log.warning("waiting: %s", error)
        except Exception:
            log.exception("a step of the worker failed")
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), wait_s)
