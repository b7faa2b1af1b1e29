"""An alarm holds a whole finding, may switch settings on, and sends a message."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("finding", "unit", "switched"):
        op.add_column("alarms", sa.Column(name, sa.Text()))
    for name in ("closed_at", "undone_at"):
        op.add_column("alarms", sa.Column(name, sa.Double()))
    op.create_table(
        "messages",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("alarm", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("delivered_at", sa.Double()),
    )
