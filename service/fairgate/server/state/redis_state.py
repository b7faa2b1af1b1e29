"""Live state in Redis. Whatever must be atomic is one Lua script."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from uuid import uuid4

import msgspec
from msgspec.json import decode, encode
from msgspec.structs import replace

from fairgate.common.errors import StateLost, Unavailable
from fairgate.facter.thresholds import Move
from fairgate.guard.records.formats import Blame, Judgement, Record
from fairgate.guard.records.receipts import Receipt, Snapshot
from fairgate.server.state.base import ANCHOR_CACHE_ENTRIES, Backlog
from fairgate.server.state.forgetting import Forgetting
from fairgate.server.state.redis_connection import STREAM, RedisConnection, key
from fairgate.server.state.stream import Entry, backlog_of
from fairgate.server.state.unconfirmed import Unconfirmed
from fairgate.server.store import deployments, erased, losses
from fairgate.server.store.database import Database

_FULL = "the queue of records is full: the workers or Postgres are behind"
_LOST = "Redis has lost the live state"
_SCRIPT_NAMES = ("sync", "begin", "commit", "share_anchor", "ready")
_decode_blame = msgspec.json.Decoder(Blame).decode


class _Buffer:
    """This process's copy of a deployment's violation buffer. Redis gives each change of it a new `revision`."""

    def __init__(self) -> None:
        self.revision = b""
        self.blames: list[Blame] = []
        self._entries: list[bytes] = []

    def update(self, revision: bytes, entries: list[bytes]) -> None:
        """Take over Redis' entries. Nearly all of them outlive a revision, so only the new ones are decoded."""
        if revision == self.revision:
            return
        decoded = dict(zip(self._entries, self.blames, strict=True))
        self.blames = [decoded.get(entry) or _decode_blame(entry) for entry in entries]
        self.revision = revision
        self._entries = entries


