"""Searching all that is stored for a candidate who is being erased."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from fairgate.facter.calibrations import Examples
from fairgate.guard.records.entries import traces_in, traces_of
from fairgate.guard.records.formats import Record
from fairgate.guard.records.mentions import CandidateFinder, Doubt
from fairgate.guard.records.redaction import redacted
from fairgate.guard.records.traces import Traces, Words
from fairgate.server.store import candidate_erasure, rejected
from fairgate.server.store.database import Database, to_json

_MOST_LISTED = 100
_DOUBTS: dict[Doubt, str] = {
    "others_own": "another candidate's entry, or a user's own name or profile, has their name or their text",
    "few_words": "a sentence or so is the same as in their text, which is too little to be sure that it is theirs",
    "same_id": "an item has their id, but no `profile`, `description` or `attributes` to show that it is a person",
}


@dataclass
class Findings:
    """What a search found in the records.

    Attributes:
        record_ids: The requests that list, name or quote the candidate.
        shared_keys: The keys of their anchors and extracted merits.
        doubtful_ids: The requests that may hold them even once they are erased, by the reason.
    """

    record_ids: list[str] = field(default_factory=list)
    shared_keys: set[str] = field(default_factory=set)
    doubtful_ids: dict[Doubt, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def not_reached(self) -> list[dict[str, object]]:
        """The doubtful records, as the job's result lists them."""
        return [
            {"what": "records", "why": _DOUBTS[doubt], "count": len(ids), "ids": ids[:_MOST_LISTED]}
            for doubt, ids in self.doubtful_ids.items()
        ]


async def gather_traces(database: Database, candidate_id: str) -> Traces:
    """Return the traces that all stored entries of a candidate give of them."""
    found = {await database.read(_traces_beside_the_records, candidate_id)}

    def visit(record: Record) -> None:
        assert record.detail
        found.add(traces_in(record.detail.request, candidate_id.__eq__))

    await _visit_all(database, visit, holding=f'"id":{to_json(candidate_id)}')
    traces = Traces()
    for more in found:
        traces |= more
    return traces


async def search_records(database: Database, finder: CandidateFinder) -> Findings:
    """Return which records hold the candidate, and which only may."""
    findings = Findings()

    def visit(record: Record) -> None:
        assert record.detail
        if not finder.is_anywhere_in(record):
            return
        if mention := finder.mention_in_record(record):
            findings.record_ids.append(record.id)
            findings.shared_keys |= record.detail.shared_keys
            record = redacted(record, mention)
        if doubt := finder.doubt_about(record):
            findings.doubtful_ids[doubt].append(record.id)

    await _visit_all(database, visit)
    return findings


def examples_without(examples: Examples, finder: CandidateFinder) -> Examples | None:
    """Return a calibration's examples but for those that have the candidate as an item, or `None` if none has."""
    theirs = set()
    for number, item in enumerate(examples.items):
        is_their_item = finder.is_theirs(item.id) and (item.attributes or finder.traces)
        if item.inline and (is_their_item or finder.traces.are_in(Words(item.title))):
            theirs.add(number)
    if not theirs:
        return None
    their_ids = {examples.items[number].id for number in theirs}
    rows = []
    for row in examples.rows:
        numbers = {*row.history, *row.ranking, row.next_item, *(row.anchor or ()), *(row.placebo or ())}
        if theirs.isdisjoint(numbers) and their_ids.isdisjoint(row.liked):
            rows.append(row)
    return Examples(examples.items, rows)


async def _visit_all(database: Database, visit: Callable[[Record], None], holding: str = "") -> None:
    """Read the records a page at a time, so that no transaction is long."""
    after: int | None = 0
    while after is not None:
        after = await database.read(candidate_erasure.visit_page, after, visit, holding)


def _traces_beside_the_records(connection: Connection, candidate_id: str) -> Traces:
    is_theirs = candidate_id.__eq__
    in_catalogues = candidate_erasure.in_catalogues(connection, candidate_id)
    traces = traces_of([entry for _, entry in in_catalogues if entry.get("attributes")])
    for _, record in rejected.each(connection):
        traces |= record.traces_of(is_theirs)
    for payload in candidate_erasure.waiting_examples(connection).values():
        for example in payload["examples"]:
            traces |= traces_in(example, is_theirs)
    return traces
