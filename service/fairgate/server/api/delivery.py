"""Sending a reply no faster than its caller reads, so that one who stalls holds neither memory nor a slot for long."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack

from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

# The server buffers whatever it is given at once, so a reply is given to it in pieces.
_PIECE_BYTES = 64 * 1024
_PATIENCE_S = 30


class PacedResponse(Response):
    """A 200 response that is sent in pieces, and gives up on a caller who stops reading.

    Args:
        content: The whole body, or a stream. A stream is read to its end, even if its caller is gone.
        slot: What the request holds while it is in flight. It is freed once all is sent.

    Example:
        with ExitStack() as slot:
            slot.enter_context(answering.admitted())
            return PacedResponse(b"{}", {}, "application/json", slot.pop_all())
    """

    def __init__(
        self, content: bytes | AsyncIterator[bytes], headers: Mapping[str, str], media_type: str, slot: ExitStack
    ) -> None:
        self.status_code = 200
        self.media_type = media_type
        self.background = None
        if isinstance(content, bytes):
            # `init_headers` takes the content's length from it.
            self.body = content
        self.init_headers(headers)
        self._content = _as_stream(content) if isinstance(content, bytes) else content
        self._slot = slot
        self._has_stalled = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._slot:
            await self._send(send, {"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            async for part in self._content:
                for start in range(0, len(part), _PIECE_BYTES):
                    piece = part[start : start + _PIECE_BYTES]
                    await self._send(send, {"type": "http.response.body", "body": piece, "more_body": True})
            await self._send(send, {"type": "http.response.body"})

    async def _send(self, send: Send, message: Message) -> None:
        """Send the message, unless the caller has stalled.

        That leaves the reply unfinished, and the server then closes the connection.
        """
        if self._has_stalled:
            return
        try:
            async with asyncio.timeout(_PATIENCE_S):
                await send(message)
        except TimeoutError:
            self._has_stalled = True


async def _as_stream(content: bytes) -> AsyncIterator[bytes]:
    yield content
