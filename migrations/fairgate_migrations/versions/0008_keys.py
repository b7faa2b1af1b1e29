"""Records say which key called, and a deployment can be deleted. Earlier records name no key."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("records", sa.Column("key", sa.Text()))
    op.add_column("deployments", sa.Column("deleted_at", sa.Double()))
