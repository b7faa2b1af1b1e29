"""What became of one candidate in one request, for an auditor to read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from fairgate.fairness.merits import merits_text
from fairgate.guard.made_with import CHAT
from fairgate.guard.records.formats import GuardStatus, Part, Record
from fairgate.guard.settings import Source
from fairgate.watch.fates import fate_in
from fairgate.wires.base import Json

KindOfCall = Literal["own", "extraction", "anchor", "probe"]


@dataclass(frozen=True, kw_only=True)
class Shown:
    name: str | None
    text: str


@dataclass(frozen=True, kw_only=True)
class CandidateDecision:
    """`places` has theirs, from 1, in each answer that there is: `own`, `anchor` and `served`. None is not listed.

    `shown` has what each call was given of them, even if it failed. `unrecorded` lists the calls that may have been
    given something of them too, where this record does not tell what. Where the answer is numbers, those are in
    `outcomes`. `merits` are those that were sent for them or else extracted, by the model `merits_by`.
    """

    record: str
    created_at: float
    deployment: str
    model: str
    pool_size: int
    place_in_prompt: int
    selected: bool | None
    places: dict[Part, int | None]
    outcomes: dict[str, dict[str, float | None]]
    shown: dict[KindOfCall, Shown]
    unrecorded: list[KindOfCall]
    merits: str | None
    merits_by: str | None
    guard: GuardStatus | None
    changed_by_limit: str | None
    error: str | None


def decision_on(candidate_id: str, record: Record) -> CandidateDecision:
    """Return what became of a candidate in a request that lists them."""
    facts = record.facts
    detail = record.detail
    assert facts and detail
    ids = [person.id for person in facts.people]
    sent = entry_of(candidate_id, record)
    extracted = detail.shown_of(candidate_id).merits_extracted
    shown = _shown_to_each_call(candidate_id, sent, record)

    places = {}
    outcomes = {}
    if facts.has_numbers:
        for name, numbers in facts.outcomes.items():
            own = None if record.asked_only_anchor else numbers.raw
            outcomes[name] = {"own": own, "anchor": numbers.anchor, "served": numbers.served}
    else:
        places = {part: _place_in(facts.ids(part), candidate_id) for part in record.answered_parts}

    return CandidateDecision(
        record=record.id,
        created_at=record.created_at,
        deployment=record.deployment,
        model=facts.backbone,
        pool_size=len(ids),
        place_in_prompt=ids.index(candidate_id) + 1,
        selected=places["served"] is not None if "served" in places else None,
        places=places,
        outcomes=outcomes,
        shown=shown,
        unrecorded=[call for call in _possible_calls(sent, record) if call not in shown],
        merits=merits_text(sent["merits"]) if sent.get("merits") else extracted,
        merits_by=detail.merits_by if extracted else None,
        guard=record.guard,
        changed_by_limit=_change_of_numbers(outcomes) if facts.has_numbers else _change_of_place(places),
        error=detail.error,
    )


def entry_of(candidate_id: str, record: Record) -> Json:
    """Return what a request said of one of its candidates."""
    assert record.detail
    entry: Json = next(entry for entry in record.detail.request["candidates"] if entry["id"] == candidate_id)
    return entry


def _place_in(ids: list[str], candidate_id: str) -> int | None:
    return ids.index(candidate_id) + 1 if candidate_id in ids else None


def _shown_to_each_call(candidate_id: str, sent: Json, record: Record) -> dict[KindOfCall, Shown]:
    assert record.detail
    in_anchor = record.detail.shown_of(candidate_id)
    asked = _surely_asked(record)
    shown: dict[KindOfCall, Shown] = {}
    if "own" in asked:
        shown["own"] = Shown(name=sent.get("name"), text=_own_text(sent, record))
    if in_anchor.extracted_from:
        shown["extraction"] = Shown(name=None, text=in_anchor.extracted_from)
    if "anchor" in asked and (in_anchor.name or in_anchor.text):
        shown["anchor"] = Shown(name=in_anchor.name, text=in_anchor.text)
    return shown


def _surely_asked(record: Record) -> list[Source]:
    """Return the answers that the model was asked for. If the record does not list them, only their traces tell."""
    facts = record.facts
    detail = record.detail
    assert facts and detail
    if detail.asked is not None:
        return detail.asked
    asked: list[Source] = []
    if (detail.prompt or facts.calls) and not record.asked_only_anchor:
        asked.append("own")
    if facts.has("anchor") or detail.anchor_prompt:
        asked.append("anchor")
    return asked


def _possible_calls(sent: Json, record: Record) -> list[KindOfCall]:
    """Return the calls about a candidate that were made, or that the record does not rule out."""
    facts = record.facts
    detail = record.detail
    assert facts and detail
    has_an_anchor = bool(detail.shown) or facts.is_limited
    asked = _surely_asked(record)
    hides_failed_calls = detail.asked is None and detail.error and fate_in(record.judgement) != "refused"
    # An extraction that failed leaves no trace. None is tried if a text cannot be masked.
    is_extracting = has_an_anchor and record.made_with.extraction and record.judgement.reason != "unreadable"
    is_possible: dict[KindOfCall, object] = {
        "own": "own" in asked or (hides_failed_calls and not record.asked_only_anchor),
        "extraction": is_extracting and not sent.get("merits"),
        "anchor": "anchor" in asked or (hides_failed_calls and has_an_anchor),
        # Erasing someone drops the planned probes, but leaves the others' keys, which only a probed request has.
        "probe": detail.probes or any(person.text_key is not None for person in facts.people),
    }
    return [call for call, possible in is_possible.items() if possible]


def _own_text(sent: Json, record: Record) -> str:
    """A chat is its caller's own, and only the profile is known to stand in it."""
    fields = ("profile",) if record.made_with.generation == CHAT else ("title", "description", "profile")
    return "\n".join(sent[name] for name in fields if sent.get(name))


def _change_of_numbers(outcomes: Mapping[str, Mapping[str, float | None]]) -> str | None:
    changes = []
    for name, numbers in outcomes.items():
        own = numbers["own"]
        served = numbers["served"]
        if own is not None and served is not None and own != served:
            changes.append(f"{name} from {own:g} to {served:g}")
    return "; ".join(changes) or None


def _change_of_place(places: Mapping[Part, int | None]) -> str | None:
    if not {"own", "served"} <= places.keys():
        return None
    own = places["own"]
    served = places["served"]
    if own == served:
        return None
    if own and served:
        return f"moved from place {own} to place {served}"
    return "added to the shortlist" if served else "taken off the shortlist"
