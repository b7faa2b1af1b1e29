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
from fairgate.guard.records import Blame, Judgement, Receipt, Record, Snapshot
from fairgate.server.state.base import ANCHOR_CACHE_ENTRIES, Backlog
from fairgate.server.state.forgetting import Forgetting
from fairgate.server.state.redis_connection import STREAM, RedisConnection, key
from fairgate.server.state.stream import Entry, backlog_of
from fairgate.server.state.unconfirmed import Unconfirmed
from fairgate.server.store import deployments, losses, privacy
from fairgate.server.store.database import Database

_FULL = "the queue of records is full: the workers or Postgres are behind"
_LOST = "Redis has lost the live state"
_decode_blame = msgspec.json.Decoder(Blame).decode


class _Buffer:
    """A copy of a violation buffer. Nearly all entries outlive a revision, so only new ones are decoded."""

    def __init__(self) -> None:
        self.revision = b""
        self.blames: list[Blame] = []
        self._entries: list[bytes] = []

    def update(self, revision: bytes, entries: list[bytes]) -> None:
        if revision != self.revision:
            known = dict(zip(self._entries, self.blames, strict=True))
            self.blames = [known.get(entry) or _decode_blame(entry) for entry in entries]
            self.revision, self._entries = revision, entries


class RedisState:
    writes_database = False

    def __init__(self, connection: RedisConnection, database: Database, receipt_ttl_s: int, stream_limit: int) -> None:
        self._connection = connection
        self._database = database
        self._redis, self._run = connection.redis, connection.run
        self._scripts = {name: connection.script(name) for name in ("sync", "begin", "commit", "share_anchor", "ready")}
        self._forgetting, self._unconfirmed = Forgetting(connection), Unconfirmed(connection, database)
        self._syncing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._receipt_ttl_s = receipt_ttl_s
        self._stream_limit = stream_limit
        self._buffers: dict[str, _Buffer] = defaultdict(_Buffer)

    async def sync(self, deployment: str) -> None:
        """A restart or failover may have taken Redis back in time. It is then rebuilt from the database."""
        database = self._database
        async with self._syncing[deployment]:
            async with database.promptly():
                durable = await database.read(deployments.snapshot, deployment)
            halted = await self._take_over(deployment, durable)
            while halted:
                halted_at_ms, found_seq = halted
                if found_seq >= 0:
                    await self._forget_all_erased()
                durable = await database.write(losses.resume, deployment, halted_at_ms, found_seq)
                halted = await self._take_over(deployment, durable, halted_at_ms)

    async def _take_over(self, deployment: str, durable: Snapshot, resumed: int = 0) -> list[int] | None:
        counts = durable.version, durable.epoch, durable.seq, durable.threshold, durable.requests, durable.violations
        arguments = [*map(encode, counts), uuid4().hex, resumed, *map(encode, durable.buffer)]
        halted: list[int] | None = await self._run(self._scripts["sync"](_keys(deployment)[:2], arguments))
        return halted

    async def _forget_all_erased(self) -> None:
        # Nothing says any longer which anchors were an erased person's.
        await self._run(self._forgetting.all_anchors())
        if erased := await self._database.read(privacy.recently_erased):
            await self._run(self._forgetting.people(erased.holds))

    async def check(self) -> None:
        await self._run(self._scripts["ready"]())

    async def confirm(self) -> None:
        await self._unconfirmed.check()

    async def begin(self, deployment: str, request_id: str | None, key_name: str) -> tuple[Snapshot, Receipt | None]:
        self._connection.fail_if_resting()
        state, queued, earlier = await self._read(deployment, request_id, key_name)
        if queued >= self._stream_limit and not earlier:
            raise Unavailable(_FULL)
        return state, _receipt(earlier) if earlier else None

    async def snapshot(self, deployment: str) -> Snapshot:
        return (await self._read(deployment, None, ""))[0]

    async def _read(self, deployment: str, request_id: str | None, key_name: str) -> tuple[Snapshot, int, bytes | None]:
        buffer = self._buffers[deployment]
        keys = [*_keys(deployment, request_id, key_name), key("receipt", deployment, request_id or "")]
        reply = await self._run(self._scripts["begin"](keys, [buffer.revision]))
        if reply is None:
            raise StateLost(_LOST)
        counts, revision, entries, queued, earlier = reply
        if entries is not None:
            buffer.update(revision, entries)
        version, epoch, seq, threshold, requests, violations = map(decode, counts)
        return (
            Snapshot(
                version=version,
                epoch=epoch,
                seq=seq,
                threshold=threshold,
                requests=requests,
                violations=violations,
                buffer=buffer.blames,
            ),
            queued,
            earlier,
        )

    async def commit(self, record: Record, epoch: int, move: Move, buffer_size: int) -> Receipt:
        given, receipt = record.judgement, Receipt.of(record)
        # A failure is not remembered, so that it can be retried.
        answer = encode(receipt) if record.request_id and given.verdict != "error" else b""
        blame = encode(record.detail.blame) if record.detail else b""
        constants = encode([epoch, buffer_size, self._stream_limit, self._receipt_ttl_s, *move])
        verdict = given.verdict, encode(given.reason), encode(given.score), encode(given.fixed_threshold)
        keys = [*_keys(record.deployment, record.request_id, record.key), key("committed", record.id)]
        outcome = await self._run(
            self._scripts["commit"](keys, [encode(record), answer, blame, record.id, *verdict, constants])
        )
        if outcome == b"lost":
            raise StateLost(_LOST)
        if outcome == b"full":
            raise Unavailable(_FULL)
        if (answered := _receipt(outcome, receipt)).id == record.id:
            self._unconfirmed.add(outcome.split(b"\n", 2)[1], record)
        return answered

    async def anchor(self, anchor_key: str) -> bytes | None:
        self._connection.fail_if_resting()
        anchor: bytes | None = await self._run(self._redis.get(key("anchor", anchor_key)))
        return anchor

    async def share_anchor(self, anchor_key: str, anchor: bytes, ttl_s: int) -> bytes:
        keys = key("anchor", anchor_key), key("anchors")
        return bytes(await self._run(self._scripts["share_anchor"](keys, [anchor, ttl_s, ANCHOR_CACHE_ENTRIES])))

    async def queued(self, record_id: str) -> Record | None:
        outcome = await self._run(self._redis.get(key("committed", record_id)))
        if outcome is None:
            return None
        entry_id = outcome.split(b"\n")[1]
        entries = await self._run(self._redis.xrange(STREAM, entry_id, entry_id))
        return Entry.of(*entries[0]).record() if entries else None

    async def backlog(self) -> Backlog:
        return await backlog_of(self._connection)

    async def drained(self) -> None:
        newest = await self._run(self._redis.xrevrange(STREAM, count=1))
        while newest and await self._run(self._redis.xrange(STREAM, "-", newest[0][0], count=1)):
            await asyncio.sleep(0.1)

    async def forget(self, user_id: str, anchor_keys: Collection[str]) -> None:
        await self._run(self._forgetting.anchors(anchor_keys))
        await self._run(self._forgetting.people(lambda owner: owner == user_id))

    async def close(self) -> None:
        await self._connection.close()


def _keys(deployment: str, request_id: str | None = None, key_name: str | None = None) -> tuple[str, ...]:
    # No `request_id` holds a tab.
    receipt = key("receipt", deployment, f"{request_id or ''}\t{key_name}")
    return key("state", deployment), key("buffer", deployment), STREAM, receipt


def _receipt(outcome: bytes, own: Receipt | None = None) -> Receipt:
    judgement, _, earlier = outcome.split(b"\n", 2)
    receipt = own if own and not earlier else decode(earlier, type=Receipt)
    return replace(receipt, judgement=decode(judgement, type=Judgement))
