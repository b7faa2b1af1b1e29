"""Finding one record wherever it is, explaining it, and labelling it."""

from collections.abc import Callable
from contextlib import suppress

from fairgate.common.errors import Invalid, NotFound, StateDown, Unavailable
from fairgate.guard.records.formats import Record
from fairgate.guard.records.replaying import settings_in
from fairgate.guard.requests.other_bodies import Feedback
from fairgate.server.state.base import LiveState
from fairgate.server.store import erased, feedback, records
from fairgate.server.store.catalogue_cache import CatalogueCache
from fairgate.server.store.database import Database
from fairgate.watch.explanation import Explanation, explain


class RecordAdmin:
    def __init__(self, database: Database, state: LiveState, catalogues: CatalogueCache, receipt_ttl_s: int) -> None:
        self._database = database
        self._state = state
        self._catalogues = catalogues
        self._receipt_ttl_s = receipt_ttl_s

    async def find(self, id: str) -> Record:
        # The queue comes first: a record that has left it is already in the database.
        queued = None
        with suppress(StateDown):
            queued = await self._state.queued(id)
        async with self._database.promptly():
            if stored := await self._database.read(records.get, id):
                return stored
        if queued:
            return (await self._database.read(erased.anonymised, [queued]))[0]
        if (await self._state.backlog()).oldest_s > self._receipt_ttl_s:
            raise Unavailable("the record may still be queued: the workers are behind")
        raise NotFound(f"no record {id!r}", field="id")

    async def explain(self, id: str) -> Explanation:
        record = await self.find(id)
        catalogue = None
        if record.facts and record.detail:
            settings = settings_in(record.detail)
            catalogue = await self._catalogues.get(settings, record.facts.catalogue_version)
        return explain(record, catalogue)

    async def add_feedback(self, given: Feedback, may_see: Callable[[Record], bool]) -> None:
        record = await self.find(given.id)
        if record.facts is None or record.detail is None or record.kind != "request" or not may_see(record):
            raise NotFound(f"no record {given.id!r}", field="id")
        catalogue = await self._catalogues.get(settings_in(record.detail))
        for id in given.relevant:
            if id not in catalogue.items and id not in (record.facts.candidates or ()):
                raise Invalid(f"{id!r} is neither a candidate nor in catalogue {catalogue.name!r}", field="relevant")
        await self._database.write(feedback.add, record, given.relevant)
