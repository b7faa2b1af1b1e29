"""How long a request spends in each stage, kept out of the stages' own code."""

from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from time import perf_counter
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

timings_ms: ContextVar[dict[str, float]] = ContextVar("timings_ms")


@contextmanager
def timing(stage: str) -> Iterator[None]:
    """Add the time to `timings_ms`, if the caller has set that."""
    started, timings = perf_counter(), timings_ms.get({})
    yield
    timings[stage] = round(timings.get(stage, 0) + (perf_counter() - started) * 1000, 3)


def timed(stage: str) -> Callable[[Callable[P, Awaitable[T]]], Callable[P, Coroutine[Any, Any, T]]]:
    """`timing`, for a coroutine function."""

    def decorate(function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
        @wraps(function)
        async def run(*args: P.args, **kwargs: P.kwargs) -> T:
            with timing(stage):
                return await function(*args, **kwargs)

        return run

    return decorate
