"""Whether Postgres knows a `request_id`, which is asked for nearly every request and is nearly always no."""

import asyncio
from contextlib import suppress

import psycopg

from fairgate.server.store.postgres import connect_async

_KNOWN = "SELECT request_id FROM records WHERE request_id = ANY(%s)"


class RequestIdFilter:
    """One round trip on the event loop, with no thread, ping or transaction. Questions that queue share a query."""

    def __init__(self, url: str, timeout_s: float) -> None:
        self._url = url
        self._timeout_s = timeout_s
        self._connection: psycopg.AsyncConnection[tuple[str]] | None = None
        self._waiting: list[tuple[str, asyncio.Future[bool]]] = []
        self._asking: asyncio.Task[None] | None = None

    def may_know(self, request_id: str) -> asyncio.Future[bool]:
        """Starts at once. It is also true after a failure, so that the caller's own lookup finds the cause."""
        self._waiting.append((request_id, answer := asyncio.get_running_loop().create_future()))
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._answer_waiting())
        return answer

    async def close(self) -> None:
        if self._asking:
            self._asking.cancel()
        if self._connection:
            await self._connection.close()

    async def _answer_waiting(self) -> None:
        while self._waiting:
            asked, self._waiting = self._waiting, []
            known = await self._known([request_id for request_id, _ in asked])
            for request_id, answer in asked:
                if not answer.cancelled():
                    answer.set_result(request_id in known)

    async def _known(self, request_ids: list[str]) -> set[str]:
        with suppress(psycopg.Error):
            if self._connection is None or self._connection.closed:
                self._connection = await connect_async(self._url, self._timeout_s)
            rows = await (await self._connection.execute(_KNOWN, [request_ids])).fetchall()
            return {request_id for (request_id,) in rows}
        return set(request_ids)
