"""Sending a reply no faster than its caller reads, so that one who stalls holds neither memory nor a slot for long."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack

from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

# The server buffers whatever it is given at once.
_PIECE = 64 << 10
_PATIENCE_S = 30


class PacedResponse(Response):
    """It frees `slot` once all is sent. A stream is read to its end, even if its caller is gone."""

    def __init__(
        self, content: bytes | AsyncIterator[bytes], headers: Mapping[str, str], media_type: str, slot: ExitStack
    ) -> None:
        self.status_code, self.media_type, self.background = 200, media_type, None
        if isinstance(content, bytes):
            self.body = content
        self.init_headers(headers)
        self._content = _at_once(content) if isinstance(content, bytes) else content
        self._slot = slot
        self._has_stalled = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._slot:
            await self._send(send, {"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            async for part in self._content:
                for start in range(0, len(part), _PIECE):
                    piece = part[start : start + _PIECE]
                    await self._send(send, {"type": "http.response.body", "body": piece, "more_body": True})
            await self._send(send, {"type": "http.response.body"})

    async def _send(self, send: Send, message: Message) -> None:
        """The server closes a connection whose reply is left unfinished."""
        try:
            if not self._has_stalled:
                async with asyncio.timeout(_PATIENCE_S):
                    await send(message)
        except TimeoutError:
            self._has_stalled = True


async def _at_once(content: bytes) -> AsyncIterator[bytes]:
    yield content
