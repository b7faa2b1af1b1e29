"""Every record is brought to one format, so that no reader has to know an earlier one. Erasures gain traces."""

import msgspec
import sqlalchemy as sa
from alembic import op

from fairgate.guard.records.upgrade import upgrade as upgrade_record
from fairgate.server.store.upgrades import DatabaseFacts

revision = "0009"
down_revision = "0008"

_NEXT = sa.text(
    "SELECT position, id, parent, user_id, facts, detail FROM records"
    " WHERE position > :after AND facts IS NOT NULL AND detail IS NOT NULL ORDER BY position LIMIT 200"
)
_SET_TEXTS = sa.text("UPDATE records SET facts = :facts, detail = :detail WHERE position = :position")
_SET_USER = sa.text("UPDATE records SET user_id = :user_id WHERE id = :id OR parent = :id")
_SET_USER_OF_FEEDBACK = sa.text("UPDATE feedback SET user_id = :user_id WHERE record = :id")


def upgrade() -> None:
    op.add_column("erasures", sa.Column("traces", sa.Text()))
    connection = op.get_bind()
    stored = DatabaseFacts(connection)
    after = 0
    while rows := connection.execute(_NEXT, {"after": after}).all():
        after = rows[-1].position
        changed = []
        for row in rows:
            record = {
                "parent": row.parent,
                "user_id": row.user_id,
                "facts": msgspec.json.decode(row.facts),
                "detail": msgspec.json.decode(row.detail),
            }
            upgrade_record(record, stored, from_format=0, to_format=1)
            facts = msgspec.json.encode(record["facts"]).decode()
            detail = msgspec.json.encode(record["detail"]).decode()
            if facts != row.facts or detail != row.detail:
                changed.append({"facts": facts, "detail": detail, "position": row.position})
            if record["user_id"] != row.user_id:
                for statement in (_SET_USER, _SET_USER_OF_FEEDBACK):
                    connection.execute(statement, {"user_id": record["user_id"], "id": row.id})
        if changed:
            connection.execute(_SET_TEXTS, changed)
