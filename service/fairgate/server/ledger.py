"""One record for each answer: `request_id`, the commit, and what happens while Redis or the database is down."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from time import time
from typing import TypeVar

from msgspec.structs import replace

from fairgate.common.errors import Conflict, DatabaseDown, StateDown, StateLost, Unavailable
from fairgate.facter.deployment import FacterDeployment
from fairgate.facter.thresholds import Move
from fairgate.guard.records.formats import Record
from fairgate.guard.records.receipts import Receipt, Snapshot
from fairgate.guard.records.recording import fingerprint
from fairgate.guard.requests.bodies import Request
from fairgate.server.registry import Registry
from fairgate.server.state.base import LiveState
from fairgate.server.store import records
from fairgate.server.store.database import Database
from fairgate.wires.relay import Relay

T = TypeVar("T")
_DATABASE_PATIENCE_S = 1
_BOTH_DOWN = "neither Redis nor the database can take the record, so nothing is served"


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrival:
    """A request that has arrived, and whose record is still to be written.

    Attributes:
        id: The id that its record will have.
        at: When it arrived, in seconds since 1970.
        key: The name of the caller's API key.
        live: The deployment's live state as the request found it, or None in an outage.
        earlier: The answer that was already given, if the request repeats a `request_id`.
        relay: Through which its caller gets the answer as it is written, if they asked for a stream.
    """

    id: str
    at: float
    key: str
    request: Request
    deployment: FacterDeployment
    live: Snapshot | None
    earlier: Receipt | None
    relay: Relay | None

    @property
    def has_begun_streaming(self) -> bool:
        """Whether the caller has had a part of the answer, so that no other can take its place."""
        return self.relay is not None and self.relay.has_started


class Ledger:
    """Keeps exactly one record for each answer, also for repeated requests and during an outage.

    Args:
        receipt_ttl_s: For how long a repeated `request_id` gets its first answer again.
        may_know: A quick way to rule out that the database holds a `request_id`, if there is one.

    Example:
        arrival = await ledger.open(request, record_id, key_name, relay=None)
        if arrival.earlier:
            return arrival.earlier
        ...  # Ask the model, and make the record.
        receipt = await ledger.commit(arrival, record, move)
        if receipt is None:
            receipt = await ledger.write_directly(arrival, unchecked_record)
    """

    def __init__(
        self,
        database: Database,
        state: LiveState,
        registry: Registry,
        receipt_ttl_s: int,
        may_know: Callable[[str], Awaitable[bool]] | None,
    ) -> None:
        self._database = database
        self._state = state
        self._registry = registry
        self._receipt_ttl_s = receipt_ttl_s
        self._may_know = may_know

    async def open(self, request: Request, id: str, key: str, relay: Relay | None) -> Arrival:
        """Look up the request's deployment, its live state, and any earlier answer to the same `request_id`.

        Args:
            id: The id for the request's record.
            key: The name of the caller's API key.
            relay: The stream to the caller, if there is one.

        Raises:
            Conflict: The `request_id` was already used with another body.
            Unavailable: The request could not be recorded.
        """
        arrived_at = time()
        name = request.deployment
        request_id = request.request_id
        deployment = await self._registry.get(name)

        # This lookup starts now, and runs while the live state is being read.
        may_be_stored = None
        if request_id and self._may_know:
            may_be_stored = self._may_know(request_id)

        try:
            live, earlier = await self._retry_after_sync(name, lambda: self._state.begin(name, request_id, key))
        except StateDown:
            live = None
            # This also refuses, before the backbone is called, a request that could not be recorded.
            async with self._database_as_last_resort():
                earlier = await self._stored_receipt(request, key)

        if live:
            # Without the database, the old settings serve on; the epoch keeps their scores from the new threshold.
            with suppress(DatabaseDown):
                deployment = await self._registry.get(name, live.version)
                if request_id and not earlier and not self._state.writes_database:
                    earlier = await self._receipt_unknown_to_redis(request, key, may_be_stored)
        if earlier:
            _require_same_body(earlier, request)
        return Arrival(
            id=id,
            at=arrived_at,
            key=key,
            request=request,
            deployment=deployment,
            live=live,
            earlier=earlier,
            relay=relay,
        )

    async def commit(self, arrival: Arrival, record: Record, move: Move) -> Receipt | None:
        """Judge, number and keep the record, in one transaction.

        Args:
            move: How the threshold changes after a violation, and after a pass.

        Returns:
            The receipt, or None if the live state is down.
        """
        deployment = arrival.deployment

        async def keep(record: Record) -> Receipt:
            commit = partial(self._state.commit, record, deployment.epoch, move, deployment.settings.buffer_size)
            return await self._retry_after_sync(deployment.name, commit)

        try:
            return await _receipt_for(arrival, record, keep)
        except StateDown:
            return None

    async def write_directly(self, arrival: Arrival, record: Record) -> Receipt:
        """Keep the record in the database, with no verdict and no sequence number."""

        async def keep(record: Record) -> Receipt:
            async with self._database_as_last_resort():
                return await self._database.write(records.add_unjudged, record, self._receipt_ttl_s)

        return await _receipt_for(arrival, record, keep)

    async def _retry_after_sync(self, deployment: str, call: Callable[[], Awaitable[T]]) -> T:
        """Return the call's result. If the live state is lost, restore it from the database and call once more."""
        with suppress(StateLost):
            return await call()
        await self._state.sync(deployment)
        return await call()

    async def _stored_receipt(self, request: Request, key: str) -> Receipt | None:
        """Return the answer that the database holds for the request's `request_id`, if any."""
        return await self._database.read(
            records.receipt, request.deployment, request.request_id, key, self._receipt_ttl_s
        )

    async def _receipt_unknown_to_redis(
        self, request: Request, key: str, may_be_stored: Awaitable[bool] | None
    ) -> Receipt | None:
        """Return an answer that was given during an outage, or before Redis lost its data."""
        async with self._database.promptly(_DATABASE_PATIENCE_S):
            if may_be_stored and not await may_be_stored:
                return None
            return await self._stored_receipt(request, key)

    @asynccontextmanager
    async def _database_as_last_resort(self) -> AsyncIterator[None]:
        """Run database work while the live state is down, and refuse the request if the database is down too."""
        try:
            async with self._database.promptly():
                yield
        except DatabaseDown as error:
            raise Unavailable(_BOTH_DOWN) from error


async def _receipt_for(arrival: Arrival, record: Record, keep: Callable[[Record], Awaitable[Receipt]]) -> Receipt:
    """Keep the record, and return the receipt that the caller is answered from.

    Another request with the same `request_id` may have been kept first. Its receipt is then returned, unless this
    caller has had words of their own answer already. That answer gets its own record, without the `request_id`.

    Raises:
        Conflict: The other request had another body.
    """
    receipt = await keep(record)
    if receipt.id == arrival.id:
        return receipt
    if arrival.has_begun_streaming:
        return await keep(replace(record, request_id=None))
    _require_same_body(receipt, arrival.request)
    return receipt


def _require_same_body(receipt: Receipt, request: Request) -> None:
    if receipt.fingerprint != fingerprint(request.stored()):
        raise Conflict("was already used with another body", field="request_id")
