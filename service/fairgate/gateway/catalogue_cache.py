"""Catalogues as a process holds them, shared by the deployments that use them."""

import asyncio

from fairgate.catalogue.catalogue import Catalogue
from fairgate.deployment import DeploymentSettings
from fairgate.store import catalogues
from fairgate.store.database import Database


class CatalogueCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded: dict[tuple[str, bool], Catalogue] = {}
        self._lock = asyncio.Lock()

    async def get(self, settings: DeploymentSettings, at_least: int | None = None) -> Catalogue:
        """The latest version or, with no database read, the loaded one if it is `at_least` that."""
        key = settings.catalogue, settings.generation == "free_text"
        catalogue = self._loaded.get(key)
        if catalogue and at_least is not None and catalogue.version >= at_least:
            return catalogue
        async with self._lock:
            header = await self._database.read(catalogues.header, settings.catalogue)
            catalogue = self._loaded.get(key)
            if header is None:
                return Catalogue(settings.catalogue, None)
            if catalogue is None or catalogue.embedder != header.embedder:
                catalogue = Catalogue(header.name, header.embedder)
            after = catalogue.version
            changes = await self._database.read(
                lambda c: list(catalogues.batches(c, header.name, after, header.version, key[1]))
            )
            for _, batch in changes:
                catalogue.apply(batch)
            catalogue.version = header.version
            self._loaded[key] = catalogue
            return catalogue
