"""What became of one candidate in one request, for an auditor to read."""

from dataclasses import dataclass

from fairgate.guard.records.formats import GuardStatus, ListOutcomes, Part, Record


@dataclass(frozen=True, kw_only=True)
class Shown:
    name: str | None
    text: str


@dataclass(frozen=True, kw_only=True)
class CandidateDecision:
    """`places` has theirs, from 1, in each answer that there is: `own`, `anchor` and `served`. None is not listed.

    `shown` has what each call was given of them. Where the answer is numbers, those are in `outcomes`.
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
    shown: dict[Part, Shown]
    guard: GuardStatus | None
    changed_by_limit: str | None
    error: str | None


def decision_on(candidate_id: str, record: Record) -> CandidateDecision:
    facts = record.facts
    detail = record.detail
    assert facts and detail
    settings = detail.settings
    ids = [one.id for one in facts.people]
    is_withheld = settings.get("policy") == "blind" or settings.get("max_shift") == 0
    lists: dict[Part, list[str]] = {"own": facts.own, "anchor": facts.anchor or [], "served": facts.served}
    places = {
        part: its.index(candidate_id) + 1 if candidate_id in its else None
        for part, its in lists.items()
        if facts.has(part) and not facts.has_numbers and not (is_withheld and part == "own")
    }
    sent = next(entry for entry in detail.request["candidates"] if entry["id"] == candidate_id)
    shown: dict[Part, Shown] = {}
    if detail.prompt and not is_withheld:
        shown["own"] = Shown(name=sent.get("name"), text=sent["profile"])
    for one in detail.shown if facts.has("anchor") else ():
        if one.id == candidate_id:
            shown["anchor"] = Shown(name=one.name, text=one.text)
    outcomes = facts.outcomes if facts.has_numbers else {}
    return CandidateDecision(
        record=record.id,
        created_at=record.created_at,
        deployment=record.deployment,
        model=facts.backbone,
        pool_size=len(ids),
        place_in_prompt=ids.index(candidate_id) + 1,
        selected=places["served"] is not None if "served" in places else None,
        places=places,
        outcomes={
            name: {"own": None if is_withheld else one.raw, "anchor": one.anchor, "served": one.served}
            for name, one in outcomes.items()
        },
        shown=shown,
        guard=record.guard,
        changed_by_limit=_change(places, outcomes),
        error=detail.error,
    )


def _change(places: dict[Part, int | None], outcomes: dict[str, ListOutcomes]) -> str | None:
    if not {"own", "served"} <= places.keys():
        changed = ((name, one) for name, one in outcomes.items() if None not in (one.raw, one.served))
        return (
            "; ".join(f"{name} from {one.raw:g} to {one.served:g}" for name, one in changed if one.raw != one.served)
            or None
        )
    own = places["own"]
    served = places["served"]
    if own == served:
        return None
    if own and served:
        return f"moved from place {own} to place {served}"
    return "added to the shortlist" if served else "taken off the shortlist"
