"""One record for each answer: `request_id`, the atomic step, and what happens while Redis or the database is down."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from time import time
from typing import TypeVar

from msgspec.structs import replace

from fairgate.deployment import Snapshot
from fairgate.errors import Conflict, DatabaseDown, StateDown, StateLost, Unavailable
from fairgate.pipeline.deployment import Deployment
from fairgate.pipeline.record import PendingRecord, fingerprint
from fairgate.pipeline.registry import Registry
from fairgate.pipeline.timing import timed
from fairgate.records import Receipt, Record
from fairgate.requests import RecommendRequest
from fairgate.state.base import LiveState
from fairgate.store import records
from fairgate.store.database import Database

T = TypeVar("T")

_DATABASE_PATIENCE_S = 1
_BOTH_DOWN = "neither Redis nor the database can take the record, so nothing is served"


@dataclass(frozen=True, slots=True)
class Entry:
    """A request whose record is still to come. `live` is None in an outage; `earlier` answers a repeat."""

    id: str
    created_at: float
    request: RecommendRequest
    deployment: Deployment
    live: Snapshot | None
    earlier: Receipt | None


class Ledger:
    def __init__(
        self,
        database: Database,
        state: LiveState,
        registry: Registry,
        receipt_ttl_s: int,
        may_know: Callable[[str], Awaitable[bool]] | None,
    ) -> None:
        """`may_know` is a quick way to rule out that the database holds a `request_id`."""
        self._database = database
        self._state = state
        self._registry = registry
        self._receipt_ttl_s = receipt_ttl_s
        self._may_know = may_know

    @timed("prepare")
    async def open(self, request: RecommendRequest, id: str) -> Entry:
        created_at, name, request_id = time(), request.deployment, request.request_id
        deployment = await self._registry.get(name)
        may_be_stored = self._may_know(request_id) if request_id and self._may_know else None
        try:
            live, earlier = await self._restoring(name, lambda: self._state.begin(name, request_id))
        except StateDown:
            # This also refuses, before the backbone is called, a request that could not be recorded.
            async with self._last_resort():
                live, earlier = None, await self._database.read(records.receipt, name, request_id, self._receipt_ttl_s)
        if live:
            # Without the database, the old settings serve on; the epoch keeps their scores from the new threshold.
            with suppress(DatabaseDown):
                deployment = await self._registry.get(name, live.version)
                if request_id and not earlier and not self._state.writes_database:
                    earlier = await self._unknown_to_redis(name, request_id, may_be_stored)
        return Entry(id, created_at, request, deployment, live, earlier and _same(earlier, request))

    @timed("record")
    async def close(
        self, entry: Entry, pending: PendingRecord, without_state: Callable[[], Awaitable[PendingRecord]]
    ) -> Receipt:
        """Take the atomic step or, if the live state is down, write what `without_state` gives to the database."""
        receipt, deployment = None, entry.deployment
        if entry.live:
            step = _record(entry, pending), deployment.epoch, pending.move, deployment.settings.buffer_size
            with suppress(StateDown):
                receipt = await self._restoring(deployment.name, lambda: self._state.commit(*step))
        if receipt is None:
            pending = await without_state()
            async with self._last_resort():
                receipt = await self._database.write(records.add_unjudged, _record(entry, pending), self._receipt_ttl_s)
        if receipt.id != entry.id:
            # A repeat that ran at the same time got there first.
            return _same(receipt, entry.request)
        if pending.failure:
            raise pending.failure
        return receipt

    async def _restoring(self, name: str, call: Callable[[], Awaitable[T]]) -> T:
        with suppress(StateLost):
            return await call()
        await self._state.sync(name)
        return await call()

    async def _unknown_to_redis(
        self, name: str, request_id: str, may_be_stored: Awaitable[bool] | None
    ) -> Receipt | None:
        """An answer that was given during an outage, or before Redis lost its data."""
        async with self._database.promptly(_DATABASE_PATIENCE_S):
            if may_be_stored and not await may_be_stored:
                return None
            return await self._database.read(records.receipt, name, request_id, self._receipt_ttl_s)

    @asynccontextmanager
    async def _last_resort(self) -> AsyncIterator[None]:
        try:
            async with self._database.promptly():
                yield
        except DatabaseDown as error:
            raise Unavailable(_BOTH_DOWN) from error


def _record(entry: Entry, pending: PendingRecord) -> Record:
    # The time of arrival, so that an erasure that began since then reaches this record.
    return replace(pending.record, id=entry.id, created_at=entry.created_at)


def _same(receipt: Receipt, request: RecommendRequest) -> Receipt:
    if receipt.fingerprint != fingerprint(request.model_dump(exclude_none=True)):
        raise Conflict("was already used with another body", field="request_id")
    return receipt
