"""From the stream to the database: acknowledged only after the commit."""

import logging
from collections.abc import Sequence

from sqlalchemy import Connection
from sqlalchemy.exc import ProgrammingError

from fairgate.common.errors import Unavailable
from fairgate.guard.records.formats import owner_for_record
from fairgate.guard.records.rejected import RejectedRecord
from fairgate.server.state.base import LiveState
from fairgate.server.state.stream import Entry, RecordStream
from fairgate.server.store import erased, losses, records, rejected
from fairgate.server.store.database import Database

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, database: Database, state: LiveState, stream: RecordStream) -> None:
        self._database = database
        self._state = state
        self._stream = stream
        self._held: list[Entry] = []

    async def step(self) -> bool:
        """Store one batch, and return whether more may wait. A batch that met an outage is tried again first."""
        entries = self._held
        more = True
        if not entries:
            entries, more = await self._stream.read()
        if entries:
            self._held = entries
            await self._store(entries)
            await self._stream.acknowledge(entries)
            self._held = []
        return more

    async def _store(self, entries: Sequence[Entry]) -> None:
        """Halve a batch that fails until the bad record stands alone, then set that one aside."""
        try:
            erased_meanwhile = await self._database.write(write_entries, entries)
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
            if owners := await self._database.write(rejected.add, entry.id, whole, type(error).__name__):
                await self._state.forget(owners, RejectedRecord(whole).shared_keys)
            return
        if erased_meanwhile:
            await self._state.forget(erased_meanwhile.keys(), set().union(*erased_meanwhile.values()))


def write_entries(connection: Connection, entries: Sequence[Entry]) -> dict[str, set[str]]:
    """Store these entries. Return the owners of what was erased from them meanwhile, with their anchors' keys."""
    queued = [(entry.queued_at_ms, entry.record(connection)) for entry in entries]
    if due := losses.still_due(connection, queued):
        records.add_judged(connection, due)
    arriving = [record for _, record in queued]
    keys_by_owner: dict[str, set[str]] = {}
    for record, stored in zip(arriving, erased.anonymised(connection, arriving), strict=True):
        if stored is not record and record.detail:
            owner = record.user_id if record.user_id and not stored.user_id else owner_for_record(record.id)
            keys_by_owner.setdefault(owner, set()).update(record.detail.shared_keys)
    return keys_by_owner
