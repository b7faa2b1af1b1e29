"""Calibrations are immutable. Only erasure removes one's examples, and names its replacement."""

from time import time
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from fairgate.common.errors import Conflict, NotFound
from fairgate.facter.calibrations import Examples, ListedCalibration, Summary
from fairgate.server.store.database import insert_new, to_json
from fairgate.server.store.schema import calibration_drafts, calibration_users, calibrations

_SLICE_BYTES = 4 << 20


def add(connection: Connection, summary: Summary, examples: Examples) -> int:
    row = {"summary": to_json(summary), "examples": msgspec.msgpack.encode(examples)}
    id: int = connection.execute(insert(calibrations).returning(calibrations.c.id), row).scalar_one()
    if users := {example.user_id for example in examples.rows if example.user_id}:
        connection.execute(insert(calibration_users), [{"user_id": user, "calibration": id} for user in users])
    return id


def summary(connection: Connection, id: int) -> Summary:
    return msgspec.json.decode(_column(connection, id, calibrations.c.summary), type=Summary)


def examples(connection: Connection, id: int) -> Examples:
    # In slices, since a Postgres connection keeps for good a buffer twice the size of its largest value.
    packed = bytearray()
    while piece := _column(connection, id, func.substr(calibrations.c.examples, len(packed) + 1, _SLICE_BYTES)):
        packed += piece
    return msgspec.msgpack.decode(packed, type=Examples)


def _column(connection: Connection, id: int, column: ColumnElement[Any]) -> Any:
    query = select(column, calibrations.c.examples.is_(None), calibrations.c.replaced_by)
    row = connection.execute(query.where(calibrations.c.id == id)).first()
    if row is None:
        raise NotFound(f"no calibration {id}")
    if row[1]:
        successor = f"use {row.replaced_by}" if row.replaced_by else "too few examples were left to replace it"
        raise Conflict(f"calibration {id} held a person who was erased: {successor}")
    return row[0]


def overview(connection: Connection) -> list[ListedCalibration]:
    query = select(
        calibrations.c.id, calibrations.c.summary, calibrations.c.examples.is_(None), calibrations.c.replaced_by
    )
    return [
        ListedCalibration(**vars(msgspec.json.decode(text, type=Summary)), id=id, withdrawn=bool(gone), replaced_by=by)
        for id, text, gone, by in connection.execute(query.order_by(calibrations.c.id.desc()))
    ]


def holding(connection: Connection, user_id: str) -> list[int]:
    query = select(calibration_users.c.calibration).where(calibration_users.c.user_id == user_id)
    return list(connection.scalars(query.order_by(calibration_users.c.calibration)))


def withdraw(connection: Connection, id: int, replaced_by: int | None) -> None:
    connection.execute(
        update(calibrations).where(calibrations.c.id == id).values(examples=None, replaced_by=replaced_by)
    )
    connection.execute(delete(calibration_users).where(calibration_users.c.calibration == id))


def drafts(connection: Connection, deployment: str) -> dict[str, bytes]:
    """Replies that an unfinished calibration already paid the backbone for."""
    query = select(calibration_drafts.c.key, calibration_drafts.c.ranking)
    rows = connection.execute(query.where(calibration_drafts.c.deployment == deployment))
    return {key: reply.encode() for key, reply in rows}


def add_draft(connection: Connection, deployment: str, key: str, user_id: str | None, reply: bytes) -> None:
    row = {"deployment": deployment, "key": key, "user_id": user_id, "created_at": time(), "ranking": reply.decode()}
    insert_new(connection, calibration_drafts, row)


def clear_drafts(connection: Connection, deployment: str) -> None:
    connection.execute(delete(calibration_drafts).where(calibration_drafts.c.deployment == deployment))
