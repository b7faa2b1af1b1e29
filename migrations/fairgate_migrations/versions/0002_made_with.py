"""Alarms and probes know what they were made with. Lost probes and expired records are noted."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_PROBED = sa.text(
    "SELECT request.judgement, request.facts, request.detail, probe.facts FROM records probe"
    " JOIN records request ON request.id = probe.parent"
    " WHERE request.deployment = :deployment AND probe.kind = 'swap' AND request.facts IS NOT NULL"
)


def upgrade() -> None:
    op.add_column("alarms", sa.Column("made_with", sa.Text()))
    op.add_column("probe_queue", sa.Column("backbone", sa.Text(), nullable=False, server_default=""))
    op.create_table(
        "probers", sa.Column("backbone", sa.Text(), primary_key=True), sa.Column("seen_at", sa.Double(), nullable=False)
    )
    op.create_table(
        "lost_probes",
        sa.Column("deployment", sa.Text(), primary_key=True),
        sa.Column("reason", sa.Text(), primary_key=True),
        sa.Column("requests", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "expired_records",
        sa.Column("deployment", sa.Text(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), nullable=False),
    )
    op.execute(
        "INSERT INTO expired_records SELECT name,"
        " coalesce((SELECT min(records.seq) - 1 FROM records WHERE deployment = name), seq) FROM deployments"
    )
    tests = op.create_table(
        "alarm_tests",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("deployment", sa.Text(), nullable=False),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("made_with", sa.Text()),
        sa.Column("tallies", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
    )
    op.create_table(
        "counted_users",
        sa.Column("user_id", sa.Text(), primary_key=True),
        sa.Column("test", sa.BigInteger(), primary_key=True),
    )
    for old in op.get_bind().execute(sa.text("SELECT deployment, epoch, state FROM monitors")).all():
        added = {"made_with": _made_with(old.deployment, old.epoch), "tallies": json.loads(old.state).get("tallies", 0)}
        op.bulk_insert(tests, [old._asdict() | added])
    op.execute(
        "INSERT INTO counted_users SELECT user_id, id FROM monitored_users JOIN alarm_tests USING (deployment, epoch)"
    )
    op.drop_table("monitors")
    op.drop_table("monitored_users")


def _made_with(deployment: str, epoch: int) -> str | None:
    """What all of a test's pairs were made with. One that mixed several gets none, and so counts nobody further."""
    connection, found, last = op.get_bind(), set(), {}
    embedders: dict[str, str] = dict(connection.execute(sa.text("SELECT name, embedder FROM catalogues")).all())
    for row in connection.execute(_PROBED, {"deployment": deployment}, execution_options={"yield_per": 1000}):
        judgement, facts, detail, probe = map(json.loads, row)
        if judgement.get("epoch", 0) == epoch:
            names = "catalogue", "policy", "prompt_template", "generation", "temperature", "max_shift"
            setup = {name: detail["settings"].get(name) for name in names}
            setup |= {"backbone": facts["backbone"], "embedder": embedders.get(facts["catalogue"], "")}
            found.add(json.dumps(setup) if probe["catalogue_version"] == facts["catalogue_version"] else None)
            last = setup | {"task": facts["task"], "k": facts["k"]}
    return json.dumps(last) if len(found) == 1 and None not in found else None
