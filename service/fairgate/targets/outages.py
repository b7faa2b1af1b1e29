"""Waiting out an outage, for work that no user is waiting for."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic
from typing import TypeVar

from fairgate.common.errors import BackboneError, BackboneTimeout

T = TypeVar("T")
log = logging.getLogger(__name__)
_PATIENCE_S, _PAUSE_S = 5, 0.5
_MOST_ASKED_WAITS = 10


def asked_wait(error: BaseException | None) -> float:
    """How long to wait before the same call may work. For ever, if it is not an outage."""
    return error.retry_after_s if isinstance(error, BackboneError) else inf


def is_outage(error: BaseException) -> bool:
    """Whether the server failed, and not the question."""
    return asked_wait(error) < inf or isinstance(error, BackboneTimeout)


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    """It waits as long as a server's `Retry-After` says, and a few seconds for one that says nothing."""
    gives_up_at, waits = monotonic() + _PATIENCE_S, 0
    while True:
        try:
            return await work()
        except BackboneError as error:
            is_told = error.retry_after_s > 0 and any(name.startswith("retry-after") for name in error.headers)
            waits += is_told
            if error.retry_after_s == inf or (waits > _MOST_ASKED_WAITS if is_told else monotonic() > gives_up_at):
                raise
            wait_s = error.retry_after_s if is_told else _PAUSE_S
        if wait_s > _PATIENCE_S:
            log.warning("waiting %.0f s, as the model server asks", wait_s)
        await asyncio.sleep(wait_s)
        gives_up_at += wait_s * is_told
