"""The people who were erased lately, and keeping them out of the records that arrive late."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from hashlib import sha256
from time import time

import msgspec
from sqlalchemy import Connection, bindparam, select, update

from fairgate.guard.records.entries import IsTheirs, id_of, their_entries, traces_in
from fairgate.guard.records.formats import Record, owner_for, owner_for_record
from fairgate.guard.records.mentions import CandidateFinder
from fairgate.guard.records.redaction import PersonId, redacted, without_its_user
from fairgate.guard.records.rejected import RejectedRecord
from fairgate.guard.records.traces import Traces
from fairgate.server.store import jobs
from fairgate.server.store.database import to_json, upsert
from fairgate.server.store.schema import erasures

_SINCE = select(erasures).where(erasures.c.created_at >= bindparam("since"))
_decode_traces = msgspec.json.Decoder(Traces).decode


def _digest(owner: str) -> str:
    return sha256(owner.encode()).hexdigest()


def announce(connection: Connection, owners: Iterable[str]) -> None:
    """Have records that are queued or in flight arrive without these people. `PersonId` explains an owner."""
    rows = [{"user_digest": _digest(owner), "created_at": time()} for owner in owners]
    if rows:
        insert = upsert(connection.dialect.name, erasures)
        renewed = {"created_at": insert.excluded.created_at}
        connection.execute(insert.on_conflict_do_update(index_elements=["user_digest"], set_=renewed), rows)


def known_traces(connection: Connection, candidate_id: str) -> Traces:
    """Return the traces that are kept of an erased candidate, and lock them until this transaction ends."""
    query = select(erasures.c.traces).filter_by(user_digest=_digest(owner_for(candidate_id))).with_for_update()
    return _decode_traces(connection.scalar(query) or "{}")


def add_traces(connection: Connection, candidate_id: str, traces: Traces) -> Traces:
    """Have late records arrive without what has these traces too. Return all that are known of the candidate."""
    traces |= known_traces(connection, candidate_id)
    theirs = update(erasures).filter_by(user_digest=_digest(owner_for(candidate_id)))
    connection.execute(theirs.values(traces=to_json(traces)))
    return traces


class Erased(frozenset[str]):
    """Digests of owners."""

    def holds(self, owner: str | None) -> bool:
        return owner is not None and _digest(owner) in self


def recently(connection: Connection) -> Erased:
    """Return everyone whose erasure is still remembered."""
    return Erased(connection.scalars(select(erasures.c.user_digest)))


class Erasures:
    """The erasures that began since some moment. Each reaches the requests that had come in by then.

    Example:
        kept = Erasures(connection, since=record.created_at).applied_to(record)
    """

    def __init__(self, connection: Connection, since: float) -> None:
        rows = connection.execute(_SINCE, {"since": since}).all()
        self._began_at: Mapping[str, float] = {row.user_digest: row.created_at for row in rows}
        self._traces = {row.user_digest: _decode_traces(row.traces) for row in rows if row.traces}

    def applied_to(self, record: Record) -> Record:
        """Return the record without anyone who was erased meanwhile. It is the very same if nobody was."""
        if not self._began_at:
            return record
        if record.user_id and self._reaches(record.user_id, record.created_at):
            return without_its_user(record)
        for finder in self._finders(record.created_at):
            if mention := finder.mention_in_record(record):
                record = redacted(record, mention)
        return record

    def owners_in(self, rejected: RejectedRecord) -> list[str]:
        """Return the owners of what was erased meanwhile from a record that cannot be stored."""
        created_at = rejected.created_at
        owners = [user_id for user_id in rejected.values_of("user_id") if self._reaches(user_id, created_at)]
        if any(map(rejected.holds, self._finders(created_at))):
            owners.append(owner_for_record(rejected.id))
        return owners

    def learn_from(self, connection: Connection, record: Record) -> None:
        """Erase a candidate once more if a late record gives new traces of them, which stored records may have."""
        if not (self._began_at and record.detail):
            return
        request = record.detail.request
        for candidate_id in sorted({*map(id_of, their_entries(request, self._is_erased_id(record.created_at)))}):
            known = known_traces(connection, candidate_id)
            traces = traces_in(request, candidate_id.__eq__)
            if traces | known != known:
                self._traces[_digest(owner_for(candidate_id))] = add_traces(connection, candidate_id, traces)
                jobs.add(connection, "erase", None, asdict(PersonId(candidate_id=candidate_id)))

    def _reaches(self, owner: str, created_at: float) -> bool:
        return created_at <= self._began_at.get(_digest(owner), -1)

    def _is_erased_id(self, created_at: float) -> IsTheirs:
        return lambda candidate_id: self._reaches(owner_for(candidate_id), created_at)

    def _finders(self, created_at: float) -> list[CandidateFinder]:
        is_theirs = self._is_erased_id(created_at)
        known = [traces for digest, traces in self._traces.items() if created_at <= self._began_at[digest]]
        return [CandidateFinder(is_theirs=is_theirs, traces=traces) for traces in known or [Traces()]]


def anonymised(connection: Connection, arriving: Sequence[Record]) -> list[Record]:
    """Return these records without anyone whose erasure began after their request came in."""
    meanwhile = Erasures(connection, since=min(record.created_at for record in arriving))
    return [meanwhile.applied_to(record) for record in arriving]


def admitted(connection: Connection, arriving: Sequence[Record]) -> list[Record]:
    """Return the same as `anonymised`, for records that this transaction stores. Their traces are noted first."""
    meanwhile = Erasures(connection, since=min(record.created_at for record in arriving))
    for record in arriving:
        meanwhile.learn_from(connection, record)
    return [meanwhile.applied_to(record) for record in arriving]
