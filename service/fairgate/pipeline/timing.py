"""How long a request spends in each stage, kept out of the stages' own code."""

from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from functools import wraps
from time import perf_counter
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

timings_ms: ContextVar[dict[str, float]] = ContextVar("timings_ms")


def timed(stage: str) -> Callable[[Callable[P, Awaitable[T]]], Callable[P, Coroutine[Any, Any, T]]]:
    """Add a function's time to `timings_ms`, if the caller has set that."""

    def decorate(function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
        @wraps(function)
        async def run(*args: P.args, **kwargs: P.kwargs) -> T:
            started, timings = perf_counter(), timings_ms.get({})
            result = await function(*args, **kwargs)
            timings[stage] = round(timings.get(stage, 0) + (perf_counter() - started) * 1000, 3)
            return result

        return run

    return decorate
