"""Keeping all calls to one server within its rate limit, which is learned from its refusals."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from math import ceil, inf
from time import monotonic

from fairgate.common.errors import RateLimited

log = logging.getLogger(__name__)
# Every refusal doubles the pause, and every answer halves it. It is the wait when the server names no longer one.
_SHORTEST_PAUSE_S = 0.1
_LONGEST_PAUSE_S = 10
# One refusal must not shut a server out for a day. After this long, it is asked whether the limit still holds.
_LONGEST_HOLD_S = 600
# Every answer allows this many more calls at once.
_GROWTH = 0.25
# This long after the last wait, any number of calls may run at once again.
_CAUTION_S = 15
# A limit is for a minute. One that lets nothing through for this long, over this many waits, is something else.
_LASTING_S = 120
_LASTING_WAITS = 3
_LOGGED_WAIT_S = 5


class Throttle:
    """Holds all calls while a server asks to wait, and then lets fewer run at once. Until then it only counts them.

    Example:
        async with throttle.turn(gives_up_at=monotonic() + 30) as sent_at:
            if await server_refuses():
                throttle.note_refusal(sent_at, asked_wait_s=2)
            else:
                throttle.note_answer(sent_at)
    """

    def __init__(self) -> None:
        self._in_flight = 0
        self._most_in_flight = inf
        self._pause_s = _SHORTEST_PAUSE_S
        self._slowed_at = -inf
        self._held_until = -inf
        self._is_wait_too_long = False
        self._call_ended = asyncio.Event()
        # These two are about the refusals since the last answer.
        self._first_refused_at = -inf
        self._waits_in_a_row = 0

    @property
    def wait_s(self) -> float:
        """How much longer all calls are held."""
        return max(self._held_until - monotonic(), 0)

    @property
    def is_lasting(self) -> bool:
        """Whether waiting seems to be in vain: the server has long refused everything, or asks for a very long wait."""
        if self._is_wait_too_long:
            return True
        return self._waits_in_a_row > _LASTING_WAITS and monotonic() > self._first_refused_at + _LASTING_S

    @asynccontextmanager
    async def turn(self, gives_up_at: float) -> AsyncIterator[float]:
        """Wait until a call may be sent, and give the time at which it is.

        Raises:
            RateLimited: The turn does not come by `gives_up_at`. If that is known beforehand, it is raised at once.
        """
        while (next_chance_at := self._next_chance_at()) is not None:
            if max(self._held_until, monotonic()) >= gives_up_at:
                raise self._not_sent()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(next_chance_at, gives_up_at) - monotonic()):
                    await self._call_ended.wait()
        self._in_flight += 1
        try:
            yield monotonic()
        finally:
            self._in_flight -= 1
            # This wakes those that are waiting now, and no later ones.
            self._call_ended.set()
            self._call_ended.clear()

    def note_answer(self, sent_at: float) -> None:
        """Speed up, as the server took a call."""
        self._waits_in_a_row = 0
        if sent_at >= self._slowed_at:
            self._most_in_flight += _GROWTH
            self._pause_s = max(self._pause_s / 2, _SHORTEST_PAUSE_S)

    def note_refusal(self, sent_at: float, asked_wait_s: float) -> None:
        """Hold all calls and slow down, as the server refused one. `asked_wait_s` is 0 if it named no wait."""
        now = monotonic()
        wait_s = asked_wait_s
        # Calls that were already under way at the last refusal are refused for the same reason, and count once.
        if sent_at >= self._slowed_at:
            self._slow_down(now)
            wait_s = max(asked_wait_s, self._pause_s)
            self._pause_s = min(self._pause_s * 2, _LONGEST_PAUSE_S)
        self._is_wait_too_long |= wait_s > _LONGEST_HOLD_S
        held_until = now + min(wait_s, _LONGEST_HOLD_S)
        if held_until > max(self._held_until, now) + _LOGGED_WAIT_S:
            log.warning("waiting %.0f s for the model server's rate limit", held_until - now)
        self._held_until = max(self._held_until, held_until)

    def _slow_down(self, now: float) -> None:
        if now > self._held_until + _CAUTION_S:
            # The refusals before this one are long past.
            self._pause_s = _SHORTEST_PAUSE_S
            self._waits_in_a_row = 0
            self._most_in_flight = inf
        if self._waits_in_a_row == 0:
            self._first_refused_at = now
        self._waits_in_a_row += 1
        self._is_wait_too_long = False
        self._most_in_flight = max(min(self._most_in_flight, self._in_flight) / 2, 1)
        self._slowed_at = now

    def _next_chance_at(self) -> float | None:
        """Return when a call may be sent, unless another ends sooner, or `None` if it may be sent now."""
        now = monotonic()
        if now < self._held_until:
            return self._held_until
        cautious_until = self._held_until + _CAUTION_S
        if now < cautious_until and self._in_flight + 1 > self._most_in_flight:
            return cautious_until
        return None

    def _not_sent(self) -> RateLimited:
        """Return the error for a call that was held. It has none of the server's words, which were for another call."""
        seconds = max(ceil(self.wait_s), 1)
        error = RateLimited(f"the model server is at its rate limit (429): try again in {seconds} s")
        error.answered = (429, b"")
        error.headers = {"retry-after": str(seconds)}
        error.retry_after_s = self.wait_s
        error.is_lasting = self.is_lasting
        return error
