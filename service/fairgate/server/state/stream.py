"""The stream of records, as a worker reads it. An entry leaves only once it is acknowledged."""

from collections.abc import Sequence
from time import time
from typing import NamedTuple
from uuid import uuid4

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from fairgate.common.errors import StateFull
from fairgate.guard.records.formats import Judgement, Record
from fairgate.server.state.base import Backlog
from fairgate.server.state.redis_connection import STREAM, RedisConnection, key, written_at_ms
from fairgate.server.store.upgrades import in_todays_format

_GROUP = "writers"
_BATCH_ENTRIES = 500
_BATCH_BYTES = 8 << 20
_ANCHORS_AT_ONCE = 500
_ABANDONED_MS = 5000
_GONE_MS = 3_600_000
_record_decoder = msgspec.json.Decoder(Record)


class Entry(NamedTuple):
    """A record as it waits in the stream."""

    id: str
    judgement: bytes
    payload: bytes

    @classmethod
    def of(cls, id: bytes, fields: dict[bytes, bytes]) -> "Entry":
        return cls(id.decode(), fields.get(b"judgement", b""), fields.get(b"record", b""))

    @property
    def queued_at_ms(self) -> int:
        return written_at_ms(self.id.encode())

    def record(self, connection: Connection) -> Record:
        """Return the record, with the judgement of its commit. One of an earlier release is upgraded."""
        record = _record_decoder.decode(in_todays_format(connection, self.payload))
        return replace(record, judgement=msgspec.json.decode(self.judgement, type=Judgement))


async def backlog_of(connection: RedisConnection) -> Backlog:
    # Not in a MULTI, which a full Redis refuses.
    both = connection.redis.pipeline(transaction=False).xlen(STREAM).xrange(STREAM, count=1)
    length, oldest = await connection.run(both.execute())
    return Backlog(length, max(0, time() - written_at_ms(oldest[0][0]) / 1000) if oldest else 0)


class RecordStream:
    def __init__(self, connection: RedisConnection) -> None:
        self._connection = connection
        self._redis = connection.redis
        self._consumer = uuid4().hex
        self._scripts = {name: connection.script(name) for name in ("take", "acknowledge", "ready", "drop_anchors")}

    async def read(self) -> tuple[list[Entry], bool]:
        """Return a batch of entries, and whether more may wait."""
        arguments = _GROUP, self._consumer, _ABANDONED_MS, _BATCH_ENTRIES, _BATCH_BYTES
        taken, more = await self._connection.run(self._scripts["take"]([STREAM], arguments))
        return [Entry.of(id, dict(zip(flat[::2], flat[1::2], strict=True))) for id, flat in taken], bool(more)

    async def acknowledge(self, entries: Sequence[Entry]) -> None:
        await self._connection.run(self._scripts["acknowledge"]([STREAM], [_GROUP, *(entry.id for entry in entries)]))

    async def make_room(self) -> bool:
        """Anchors are only a cache, so in a full Redis they give way to records. Returns whether more may have to."""
        try:
            await self._connection.run(self._scripts["ready"]())
        except StateFull:
            return bool(await self._connection.run(self._scripts["drop_anchors"]([key("anchors")], [_ANCHORS_AT_ONCE])))
        return False

    async def drop_gone_consumers(self) -> None:
        if not await self._connection.run(self._redis.exists(STREAM)):
            return
        for consumer in await self._connection.run(self._redis.xinfo_consumers(STREAM, _GROUP)):
            if consumer["idle"] > _GONE_MS and not consumer["pending"]:
                await self._connection.run(self._redis.xgroup_delconsumer(STREAM, _GROUP, consumer["name"]))