class RedisState:
    """The `LiveState` that replicas share. A commit queues its record in a stream, from which workers store it.

    Args:
        receipt_ttl_s: For how long a repeated `request_id` gets its first answer again.
        stream_limit: How many records may wait in the stream before new requests are refused.

    Example:
        state = RedisState(RedisConnection("redis://localhost"), database, receipt_ttl_s=3600, stream_limit=100_000)
    """

    writes_database = False

    def __init__(self, connection: RedisConnection, database: Database, receipt_ttl_s: int, stream_limit: int) -> None:
        self._connection = connection
        self._database = database
        self._redis = connection.redis
        self._run = connection.run
        self._scripts = {name: connection.script(name) for name in _SCRIPT_NAMES}
        self._forgetting = Forgetting(connection)
        self._unconfirmed = Unconfirmed(connection, database)
        self._sync_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._receipt_ttl_s = receipt_ttl_s
        self._stream_limit = stream_limit
        self._buffers: dict[str, _Buffer] = defaultdict(_Buffer)

    async def sync(self, deployment: str) -> None:
        """Take over whatever is newer in the database's copy.

        A restart or failover may have taken Redis back in time. The state then halts, and is rebuilt from the database.
        """
        database = self._database
        async with self._sync_locks[deployment]:
            async with database.promptly():
                durable = await database.read(deployments.snapshot, deployment)
            halted = await self._take_over(deployment, durable)
            while halted:
                halted_at_ms, found_seq = halted
                # If Redis had any state at all, it may hold people who were erased since.
                if found_seq >= 0:
                    await self._forget_all_erased()
                durable = await database.write(losses.resume, deployment, halted_at_ms, found_seq)
                halted = await self._take_over(deployment, durable, halted_at_ms)

    async def _take_over(self, deployment: str, durable: Snapshot, resumed_halt_ms: int = 0) -> list[int] | None:
        """Run `sync.lua` with the database's copy of the state.

        Args:
            resumed_halt_ms: The time of the halt that the database has noted, and that may therefore end.

        Returns:
            None if the state runs. If it is halted, the time of the halt and the sequence number that Redis had,
            which is -1 if it had none.
        """
        keys = [key("state", deployment), key("buffer", deployment)]
        new_revision = uuid4().hex
        arguments = [
            encode(durable.version),
            encode(durable.epoch),
            encode(durable.seq),
            encode(durable.threshold),
            encode(durable.requests),
            encode(durable.violations),
            new_revision,
            resumed_halt_ms,
            *map(encode, durable.buffer),
        ]
        halted: list[int] | None = await self._run(self._scripts["sync"](keys, arguments))
        return halted

    async def _forget_all_erased(self) -> None:
        """Remove the recently erased people from Redis again."""
        # Nothing says any longer which anchors were an erased person's.
        await self._run(self._forgetting.all_anchors())
        recently_erased = await self._database.read(erased.recently)
        if recently_erased:
            await self._run(self._forgetting.people(recently_erased.holds))

    async def check(self) -> None:
        await self._run(self._scripts["ready"]())

    async def confirm(self) -> None:
        await self._unconfirmed.check()

    async def begin(self, deployment: str, request_id: str | None, key_name: str) -> tuple[Snapshot, Receipt | None]:
        self._connection.fail_if_resting()
        state, stream_length, earlier_outcome = await self._read(deployment, request_id, key_name)
        if earlier_outcome:
            return state, _receipt_in(earlier_outcome)
        if stream_length >= self._stream_limit:
            raise Unavailable(_FULL)
        return state, None

    async def snapshot(self, deployment: str) -> Snapshot:
        state, _, _ = await self._read(deployment, None, "")
        return state

    async def _read(self, deployment: str, request_id: str | None, key_name: str) -> tuple[Snapshot, int, bytes | None]:
        """Run `begin.lua`. Return the state, the stream's length, and the outcome of an earlier try if any."""
        buffer = self._buffers[deployment]
        # Releases up to 0.2.0 kept a receipt without the name of its caller's key.
        keyless_receipt_key = key("receipt", deployment, request_id or "")
        keys = [*_request_keys(deployment, request_id, key_name), keyless_receipt_key]
        reply = await self._run(self._scripts["begin"](keys, [buffer.revision]))
        if reply is None:
            raise StateLost(_LOST)
        numbers, revision, entries, stream_length, earlier_outcome = reply
        # The entries are sent only if our copy is old.
        if entries is not None:
            buffer.update(revision, entries)
        version, epoch, seq, threshold, requests, violations = map(decode, numbers)
        state = Snapshot(
            version=version,
            epoch=epoch,
            seq=seq,
            threshold=threshold,
            requests=requests,
            violations=violations,
            buffer=buffer.blames,
        )
        return state, stream_length, earlier_outcome

    async def commit(self, record: Record, epoch: int, move: Move, buffer_size: int) -> Receipt:
        judgement = record.judgement
        own_receipt = Receipt.of(record)
        # A failure is not remembered, so that it can be retried.
        is_remembered = record.request_id and judgement.verdict != "error"
        keys = [*_request_keys(record.deployment, record.request_id, record.key), key("committed", record.id)]
        # These are in the order in which `commit.lua` unpacks them.
        arguments = [
            encode(record),
            encode(own_receipt) if is_remembered else b"",
            encode(record.detail.blame) if record.detail else b"",
            record.id,
            judgement.verdict,
            encode(judgement.reason),
            encode(judgement.score),
            encode(judgement.fixed_threshold),
            encode([epoch, buffer_size, self._stream_limit, self._receipt_ttl_s, *move]),
        ]
        outcome = await self._run(self._scripts["commit"](keys, arguments))
        if outcome == b"lost":
            raise StateLost(_LOST)
        if outcome == b"full":
            raise Unavailable(_FULL)
        receipt = _receipt_in(outcome, own_receipt)
        if receipt.id == record.id:
            _, entry_id, _ = outcome.split(b"\n", 2)
            self._unconfirmed.add(entry_id, record)
        return receipt

    async def anchor(self, anchor_key: str) -> bytes | None:
        self._connection.fail_if_resting()
        anchor: bytes | None = await self._run(self._redis.get(key("anchor", anchor_key)))
        return anchor

    async def share_anchor(self, anchor_key: str, anchor: bytes, ttl_s: int) -> bytes:
        keys = [key("anchor", anchor_key), key("anchors")]
        stored_anchor = await self._run(self._scripts["share_anchor"](keys, [anchor, ttl_s, ANCHOR_CACHE_ENTRIES]))
        return bytes(stored_anchor)

    async def queued(self, record_id: str) -> Record | None:
        outcome = await self._run(self._redis.get(key("committed", record_id)))
        if outcome is None:
            return None
        entry_id = outcome.split(b"\n")[1]
        entries = await self._run(self._redis.xrange(STREAM, entry_id, entry_id))
        if not entries:
            return None
        async with self._database.promptly():
            return await self._database.read(lambda connection: Entry.of(*entries[0]).record(connection))

    async def backlog(self) -> Backlog:
        return await backlog_of(self._connection)

    async def drained(self) -> None:
        newest_entries = await self._run(self._redis.xrevrange(STREAM, count=1))
        if not newest_entries:
            return
        newest_id, _ = newest_entries[0]
        while await self._run(self._redis.xrange(STREAM, "-", newest_id, count=1)):
            await asyncio.sleep(0.1)

    async def forget(self, owners: Collection[str], anchor_keys: Collection[str]) -> None:
        await self._run(self._forgetting.anchors(anchor_keys))
        await self._run(self._forgetting.people(set(owners).__contains__))

    async def close(self) -> None:
        await self._connection.close()


def _request_keys(deployment: str, request_id: str | None, key_name: str | None) -> tuple[str, ...]:
    """Return the Redis keys that `begin.lua` and `commit.lua` both start with."""
    # No `request_id` holds a tab.
    receipt_key = key("receipt", deployment, f"{request_id or ''}\t{key_name}")
    return key("state", deployment), key("buffer", deployment), STREAM, receipt_key


def _receipt_in(outcome: bytes, own_receipt: Receipt | None = None) -> Receipt:
    """Return the receipt for an outcome of `commit.lua`.

    An outcome has three lines: the judgement, the id of the stream's entry, and a receipt. The last is empty unless it
    is that of an earlier try, and `own_receipt` then stands in.
    """
    judgement, _, earlier_receipt = outcome.split(b"\n", 2)
    receipt = own_receipt
    if earlier_receipt or receipt is None:
        receipt = decode(earlier_receipt, type=Receipt)
    return replace(receipt, judgement=decode(judgement, type=Judgement))
