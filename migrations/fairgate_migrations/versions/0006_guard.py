"""Records can be filtered by what the limit did. A probe of 0.1.0 that saw a later catalogue is no evidence."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_NEXT = sa.text(
    "SELECT position, parent, judgement, facts, detail FROM records"
    " WHERE position > :after AND facts IS NOT NULL AND detail IS NOT NULL ORDER BY position LIMIT 200"
)
_PARENT = sa.text("SELECT facts FROM records WHERE id = :id")
_SET_GUARD = sa.text("UPDATE records SET guard = :guard WHERE position = :position")
_SET_ERROR = sa.text("UPDATE records SET judgement = :judgement, verdict = 'error' WHERE position = :position")


def upgrade() -> None:
    op.add_column("records", sa.Column("guard", sa.Text()))
    connection, after = op.get_bind(), 0
    while rows := connection.execute(_NEXT, {"after": after}).all():
        guards, after = [], rows[-1].position
        for row in rows:
            judgement, facts, detail = map(json.loads, (row.judgement, row.facts, row.detail))
            if "made_with" not in detail:
                parent = connection.scalar(_PARENT, {"id": row.parent}) if row.parent else None
                # Such a probe differs from its request in more than the attribute.
                if parent and json.loads(parent)["catalogue_version"] != facts["catalogue_version"]:
                    judgement |= {"verdict": "error", "reason": "other_catalogue"}
                    connection.execute(_SET_ERROR, {"judgement": json.dumps(judgement), "position": row.position})
            guards.append({"guard": _guard(judgement, facts, detail["settings"]), "position": row.position})
        connection.execute(_SET_GUARD, guards)


def _guard(judgement: dict[str, Any], facts: dict[str, Any], settings: dict[str, Any]) -> str | None:
    limits = [facts.get("max_shift"), *(outcome["max_gap"] for outcome in facts.get("outcomes", {}).values())]
    if judgement["verdict"] == "error":
        return None
    if all(limit is None for limit in limits):
        return "off"
    if not (facts.get("anchor") and facts.get("served")):
        return "not_applied"
    if "served_as" in facts:
        return "passed" if facts["served_as"] == "own" else "corrected"
    is_withheld = settings["policy"] == "blind" or limits[0] == 0 or judgement.get("reason") == "state_unavailable"
    return "passed" if facts["served"] == facts.get("own") and not is_withheld else "corrected"
