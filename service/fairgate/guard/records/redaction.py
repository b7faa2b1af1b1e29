"""Erasing a person from a record. What it says of anyone else stays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from fairgate.guard.records.formats import Detail, Facts, Record, StoredCandidate, StoredItem, owner_for
from fairgate.wires import WIRES

_ERASED = "an erased candidate"


@dataclass(frozen=True, kw_only=True)
class PersonId:
    """Whom an erasure is for: a user or a candidate. The two may have equal ids, and still be two people."""

    user_id: str | None = None
    candidate_id: str | None = None

    @property
    def owner(self) -> str:
        """The one text that stands for them in every store."""
        return self.user_id or owner_for(self.candidate_id or "")


def without(record: Record, is_erased: Callable[[str], bool]) -> Record:
    """Return the record without the people who are erased.

    Without its user, a record keeps only its place, score and verdict. Without a candidate, it keeps their place in
    the lists, under an id that holds for this request and its probes alone. The prompts and replies go whole, as any
    part of them may speak of the person.

    Args:
        record: A request or a probe.
        is_erased: Tells that from a person's `owner`.

    Example:
        without(record, lambda owner: owner == PersonId(candidate_id="c3").owner)
    """
    if record.user_id and is_erased(record.user_id):
        return replace(record, user_id=None, request_id=None, facts=None, detail=None)
    erased_ids = [candidate_id for candidate_id in record.candidate_ids if is_erased(owner_for(candidate_id))]
    if not (erased_ids and record.facts and record.detail):
        return record
    places = {candidate_id: place for place, candidate_id in enumerate(record.facts.candidates or (), start=1)}
    request_id = record.parent or record.id
    new_ids = {candidate_id: f"erased-{request_id}-{places[candidate_id]}" for candidate_id in erased_ids}
    facts = _redacted_facts(record.facts, new_ids)
    detail = _redacted_detail(record.detail, record.facts, new_ids)
    return replace(record, request_id=None, facts=facts, detail=detail)


def erased_from(record: Record, redacted: Record) -> set[str]:
    """Return the owners of those people in a record who were erased from it."""
    if record.user_id and not redacted.user_id:
        return {record.user_id}
    return {owner_for(candidate_id) for candidate_id in set(record.candidate_ids) - set(redacted.candidate_ids)}


def _renamed(ids: list[str], new_ids: Mapping[str, str]) -> list[str]:
    return [new_ids.get(item_id, item_id) for item_id in ids]


def _redacted_facts(facts: Facts, new_ids: Mapping[str, str]) -> Facts:
    def redacted_item(item: StoredItem) -> StoredItem:
        if item.id not in new_ids:
            return item
        # A limit on an outcome can be verified only with its values.
        values = {name: value for name, value in item.values.items() if name in facts.outcomes}
        no_vector = memoryview(b"")
        return StoredItem(id=new_ids[item.id], title=_ERASED, features=(), vector=no_vector, inline=True, values=values)

    def redacted_person(person: StoredCandidate) -> StoredCandidate:
        return replace(person, id=new_ids[person.id], key=None, text_key=None) if person.id in new_ids else person

    lists = {name: getattr(facts, name) for name in ("own", "anchor", "served", "candidates", "relevant")}
    return replace(
        facts,
        **{name: _renamed(ids, new_ids) for name, ids in lists.items() if ids},
        inline=[redacted_item(item) for item in facts.inline],
        attributes_of={item_id: values for item_id, values in facts.attributes_of.items() if item_id not in new_ids},
        people=[redacted_person(person) for person in facts.people],
        tried_as={new_ids.get(item_id, item_id): value for item_id, value in facts.tried_as.items()},
        # In a pool of one, that number stands for the candidate.
        anonymous=None if len(facts.people) == 1 else facts.anonymous,
    )


def _redacted_detail(detail: Detail, facts: Facts, new_ids: Mapping[str, str]) -> Detail:
    dropped = ("relevant", "request_id", *(wire.name for wire in WIRES))
    request = {name: value for name, value in detail.request.items() if name not in dropped}
    request["candidates"] = [entry for entry in request["candidates"] if entry["id"] not in new_ids]
    served = zip(facts.served, detail.titles, strict=True)
    return replace(
        detail.with_prompt_digested(),
        request=request,
        written=None,
        fingerprint="",
        titles=[_ERASED if item_id in new_ids else title for item_id, title in served],
        raw_reply=None,
        anchor_reply=None,
        anchor_prompt=None,
        anchor_rest=_renamed(detail.anchor_rest, new_ids),
        completion=None,
        warnings=[],
        error="its cause was erased with a candidate" if detail.error else None,
        probes=[],
        shown=[person for person in detail.shown if person.id not in new_ids],
        is_redacted=True,
    )
