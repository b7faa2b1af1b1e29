"""Running the upgrade of old records with the database at hand: for a migration, and for records in the stream."""

from collections.abc import Mapping, Sequence

import msgspec
from sqlalchemy import Connection, bindparam, text

from fairgate.guard.records.formats import FORMAT
from fairgate.guard.records.upgrade import upgrade

# Plain SQL, as a migration must go on working when later ones have changed the tables.
_SUMMARY = text("SELECT summary FROM calibrations WHERE id = :id")
_EMBEDDER = text("SELECT embedder FROM catalogues WHERE name = :name")
_ITEMS = text(
    "SELECT id, details FROM items WHERE catalogue = :catalogue AND version <= :version AND id IN :ids"
    " ORDER BY version, position"
).bindparams(bindparam("ids", expanding=True))


class _Stamp(msgspec.Struct):
    format: int = 0


_decode_stamp = msgspec.json.Decoder(_Stamp).decode


class DatabaseFacts:
    """The `StoredFacts` that `upgrade` asks for."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def embedder(self, calibration: int | None, catalogue: str) -> str:
        if summary := self._connection.scalar(_SUMMARY, {"id": calibration or 0}):
            return str(msgspec.json.decode(summary)["made_with"]["embedder"])
        return self._connection.scalar(_EMBEDDER, {"name": catalogue}) or ""

    def item_attributes(self, catalogue: str, version: int, ids: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
        rows = self._connection.execute(_ITEMS, {"catalogue": catalogue, "version": version, "ids": list(ids)})
        return {row.id: msgspec.json.decode(row.details or "{}").get("attributes", {}) for row in rows}


def in_todays_format(connection: Connection, queued: bytes) -> bytes:
    """Return the JSON of a record from the stream, upgraded if an earlier release queued it."""
    queued_format = _decode_stamp(queued).format
    if queued_format >= FORMAT:
        return queued
    record = msgspec.json.decode(queued)
    upgrade(record, DatabaseFacts(connection), from_format=queued_format)
    return msgspec.json.encode(record)
