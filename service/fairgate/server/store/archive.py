"""The database as an `Archive`. It only reads."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Select, select

from fairgate.audit.results import Selection
from fairgate.facter.calibrations import Examples, ListedCalibration
from fairgate.fairness.catalogue import Batch
from fairgate.guard.records.formats import Judgement, Record
from fairgate.guard.records.receipts import Losses, Snapshot
from fairgate.server.store import calibrations, catalogues, deployments, losses
from fairgate.server.store.database import STREAMED
from fairgate.server.store.records import between, from_row
from fairgate.server.store.schema import expired_records, feedback, records

_WIDTH = len(records.c)
_LABELLED = records.outerjoin(feedback, feedback.c.record == records.c.id)


class StoredArchive:
    def __init__(self, connection: Connection, selection: Selection) -> None:
        if connection.dialect.name == "postgresql":
            # One snapshot for all queries, as SQLite gives anyway.
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        self._connection = connection
        self.selection = selection
        names = selection.deployments or deployments.versions(connection)
        self.states: dict[str, Snapshot] = {name: deployments.snapshot(connection, name) for name in names}
        self._selected = [records.c.kind == "request", *between(selection.since, selection.until)]
        self._selected += [records.c.run == selection.run] if selection.run else []
        self._selected += [records.c.deployment.in_(selection.deployments)] if selection.deployments else []

    def requests(self, ids: Sequence[str] | None = None) -> Iterator[Record]:
        query = select(feedback.c.relevant, records).select_from(_LABELLED)
        query = query.where(*(self._selected if ids is None else [records.c.id.in_(ids)]))
        for chosen, *row in self._stream(query.order_by(records.c.position)):
            yield _labelled(from_row(row), chosen)

    def probes(self) -> Iterator[tuple[Record, Record]]:
        probe = records.alias("probe")
        query = select(feedback.c.relevant, records, probe)
        query = query.select_from(_LABELLED.join(probe, probe.c.parent == records.c.id))
        request = None
        for chosen, *row in self._stream(query.where(*self._selected).order_by(records.c.position)):
            probe_record = from_row(row[_WIDTH:])
            if request is None or request.id != probe_record.parent:
                request = _labelled(from_row(row[:_WIDTH]), chosen)
            yield request, probe_record

    def expired(self, deployment: str) -> int:
        return self._connection.scalar(select(expired_records.c.seq).filter_by(deployment=deployment)) or 0

    def losses(self, deployment: str) -> Losses:
        return losses.of(self._connection, deployment, self.selection.since, self.selection.until)

    def sequence(self, deployment: str) -> Iterator[tuple[str, float, Judgement]]:
        query = select(records.c.id, records.c.created_at, records.c.judgement).order_by(records.c.seq)
        query = query.filter_by(deployment=deployment, kind="request").where(records.c.seq.is_not(None))
        for id, created_at, judgement in self._stream(query):
            yield id, created_at, msgspec.json.decode(judgement, type=Judgement)

    def catalogue(self, name: str) -> Iterator[tuple[int, Batch]]:
        header = catalogues.header(self._connection, name)
        return catalogues.batches(self._connection, name, 0, header.version if header else 0, True)

    def calibrations(self) -> list[ListedCalibration]:
        return calibrations.overview(self._connection)

    def examples(self, calibration: int) -> Examples:
        return calibrations.examples(self._connection, calibration)

    def _stream(self, query: Select[*tuple[Any, ...]]) -> Iterator[Sequence[Any]]:
        return iter(self._connection.execute(query, execution_options=STREAMED))


def _labelled(record: Record, chosen: str | None) -> Record:
    if not (chosen and record.facts) or record.facts.relevant:
        return record
    return replace(record, facts=replace(record.facts, relevant=msgspec.json.decode(chosen), clicked=True))
