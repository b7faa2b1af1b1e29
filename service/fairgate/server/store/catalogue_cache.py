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
    """Loads catalogues from the database, and keeps the last few versions of each that were used.

    Example:
        latest = await cache.get(settings)
        as_the_record_saw_it = await cache.get(settings, record.facts.catalogue_version)
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        # The loaded versions, by the catalogue's name and by whether they have title vectors.
        self._loaded: dict[tuple[str, bool], LRUCache[int, Catalogue]] = defaultdict(lambda: LRUCache(_VERSIONS_KEPT))
        self._lock = asyncio.Lock()

    async def get(self, settings: DeploymentSettings, version: int | None = None) -> Catalogue:
        """Return the catalogue that the settings name. It is empty if none of that name is stored.

        A version that is not loaded yet is built on the nearest earlier one that is.

        Args:
            version: The version that is wanted, or None for the latest.
        """
        name = settings.catalogue
        with_title_vectors = settings.generation == "free_text"
        loaded = self._loaded[name, with_title_vectors]

        def load(connection: Connection, earlier: Catalogue, embedder: str, version: int) -> Catalogue:
            changes = catalogues.batches(connection, name, earlier.version, version, with_title_vectors)
            return earlier.updated((batch for _, batch in changes), embedder, version)

        if version is not None and version in loaded:
            return loaded[version]
        async with self._lock:
            header = await self._database.read(catalogues.header, name)
            if header is None:
                return Catalogue(name, None)
            wanted = header.version if version is None else version
            if wanted not in loaded:
                await self._make_room_for(name)
                nearest = max((kept for kept in loaded if kept < wanted), default=0)
                earlier = loaded.get(nearest) or Catalogue(name, None)
                loaded[wanted] = await self._database.read(load, earlier, header.embedder, wanted)
            return loaded[wanted]

    async def _make_room_for(self, name: str) -> None:
        """Drop the catalogues that no deployment uses, if a deployment uses the one that is about to be loaded.

        So old catalogues, which are loaded for their records, do not drive each other out.
        """
        in_use = await self._database.read(deployments.catalogues_in_use)
        if name not in in_use:
            return
        for loaded_name, with_title_vectors in list(self._loaded):
            if loaded_name not in in_use:
                del self._loaded[loaded_name, with_title_vectors]
