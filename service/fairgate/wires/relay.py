"""A stream on its way from the backbone to the caller."""

import asyncio
from collections.abc import Callable

from fairgate.common.errors import BackboneError
from fairgate.wires.base import Json, Wire
from fairgate.wires.events import event_in


class Relay:
    """Passes a stream's chunks on as they come, but holds its end back until the record is safe.

    Attributes:
        passing: The chunks that the caller may have now.
        held: The chunk that ends the answer, and any after it.

    Example:
        relay = Relay(wire)
        async for data in response.content.iter_any():
            relay.feed(data, secrets.removed_from)
        reply = relay.joined()
    """

    def __init__(self, wire: Wire) -> None:
        self.passing = asyncio.Queue[Json | None]()
        self.held: list[Json] = []
        # The backbone's headers that are for the caller.
        self.headers: dict[str, str] = {}
        # While the backbone is being read, this ends its stream as a failure.
        self.cut: Callable[[], None] = lambda: None
        self._wire = wire
        self._chunks: list[Json] = []
        self._unfinished_line = b""

    @property
    def has_started(self) -> bool:
        """Whether any chunk has arrived. After that, the call cannot be repeated."""
        return bool(self._chunks)

    def feed(self, data: bytes, without_secrets: Callable[[bytes], bytes]) -> None:
        """Take the next bytes of the backbone's stream, and pass on or hold each chunk that they complete.

        Args:
            data: The bytes, which may end in the middle of a line.
            without_secrets: It removes credentials from an error that the server sent.

        Raises:
            BackboneError: The stream reports a failure, or has data that is no chunk.
        """
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        for line in lines:
            try:
                event = event_in(line)
                if event is None:
                    continue
                chunk = self._wire.chunk_of(event)
            except (ValueError, RecursionError) as error:
                message = without_secrets(str(error).encode()).decode()
                one_line = " ".join(message.split())
                broke_off = "the model server's stream broke off"
                raise BackboneError(f"{broke_off}: {one_line[:200]}", without_quote=broke_off) from None
            self._chunks.append(chunk)
            if self.held or self._wire.is_last(chunk):
                self.held.append(chunk)
            else:
                self.passing.put_nowait(chunk)

    def joined(self) -> Json:
        """Return the reply that the backbone would have sent in one piece.

        Raises:
            BackboneError: The stream ended early, or does not follow its protocol.
        """
        if not self.held:
            raise BackboneError("the model server's stream ended before its answer did")
        try:
            return self._wire.joined(self._chunks)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise BackboneError("the model server's stream does not follow its protocol") from error
