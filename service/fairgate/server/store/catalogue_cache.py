"""Catalogues as a process holds them, shared by the deployments and probes that use them."""

import asyncio
from collections import defaultdict

from cachetools import LRUCache
from sqlalchemy import Connection

from fairgate.fairness.catalogue import Catalogue
from fairgate.guard.settings import DeploymentSettings
from fairgate.server.store import catalogues, deployments
from fairgate.server.store.database import Database

_VERSIONS_KEPT = 3


class CatalogueCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded: dict[tuple[str, bool], LRUCache[int, Catalogue]] = defaultdict(lambda: LRUCache(_VERSIONS_KEPT))
        self._lock = asyncio.Lock()

    async def get(self, settings: DeploymentSettings, version: int | None = None) -> Catalogue:
        """That version or the latest, built on the nearest earlier one that is loaded."""
        name, with_title_vectors = settings.catalogue, settings.generation == "free_text"
        loaded = self._loaded[name, with_title_vectors]

        def load(connection: Connection, earlier: Catalogue, embedder: str, version: int) -> Catalogue:
            changes = catalogues.batches(connection, name, earlier.version, version, with_title_vectors)
            return earlier.updated((batch for _, batch in changes), embedder, version)

        if version is not None and version in loaded:
            return loaded[version]
        async with self._lock:
            if (header := await self._database.read(catalogues.header, name)) is None:
                return Catalogue(name, None)
            wanted = header.version if version is None else version
            if wanted not in loaded:
                await self._make_room_for(name)
                nearest = max((kept for kept in loaded if kept < wanted), default=0)
                earlier = loaded.get(nearest) or Catalogue(name, None)
                loaded[wanted] = await self._database.read(load, earlier, header.embedder, wanted)
            return loaded[wanted]

    async def _make_room_for(self, name: str) -> None:
        """Drops what no deployment uses. Old catalogues, loaded for their records, do not drive each other out."""
        if name in (in_use := await self._database.read(deployments.catalogues_in_use)):
            for unused in [key for key in self._loaded if key[0] not in in_use]:
                del self._loaded[unused]
