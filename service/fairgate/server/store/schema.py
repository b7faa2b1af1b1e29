"""Tables. Documents are JSON held as text, since Postgres' jsonb rejects the NUL that users and models may send."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()


def _serial(name: str) -> Column[int]:
    return Column(name, BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=True)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


catalogues = Table(
    "catalogues",
    metadata,
    Column("name", Text, primary_key=True),
    _required("version", Integer),
    _required("embedder", Text),
)

# Append-only: a change adds a row, so that a record can be recomputed with the items as they were.
items = Table(
    "items",
    metadata,
    _serial("position"),
    _required("catalogue", Text),
    _required("version", Integer),
    _required("id", Text),
    _required("title", Text),
    _required("features", Text),
    _required("retired", Boolean),
    _required("vector", LargeBinary),
    _required("title_vector", LargeBinary),
    Column("details", Text),
    Index("items_by_version", "catalogue", "version"),
    Index("items_by_id", "catalogue", "id"),
)

deployments = Table(
    "deployments",
    metadata,
    Column("name", Text, primary_key=True),
    _required("settings", Text),
    _required("catalogue", Text),
    Column("calibration", Integer),
    _required("version", Integer),
    _required("epoch", Integer),
    _required("seq", BigInteger),
    Column("threshold", Double),
    _required("requests", BigInteger),
    _required("violations", BigInteger),
    _required("buffer", Text),
    # Its row stays, as its records are verified against it.
    Column("deleted_at", Double),
    Column("learned", Text),
)

calibrations = Table(
    "calibrations",
    metadata,
    _serial("id"),
    _required("summary", Text),
    Column("examples", LargeBinary),
    Column("replaced_by", Integer),
)

calibration_users = Table(
    "calibration_users",
    metadata,
    Column("user_id", Text, primary_key=True),
    Column("calibration", Integer, primary_key=True),
)

calibration_drafts = Table(
    "calibration_drafts",
    metadata,
    Column("deployment", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("user_id", Text),
    _required("created_at", Double),
    # The model's reply, as JSON.
    _required("ranking", Text),
)

records = Table(
    "records",
    metadata,
    _serial("position"),
    _required("id", Text),
    _required("deployment", Text),
    _required("created_at", Double),
    _required("kind", Text),
    Column("parent", Text),
    Column("user_id", Text),
    Column("request_id", Text),
    Column("run", Text),
    Column("pass", Integer),
    Column("seq", BigInteger),
    _required("verdict", Text),
    _required("judgement", Text),
    Column("facts", Text),
    Column("detail", Text),
    # It follows from the facts, and stands here to be filtered by.
    Column("guard", Text),
    Column("key", Text),
    Index("records_by_id", "id", unique=True),
    Index("records_by_deployment", "deployment", "position"),
    Index("records_by_time", "created_at"),
    Index("records_by_user", "user_id"),
    Index("records_by_parent", "parent"),
    Index("records_by_request_id", "request_id"),
)

# The people in each request, until they are erased.
record_candidates = Table(
    "record_candidates",
    metadata,
    Column("candidate_id", Text, primary_key=True),
    Column("record", Text, primary_key=True),
    Index("candidates_by_record", "record"),
)

rejected_records = Table(
    "rejected_records",
    metadata,
    Column("entry", Text, primary_key=True),
    _required("created_at", Double),
    _required("error", Text),
    _required("payload", LargeBinary),
)

# A record that was queued before `halted_at_ms`, on Redis' clock, keeps its place only up to `seq`.
resumptions = Table(
    "resumptions",
    metadata,
    Column("deployment", Text, primary_key=True),
    Column("halted_at_ms", BigInteger, primary_key=True),
    _required("seq", BigInteger),
    _required("found_seq", BigInteger),
)

lost_records = Table(
    "lost_records",
    metadata,
    Column("id", Text, primary_key=True),
    _required("deployment", Text),
    _required("created_at", Double),
)

write_checks = Table("write_checks", metadata, Column("id", Text, primary_key=True), _required("written_at", Double))

feedback = Table(
    "feedback",
    metadata,
    Column("record", Text, primary_key=True),
    Column("user_id", Text),
    _required("created_at", Double),
    _required("relevant", Text),
    Index("feedback_by_user", "user_id"),
)

probe_queue = Table(
    "probe_queue",
    metadata,
    Column("record", Text, primary_key=True),
    _required("deployment", Text),
    _required("created_at", Double),
    _required("sampled", Boolean),
    _required("lease_until", Double),
    _required("attempts", Integer),
    Column("backbone", Text, nullable=False, server_default=""),
    Index("probes_by_age", "created_at"),
)

probers = Table("probers", metadata, Column("backbone", Text, primary_key=True), _required("seen_at", Double))

lost_probes = Table(
    "lost_probes",
    metadata,
    Column("deployment", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    _required("requests", BigInteger),
)

expired_records = Table(
    "expired_records", metadata, Column("deployment", Text, primary_key=True), _required("seq", BigInteger)
)

alarm_tests = Table(
    "alarm_tests",
    metadata,
    _serial("id"),
    _required("deployment", Text),
    _required("epoch", Integer),
    Column("made_with", Text),
    _required("tallies", Integer),
    _required("state", Text),
)

counted_users = Table(
    "counted_users", metadata, Column("user_id", Text, primary_key=True), Column("test", BigInteger, primary_key=True)
)

alarms = Table(
    "alarms",
    metadata,
    _serial("id"),
    _required("deployment", Text),
    _required("attribute", Text),
    _required("value", Text),
    _required("feature", Text),
    _required("size", Double),
    _required("users", Integer),
    _required("raised_at", Double),
    Column("acknowledged_at", Double),
    Column("made_with", Text),
    # An alarm of 0.1.0 has no finding.
    Column("finding", Text),
    Column("unit", Text),
    Column("closed_at", Double),
    Column("switched", Text),
    Column("undone_at", Double),
)

messages = Table(
    "messages",
    metadata,
    Column("id", Text, primary_key=True),
    _required("alarm", BigInteger),
    _required("body", Text),
    _required("due_at", Double),
    _required("attempts", Integer),
    Column("error", Text),
    Column("delivered_at", Double),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    _required("kind", Text),
    Column("deployment", Text),
    _required("created_at", Double),
    _required("status", Text),
    Column("payload", Text),
    _required("done", Integer),
    _required("total", Integer),
    Column("result", Text),
    Column("error", Text),
    Column("owner", Text),
    _required("lease_until", Double),
    _required("attempts", Integer),
    Index("jobs_by_status", "status"),
)

erasures = Table(
    "erasures",
    metadata,
    Column("user_digest", Text, primary_key=True),
    _required("created_at", Double),
    # What a candidate is recognised by in a late record, as hashes.
    Column("traces", Text),
)
