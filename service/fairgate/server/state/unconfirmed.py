"""The records that this process queued and has not yet seen in the database. Only it can tell that one is lost."""

import logging
from collections import deque
from itertools import islice, takewhile

from fairgate.guard.records.formats import Record
from fairgate.server.state.redis_connection import STREAM, RedisConnection
from fairgate.server.store import losses
from fairgate.server.store.database import Database

log = logging.getLogger(__name__)
_RECORDS_AT_ONCE = 5000
# Redis serves nobody while a script runs.
_LOOKUPS_AT_ONCE = 200


class Unconfirmed:
    """Follows the records that this process queued, until each is in the database or is noted as lost.

    Example:
        unconfirmed.add(entry_id, record)  # after each commit
        await unconfirmed.check()  # from time to time
    """

    def __init__(self, connection: RedisConnection, database: Database) -> None:
        self._connection = connection
        self._database = database
        self._queued: deque[losses.Queued] = deque()
        self._absent_script = connection.script("absent")
        self._checked_server_id = b""

    def add(self, entry_id: bytes, record: Record) -> None:
        """Follow a record that was just put into the stream as the entry `entry_id`."""
        self._queued.append(losses.Queued(entry_id.decode(), record.id, record.deployment, record.created_at))

    async def check(self) -> None:
        """Stop following the records that have left the stream. Note as lost those that the database lacks."""
        await self._check_oldest()
        if self._queued:
            await self._check_all_on_a_new_server()

    async def _check_oldest(self) -> None:
        """Check the records that are older than the stream's oldest entry."""
        while self._queued:
            # Take these first: records that are queued from here on may be newer than our look at the stream.
            waiting = list(islice(self._queued, _RECORDS_AT_ONCE))
            oldest_entries = await self._connection.run(self._connection.redis.xrange(STREAM, count=1))
            if oldest_entries:
                oldest_id, _ = oldest_entries[0]
                gone = _queued_before(oldest_id.decode(), waiting)
            else:
                gone = waiting
            await self._note_missing(gone)
            for _ in gone:
                self._queued.popleft()
            if len(gone) < _RECORDS_AT_ONCE:
                return

    async def _check_all_on_a_new_server(self) -> None:
        """Look up every record in the stream, if Redis has restarted or failed over since the last such check.

        Lost entries may lie behind older ones that no worker takes before this process ends.
        """
        server_id, _ = await self._connection.run(self._absent_script([STREAM]))
        if server_id == self._checked_server_id:
            return
        waiting = list(self._queued)
        gone: set[losses.Queued] = set()
        for start in range(0, len(waiting), _LOOKUPS_AT_ONCE):
            batch = {queued.entry.encode(): queued for queued in waiting[start : start + _LOOKUPS_AT_ONCE]}
            _, absent_ids = await self._connection.run(self._absent_script([STREAM], list(batch)))
            absent = [batch[entry_id] for entry_id in absent_ids]
            await self._note_missing(absent)
            gone.update(absent)
        self._queued = deque(queued for queued in self._queued if queued not in gone)
        self._checked_server_id = server_id

    async def _note_missing(self, gone: list[losses.Queued]) -> None:
        """Of these records that have left the stream, store and log as lost those that the database lacks."""
        if not gone:
            return
        missing = await self._database.read(losses.missing, gone)
        if missing:
            await self._database.write(losses.add_lost, missing)
            log.error("Redis lost queued records", extra={"fields": {"ids": [queued.id for queued in missing]}})


def _queued_before(entry_id: str, waiting: list[losses.Queued]) -> list[losses.Queued]:
    """Return the records at the start of `waiting` whose entries are older than this entry."""
    limit = _stream_position(entry_id)
    return list(takewhile(lambda queued: _stream_position(queued.entry) < limit, waiting))


def _stream_position(entry_id: str) -> list[int]:
    """Return the numbers in an id such as `1700000000000-3`, which sort as the stream does."""
    return [int(number) for number in entry_id.split("-")]
