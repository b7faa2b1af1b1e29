"""One record for each answer: `request_id`, the commit, and what happens while Redis or the database is down."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from time import time
from typing import TypeVar

from fairgate.common.errors import Conflict, DatabaseDown, StateDown, StateLost, Unavailable
from fairgate.facter.deployment import FacterDeployment
from fairgate.facter.thresholds import Move
from fairgate.guard.recording import fingerprint
from fairgate.guard.records import Receipt, Record, Snapshot
from fairgate.guard.requests import Request
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.store import records
from fairgate.server.store.database import Database

T = TypeVar("T")
_DATABASE_PATIENCE_S = 1
_BOTH_DOWN = "neither Redis nor the database can take the record, so nothing is served"


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrival:
    """A request whose record is still to come. `live` is None in an outage; `earlier` answers a repeat."""

    id: str
    at: float
    key: str
    request: Request
    deployment: FacterDeployment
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

    async def open(self, request: Request, id: str, key: str) -> Arrival:
        at, name, request_id = time(), request.deployment, request.request_id
        deployment = await self._registry.get(name)

        async def stored() -> Receipt | None:
            return await self._database.read(records.receipt, name, request_id, key, self._receipt_ttl_s)

        may_be_stored = self._may_know(request_id) if request_id and self._may_know else None
        try:
            live, earlier = await self._restoring(name, lambda: self._state.begin(name, request_id, key))
        except StateDown:
            # This also refuses, before the backbone is called, a request that could not be recorded.
            async with self._last_resort():
                live, earlier = None, await stored()
        if live:
            # Without the database, the old settings serve on; the epoch keeps their scores from the new threshold.
            with suppress(DatabaseDown):
                deployment = await self._registry.get(name, live.version)
                if request_id and not earlier and not self._state.writes_database:
                    earlier = await self._unknown_to_redis(stored, may_be_stored)
        earlier = earlier and _same(earlier, request)
        return Arrival(id=id, at=at, key=key, request=request, deployment=deployment, live=live, earlier=earlier)

    async def commit(self, arrival: Arrival, record: Record, move: Move) -> Receipt | None:
        """Judge, number and keep the record, in one transaction. There is no receipt if the live state is down."""
        deployment = arrival.deployment
        commit = partial(self._state.commit, record, deployment.epoch, move, deployment.settings.buffer_size)
        with suppress(StateDown):
            return _of_arrival(await self._restoring(deployment.name, commit), arrival)
        return None

    async def write_directly(self, arrival: Arrival, record: Record) -> Receipt:
        """Keep the record in the database, with no verdict and no sequence number."""
        async with self._last_resort():
            receipt = await self._database.write(records.add_unjudged, record, self._receipt_ttl_s)
        return _of_arrival(receipt, arrival)

    async def _restoring(self, name: str, call: Callable[[], Awaitable[T]]) -> T:
        with suppress(StateLost):
            return await call()
        await self._state.sync(name)
        return await call()

    async def _unknown_to_redis(
        self, stored: Callable[[], Awaitable[Receipt | None]], may_be_stored: Awaitable[bool] | None
    ) -> Receipt | None:
        """An answer that was given during an outage, or before Redis lost its data."""
        async with self._database.promptly(_DATABASE_PATIENCE_S):
            if may_be_stored and not await may_be_stored:
                return None
            return await stored()

    @asynccontextmanager
    async def _last_resort(self) -> AsyncIterator[None]:
        try:
            async with self._database.promptly():
                yield
        except DatabaseDown as error:
            raise Unavailable(_BOTH_DOWN) from error


def _of_arrival(receipt: Receipt, arrival: Arrival) -> Receipt:
    """A repeat that ran at the same time may have got there first."""
    return receipt if receipt.id == arrival.id else _same(receipt, arrival.request)


def _same(receipt: Receipt, request: Request) -> Receipt:
    if receipt.fingerprint != fingerprint(request.stored()):
        raise Conflict("was already used with another body", field="request_id")
    return receipt
