"""A stream on its way from the backbone to the caller."""

import asyncio
from collections.abc import Callable

from fairgate.common.errors import BackboneError
from fairgate.wires.base import Json, Wire
from fairgate.wires.events import event_in


class Relay:
    """Chunks pass as they come, but the stream's end is `held` until the record is safe."""

    def __init__(self, wire: Wire) -> None:
        self.passing = asyncio.Queue[Json | None]()
        self.held: list[Json] = []
        # Those of the backbone's that are for the caller.
        self.headers: dict[str, str] = {}
        # While the backbone is being read, this ends its stream as a failure.
        self.cut: Callable[[], None] = lambda: None
        self._wire = wire
        self._chunks: list[Json] = []
        self._unfinished = b""

    @property
    def has_started(self) -> bool:
        return bool(self._chunks)

    def feed(self, data: bytes, without_secrets: Callable[[bytes], bytes]) -> None:
        """Raises `BackboneError`."""
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        for line in lines:
            try:
                if (event := event_in(line)) is None:
                    continue
                chunk = self._wire.chunk_of(event)
            except (ValueError, RecursionError) as error:
                said = without_secrets(str(error).encode())
                words = " ".join(said.decode().split())
                raise BackboneError(f"the model server's stream broke off: {words[:200]}") from None
            self._chunks.append(chunk)
            if self.held or self._wire.is_last(chunk):
                self.held.append(chunk)
            else:
                self.passing.put_nowait(chunk)

    def joined(self) -> Json:
        """What the backbone would have sent in one piece. Raises `BackboneError`."""
        if not self.held:
            raise BackboneError("the model server's stream ended before its answer did")
        try:
            return self._wire.joined(self._chunks)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise BackboneError("the model server's stream does not follow its protocol") from error
