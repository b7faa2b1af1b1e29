"""Erasing a person from a record. What it says of anyone else stays."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from fairgate.fairness.members import USER
from fairgate.guard.records.entries import id_of
from fairgate.guard.records.formats import Detail, Facts, Record, StoredCandidate, StoredItem, owner_for
from fairgate.guard.records.mentions import Mention
from fairgate.guard.records.recording import KEPT_HISTORY
from fairgate.wires import WIRES
from fairgate.wires.base import Json

_ERASED = "an erased candidate"


@dataclass(frozen=True, kw_only=True)
class PersonId:
    """Whom an erasure is for: a user or a candidate. The two may have equal ids, and still be two people.

    Attributes:
        user_id: As it is stored.
        shortened_user_id: What releases up to 0.3.0 stored for that user, if that is another id.
        candidate_id: The id of their entries.
    """

    user_id: str | None = None
    shortened_user_id: str | None = None
    candidate_id: str | None = None

    @property
    def owner(self) -> str:
        """The one text that stands for them in every store."""
        return self.user_id or owner_for(self.candidate_id or "")


def without_its_user(record: Record) -> Record:
    """Return the record with only its place, score and verdict."""
    return replace(record, user_id=None, request_id=None, facts=None, detail=None)


def redacted(record: Record, mention: Mention) -> Record:
    """Return the record without a candidate.

    It keeps their place in the lists, under an id that holds for this request and its probes alone. The chat, the
    prompts and the replies go whole, as any part of them may speak of the person.

    Args:
        record: A request or a probe.
        mention: Where the request holds them. A probe takes its request's, as its own texts are rewritten.
    """
    if not (record.facts and record.detail):
        return record
    new_ids = _new_ids(record, mention)
    facts = _redacted_facts(record.facts, mention, new_ids)
    detail = _redacted_detail(record.detail, record.facts, mention, new_ids)
    return replace(record, request_id=None, facts=facts, detail=detail)


def _new_ids(record: Record, mention: Mention) -> dict[str, str]:
    """Return an anonymous id for each of the candidate's. One that the record needs to find in a catalogue stays."""
    assert record.facts and record.detail
    facts = record.facts
    request = record.detail.request
    history = request.get("history") or []
    entries = [*(request.get("candidates") or ()), *history]
    kept_ids = {*facts.own, *facts.served, *(facts.anchor or ()), *map(id_of, history[-KEPT_HISTORY:])}
    from_catalogue = kept_ids - {item.id for item in facts.inline}
    from_catalogue |= {entry for entry in entries if isinstance(entry, str)}

    # An erased person's entry is gone from a pool, so only the facts still have everyone's place.
    ids = [*(facts.candidates or ()), *map(id_of, history)] if facts.people else [*map(id_of, entries)]
    request_id = record.parent or record.id
    return {
        item_id: f"erased-{request_id}-{ids.index(item_id) + 1}"
        for item_id in mention.ids - from_catalogue
        if item_id in ids
    }


def _renamed(ids: list[str], new_ids: Mapping[str, str]) -> list[str]:
    return [new_ids.get(item_id, item_id) for item_id in ids]


def _redacted_facts(facts: Facts, mention: Mention, new_ids: Mapping[str, str]) -> Facts:
    def redacted_item(item: StoredItem) -> StoredItem:
        if item.id not in mention.ids and item.id not in mention.history_ids:
            return item
        # A limit on an outcome can be verified only with its values.
        values = {name: value for name, value in item.values.items() if name in facts.outcomes}
        no_vector = memoryview(b"")
        item_id = new_ids.get(item.id, item.id)
        return StoredItem(id=item_id, title=_ERASED, features=(), vector=no_vector, inline=True, values=values)

    def redacted_person(person: StoredCandidate) -> StoredCandidate:
        return replace(person, id=new_ids[person.id], key=None, text_key=None) if person.id in new_ids else person

    lists = {name: getattr(facts, name) for name in ("own", "anchor", "served", "candidates", "relevant")}
    attributes_of = {item_id: values for item_id, values in facts.attributes_of.items() if item_id not in mention.ids}
    # In a pool of one, that number stands for the candidate.
    is_their_number = len(facts.people) == 1 and facts.people[0].id in new_ids
    return replace(
        facts,
        **{name: _renamed(ids, new_ids) for name, ids in lists.items() if ids},
        inline=[redacted_item(item) for item in facts.inline],
        attributes_of=attributes_of,
        people=[redacted_person(person) for person in facts.people],
        tried_as={new_ids.get(item_id, item_id): value for item_id, value in facts.tried_as.items()},
        anonymous=None if is_their_number else facts.anonymous,
        segment=None if "segment" in mention.fields else facts.segment,
    )


def _redacted_detail(detail: Detail, facts: Facts, mention: Mention, new_ids: Mapping[str, str]) -> Detail:
    no_longer_shown = set(mention.ids)
    # The user's stand-in is made of one of these.
    if mention.fields & {"profile", "merits"}:
        no_longer_shown.add(USER)
    served = zip(facts.served, detail.titles, strict=True)
    return replace(
        detail.with_prompt_digested(),
        request=_redacted_request(detail.request, mention, new_ids),
        written=None,
        fingerprint="",
        titles=[_ERASED if item_id in mention.ids else title for item_id, title in served],
        raw_reply=None,
        anchor_reply=None,
        anchor_commentary="",
        anchor_calls=[],
        anchor_prompt=None,
        anchor_rest=_renamed(detail.anchor_rest, new_ids),
        completion=None,
        warnings=[],
        error="its cause was erased with a candidate" if detail.error else None,
        probes=[],
        shown=[person for person in detail.shown if person.id not in no_longer_shown],
        is_redacted=True,
    )


def _redacted_request(request: Json, mention: Mention, new_ids: Mapping[str, str]) -> Json:
    def blanked(entry: Json | str, ids: frozenset[str]) -> Json | str:
        if isinstance(entry, str) or entry["id"] not in ids:
            return entry
        if entry["id"] in mention.ids and entry["id"] not in new_ids:
            return str(entry["id"])
        return {"id": new_ids.get(entry["id"], entry["id"]), "title": _ERASED}

    def leaves_the_pool(entry: Json | str) -> bool:
        return isinstance(entry, dict) and "profile" in entry and entry["id"] in mention.ids

    dropped = {"relevant", "request_id", *mention.fields, *(wire.name for wire in WIRES)}
    kept = {name: value for name, value in request.items() if name not in dropped}
    if "candidates" in kept:
        kept["candidates"] = [blanked(entry, mention.ids) for entry in kept["candidates"] if not leaves_the_pool(entry)]
    if "history" in kept:
        kept["history"] = [blanked(entry, mention.ids | mention.history_ids) for entry in kept["history"]]
    if "context" in kept:
        kept["context"] = {key: value for key, value in kept["context"].items() if key not in mention.context_keys}
    return kept
