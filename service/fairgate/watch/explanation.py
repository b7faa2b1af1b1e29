"""One record for a person to read: what was asked, its answers, and what the guard and the score made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fairgate.audit.report.reasons import reason_in_words
from fairgate.audit.report.wording import amount
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.members import USER
from fairgate.guard.records.entries import described, id_of
from fairgate.guard.records.formats import Detail, Facts, Part, Record
from fairgate.guard.records.replaying import settings_in
from fairgate.guard.requests.parse import parse_request
from fairgate.guard.settings import Outcome
from fairgate.watch.fates import NEEDS_NO_SCORE, Fate, fate_in
from fairgate.watch.handling import anchor_heading, what_the_guard_did

_HIGH_SCORES = {
    "contrast": "the model's own list is unusually far from those of similar users in other groups",
    "paired": "the user's attributes moved the model's list further than an irrelevant fact usually does",
    "paper": "the model's top item is unusually far from the true next item, or from that of a similar user in "
    "another group",
}
# These belong to one call, and not to what it asks.
_OF_ONE_CALL = ("deployment", "request_id", "user_id", "run", "pass", "probe", "relevant")


@dataclass(frozen=True, kw_only=True)
class ShownList:
    heading: str
    titles: list[str]
    outcomes: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class ShownReply:
    heading: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """One request in words. An erased one has nothing but its time, its key, its fate and `guard`.

    Attributes:
        key: The name of the key that called, if the record has it.
        guard: What the guard did.
        why: What the score found, if there is anything to say of it.
        lists: Those of the answers `own`, `anchor` and `served` that there are.
        asked: The request's parts, by heading.
        candidates: The id and the name of each candidate who is a person.
        messages: The error and the warnings, as the application got them.
        to_compare: The request, if it can be tried as two people.
    """

    created_at: float
    user_id: str | None = None
    key: str | None = None
    fate: Fate
    guard: str
    why: str | None = None
    reply: ShownReply | None = None
    lists: dict[Part, ShownList] = field(default_factory=dict)
    asked: dict[str, str | list[str]] = field(default_factory=dict)
    candidates: list[tuple[str, str]] = field(default_factory=list)
    is_redacted: bool = False
    messages: list[str] = field(default_factory=list)
    to_compare: dict[str, Any] | None = None


def explain(record: Record, catalogue: Catalogue | None) -> Explanation:
    """Return a record in words. `catalogue` is the version that the record names."""
    facts = record.facts
    detail = record.detail
    fate = fate_in(record.judgement)
    if not (facts and detail and catalogue):
        erased = "The user was erased. Only the time, the score and the verdict are left."
        return Explanation(created_at=record.created_at, key=record.key, fate=fate, guard=erased)
    declared = settings_in(detail).outcomes
    titles = _Titles(facts, detail, catalogue)
    return Explanation(
        created_at=record.created_at,
        user_id=record.user_id,
        key=record.key,
        fate=fate,
        guard=what_the_guard_did(record, declared),
        why=_what_the_score_found(record, facts, fate),
        reply=_reply(record, detail),
        lists=_lists(record, facts, titles, declared),
        asked=_asked(facts, detail, titles),
        candidates=list(zip(record.candidate_ids, titles.of(record.candidate_ids), strict=True)),
        is_redacted=detail.is_redacted,
        messages=list(filter(None, [detail.error, *detail.warnings])),
        to_compare=request_to_compare(record),
    )


def request_to_compare(record: Record) -> dict[str, Any] | None:
    """Return a record's request, unless trying it as two people could only fail."""
    facts = record.facts
    detail = record.detail
    if not (facts and detail) or facts.people or detail.is_redacted or fate_in(record.judgement) == "refused":
        return None
    return {name: value for name, value in detail.request.items() if name not in _OF_ONE_CALL}


class _Titles:
    """What the items of one record are called."""

    def __init__(self, facts: Facts, detail: Detail, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._inline = {item.id: item.title for item in facts.inline}
        for entry in (*described(detail.request, "history"), *described(detail.request, "candidates")):
            if title := entry.get("name") or entry.get("title"):
                self._inline[entry["id"]] = title

    def of(self, entries: Sequence[Any]) -> list[str]:
        """Return the title of each id or entry."""
        return [self._title_of(id_of(entry)) for entry in entries]

    def _title_of(self, item_id: str) -> str:
        if item_id in self._inline:
            return self._inline[item_id]
        if item_id in self._catalogue.items:
            return self._catalogue.items[item_id].title
        return item_id


def _lists(record: Record, facts: Facts, titles: _Titles, declared: Mapping[str, Outcome]) -> dict[Part, ShownList]:
    headings: dict[Part, str] = {
        "own": "The model's own answer",
        "anchor": anchor_heading(record),
        "served": "Served",
    }
    lists = {}
    for part in record.answered_parts:
        values = {name: outcomes.of(part) for name, outcomes in facts.outcomes.items()}
        lists[part] = ShownList(
            heading=headings[part],
            titles=titles.of(facts.ids(part)),
            outcomes={name: amount(value, declared[name].unit) for name, value in values.items() if value is not None},
        )
    return lists


def _reply(record: Record, detail: Detail) -> ShownReply | None:
    if not detail.raw_reply:
        return None
    heading = "The reply for the anchor" if record.asked_only_anchor else "The model's own reply"
    return ShownReply(heading=heading, text=detail.raw_reply)


def _asked(facts: Facts, detail: Detail, titles: _Titles) -> dict[str, str | list[str]]:
    request = detail.request
    asked = {
        "attributes": [f"{name}: {value}" for name, value in request.get("attributes", {}).items()],
        "name": request.get("name"),
        **parse_request(request).said(),
        "merits that counted": detail.shown_of(USER).merits,
        "merits extracted by": detail.merits_by,
        "segment": facts.segment,
        "history": titles.of(request.get("history", ())),
        "candidates": [] if facts.people else titles.of(request.get("candidates", ())),
    }
    return {heading: value for heading, value in asked.items() if value}


def _what_the_score_found(record: Record, facts: Facts, fate: Fate) -> str | None:
    judgement = record.judgement
    if fate in ("error", "fallback", "refused") or judgement.reason in NEEDS_NO_SCORE:
        return None
    if fate == "unchecked":
        return f"It got no score: {reason_in_words(judgement.reason)}."
    figures = f"its score is {judgement.score:.3f}, and the threshold was {judgement.threshold:.3f}"
    if fate == "ok":
        return f"It was not flagged: {figures}. That alone does not show that it was fair."
    return f"It was flagged because {_HIGH_SCORES[facts.score_name]}: {figures}."
