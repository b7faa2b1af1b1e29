"""Deployments learn from their traffic. Those that exist get an empty `on_alarm`, so that no alarm changes them."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_ALL = sa.text("SELECT name, settings FROM deployments")
_SET_SETTINGS = sa.text("UPDATE deployments SET settings = :settings WHERE name = :name")


def upgrade() -> None:
    op.add_column("deployments", sa.Column("learned", sa.Text()))
    connection = op.get_bind()
    for row in connection.execute(_ALL).all():
        settings = json.loads(row.settings)
        if settings.get("on_alarm") is None:
            settings["on_alarm"] = {}
            connection.execute(_SET_SETTINGS, {"settings": json.dumps(settings), "name": row.name})
