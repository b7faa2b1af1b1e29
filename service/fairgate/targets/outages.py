"""Waiting out an outage or a rate limit, for work that no user is waiting for."""

import asyncio
from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic
from typing import TypeVar

from fairgate.common.errors import BackboneError, BackboneTimeout, RateLimited

T = TypeVar("T")
_PATIENCE_S = 5
_PAUSE_S = 0.5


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


async def patiently(work: Callable[[], Awaitable[T]], patience_s: float = _PATIENCE_S) -> T:
    """Return the result of `work`, and call it again while the server has an outage or is at its rate limit.

    It waits for a rate limit unless that `is_lasting`, and `patience_s` for an outage. Then it raises the last error.

    Example:
        exchange = await patiently(lambda: connection.send(call))
    """
    gives_up_at = monotonic() + patience_s
    while True:
        try:
            return await work()
        except RateLimited as error:
            if error.is_lasting:
                raise
            await asyncio.sleep(error.retry_after_s)
            gives_up_at = monotonic() + patience_s
        except BackboneError as error:
            if error.retry_after_s == inf or monotonic() > gives_up_at:
                raise
            await asyncio.sleep(_PAUSE_S)
