"""Work that is done together: tasks side by side, and blocking work that is cheaper in bulk."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

Work = TypeVar("Work")
Result = TypeVar("Result")


async def together(works: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Run coroutines side by side, and return their results in order.

    It is like `asyncio.gather`, but the first to raise ends the others.

    Example:
        >>> asyncio.run(together([asyncio.sleep(0, "own"), asyncio.sleep(0, "anchor")]))
        ['own', 'anchor']
    """
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in works]
    except ExceptionGroup as errors:
        first = errors.exceptions[0]
        raise first from first.__cause__
    return [task.result() for task in tasks]


class Batcher(Generic[Work, Result]):
    """One thread that takes together all the jobs that arrived while it was busy. A lone job waits for nothing.

    Args:
        name: The name of the thread.
        run: It takes a list of jobs, and returns each one's result, or the exception meant for that job alone.
            If it raises, all its jobs fail.

    Example:
        >>> batcher = Batcher("lengths", lambda texts: [len(text) for text in texts])
        >>> asyncio.run(batcher.submit("Heat"))
        4
        >>> batcher.close()
    """

    def __init__(self, name: str, run: Callable[[list[Work]], Sequence[Result | Exception]]) -> None:
        self._run = run
        self._thread = ThreadPoolExecutor(1, name)
        self._waiting: deque[tuple[Work, Future[Result]]] = deque()

    async def submit(self, job: Work) -> Result:
        """Queue a job, and return its result once its batch has run."""
        future: Future[Result] = Future()
        self._waiting.append((job, future))
        self._thread.submit(self._run_waiting)
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        """Wait for the queued jobs, and end the thread."""
        self._thread.shutdown()

    def _run_waiting(self) -> None:
        """Run all the waiting jobs that were not cancelled as one batch. An earlier call may have left none."""
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        wanted = [(job, future) for job, future in taken if future.set_running_or_notify_cancel()]
        if not wanted:
            return
        try:
            results = self._run([job for job, _ in wanted])
        except Exception as error:
            results = [error] * len(wanted)
        for (_, future), result in zip(wanted, results, strict=True):
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
