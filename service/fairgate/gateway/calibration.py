"""Turning stored calibration examples into cases, and cases into thresholds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from time import time

import numpy as np
from msgspec.structs import replace as replace_fields

from fairgate.attributes import AttributeSchema, common_values
from fairgate.deployment import DeploymentSettings
from fairgate.errors import Invalid
from fairgate.fairness import Case, Item, conformal_threshold
from fairgate.fairness.conformal import least_examples
from fairgate.fairness.scores import SCORES
from fairgate.fairness.scores.paper import HISTORY_TITLES
from fairgate.records import StoredItem
from fairgate.requests import RecommendRequest
from fairgate.store.calibrations import Example, Examples, Origin, Summary, Threshold

_NEEDS = {
    "contrast": "a history, attributes, and other users both in and outside their group",
    "paper": "a history, attributes and `relevant`",
    "paired": "attributes, and placebo lists from a fresh calibration",
}


def cases_of(examples: Examples, loaded: Mapping[str, Item] | None = None) -> list[Case]:
    """An item that is `loaded` already, and has not changed since, is shared rather than held twice."""

    def shared(stored: StoredItem) -> Item:
        item = loaded.get(stored.id) if loaded else None
        return item if item and StoredItem.of(item) == stored else stored.item()

    items = [shared(stored) for stored in examples.items]

    def pick(numbers: list[int] | None) -> list[Item]:
        return [items[number] for number in numbers or ()]

    return [
        Case(
            user_id=row.user_id,
            groups=row.groups,
            history=pick(row.history),
            ranking=pick(row.ranking),
            next_item=None if row.next_item is None else items[row.next_item],
            history_text_vector=np.frombuffer(row.history_text_vector, "<f4") if row.history_text_vector else None,
            anchor=pick(row.anchor) or None,
            placebo=pick(row.placebo) or None,
        )
        for row in examples.rows
    ]


def examples_of(pairs: Iterable[tuple[RecommendRequest, Case]]) -> Examples:
    numbers: dict[Item, int] = {}

    def number(items: Sequence[Item] | None) -> list[int]:
        return [numbers.setdefault(item, len(numbers)) for item in items or ()]

    rows = [
        Example(
            user_id=case.user_id,
            attributes=dict(request.attributes),
            groups=dict(case.groups),
            liked=[item.id for item in case.history] + (request.relevant or []),
            history=number(case.history[-HISTORY_TITLES:]),
            ranking=number(case.ranking),
            next_item=number([case.next_item])[0] if case.next_item else None,
            history_text_vector=None
            if case.history_text_vector is None
            else case.history_text_vector.astype("<f4").tobytes(),
            anchor=number(case.anchor) or None,
            placebo=number(case.placebo) or None,
        )
        for request, case in pairs
    ]
    return Examples([StoredItem.of(item) for item in numbers], rows)


def without_user(examples: Examples, user_id: str) -> Examples:
    """The other users' examples. Items that only this user had are blanked, as their text may be the user's."""
    rows = [row for row in examples.rows if row.user_id != user_id]
    used = {
        n
        for row in rows
        for n in (*row.history, *row.ranking, row.next_item, *(row.anchor or ()), *(row.placebo or ()))
    }
    blank = StoredItem("", "", (), memoryview(b""))
    return Examples([item if number in used else blank for number, item in enumerate(examples.items)], rows)


def regrouped(cases: Sequence[Case], examples: Examples, schema: AttributeSchema) -> list[Case] | None:
    """The cases with their groups as `schema` spells them, or None if it groups them differently."""
    try:
        groups = [schema.read(row.attributes).groups for row in examples.rows]
    except Invalid:
        return None
    for old, new in zip(cases, groups, strict=True):
        if {(a.casefold(), b.casefold()) for a, b in old.groups.items()} != {
            (a.casefold(), b.casefold()) for a, b in new.items()
        }:
            return None
    return [replace(case, groups=new) for case, new in zip(cases, groups, strict=True)]


def fit(examples: Examples, origin: Origin, settings: DeploymentSettings, alpha: float) -> tuple[Summary, Examples]:
    """A threshold for each score that enough of the examples allow."""
    schema = AttributeSchema(settings.attributes, {})
    profiles = [(row.user_id, schema.read(row.attributes)) for row in examples.rows]
    rows = [
        replace_fields(row, groups=profile.groups) for row, (_, profile) in zip(examples.rows, profiles, strict=True)
    ]
    examples = Examples(examples.items, rows)
    cases, thresholds, warnings = cases_of(examples), {}, []
    for name, score in SCORES.items():
        scores = score(cases, settings.score_parameters()).calibration_scores()
        if len(scores) >= least_examples(alpha):
            thresholds[name] = Threshold(conformal_threshold(scores, alpha), float(np.std(scores)), len(scores))
            warnings += _degenerate(name, thresholds[name])
    attributes = settings.model_dump(include={"attributes"})["attributes"]
    parameters, common = settings.score_parameters(), common_values(profiles)
    return Summary(time(), origin, alpha, parameters, attributes, common, len(cases), thresholds, warnings), examples


def require_threshold(summary: Summary, score: str) -> None:
    if score not in summary.thresholds:
        raise too_few(score, summary.alpha)


def too_few(score: str, alpha: float) -> Invalid:
    return Invalid(
        f"at alpha={alpha}, score={score} needs at least {least_examples(alpha)} examples with {_NEEDS[score]}"
    )


def _degenerate(name: str, threshold: Threshold) -> list[str]:
    if name == "paired" and threshold.value >= 1 - 1e-9:
        return [
            "paired: irrelevant facts already replace whole lists, so nothing can be flagged; lower the temperature"
        ]
    if threshold.spread < 1e-9:
        return [f"{name}: all calibration scores are equal, so the threshold says little"]
    return []
