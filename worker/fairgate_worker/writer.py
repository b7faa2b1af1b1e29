"""From the stream to the database: acknowledged only after the commit."""

import logging
from collections.abc import Sequence

from sqlalchemy import Connection
from sqlalchemy.exc import ProgrammingError

from fairgate.errors import Unavailable
from fairgate.state.base import LiveState
from fairgate.state.stream import BATCH, Entry, RecordStream
from fairgate.store import records
from fairgate.store.database import Database

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, database: Database, state: LiveState, stream: RecordStream) -> None:
        self._database = database
        self._state = state
        self._stream = stream
        self._held: list[Entry] = []

    async def step(self) -> bool:
        self._held = entries = self._held or await self._stream.read()
        if entries:
            await self._store(entries)
            await self._stream.acknowledge(entries)
            self._held = []
        return len(entries) == BATCH

    async def _store(self, entries: Sequence[Entry]) -> None:
        """Halve a batch that fails until the bad record stands alone, then set that one aside."""
        try:
            erased_meanwhile = await self._database.write(_write, entries)
        except (Unavailable, ProgrammingError):
            # The database is down or not migrated: no fault of these records.
            raise
        except Exception as error:
            if len(entries) > 1:
                await self._store(entries[: len(entries) // 2])
                await self._store(entries[len(entries) // 2 :])
                return
            (entry,) = entries
            log.exception("set a record aside", extra={"fields": {"entry": entry.id}})
            whole = entry.judgement + b"\n" + entry.payload
            await self._database.write(records.reject, entry.id, whole, type(error).__name__)
            return
        for user_id, anchor_keys in erased_meanwhile.items():
            await self._state.forget(user_id, anchor_keys)


def _write(connection: Connection, entries: Sequence[Entry]) -> dict[str, set[str]]:
    return records.add_judged(connection, [entry.record() for entry in entries])
