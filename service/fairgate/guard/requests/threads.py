"""Working on a long request in a thread, so that no request waits for one that is much longer.

Python runs one thread at a time, so more threads would read no faster, and the event loop would get its turn less
often. So each size of request has a lane of its own, with few threads.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import count
from math import inf
from queue import PriorityQueue
from typing import Any, ParamSpec, TypeVar

from fairgate.guard.requests.bodies import ChatRequest, Request
from fairgate.guard.requests.variants import Variant

P = ParamSpec("P")
T = TypeVar("T")

# This many characters of nothing but cues take about 10 ms.
_LONGEST_ON_THE_LOOP = 2000
# Each person takes a reading of their own, however little they wrote. It costs as much as this many characters.
_LENGTH_OF_A_PERSON = 1000
# The rest of the work on a request, such as writing its record, takes some milliseconds from this length on.
_LARGE = 100_000
_numbers = count()


class _Lane:
    """Threads that work for the oldest request first, so that few requests are half done and hold memory."""

    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, "reading")
        self._waiting = PriorityQueue[tuple[tuple[bool, int], int, Callable[[], Any], Future[Any]]]()

    async def run(self, work: Callable[[], T], rank: tuple[bool, int]) -> T:
        """Return the result of `work`, which goes before all that waits with a higher rank."""
        future = Future[T]()
        self._waiting.put((rank, next(_numbers), work, future))
        self._threads.submit(self._run_the_first)
        return await asyncio.wrap_future(future)

    def _run_the_first(self) -> None:
        _, _, work, future = self._waiting.get()
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)


# Each is for the requests below that length. A short chat may have to index a catalogue, which must not hold its lane.
_LANES = {10_000: _Lane(threads=4), _LARGE: _Lane(threads=1), inf: _Lane(threads=1)}
# A body that is invalid must not wait for its refusal until other requests have been read.
_PARSING = _Lane(threads=1)


async def parsed(body: bytes, parse: Callable[[bytes], T]) -> T:
    """Return what `parse` makes of a body. A large one is parsed in a thread."""
    if len(body) < _LARGE:
        return parse(body)
    return await _PARSING.run(partial(parse, body), rank=(False, next(_numbers)))


class RequestReader:
    """Does the work on one request's texts: at once if they are short, and else in the lane for their size.

    Args:
        can_wait: Whether no caller waits for the result, as for a probe. Other requests then go first.

    Example:
        variant = await RequestReader(request).read(prepare, request, deployment)
    """

    def __init__(self, request: Request, can_wait: bool = False) -> None:
        people = request.people
        length = request.text_length + sum(_LENGTH_OF_A_PERSON + len(person.profile or "") for person in people)
        # A chat without candidates has the catalogue's names indexed.
        is_open_chat = isinstance(request, ChatRequest) and request.candidates is None
        self._takes_long = is_open_chat or bool(people) or length > _LONGEST_ON_THE_LOOP
        self._lane = next(lane for longest, lane in _LANES.items() if length < longest)
        self._is_large = length >= _LARGE
        self._rank = can_wait, next(_numbers)

    async def run(self, work: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
        """Return the result of calling `work` with these arguments."""
        if self._takes_long:
            return await self._lane.run(partial(work, *arguments, **named), self._rank)
        return work(*arguments, **named)

    async def run_light(self, work: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
        """Do the same as `run`, for work that is worth a thread only if the request is large."""
        if self._is_large:
            return await self.run(work, *arguments, **named)
        return work(*arguments, **named)

    async def read(self, make: Callable[P, Variant], /, *arguments: P.args, **named: P.kwargs) -> Variant:
        """Return the variant that `make` gives, with its texts read, so that nothing later takes long."""
        return await self.run(lambda: _with_texts_read(make(*arguments, **named)))


def _with_texts_read(variant: Variant) -> Variant:
    """Return the variant once its cached properties are filled. Masking everyone reads all their texts."""
    _ = variant.content_digest
    _ = variant.coverage
    if variant.settings.needs_anchor:
        _ = variant.anchor.content_digest
    return variant
