"""Uploading catalogues."""

from collections.abc import Sequence
from typing import Any

from fairgate.common.errors import Invalid
from fairgate.fairness.items import Embedder
from fairgate.guard.requests.other_bodies import CatalogueItem
from fairgate.server.registry import Registry
from fairgate.server.store import catalogues, deployments
from fairgate.server.store.catalogues import CatalogueEntry
from fairgate.server.store.database import Database
from fairgate.targets.embedder import item_text


async def upload(
    database: Database, registry: Registry, embedder: Embedder, name: str, items: Sequence[CatalogueItem]
) -> dict[str, Any]:
    """Add, change or retire items. Only changes are embedded, or everything if the embedder is another."""
    header = await database.read(catalogues.header, name)
    replaced_embedder = header.embedder if header and header.embedder != embedder.name else None
    known = await database.read(catalogues.texts, name, None if replaced_embedder else [item.id for item in items])
    sent: dict[str, CatalogueEntry] = {}
    for position, item in enumerate(items):
        text = item.text(known[item.id].text if item.id in known else None)
        if text is None:
            raise Invalid(f"the new item {item.id!r} needs a title", field=f"items.{position}")
        if sent.setdefault(item.id, CatalogueEntry(text, item.retired)) != (text, item.retired):
            raise Invalid(f"id {item.id!r} is given twice with different contents", field=f"items.{position}")
    changed = [entry for id, entry in (known | sent).items() if replaced_embedder or entry != known.get(id)]
    if header and not changed and not replaced_embedder:
        return {"name": name, "version": header.version, "changed": 0}

    wanted = list(
        dict.fromkeys(text for item, _ in changed for text in (item_text(item.title, item.features), item.title))
    )
    vectors = dict(zip(wanted, await embedder.embed(wanted), strict=True))
    rows = [(one, vectors[item_text(one.text.title, one.text.features)], vectors[one.text.title]) for one in changed]
    version = await database.write(catalogues.append, name, embedder.name, rows, replaced_embedder)
    await registry.announce(*await database.read(deployments.versions))
    return {"name": name, "version": version, "changed": len(changed)}
