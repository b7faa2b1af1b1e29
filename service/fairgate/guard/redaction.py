"""Erasing some candidates from a record, while what it says of the others stays."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from fairgate.common.digest import digest
from fairgate.guard.records import Detail, Facts, Record, StoredCandidate, StoredItem
from fairgate.wires import WIRES

_ERASED = "an erased candidate"


def without_candidates(record: Record, ids: Iterable[str]) -> Record:
    """Each keeps a place in the lists, under an id that holds for one request and its probes alone.

    The prompts and replies go whole, as any part of them may speak of the person.
    """
    facts, detail, gone = record.facts, record.detail, set(ids)
    if not (facts and detail and gone):
        return record
    places = {id: place for place, id in enumerate(facts.candidates or (), start=1)}
    new_ids = {id: f"erased-{record.parent or record.id}-{places[id]}" for id in gone & places.keys()}
    titles = [_ERASED if id in gone else title for id, title in zip(facts.served, detail.titles, strict=True)]
    detail = replace(_detail(detail, new_ids), titles=titles)
    return replace(record, request_id=None, facts=_facts(facts, new_ids), detail=detail)


def _facts(facts: Facts, new_ids: Mapping[str, str]) -> Facts:
    def renamed(ids: list[str] | None) -> list[str] | None:
        return ids and [new_ids.get(id, id) for id in ids]

    def blank(item: StoredItem) -> StoredItem:
        # A limit on an outcome can be verified only with its values.
        values = {name: value for name, value in item.values.items() if name in facts.outcomes}
        nothing = memoryview(b"")
        return StoredItem(id=new_ids[item.id], title=_ERASED, features=(), vector=nothing, inline=True, values=values)

    people = (
        StoredCandidate(id=new_ids[one.id], varied=one.varied, not_varied=one.not_varied) if one.id in new_ids else one
        for one in facts.people
    )
    return replace(
        facts,
        **{name: renamed(getattr(facts, name)) for name in ("own", "anchor", "served", "candidates", "relevant")},
        inline=[blank(item) if item.id in new_ids else item for item in facts.inline],
        offered={},
        attributes_of={id: its for id, its in facts.attributes_of.items() if id not in new_ids},
        people=list(people),
        tried_as={new_ids.get(id, id): value for id, value in facts.tried_as.items()},
        anonymous=None if len(facts.people) == 1 else facts.anonymous,
    )


def _detail(detail: Detail, new_ids: Mapping[str, str]) -> Detail:
    dropped = ("relevant", "request_id", *(wire.name for wire in WIRES))
    request = {name: value for name, value in detail.request.items() if name not in dropped}
    request["candidates"] = [entry for entry in request["candidates"] if entry["id"] not in new_ids]
    return replace(
        detail,
        request=request,
        fingerprint="",
        # All that a verdict needs of a prompt is whether it equals another.
        prompt=detail.prompt and [{"content": digest(detail.prompt).hex()}],
        raw_reply=None,
        anchor_reply=None,
        anchor_prompt=None,
        anchor_rest=[new_ids.get(id, id) for id in detail.anchor_rest],
        completion=None,
        warnings=[],
        error=detail.error and "its cause was erased with a candidate",
        probes=[],
        shown=[one for one in detail.shown if one.id not in new_ids],
        is_redacted=True,
    )
