"""What users went on to choose."""

import msgspec
from sqlalchemy import Connection, select

from fairgate.guard.records.formats import Record
from fairgate.server.store.database import insert_new, to_json
from fairgate.server.store.schema import feedback


def add(connection: Connection, record: Record, relevant: list[str]) -> None:
    """Add to what the user chose before, so that clicks can be sent one at a time."""
    row = {"record": record.id, "user_id": record.user_id, "created_at": record.created_at, "relevant": "[]"}
    insert_new(connection, feedback, row)
    mine = feedback.c.record == record.id
    earlier = connection.execute(select(feedback.c.relevant).where(mine).with_for_update()).scalar_one()
    merged = list(dict.fromkeys([*msgspec.json.decode(earlier), *relevant]))
    connection.execute(feedback.update().where(mine).values(relevant=to_json(merged)))


def on_record(connection: Connection, id: str) -> list[str] | None:
    text = connection.scalar(select(feedback.c.relevant).where(feedback.c.record == id))
    return msgspec.json.decode(text) if text else None
