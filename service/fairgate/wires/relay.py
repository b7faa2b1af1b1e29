"""A stream on its way from the backbone to the caller."""

import asyncio

from fairgate.common.errors import BackboneError
from fairgate.wires.base import Json, Wire


class Relay:
    """Chunks pass as they come, but the stream's end is `held` until the record is safe."""

    def __init__(self, wire: Wire) -> None:
        self.passing = asyncio.Queue[Json | None]()
        self.held: list[Json] = []
        self._wire = wire
        self._chunks: list[Json] = []
        self._unfinished = b""

    @property
    def has_started(self) -> bool:
        return bool(self._chunks)

    def feed(self, data: bytes) -> None:
        """Raises `BackboneError`."""
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        for chunk in filter(None, map(self._wire.chunk_in, lines)):
            self._chunks.append(chunk)
            if self.held or self._wire.is_last(chunk):
                self.held.append(chunk)
            else:
                self.passing.put_nowait(chunk)

    def joined(self) -> Json:
        """What the backbone would have sent in one piece. Raises `BackboneError`."""
        self.feed(b"\n")
        if not self.held:
            raise BackboneError("the backbone's stream ended before its answer did")
        return self._wire.joined(self._chunks)
