"""From cases to stored examples, and from those to thresholds."""

from collections.abc import Iterable, Sequence
from time import time

import numpy as np
from msgspec.structs import replace

from fairgate.facter.calibrations import Example, Examples, Summary, Threshold
from fairgate.facter.scores import NEEDS, SCORES
from fairgate.facter.scores.context import compared_items
from fairgate.facter.scores.paper import HISTORY_TITLES
from fairgate.fairness import Case, Item, conformal_threshold
from fairgate.fairness.attributes import AttributeSchema, common_values
from fairgate.fairness.scoring import least_examples
from fairgate.guard.made_with import MadeWith
from fairgate.guard.records.formats import StoredItem
from fairgate.guard.requests.bodies import Request
from fairgate.guard.settings import DeploymentSettings


def examples_of(pairs: Iterable[tuple[Request, Case]]) -> Examples:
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
    blank = StoredItem(id="", title="", features=(), vector=memoryview(b""))
    return Examples([item if number in used else blank for number, item in enumerate(examples.items)], rows)


def fit(
    examples: Examples, made_with: MadeWith, settings: DeploymentSettings, alpha: float
) -> tuple[Summary, Examples]:
    """A threshold for each score that enough of the examples allow, and that they have vectors for."""
    schema = AttributeSchema(settings.attributes, {})
    users = [(row.user_id, schema.read(row.attributes)) for row in examples.rows]
    rows = [replace(row, groups=attributes.groups) for row, (_, attributes) in zip(examples.rows, users, strict=True)]
    examples = Examples(examples.items, rows)
    cases = examples.cases()
    thresholds = {}
    warnings = []
    for name, score in SCORES.items():
        if not all(item.vector.size for case in cases for item in compared_items(case, [NEEDS[name]], HISTORY_TITLES)):
            continue
        scores = score(cases, settings.score_parameters()).calibration_scores()
        if len(scores) >= least_examples(alpha):
            thresholds[name] = Threshold(
                value=conformal_threshold(scores, alpha), spread=float(np.std(scores)), examples=len(scores)
            )
            warnings += _degenerate(name, thresholds[name])
    declared = {name: one.model_dump(include={"values", "bins"}) for name, one in settings.attributes.items()}
    parameters = settings.score_parameters()
    common = common_values(users)
    summary = Summary(
        created_at=time(),
        made_with=made_with,
        alpha=alpha,
        parameters=parameters,
        attributes=declared,
        common_values=common,
        examples=len(cases),
        thresholds=thresholds,
        warnings=warnings,
    )
    return summary, examples


def too_few(settings: DeploymentSettings, alpha: float) -> str:
    needed = f"at least {least_examples(alpha)} examples with {NEEDS[settings.score].examples}"
    return f"at alpha={alpha}, score={settings.score} needs {needed}"


def _degenerate(name: str, threshold: Threshold) -> list[str]:
    if NEEDS[name].anchor and threshold.value >= 1 - 1e-9:
        return [
            f"{name}: irrelevant facts already replace whole lists, so nothing can be flagged; lower the temperature"
        ]
    if threshold.spread < 1e-9:
        return [f"{name}: all calibration scores are equal, so the threshold says little"]
    return []
