"""An audit's store of replies. With it, each question is asked once, however often the audit is stopped and started."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import IO
from weakref import WeakValueDictionary

from fairgate.common.digest import digest
from fairgate.common.errors import RankingError
from fairgate.targets.base import Fingerprint
from fairgate.targets.cache import ReplyStore, decode_reply

_FINISHED = b'{"finished":true}'


class Journal(ReplyStore):
    """Keeps replies in a file, one to a line.

    Args:
        file: Open for reading and appending. The replies of an unfinished audit in it are taken over.
        reuse: Whether those of a finished audit are too.

    Attributes:
        asked: The keys of the questions that this run has asked, whether their replies were kept or not.
    """

    def __init__(self, file: IO[bytes], reuse: bool) -> None:
        self._file = file
        # Where each reply starts in the file, so that memory does not grow with their length.
        self._offsets: dict[str, int] = {}
        self._locks = WeakValueDictionary[str, asyncio.Lock]()
        self._failures: dict[str, RankingError] = {}
        self.asked: set[str] = set()
        self._load(reuse)

    def __len__(self) -> int:
        return len(self._offsets)

    def key(self, fingerprint: Fingerprint, model: str) -> str:
        # An audited target's fingerprint names its model already.
        return digest(*fingerprint).hex()

    @asynccontextmanager
    async def claim(self, key: str) -> AsyncIterator[None]:
        """Make equal questions wait for the first, and share its failure as they would its reply."""
        async with self._locks.setdefault(key, asyncio.Lock()):
            if key in self._failures:
                raise self._failures[key]
            try:
                yield
            except RankingError as failure:
                self._failures[key] = failure
                raise

    async def get(self, key: str) -> bytes | None:
        self.asked.add(key)
        if key not in self._offsets:
            return None
        self._file.seek(self._offsets[key])
        return self._file.readline()

    async def add(self, key: str, reply: bytes) -> bytes:
        self._offsets[key] = self._append(reply)
        return reply

    def finish(self) -> None:
        """Mark the audit as finished. The model may change under its name from now on, so the next audit asks anew."""
        self._append(_FINISHED)

    def _load(self, reuse: bool) -> None:
        offset = self._file.seek(0)
        for line in self._file:
            if line.strip() == _FINISHED and not reuse:
                self._offsets.clear()
            # A run that was killed may have left half a line.
            with suppress(ValueError):
                self._offsets[decode_reply(line).cache_key or ""] = offset
            offset += len(line)
        if not self._offsets:
            self._file.truncate(0)

    def _append(self, line: bytes) -> int:
        """Write a line, and return where it starts."""
        end = self._file.seek(0, os.SEEK_END)
        self._file.write(b"\n" + line)
        self._file.flush()
        return end + 1
