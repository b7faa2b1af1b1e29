"""A deployment's latest records, counted or sampled. No query reads further back than `MOST_READ` of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Double, Row, func, literal_column, select

from fairgate.fairness.catalogue import Batch
from fairgate.fairness.coverage import NotVaried
from fairgate.guard.made_with import MadeWith
from fairgate.guard.records.formats import Detail, Facts, Judgement, Record, RequestVerdict
from fairgate.guard.records.replaying import coverage_in, trial_of
from fairgate.server.store import catalogues
from fairgate.server.store.database import STREAMED
from fairgate.server.store.records import from_row, reason_column
from fairgate.server.store.schema import records
from fairgate.watch.item_book import ItemBook
from fairgate.watch.sample import Probed, Served

MOST_READ = 200_000
_READ_FOR_TEXTS = 1000
_IDS_AT_ONCE = 10_000
_decode_facts = Decoder(Facts).decode
_decode_judgement = Decoder(Judgement).decode


class Count(NamedTuple):
    start: float
    verdict: RequestVerdict
    reason: str | None
    guard: str | None
    requests: int


class Spent(Struct):
    """What a request or a probe cost. It is a small part of its `Facts`."""

    id: str = ""
    calls: int = 0
    guard_calls: int = 0
    uncounted_calls: int = 0
    tokens: int = 0
    guard_tokens: int = 0
    settings_digest: str | None = None
    guard: str | None = None


class Grouped(Struct):
    """Who made a request. Its `groups` are a small part of its `Facts`."""

    id: str = ""
    user_id: str | None = None
    groups: dict[str, str] = {}


class _NotVaried(Struct):
    not_varied: dict[str, NotVaried] = {}


class _Making(Struct):
    made_with: MadeWith


_decode_making = Decoder(_Making).decode
_decode_not_varied = Decoder(_NotVaried).decode
_decode_spent = Decoder(Spent).decode
_decode_grouped = Decoder(Grouped).decode


def spent(connection: Connection, deployment: str, count: int) -> list[Spent]:
    """Of the latest requests that are not erased."""
    rows = _latest_requests(connection, deployment, count, "id", "guard")
    return [replace(_decode_spent(row.facts), id=row.id, guard=row.guard) for row in rows]


def spent_on_probes(connection: Connection, request_ids: Sequence[str]) -> list[Spent]:
    """Return what each probe of these requests cost."""
    query = select(records.c.facts).where(records.c.parent.in_(request_ids), records.c.facts.is_not(None))
    return [_decode_spent(facts) for facts in connection.scalars(query, execution_options={"yield_per": 100})]


def latest_groups(connection: Connection, deployment: str, count: int) -> list[Grouped]:
    """Return who made the latest requests that are not erased, the latest first."""
    rows = _latest_requests(connection, deployment, count, "id", "user_id")
    return [replace(_decode_grouped(row.facts), id=row.id, user_id=row.user_id) for row in rows]


def attributes_in_texts(connection: Connection, deployment: str) -> set[str]:
    """Return the attributes that some of the latest requests give away, or may, in a text that cannot be varied."""
    attributes = set()
    for row in _latest_requests(connection, deployment, _READ_FOR_TEXTS):
        for name, reason in _decode_not_varied(row.facts).not_varied.items():
            if reason not in ("withheld", "only_planted"):
                attributes.add(name)
    return attributes


def count_probes(connection: Connection, deployment: str, count: int) -> tuple[int, int]:
    """Return how many requests there are, up to `count`, and how many probes were asked for those latest ones."""
    its = records.c.deployment == deployment, records.c.kind == "request"
    latest = select(records.c.id).where(*its).order_by(records.c.position.desc()).limit(count).subquery()
    requests = connection.execute(select(func.count()).select_from(latest)).scalar_one()
    probes = connection.execute(select(func.count()).where(records.c.parent.in_(select(latest.c.id)))).scalar_one()
    return requests, probes


def _latest_requests(connection: Connection, deployment: str, count: int, *columns: str) -> Iterable[Row[Any]]:
    its = records.c.deployment == deployment, records.c.kind == "request", records.c.facts.is_not(None)
    query = select(*records.c["facts", *columns]).where(*its)
    return connection.execute(query.order_by(records.c.position.desc()).limit(count), execution_options=STREAMED)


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
    step: ColumnElement[Any] = literal_column(str(width_s), Double)
    start = func.floor(records.c.created_at / step) * step
    reason = reason_column(connection.dialect.name)
    rows = select(start.label("start"), records.c.verdict, reason.label("reason"), records.c.guard)
    each = rows.where(*reach, records.c.kind == "request", records.c.created_at >= since).subquery()
    return [*map(Count._make, connection.execute(select(*each.c, func.count()).group_by(*each.c)))]


def latest(connection: Connection, deployment: str, count: int) -> tuple[list[Served], int]:
    """The latest requests that are not erased, and the last sequence number among them."""
    requests = []
    last_seq = 0
    for row in _latest_requests(connection, deployment, count, "created_at", "seq", "judgement", "detail"):
        requests.append(_served(row))
        last_seq = max(last_seq, row.seq or 0)
    return requests, last_seq


def _served(row: Row[Any]) -> Served:
    judgement = _decode_judgement(row.judgement)
    coverage = coverage_in(_decode_facts(row.facts), judgement)
    made_with = _decode_making(row.detail).made_with
    return Served(at=row.created_at, made_with=made_with, coverage=coverage, is_answered=judgement.verdict != "error")


def probed(connection: Connection, deployment: str, count: int) -> list[Probed]:
    """The latest requests that have probes."""
    parents = select(records.c.parent).where(*within_reach(connection, deployment), records.c.parent.is_not(None))
    latest = parents.group_by(records.c.parent).order_by(func.max(records.c.position).desc()).limit(count)
    ids = list(connection.scalars(latest))
    query = select(records).where(records.c.id.in_(ids) | records.c.parent.in_(ids)).order_by(records.c.position)
    by_parent = defaultdict[str | None, list[Record]](list)
    for record in map(from_row, connection.execute(query, execution_options={"yield_per": 100})):
        if record.facts and record.detail:
            by_parent[record.parent].append(replace(record, detail=_slim(record.detail)))
    book = ItemBook(_listed_items(connection, [record for its in by_parent.values() for record in its]).__getitem__)
    return [
        Probed(
            at=one.created_at,
            seq=one.judgement.seq,
            made_with=one.made_with,
            trial=trial_of(one, by_parent[one.id], book.resolve),
        )
        for one in by_parent[None]
    ]


def _slim(detail: Detail) -> Detail:
    """Return only what a verdict needs."""
    prompt = detail.with_prompt_digested().prompt
    # Only whether a function was asked matters, and not what.
    written: dict[str, Any] | None = None if detail.written is None else {}
    return Detail(
        request={}, settings={}, written=written, prompt=prompt, made_with=detail.made_with, merits_by=detail.merits_by
    )


def _listed_items(connection: Connection, sample: Sequence[Record]) -> dict[str, list[tuple[int, Batch]]]:
    listed = defaultdict[str, set[str]](set)
    versions = defaultdict[str, int](int)
    for facts in filter(None, (record.facts for record in sample)):
        listed[facts.catalogue].update(facts.own, facts.served, facts.anchor or ())
        versions[facts.catalogue] = max(versions[facts.catalogue], facts.catalogue_version)
    return {
        name: [
            batch
            for start in range(0, len(ids), _IDS_AT_ONCE)
            for batch in catalogues.batches(connection, name, 0, versions[name], True, ids[start:][:_IDS_AT_ONCE])
        ]
        for name, ids in ((name, sorted(ids)) for name, ids in listed.items())
    }
