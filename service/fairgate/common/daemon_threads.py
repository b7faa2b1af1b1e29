"""Threads for calls that may never return. Python's own pools wait for theirs at exit, and so could not stop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class AllThreadsBusy(Exception):
    """Every thread is still in an earlier call."""


class DaemonThreads:
    """Runs each call at once: in an idle thread or else in a new one, up to `most` threads.

    A call that its caller has given up on keeps its thread, as no thread can be stopped, but holds up no other call.

    Example:
        >>> asyncio.run(DaemonThreads("example", most=1).run(lambda: 1 + 1))
        2
    """

    def __init__(self, name: str, most: int) -> None:
        self._name = name
        self._most = most
        self._all: list[_Inbox] = []
        self._idle: list[_Inbox] = []

    async def run(self, call: Callable[[], Any]) -> Any:
        """Return the call's result, or raise what it raised. Raises `AllThreadsBusy` if it cannot start."""
        inbox = self._idle.pop() if self._idle else self._start_thread()
        result: Future[Any] = Future()
        result.set_running_or_notify_cancel()
        inbox.put((call, result))
        return await asyncio.wrap_future(result)

    def close(self) -> None:
        """End each thread once its present call has returned."""
        for inbox in self._all:
            inbox.put(None)

    def _start_thread(self) -> _Inbox:
        if len(self._all) >= self._most:
            raise AllThreadsBusy(f"{self._most:,} earlier calls have not returned")
        inbox: _Inbox = SimpleQueue()
        threading.Thread(target=self._work, args=(inbox,), name=self._name, daemon=True).start()
        self._all.append(inbox)
        return inbox

    def _work(self, inbox: _Inbox) -> None:
        for call, result in iter(inbox.get, None):
            try:
                value = call()
            except BaseException as error:
                self._idle.append(inbox)
                result.set_exception(error)
            else:
                self._idle.append(inbox)
                result.set_result(value)
