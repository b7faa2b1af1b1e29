"""A deployment's latest records, counted or sampled. No query reads further back than `MOST_READ` of them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import JSON, ColumnElement, Connection, Double, cast, func, literal_column, select, type_coerce

from fairgate.records import Record
from fairgate.store.records import from_row
from fairgate.store.schema import records

MOST_READ = 200_000


class Count(NamedTuple):
    start: float
    verdict: str
    reason: str | None
    requests: int


def within_reach(connection: Connection, deployment: str) -> list[ColumnElement[bool]]:
    """One condition if that is all of its records, and else two."""
    its = records.c.deployment == deployment
    older = select(records.c.position).where(its).order_by(records.c.position.desc()).offset(MOST_READ).limit(1)
    position = connection.scalar(older)
    return [its] if position is None else [its, records.c.position > position]


def first_at(connection: Connection, reach: Sequence[ColumnElement[bool]]) -> float | None:
    at: float | None = connection.scalar(
        select(records.c.created_at).where(*reach).order_by(records.c.position).limit(1)
    )
    return at


def counts(connection: Connection, reach: Sequence[ColumnElement[bool]], since: float, width_s: int) -> list[Count]:
    judgement = (type_coerce if connection.dialect.name == "sqlite" else cast)(records.c.judgement, JSON)
    step: ColumnElement[Any] = literal_column(str(width_s), Double)
    start, reason = func.floor(records.c.created_at / step) * step, judgement["reason"].as_string()
    rows = select(start.label("start"), records.c.verdict, reason.label("reason"))
    each = rows.where(*reach, records.c.kind == "request", records.c.created_at >= since).subquery()
    return [*map(Count._make, connection.execute(select(*each.c, func.count()).group_by(*each.c)))]


def probed(connection: Connection, reach: Sequence[ColumnElement[bool]], count: int) -> Iterator[Record]:
    """The latest requests that have probes, and those probes, oldest first."""
    parents = select(records.c.parent).where(*reach, records.c.parent.is_not(None)).group_by(records.c.parent)
    ids = list(connection.scalars(parents.order_by(func.max(records.c.position).desc()).limit(count)))
    query = select(records).where(records.c.id.in_(ids) | records.c.parent.in_(ids)).order_by(records.c.position)
    return map(from_row, connection.execute(query, execution_options={"yield_per": 100}))
