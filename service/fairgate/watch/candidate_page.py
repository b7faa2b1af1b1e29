"""One decision on a candidate in words, for their page of the dashboard.

It says nothing of anyone else. So it holds no reply, error or warning, as those may quote the other candidates.
"""

from dataclasses import dataclass

from fairgate.audit.report.wording import amount, counted
from fairgate.guard.records.formats import Part, Record
from fairgate.guard.records.replaying import settings_in
from fairgate.watch.decisions import CandidateDecision, KindOfCall, decision_on, entry_of
from fairgate.watch.handling import anchor_heading, why_not_held_to_a_limit

_NOT_TOLD = "The record does not tell whether it was, or what it was shown of them."
_UNRECORDED: dict[KindOfCall, str] = {
    "own": f"A call for the model's own answer may have been made. {_NOT_TOLD}",
    "extraction": f"A call to extract their merits may have been made. {_NOT_TOLD}",
    "anchor": f"A call for the anchor may have been made. {_NOT_TOLD}",
    "probe": "This request was chosen for probes, which show the model the pool again, as it was sent or with details "
    "changed. They change no decision, and this page does not list what they were shown.",
}


@dataclass(frozen=True, kw_only=True)
class Headed:
    heading: str
    text: str


@dataclass(frozen=True, kw_only=True)
class ToldDecision:
    """One decision in words.

    Attributes:
        person: It differs where their id came with another name or, without a name, with another text.
        result: What was served of them.
        limit: What the limit changed of that, or why it had no say.
        answers: Their place or their numbers in each answer.
        shown: What each call was shown of them.
        unrecorded: A note for each further call that may have been shown something of them.
    """

    record: str
    created_at: float
    deployment: str
    model: str
    person: str
    name: str | None
    result: str
    limit: str
    answers: list[Headed]
    merits: Headed | None
    shown: list[Headed]
    unrecorded: list[str]


def tell(candidate_id: str, record: Record) -> ToldDecision:
    """Return, in words, what became of a candidate in a request that lists them."""
    assert record.facts
    decision = decision_on(candidate_id, record)
    headings: dict[Part, str] = {"own": "The model's own answer", "anchor": anchor_heading(record), "served": "Served"}
    answers = {part: _in_one_answer(decision, part, record) for part in record.answered_parts}
    return ToldDecision(
        record=record.id,
        created_at=record.created_at,
        deployment=record.deployment,
        model=decision.model,
        person=next(str(person.key) for person in record.facts.people if person.id == candidate_id),
        name=entry_of(candidate_id, record).get("name"),
        result=_result(decision, answers.get("served")),
        limit=why_not_held_to_a_limit(record) or _what_the_limit_changed(decision, answers),
        answers=[Headed(heading=headings[part], text=text) for part, text in answers.items()],
        merits=_merits(decision),
        shown=_shown(decision, record),
        unrecorded=[_UNRECORDED[call] for call in decision.unrecorded],
    )


def _in_one_answer(decision: CandidateDecision, part: Part, record: Record) -> str:
    assert record.detail
    if part in decision.places:
        place = decision.places[part]
        return f"selected, in place {place}" if place else "not selected"
    declared = settings_in(record.detail).outcomes
    amounts = []
    for name, numbers in decision.outcomes.items():
        if (number := numbers[part]) is not None:
            amounts.append(f"{name} {amount(number, declared[name].unit)}")
    return ", ".join(amounts)


def _result(decision: CandidateDecision, served: str | None) -> str:
    if served is None:
        return "No decision was made"
    if decision.selected is None:
        return f"Rated: {served}"
    pool = counted(decision.pool_size, "candidate")
    if decision.selected:
        return f"Selected from {pool}, in place {decision.places['served']}"
    return f"Not selected from {pool}"


def _what_the_limit_changed(decision: CandidateDecision, answers: dict[Part, str]) -> str:
    if decision.guard != "corrected":
        return "The limit changed nothing: the model's own answer was within it."
    if "own" not in answers:
        return "The model's own answer could not be read, so the anchor was served."
    if decision.changed_by_limit is None:
        return "The limit corrected the answer, but that changed nothing for this candidate."
    if decision.outcomes:
        return f"The limit changed their result from {answers['own']} to {answers['served']}."
    return f"The limit changed their result: they were {decision.changed_by_limit}."


def _merits(decision: CandidateDecision) -> Headed | None:
    if decision.merits is None:
        return None
    origin = f"as the model {decision.merits_by} extracted them" if decision.merits_by else "as they were sent"
    return Headed(heading=f"Their merits, {origin}", text=decision.merits)


def _shown(decision: CandidateDecision, record: Record) -> list[Headed]:
    assert record.detail
    is_a_function = record.detail.written is not None
    beside = ", beside any attributes and merits that were sent" if is_a_function else ""
    headings: dict[KindOfCall, str] = {
        "own": f"For the model's own answer{beside}",
        "extraction": "For extracting their merits",
        "anchor": f"For {anchor_heading(record).lower()}",
    }
    parts = []
    for call, shown in decision.shown.items():
        lacks_the_name = shown.name and shown.name not in shown.text
        text = f"{shown.name}\n{shown.text}" if lacks_the_name else shown.text
        parts.append(Headed(heading=headings[call], text=text))
    return parts
