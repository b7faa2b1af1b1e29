"""The queued records that could not be stored, which are kept for an operator."""

from collections.abc import Callable, Collection, Iterator
from time import time

from sqlalchemy import Connection, delete, select

from fairgate.guard.records.rejected import RejectedRecord
from fairgate.server.store.database import STREAMED, insert_new
from fairgate.server.store.erased import Erasures
from fairgate.server.store.schema import rejected_records


def add(connection: Connection, entry: str, payload: bytes, error: str) -> list[str]:
    """Keep a record whole. If someone in it was erased meanwhile, keep only its error, and return their owners."""
    record = RejectedRecord(payload)
    owners = Erasures(connection, since=record.created_at).owners_in(record)
    row = {"entry": entry, "created_at": time(), "error": error, "payload": b"" if owners else payload}
    insert_new(connection, rejected_records, row)
    return owners


def each(connection: Connection) -> Iterator[tuple[str, RejectedRecord]]:
    """Yield each record, with the id of its entry in the stream."""
    rows = connection.execute(select(*rejected_records.c["entry", "payload"]), execution_options=STREAMED)
    for entry, payload in rows:
        yield entry, RejectedRecord(payload)


def matching(connection: Connection, is_wanted: Callable[[RejectedRecord], bool]) -> dict[str, RejectedRecord]:
    """Return the records that are wanted, by the ids of their entries."""
    return {entry: record for entry, record in each(connection) if is_wanted(record)}


def drop(connection: Connection, entries: Collection[str]) -> None:
    for entry in entries:
        connection.execute(delete(rejected_records).where(rejected_records.c.entry == entry))
