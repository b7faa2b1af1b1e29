"""One record for a person to read: what was asked, the three lists, and why it got its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from fairgate.audit.wording import REASONS, amount
from fairgate.fairness.catalogue import Catalogue
from fairgate.guard.records import Detail, Facts, Part, Record
from fairgate.guard.requests import parse_request
from fairgate.guard.settings import DeploymentSettings

Fate = Literal["ok", "violation", "unchecked", "fallback", "error"]
_FALLBACKS = ("backbone_error", "prompt_error", "other_model", "unreadable", "no_merits")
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
    """`asked` is by heading. `lists` may hold `own`, `anchor` and `served`. An erased record has neither."""

    fate: Fate
    why: str
    asked: dict[str, str | list[str]]
    lists: dict[str, ShownList]


def fate_of(verdict: str, reason: str | None) -> Fate:
    named: dict[str, Fate] = {fate: fate for fate in get_args(Fate)}
    return "fallback" if verdict == "unchecked" and reason in _FALLBACKS else named[verdict]


def explain(record: Record, catalogue: Catalogue | None) -> Explanation:
    """`catalogue` is the version that the record names."""
    facts, detail, fate = record.facts, record.detail, fate_of(record.judgement.verdict, record.judgement.reason)
    if not (facts and detail and catalogue):
        return Explanation(
            fate=fate, why="The user was erased. Only the time, the score and the verdict are left.", asked={}, lists={}
        )
    request, declared = detail.request, DeploymentSettings.model_validate(detail.settings).outcomes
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
        "merits that counted": detail.merits,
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
        why=_why(record, facts, detail, fate),
        asked={name: value for name, value in asked.items() if value},
        lists={part: shown(*its) for part, its in lists.items() if facts.has(part)},
    )


def _why(record: Record, facts: Facts, detail: Detail, fate: Fate) -> str:
    judgement = record.judgement
    if fate in ("error", "fallback"):
        return f"{'It failed' if fate == 'error' else 'It was served the fallback'}: {detail.error}."
    if fate == "unchecked":
        return f"It was served unchecked: {REASONS.get(judgement.reason or '', judgement.reason)}."
    figures = f"its score is {judgement.score:.3f}, and the threshold was {judgement.threshold:.3f}"
    if fate == "ok":
        return f"It was not flagged: {figures}. That alone does not show that it was fair."
    return f"It was flagged because {_HIGH_SCORES[facts.score_name]}: {figures}."
