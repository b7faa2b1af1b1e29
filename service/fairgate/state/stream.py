"""The stream of records, as a worker reads it. An entry leaves only once it is acknowledged."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import uuid4

import msgspec
from msgspec.structs import replace
from redis.exceptions import ResponseError

from fairgate.records import Judgement, Record
from fairgate.state.redis_connection import STREAM, TIMEOUT_S, RedisConnection

_GROUP = "writers"
BATCH = 500
_ABANDONED_MS = 5000
_GONE_MS = 3_600_000
_record_decoder = msgspec.json.Decoder(Record)


class Entry(NamedTuple):
    id: str
    judgement: bytes
    payload: bytes

    @classmethod
    def of(cls, id: bytes, fields: dict[bytes, bytes] | None) -> "Entry":
        return cls(id.decode(), (fields or {}).get(b"judgement", b""), (fields or {}).get(b"record", b""))

    def record(self) -> Record:
        return replace(
            _record_decoder.decode(self.payload), judgement=msgspec.json.decode(self.judgement, type=Judgement)
        )


class RecordStream:
    def __init__(self, connection: RedisConnection) -> None:
        self._connection = connection
        self._redis = connection.redis
        self._consumer = uuid4().hex

    async def read(self) -> list[Entry]:
        """Entries that a worker left unacknowledged, or else new ones. Waits briefly if there are none."""
        return [Entry.of(*entry) for entry in await self._connection.run(self._read()) if entry[0]]

    async def _read(self) -> Any:
        try:
            claimed = await self._redis.xautoclaim(STREAM, _GROUP, self._consumer, _ABANDONED_MS, count=BATCH)
            if claimed[1]:
                return claimed[1]
            # The block must end before the socket's timeout does.
            new = await self._redis.xreadgroup(_GROUP, self._consumer, {STREAM: ">"}, BATCH, block=TIMEOUT_S * 250)
            return new[0][1] if new else []
        except ResponseError as error:
            if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise
        try:
            await self._redis.xgroup_create(STREAM, _GROUP, id="0", mkstream=True)
        except ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise
        return []

    async def acknowledge(self, entries: Sequence[Entry]) -> None:
        ids = [entry.id for entry in entries]
        await self._connection.run(self._redis.pipeline().xack(STREAM, _GROUP, *ids).xdel(STREAM, *ids).execute())

    async def drop_gone_consumers(self) -> None:
        if not await self._connection.run(self._redis.exists(STREAM)):
            return
        for consumer in await self._connection.run(self._redis.xinfo_consumers(STREAM, _GROUP)):
            if consumer["idle"] > _GONE_MS and not consumer["pending"]:
                await self._connection.run(self._redis.xgroup_delconsumer(STREAM, _GROUP, consumer["name"]))
