"""Records can be found by their candidates. No earlier one has a candidate who is a person."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "record_candidates",
        sa.Column("candidate_id", sa.Text(), primary_key=True),
        sa.Column("record", sa.Text(), primary_key=True),
    )
    op.create_index("candidates_by_record", "record_candidates", ["record"])
