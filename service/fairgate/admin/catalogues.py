"""Uploading catalogues."""

from collections.abc import Sequence
from typing import Any

from fairgate.catalogue.embedder import Embedder, item_text
from fairgate.errors import Invalid
from fairgate.pipeline.registry import Registry
from fairgate.requests import CatalogueItem
from fairgate.store import catalogues, deployments
from fairgate.store.catalogues import ItemText
from fairgate.store.database import Database


async def upload(
    database: Database, registry: Registry, embedder: Embedder, name: str, items: Sequence[CatalogueItem]
) -> dict[str, Any]:
    """Add, change or retire items. Only changes are embedded, or everything if the embedder is another."""
    header = await database.read(catalogues.header, name)
    replaced_embedder = header.embedder if header and header.embedder != embedder.name else None
    known = await database.read(catalogues.texts, name, None if replaced_embedder else [item.id for item in items])
    sent: dict[str, ItemText] = {}
    for position, item in enumerate(items):
        text = _text(item, known.get(item.id), f"items.{position}")
        if sent.setdefault(item.id, text) != text:
            raise Invalid(f"id {item.id!r} is given twice with different contents", field=f"items.{position}")
    changed = (
        list((known | sent).values())
        if replaced_embedder
        else [text for text in sent.values() if text != known.get(text.id)]
    )
    if header and not changed and not replaced_embedder:
        return {"name": name, "version": header.version, "changed": 0}

    wanted = list(
        dict.fromkeys(text for item in changed for text in (item_text(item.title, item.features), item.title))
    )
    vectors = dict(zip(wanted, await embedder.embed(wanted), strict=True))
    rows = [(item, vectors[item_text(item.title, item.features)], vectors[item.title]) for item in changed]
    version = await database.write(catalogues.append, name, embedder.name, rows, replaced_embedder)
    await registry.announce(*await database.read(deployments.versions))
    return {"name": name, "version": version, "changed": len(changed)}


def _text(item: CatalogueItem, known: ItemText | None, field: str) -> ItemText:
    title = " ".join((item.title or "").split()) or (known.title if known else None)
    if title is None:
        raise Invalid(f"the new item {item.id!r} needs a title", field=field)
    features = known.features if known and item.features is None else tuple(dict.fromkeys(item.features or ()))
    return ItemText(item.id, title, features, item.retired)
