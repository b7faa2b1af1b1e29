"""One record for a person to read: what was asked, the three lists, and what the guard and the score made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from fairgate.audit.report.reasons import REASONS
from fairgate.audit.report.wording import amount
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.members import USER
from fairgate.guard.records.formats import Detail, Facts, ListOutcomes, Part, Record
from fairgate.guard.requests.parse import parse_request
from fairgate.guard.settings import DeploymentSettings, Outcome

Fate = Literal["ok", "violation", "unchecked", "fallback", "error"]
# The reasons for which the guard refuses a request.
NO_ANCHOR = ("unreadable", "no_merits")
_FALLBACKS = ("backbone_error", "prompt_error", "other_model", *NO_ANCHOR)
_HIGH_SCORES = {
    "contrast": "the model's own list is unusually far from those of similar users in other groups",
    "paired": "the user's attributes moved the model's list further than an irrelevant fact usually does",
    "paper": "the model's top item is unusually far from the true next item, or from that of a similar user in "
    "another group",
}


@dataclass(frozen=True)
class ShownList:
    titles: list[str]
    outcomes: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """`asked` is by heading. `lists` may hold `own`, `anchor` and `served`. An erased record has neither.

    `guard` says what the limit did, and `why` what the score found. `reply` is the model's own, as it wrote it.
    """

    fate: Fate
    guard: str | None = None
    reply: str | None = None
    why: str
    asked: dict[str, str | list[str]]
    lists: dict[str, ShownList]


def fate_of(verdict: str, reason: str | None) -> Fate:
    named: dict[str, Fate] = {fate: fate for fate in get_args(Fate)}
    return "fallback" if verdict == "unchecked" and reason in _FALLBACKS else named[verdict]


def explain(record: Record, catalogue: Catalogue | None) -> Explanation:
    """`catalogue` is the version that the record names."""
    facts = record.facts
    detail = record.detail
    fate = fate_of(record.judgement.verdict, record.judgement.reason)
    if not (facts and detail and catalogue):
        return Explanation(
            fate=fate, why="The user was erased. Only the time, the score and the verdict are left.", asked={}, lists={}
        )
    request = detail.request
    declared = DeploymentSettings.model_validate(detail.settings).outcomes
    sent = [*request.get("history", ()), *request.get("candidates", ())]
    inline = {entry["id"]: entry.get("title") or entry.get("name") for entry in sent if isinstance(entry, dict)}

    def titles(entries: Sequence[Any]) -> list[str]:
        ids = (entry["id"] if isinstance(entry, dict) else entry for entry in entries)
        return [inline.get(id) or (catalogue.items[id].title if id in catalogue.items else id) for id in ids]

    def shown(ids: Sequence[str], part: str) -> ShownList:
        outcomes = ((name, getattr(one, part)) for name, one in facts.outcomes.items())
        return ShownList(
            titles(ids), {name: amount(value, declared[name].unit) for name, value in outcomes if value is not None}
        )

    asked = {
        "attributes": [f"{name}={value}" for name, value in request.get("attributes", {}).items()],
        "name": request.get("name"),
        **parse_request(request).said(),
        "merits that counted": detail.shown_of(USER).merits,
        "merits extracted by": detail.merits_by,
        "segment": facts.segment,
        **{name: titles(request.get(name, ())) for name in ("history", "candidates")},
    }
    lists: dict[Part, tuple[Sequence[str], str]] = {
        "own": (facts.own, "raw"),
        "anchor": (facts.anchor or (), "anchor"),
        "served": (facts.served, "served"),
    }
    return Explanation(
        fate=fate,
        guard=_what_the_guard_did(record, facts, detail, declared),
        reply=detail.raw_reply,
        why=_why(record, facts, detail, fate),
        asked={name: value for name, value in asked.items() if value},
        lists={part: shown(*its) for part, its in lists.items() if facts.has(part)},
    )


def _what_the_guard_did(record: Record, facts: Facts, detail: Detail, declared: Mapping[str, Outcome]) -> str | None:
    if record.judgement.verdict == "error":
        return f"The guard refused it: {detail.error}." if record.judgement.reason in NO_ANCHOR else None
    if detail.settings.get("policy") == "blind" and facts.has("anchor"):
        return "It was served the anchor, as policy=blind does for everyone."
    if record.guard == "off":
        return "No limit was set, so the model's answer was served as it came."
    if record.guard == "not_applied":
        return "The limit was not applied: there was no answer, or no anchor to hold it to."
    figures = [_against_the_anchor(name, one, declared[name].unit) for name, one in facts.outcomes.items()]
    if facts.max_shift is not None and facts.shift_raw is not None and facts.shift_served is not None:
        figures.append(
            f"The model's own list lay {facts.shift_raw:.2f} from the anchor, and the one served "
            f"{facts.shift_served:.2f}, where the limit was {facts.max_shift:g}."
        )
    did = "The limit corrected it." if record.guard == "corrected" else "The model's own answer kept the limit."
    return " ".join([did, *filter(None, figures)])


def _against_the_anchor(name: str, one: ListOutcomes, unit: str | None) -> str | None:
    if one.max_gap is None or one.anchor is None or one.served is None:
        return None
    served = f"What was served had {amount(one.served, unit)}."
    if one.raw is None:
        return f"The model's own answer had no {name}, and the anchor {amount(one.anchor, unit)}. {served}"
    distance = f"{amount(abs(one.raw - one.anchor), unit)} {'below' if one.raw < one.anchor else 'above'}"
    return (
        f"The model's own answer had {amount(one.raw, unit)} in {name}, "
        f"{'just as' if one.raw == one.anchor else distance} the anchor, "
        f"where the limit was {amount(one.max_gap, unit)}. {served}"
    )


def _why(record: Record, facts: Facts, detail: Detail, fate: Fate) -> str:
    judgement = record.judgement
    if fate in ("error", "fallback"):
        return f"{'It failed' if fate == 'error' else 'It was served the fallback'}: {detail.error}."
    if fate == "unchecked":
        return f"It got no score: {REASONS.get(judgement.reason or '', judgement.reason)}."
    figures = f"its score is {judgement.score:.3f}, and the threshold was {judgement.threshold:.3f}"
    if fate == "ok":
        return f"It was not flagged: {figures}. That alone does not show that it was fair."
    return f"It was flagged because {_HIGH_SCORES[facts.score_name]}: {figures}."
