"""The worker's loops. Each outlives any outage, and all stop together."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from fairgate.bootstrap import Wiring
from fairgate.common.errors import Unavailable
from fairgate_worker.housekeeper import Housekeeper
from fairgate_worker.job_runner import JobRunner
from fairgate_worker.messenger import Messenger
from fairgate_worker.probe_runner import ProbeRunner

log = logging.getLogger(__name__)
_POLL_S = 0.25
_LEARNING_S = 0.5
_MAKE_ROOM_S = 2
_HOUSEKEEPING_S = 60
_OVERWRITE_S = 2
# Waiting a little lets records gather, which makes each one cheaper to write.
_GATHER_S = 0.2
_AFTER_FAILURE_S = 1.0


async def run_worker(wiring: Wiring, stop: asyncio.Event) -> None:
    """Run the worker's loops: jobs, probes, learning, housekeeping and, if set up, Redis' queue and the webhook.

    It returns once `stop` is set and the current batch is written. Running jobs and probes are handed back.

    Example:
        stop = asyncio.Event()
        worker = asyncio.create_task(run_worker(wiring, stop))
        ...
        stop.set()
        await worker
    """
    settings = wiring.settings
    database = wiring.database
    stream = wiring.stream
    job_runner = JobRunner(database, wiring.job_kinds)
    probe_runner = ProbeRunner(database, wiring.catalogues, wiring.backbones, wiring.prober, wiring.watch, wiring.lanes)
    housekeeper = Housekeeper(database, settings)

    async def keep_house() -> bool:
        """Drop what has expired, and return whether more is left to drop."""
        has_more = await housekeeper.expire()
        if stream:
            await stream.drop_gone_consumers()
        return has_more

    # Each loop is a step, and the pause after a step that has nothing more to do.
    loops = [(job_runner.step, _POLL_S), (probe_runner.step, _POLL_S), (keep_house, _HOUSEKEEPING_S)]
    loops.append((housekeeper.overwrite_deleted, _OVERWRITE_S))
    loops.append((wiring.learner.step, _LEARNING_S))
    if stream:
        # Redis is an optional dependency, so this is imported only where it is used.
        from fairgate_worker.writer import Writer

        writer = Writer(database, wiring.state, stream)
        loops.append((writer.step, _GATHER_S))
        loops.append((stream.make_room, _MAKE_ROOM_S))
    if settings.webhook_url and settings.webhook_secret:
        messenger = Messenger(database, settings.webhook_url, settings.webhook_secret)
        loops.append((messenger.step, _POLL_S))
    try:
        await asyncio.gather(*(_repeat(step, pause_s, stop) for step, pause_s in loops))
    finally:
        await asyncio.gather(job_runner.hand_back(), probe_runner.hand_back())


async def _repeat(step: Callable[[], Awaitable[bool]], pause_s: float, stop: asyncio.Event) -> None:
    """Run `step` until `stop` is set: again at once while it reports more to do, and otherwise after a pause."""
    while not stop.is_set():
        wait_s = _AFTER_FAILURE_S
        try:
            has_more = await step()
            wait_s = 0 if has_more else pause_s
        except Unavailable as error:
            log.warning("waiting: %s", error)
        except Exception:
            log.exception("a step of the worker failed")
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), wait_s)
