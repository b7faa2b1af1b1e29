from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, Row, func, select, update

from fairgate.common.errors import Conflict
from fairgate.fairness.catalogue import Batch
from fairgate.fairness.items import NOT_EMBEDDED, ItemText, Vector
from fairgate.server.store.database import insert_many, insert_new, to_json
from fairgate.server.store.schema import catalogues, deployments, items


class Header(NamedTuple):
    name: str
    version: int
    embedder: str


class CatalogueEntry(NamedTuple):
    text: ItemText
    retired: bool


def header(connection: Connection, name: str) -> Header | None:
    row = connection.execute(select(catalogues).where(catalogues.c.name == name)).first()
    return Header(*row) if row else None


def overview(connection: Connection) -> list[dict[str, Any]]:
    latest = select(func.max(items.c.position)).group_by(items.c.catalogue, items.c.id)
    active = select(items.c.catalogue, func.count()).where(items.c.position.in_(latest), ~items.c.retired)
    counts = dict(connection.execute(active.group_by(items.c.catalogue)).all())
    rows = connection.execute(select(catalogues).order_by(catalogues.c.name))
    return [{**row._asdict(), "items": counts.get(row.name, 0)} for row in rows]


def texts(connection: Connection, name: str, ids: Sequence[str] | None) -> dict[str, CatalogueEntry]:
    """The current text of these items, or of all."""
    query = select(*items.c["id", "title", "features", "details", "retired"]).where(items.c.catalogue == name)
    rows = connection.execute((query if ids is None else query.where(items.c.id.in_(ids))).order_by(items.c.position))
    return {row.id: CatalogueEntry(_text(row), row.retired) for row in rows}


def append(
    connection: Connection,
    name: str,
    embedder: str,
    changes: Sequence[tuple[CatalogueEntry, Vector, Vector]],
    replaces_embedder: str | None,
) -> int:
    """Store changed items with their vectors and title vectors, as the catalogue's next version."""
    insert_new(connection, catalogues, Header(name, 0, embedder)._asdict())
    version = connection.scalar(
        update(catalogues)
        .where(catalogues.c.name == name, catalogues.c.embedder == (replaces_embedder or embedder))
        .values(version=catalogues.c.version + 1, embedder=embedder)
        .returning(catalogues.c.version)
    )
    if version is None:
        raise Conflict("another gateway changed the catalogue's embedder meanwhile")
    rows = [
        {"catalogue": name, "version": version, "id": text.id, "title": text.title, "retired": retired}
        | {"features": to_json(text.features), "details": _details(text)}
        | {"vector": vector.astype("<f4").tobytes(), "title_vector": title_vector.astype("<f4").tobytes()}
        for (text, retired), vector, title_vector in changes
    ]
    if rows:
        insert_many(connection, items, rows)
    users = select(deployments.c.name).where(deployments.c.catalogue == name).order_by(deployments.c.name)
    names = connection.scalars(users.with_for_update()).all()
    connection.execute(
        update(deployments).where(deployments.c.name.in_(names)).values(version=deployments.c.version + 1)
    )
    return int(version)


def batches(
    connection: Connection,
    name: str,
    after: int,
    until: int,
    with_title_vectors: bool,
    ids: Sequence[str] | None = None,
) -> Iterator[tuple[int, Batch]]:
    """Each version's changes, oldest first: to these items, or to all."""
    columns = [column for column in items.c if with_title_vectors or column.name != "title_vector"]
    query = select(*columns).where(items.c.catalogue == name, items.c.version > after, items.c.version <= until)
    query = query if ids is None else query.where(items.c.id.in_(ids))
    rows = connection.execute(query.order_by(items.c.version, items.c.position).execution_options(yield_per=1000))
    for version, group in groupby(rows, lambda row: int(row.version)):
        changed = list(group)
        vectors = _matrix([row.vector for row in changed])
        yield (
            version,
            Batch(
                items=[
                    _text(row).item(vector if vectors.size else NOT_EMBEDDED)
                    for row, vector in zip(changed, vectors, strict=True)
                ],
                retired={row.id for row in changed if row.retired},
                vectors=vectors,
                title_vectors=_matrix([row.title_vector for row in changed]) if with_title_vectors else None,
            ),
        )


def _details(text: ItemText) -> str | None:
    details = {"description": text.description, "values": text.values, "attributes": text.attributes}
    return to_json(details) if any(details.values()) else None


def _text(row: Row[Any]) -> ItemText:
    details = msgspec.json.decode(row.details or "{}")
    # Empty ones are left to the defaults, which all items share.
    return ItemText(row.id, row.title, _features(row.features), **{key: one for key, one in details.items() if one})


@lru_cache(4096)
def _features(text: str) -> tuple[str, ...]:
    """Many items have the same features, and so share one tuple."""
    return msgspec.json.decode(text, type=tuple[str, ...])


def _matrix(rows: list[bytes]) -> Vector:
    return np.frombuffer(b"".join(rows), "<f4").reshape(len(rows), len(rows[0]) // 4)
