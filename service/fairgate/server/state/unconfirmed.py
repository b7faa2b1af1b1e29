"""The records that this process queued and has not yet seen in the database. Only it can tell that one is lost."""

import logging
from collections import deque
from itertools import islice, takewhile

from fairgate.guard.records import Record
from fairgate.server.state.redis_connection import STREAM, RedisConnection
from fairgate.server.store import losses
from fairgate.server.store.database import Database

log = logging.getLogger(__name__)
_AT_ONCE = 5000
# Redis serves nobody while a script runs.
_LOOKUPS_AT_ONCE = 200


class Unconfirmed:
    def __init__(self, connection: RedisConnection, database: Database) -> None:
        self._connection = connection
        self._database = database
        self._queued: deque[losses.Queued] = deque()
        self._absent = connection.script("absent")
        self._checked_server = b""

    def add(self, entry_id: bytes, record: Record) -> None:
        self._queued.append(losses.Queued(entry_id.decode(), record.id, record.deployment, record.created_at))

    async def check(self) -> None:
        """A record that has left the stream must be in the database."""
        await self._check_oldest()
        if self._queued:
            await self._check_all_on_a_new_server()

    async def _check_oldest(self) -> None:
        # Those that are queued from here on may be newer than our look at the stream.
        while waiting := list(islice(self._queued, _AT_ONCE)):
            oldest = await self._connection.run(self._connection.redis.xrange(STREAM, count=1))
            gone = _before(oldest[0][0].decode(), waiting) if oldest else waiting
            await self._note_missing(gone)
            for _ in gone:
                self._queued.popleft()
            if len(gone) < _AT_ONCE:
                return

    async def _check_all_on_a_new_server(self) -> None:
        """Lost entries may lie behind older ones that no worker takes before this process ends."""
        server, _ = await self._connection.run(self._absent([STREAM]))
        if server == self._checked_server:
            return
        waiting, gone = list(self._queued), set[losses.Queued]()
        for start in range(0, len(waiting), _LOOKUPS_AT_ONCE):
            batch = {one.entry.encode(): one for one in waiting[start : start + _LOOKUPS_AT_ONCE]}
            _, absent = await self._connection.run(self._absent([STREAM], list(batch)))
            await self._note_missing(left := [batch[entry] for entry in absent])
            gone.update(left)
        self._queued = deque(one for one in self._queued if one not in gone)
        self._checked_server = server

    async def _note_missing(self, gone: list[losses.Queued]) -> None:
        if gone and (missing := await self._database.read(losses.missing, gone)):
            await self._database.write(losses.add_lost, missing)
            log.error("Redis lost queued records", extra={"fields": {"ids": [one.id for one in missing]}})


def _before(entry_id: str, waiting: list[losses.Queued]) -> list[losses.Queued]:
    def order(id: str) -> list[int]:
        return [*map(int, id.split("-"))]

    return list(takewhile(lambda queued: order(queued.entry) < order(entry_id), waiting))
