"""The interface of the live state: what every request reads and changes, beside its record."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from fairgate.facter.thresholds import Move
from fairgate.guard.records.formats import Record
from fairgate.guard.records.receipts import Receipt, Snapshot

ANCHOR_CACHE_ENTRIES = 100_000


@dataclass(frozen=True)
class Backlog:
    """The records that have not reached the database yet."""

    records: int
    oldest_s: float


class LiveState(Protocol):
    """Holds each deployment's threshold, counters and violation buffer, and the anchors that requests share.

    `EmbeddedState` keeps them in the database and in memory, and `RedisState` keeps them in Redis. With Redis, a method
    raises `StateDown` during an outage, and `StateLost` if the deployment's state must first be restored by `sync`.

    Example:
        snapshot, earlier = await state.begin("jobs", request_id="r-1", key_name="shop")
        if earlier is None:
            ...  # Ask the model, score its answer, and make the record.
            receipt = await state.commit(record, snapshot.epoch, move, buffer_size=50)
    """

    writes_database: bool
    """Whether a record is in the database by the time `commit` returns."""

    async def sync(self, deployment: str) -> None:
        """Take over whatever is newer in the database's copy of the deployment's state.

        Example:
            await database.write(deployments.change, "jobs", changes)
            await state.sync("jobs")
        """

    async def check(self) -> None:
        """Raise `StateDown` with the cause, if a store of the state's own would refuse a commit.

        Example:
            await asyncio.wait_for(state.check(), timeout=2)
        """

    async def confirm(self) -> None:
        """Note as lost each record that this process queued, and that left the queue without reaching the database.

        Example:
            await state.confirm()
            lost = await database.read(losses.of, "jobs")
        """

    async def begin(self, deployment: str, request_id: str | None, key_name: str) -> tuple[Snapshot, Receipt | None]:
        """Return the state as a request finds it, and the answer to an earlier try if there was one.

        Args:
            request_id: The caller's own id for the request, if they sent one.
            key_name: The name of the caller's API key. An earlier try counts only if it came with the same key.

        Example:
            snapshot, earlier = await state.begin("jobs", "r-1", "shop")
        """

    async def commit(self, record: Record, epoch: int, move: Move, buffer_size: int) -> Receipt:
        """Atomically judge the score, move the threshold, buffer a violation, and number and keep the record.

        If the record's `request_id` is already answered, nothing changes and that answer is returned.

        Args:
            record: The record, with its score if it has one.
            epoch: The epoch in which it was scored. If the state is no longer at that epoch, the score is not judged.
            move: How the threshold changes after a violation, and after a pass.
            buffer_size: How many of the latest violations the buffer keeps.

        Example:
            receipt = await state.commit(record, deployment.epoch, FIXED, buffer_size=50)
            is_repeat = receipt.id != record.id
        """

    async def snapshot(self, deployment: str) -> Snapshot:
        """Return the deployment's state as it is now.

        Example:
            threshold = (await state.snapshot("jobs")).threshold
        """

    async def anchor(self, anchor_key: str) -> bytes | None:
        """Return the encoded anchor that is shared under this key, or None if there is none.

        An anchor is the model's answer to a request without its attributes.

        Example:
            encoded = await state.anchor(anchor_key)
        """

    async def share_anchor(self, anchor_key: str, anchor: bytes, ttl_s: int) -> bytes:
        """Store an anchor for `ttl_s` seconds, and return the one that is now stored. The first writer wins.

        Example:
            await state.share_anchor("key", b"first", ttl_s=60)  # b"first"
            await state.share_anchor("key", b"second", ttl_s=60)  # still b"first"
        """

    async def queued(self, record_id: str) -> Record | None:
        """Return a recent record if it has not reached the database yet, and otherwise None.

        Example:
            record = await state.queued(record_id) or await database.read(records.get, record_id)
        """

    async def backlog(self) -> Backlog:
        """Return how many records wait for the database, and the age of the oldest.

        Example:
            is_behind = (await state.backlog()).oldest_s > 60
        """

    async def drained(self) -> None:
        """Wait until every record committed so far is in the database.

        Example:
            await state.drained()
            record = await database.read(records.get, receipt.id)
        """

    async def forget(self, owners: Collection[str], anchor_keys: Collection[str]) -> None:
        """Remove what the live state holds of people who are being erased.

        Args:
            owners: Users' ids, and what `owner_for` and `owner_for_record` return.
            anchor_keys: The keys of the shared anchors that their requests used.

        Example:
            await state.forget(["ann"], record.detail.shared_keys)
        """

    async def close(self) -> None:
        """Release the state's connections and memory, at shutdown."""
