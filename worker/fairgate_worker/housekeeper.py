"""Deleting what has expired, and seeing that no file keeps it."""

from fairgate.server.store import probes, retention
from fairgate.server.store.database import Database
from fairgate.settings import Settings


class Housekeeper:
    """Its two steps run in loops of their own, so a reader of SQLite that holds up one does not hold up the other."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        # An earlier process may have ended between the two steps.
        self._has_deleted = settings.retention_days is not None

    async def expire(self) -> bool:
        """Delete one batch of what has expired, and return whether more may be left."""
        settings = self._settings
        await self._database.write(probes.drop_stale_samples)
        deleted = await self._database.write(retention.expire, settings.retention_days, settings.request_id_ttl_s)
        if deleted:
            self._has_deleted = True
        return deleted >= retention.BATCH

    async def overwrite_deleted(self) -> bool:
        """Try once to get what was deleted out of SQLite's files. If a reader is in the way, the next step retries."""
        if self._has_deleted:
            # This comes first, as `expire` may delete more meanwhile.
            self._has_deleted = False
            is_overwritten = False
            try:
                is_overwritten = await self._database.try_to_overwrite_deleted()
            finally:
                self._has_deleted |= not is_overwritten
        return False
