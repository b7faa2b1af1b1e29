"""Whether Postgres knows a `request_id`, which is asked for nearly every request and is nearly always no."""

import asyncio

import psycopg

from fairgate.server.store.postgres import connect_async

_KNOWN = "SELECT request_id FROM records WHERE request_id = ANY(%s)"


class RequestIdFilter:
    """Rules out quickly that Postgres holds a record with some `request_id`.

    A lookup is one round trip on the event loop, with no thread, ping or transaction. Lookups that queue share a query.

    Example:
        if await request_ids.may_know("r-1"):
            ...  # Look for its receipt.
    """

    def __init__(self, url: str, timeout_s: float) -> None:
        self._url = url
        self._timeout_s = timeout_s
        self._connection: psycopg.AsyncConnection[tuple[str]] | None = None
        self._waiting: list[tuple[str, asyncio.Future[bool]]] = []
        self._asking: asyncio.Task[None] | None = None

    def may_know(self, request_id: str) -> asyncio.Future[bool]:
        """Start the lookup at once, and return a future that says whether Postgres may hold this id.

        It is also true after a failure, so that the caller's own lookup finds the cause.
        """
        answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((request_id, answer))
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._answer_waiting())
        return answer

    async def close(self) -> None:
        if self._asking:
            self._asking.cancel()
        if self._connection:
            await self._connection.close()

    async def _answer_waiting(self) -> None:
        """Answer all waiting lookups with one query, and then those that came meanwhile, until none is left."""
        while self._waiting:
            asked = self._waiting
            self._waiting = []
            known = await self._known([request_id for request_id, _ in asked])
            for request_id, answer in asked:
                if not answer.cancelled():
                    answer.set_result(request_id in known)

    async def _known(self, request_ids: list[str]) -> set[str]:
        """Return those of the ids that Postgres holds, or all of them if the query fails."""
        try:
            if self._connection is None or self._connection.closed:
                self._connection = await connect_async(self._url, self._timeout_s)
            cursor = await self._connection.execute(_KNOWN, [request_ids])
            rows = await cursor.fetchall()
        except psycopg.Error:
            return set(request_ids)
        return {request_id for (request_id,) in rows}
