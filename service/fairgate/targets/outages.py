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
# A server that names no wait is asked again after each pause, for this long in all.
_PATIENCE_S = 5
_PAUSE_S = 0.5
# How many times a server's `Retry-After` is obeyed.
_MOST_ASKED_WAITS = 10


def asked_wait(error: BaseException | None) -> float:
    """Return the seconds to wait before the same call may work, or infinity if the error is not an outage."""
    return error.retry_after_s if isinstance(error, BackboneError) else inf


def is_outage(error: BaseException) -> bool:
    """Return whether the server failed, and not the question.

    Example:
        >>> is_outage(BackboneTimeout(30)), is_outage(BackboneError("no such model"))
        (True, False)
    """
    return asked_wait(error) < inf or isinstance(error, BackboneTimeout)


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    """Return the result of `work`, and call it again while the server has an outage.

    It waits as long as a server's `Retry-After` says, and a few seconds for one that says nothing.
    Then it raises the last error.

    Example:
        exchange = await patiently(lambda: connection.send(call))
    """
    gives_up_at = monotonic() + _PATIENCE_S
    asked_waits = 0
    while True:
        try:
            return await work()
        except BackboneError as error:
            if error.retry_after_s == inf:
                raise
            if _asks_to_wait(error):
                asked_waits += 1
                if asked_waits > _MOST_ASKED_WAITS:
                    raise
                wait_s = error.retry_after_s
                # A wait that the server asked for uses up no patience.
                gives_up_at += wait_s
            else:
                if monotonic() > gives_up_at:
                    raise
                wait_s = _PAUSE_S
        if wait_s > _PATIENCE_S:
            log.warning("waiting %.0f s, as the model server asks", wait_s)
        await asyncio.sleep(wait_s)


def _asks_to_wait(error: BackboneError) -> bool:
    """Return whether the error's `retry_after_s` comes from the server's own headers."""
    return error.retry_after_s > 0 and any(name.startswith("retry-after") for name in error.headers)
