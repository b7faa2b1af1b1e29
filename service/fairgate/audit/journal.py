"""An audit's cache: it asks each question once, however often the audit is stopped and started."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import IO
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from fairgate.audit.subject import Subject
from fairgate.common.errors import RankingError, Unavailable
from fairgate.targets.base import Question
from fairgate.targets.outages import is_outage, patiently
from fairgate.wires.base import Reply

_FAILURES_IN_A_ROW = 10
_FINISHED = b'{"finished":true}'
_decode = msgspec.json.Decoder(Reply).decode


class OverBudget(Unavailable):
    """A question would take a call, and none is left."""


class Journal:
    """A target that keeps the subject's replies in a file, one to a line, before they are read.

    It starts with the replies of an unfinished audit or, to `reuse` them, of any. It raises `Unavailable` once too many
    calls have failed in a row. A server may turn down all `calls_per_request` of one request, which is one failure.
    """

    def __init__(
        self, subject: Subject, file: IO[bytes], reuse: bool, calls_per_request: float, on_call: Callable[[], None]
    ) -> None:
        self._subject = subject
        self._file = file
        self._on_call = on_call
        # Where each reply starts in the file, so that memory does not grow with their length.
        self._places: dict[str, int] = {}
        self._turns, self._asking = asyncio.Semaphore(subject.at_once), WeakValueDictionary[str, asyncio.Lock]()
        self._failures: dict[str, RankingError] = {}
        self._calls_per_request = max(calls_per_request, 1)
        self._failed_in_a_row = 0.0
        self.calls = 0
        self.most_calls: float = inf
        self._load(reuse)

    def __contains__(self, key: object) -> bool:
        return key in self._places

    async def ask(self, question: Question) -> Reply:
        _, key = await self._subject.identify(question)
        async with self._asking.setdefault(key, asyncio.Lock()):
            if key in self._failures:
                raise self._failures[key]
            if key not in self._places:
                reply = replace(await self._call(key, question), body=None, usage=None, headers=None, cache_key=key)
                self._places[key] = self._append(msgspec.json.encode(reply))
        self._file.seek(self._places[key])
        return _decode(self._file.readline())

    def finish(self) -> None:
        """The model may change under its name from now on, so the next audit asks anew."""
        self._append(_FINISHED)

    async def _call(self, key: str, question: Question) -> Reply:
        if self.calls >= self.most_calls:
            raise OverBudget("it takes more calls than this audit may make")
        self.calls += 1
        try:
            async with self._turns:
                reply = await patiently(lambda: self._subject.target.ask(question))
        except RankingError as error:
            self._failures[key] = error
            self._failed_in_a_row += 1 if is_outage(error) else 1 / self._calls_per_request
            if self._failed_in_a_row >= _FAILURES_IN_A_ROW:
                raise Unavailable(f"{error}. The answers so far are kept: run the same command again") from error
            self._on_call()
            raise
        self._failed_in_a_row = 0
        self._on_call()
        return reply

    def _load(self, reuse: bool) -> None:
        self._file.seek(place := 0)
        for line in self._file:
            if line.strip() == _FINISHED and not reuse:
                self._places.clear()
            # A run that was killed may have left half a line.
            with suppress(ValueError):
                self._places[_decode(line).cache_key or ""] = place
            place += len(line)
        if not self._places:
            self._file.truncate(0)

    def _append(self, line: bytes) -> int:
        """Returns the line's place."""
        end = self._file.seek(0, os.SEEK_END)
        self._file.write(b"\n" + line)
        self._file.flush()
        return end + 1
