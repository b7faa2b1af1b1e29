"""What Redis may have lost, and a row that proves that the database takes writes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "resumptions",
        sa.Column("deployment", sa.Text(), primary_key=True),
        sa.Column("halted_at_ms", sa.BigInteger(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("found_seq", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "lost_records",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("deployment", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "write_checks",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("written_at", sa.Double(), nullable=False),
    )
