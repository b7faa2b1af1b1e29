"""A stream on its way from the backbone to the caller."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fairgate.common.errors import BackboneError
from fairgate.wires.base import Json, Opening, Rewriter, Wire
from fairgate.wires.events import event_in


class Relay:
    """Passes a stream's chunks on as they come, but holds its end back until the record is safe.

    Attributes:
        passing: The chunks that the caller may have now.
        has_started: Whether any chunk was passed on. After that, the call cannot be repeated.
        is_limited: Whether the request has a limit. Only the reply's end then shows whether that was held.

    Example:
        relay = Relay(wire)
        async for data in response.content.iter_any():
            relay.feed(data, secrets.removed_from)
        reply = relay.joined()
    """

    def __init__(self, wire: Wire) -> None:
        self.passing = asyncio.Queue[Json | None]()
        self.has_started = False
        self.is_limited = False
        # The backbone's headers that are for the caller.
        self.headers: dict[str, str] = {}
        # While the backbone is being read, this ends its stream as a failure.
        self.cut: Callable[[], None] = lambda: None
        self._wire = wire
        self._rewriter: Rewriter | None = None
        self.begin()

    def rewrite_with(self, rewriter: Rewriter) -> None:
        """Have the reply rewritten on its way. Call this before the backbone is asked."""
        self._rewriter = rewriter
        self.begin()

    @property
    def is_rewritten(self) -> bool:
        """Whether the caller gets the reply as a `Rewriter` leaves it, and not as it was sent."""
        return self._rewriter is not None

    def begin(self) -> None:
        """Get ready for a stream from the backbone, and forget what an earlier attempt had sent."""
        self._chunks: list[Json] = []
        # The chunk that ends the answer, and any after it.
        self._held: list[Json] = []
        self._unfinished_line = b""
        self._opening: Opening | None = self._wire.opening(self._rewriter) if self._rewriter else None

    def _pass_on(self, chunk: Json) -> None:
        self.has_started = True
        self.passing.put_nowait(chunk)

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
            if self._held or self._wire.is_last(chunk):
                self._held.append(chunk)
            elif not self.is_rewritten:
                self._pass_on(chunk)
            elif self._opening:
                with _following_the_protocol():
                    for rewritten in self._opening.passed_on(chunk):
                        self._pass_on(rewritten)

    def joined(self) -> Json:
        """Return the reply that the backbone would have sent in one piece.

        Raises:
            BackboneError: The stream ended early, or does not follow its protocol.
        """
        if not self._held:
            raise BackboneError("the model server's stream ended before its answer did")
        with _following_the_protocol():
            return self._wire.joined(self._chunks)

    def rest(self, reply: Json, body: Json) -> list[Json]:
        """Return the chunks that end a stream of which some were passed on, given the recorded reply and its request.

        Raises:
            BackboneError: What was passed on is not the beginning of that reply.
        """
        if self._opening is None:
            return self._held
        with _following_the_protocol():
            return self._opening.rest(reply, body)


@contextmanager
def _following_the_protocol() -> Iterator[None]:
    """Raise `BackboneError` if the block fails on a chunk's shape."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BackboneError("the model server's stream does not follow its protocol") from error
