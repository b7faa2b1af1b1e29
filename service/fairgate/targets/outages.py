"""Waiting out a short outage, for work that no user is waiting for."""

from collections.abc import Awaitable, Callable
from math import inf
from typing import TypeVar

from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, wait_fixed

from fairgate.common.errors import BackboneError, BackboneTimeout

T = TypeVar("T")
_PATIENCE_S = 5


def asked_wait(error: BaseException | None) -> float:
    """How long to wait before the same call may work. For ever, if it is not an outage."""
    return error.retry_after_s if isinstance(error, BackboneError) else inf


def is_outage(error: BaseException) -> bool:
    """Whether the server failed, and not the question."""
    return asked_wait(error) < inf or isinstance(error, BackboneTimeout)


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    retrying = AsyncRetrying(
        retry=retry_if_exception(lambda error: asked_wait(error) < _PATIENCE_S),
        wait=wait_fixed(0.5),
        stop=stop_after_delay(_PATIENCE_S),
        reraise=True,
    )
    async for attempt in retrying:
        with attempt:
            return await work()
    raise AssertionError("the last failure is raised again")
