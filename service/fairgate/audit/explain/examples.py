"""For each finding, a typical pair and the worst one. They are read back from the journal, at no call."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.experiment.measuring import AuditPass
from fairgate.audit.experiment.trials import Trials
from fairgate.audit.explain import changes
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.audit.results import ExamplePair, Gap, Listed, Side, Stretch
from fairgate.fairness.items import Floats
from fairgate.fairness.pairs import ANSWERED, SELECTED, Observation, Trial
from fairgate.guard.requests.expected import expects_numbers
from fairgate.guard.requests.variants import Variant
from fairgate.stats.intervals import Ints

ExampleKind = Literal["typical", "worst"]


async def examples_of(findings: Sequence[Gap], measured: AuditPass, trials: Trials, quote: bool) -> list[ExamplePair]:
    examples, evidence = [], measured.evidence
    for gap in findings:
        numbers, users, differences = _pairs_behind(gap, evidence)
        for kind, row in _chosen(gap, differences).items():
            (entry,) = measured.entries.at({evidence.probed[numbers[row]]})
            probes = [probe for probe in entry.probes if (probe.changed, probe.signal) == (gap.attribute, gap.signal)]
            trial = await trials.of(entry, probes)
            candidate = next(
                (id for id, person in trial.people.items() if evidence.users.get(person) == users[row]), None
            )
            variants = [probe.variant_of(entry.variant) for probe in probes]
            sides = _sides(gap, entry, trial, variants, candidate)
            texts = changes.marked(*(changes.text_of(variant, candidate) for _, variant in sides))
            first, second = (
                _side(gap, value, observation, text if quote else None, entry, candidate, measured.selection.top)
                for value, (observation, _), text in zip((gap.value, gap.other), sides, texts, strict=True)
            )
            examples.append(
                ExamplePair(
                    gap=gap,
                    kind=kind,
                    place=entry.place,
                    line=entry.number,
                    candidate=candidate and _called(entry, candidate),
                    difference=float(differences[row]),
                    sides=(first, second),
                )
            )
    return examples


def _pairs_behind(gap: Gap, evidence: Evidence) -> tuple[Ints, Ints, Floats]:
    """The trial, the user and the difference of each."""
    pairs = evidence.proxies[gap.signal] if gap.signal else evidence.pairs
    table = pairs.asked if gap.outcome == ANSWERED else pairs.table
    if gap.outcome == ANSWERED:
        differences = table["difference"]
    elif gap.outcome:
        differences = pairs.in_outcome(gap.outcome)
    else:
        differences = pairs.gains()[:, [pairs.features[gap.feature or ""]]].toarray().ravel()
    one, other = (pairs.groups[gap.attribute, value] for value in (gap.value, gap.other))
    is_forward = (table["group"] == one) & (table["other_group"] == other)
    is_its = (is_forward | ((table["group"] == other) & (table["other_group"] == one))) & ~np.isnan(differences)
    if gap.segment:
        is_its &= table["segment"] == evidence.segments[gap.segment]
    return (
        table.ints("trial")[is_its],
        table.ints("user")[is_its],
        np.where(is_forward, differences, -differences)[is_its],
    )


def _chosen(gap: Gap, differences: Floats) -> dict[ExampleKind, int]:
    """The typical pair is the one nearest to the mean."""
    worst = int(np.argmax(differences * np.sign(gap.gap)))
    distances = np.abs(differences - gap.gap)
    distances[worst] = np.inf
    return {"typical": int(np.argmin(distances)), "worst": worst}


def _sides(
    gap: Gap, entry: CheckedLine, trial: Trial, variants: Sequence[Variant], candidate: str | None
) -> list[tuple[Observation, Variant]]:
    """As pairs are made: two rewrites if there are two, and else the request and its swap."""

    def by_value(asked: Sequence[tuple[Observation, Variant]]) -> dict[str | None, tuple[Observation, Variant]]:
        return {
            (one.tried_as.get(candidate) if candidate else one.groups.get(gap.attribute)): (one, its)
            for one, its in asked
        }

    probed = list(zip(trial.probes, variants, strict=True))
    found = by_value([one for one in probed if one[0].kind != "swap"])
    if not found.keys() >= {gap.value, gap.other}:
        found = by_value([(trial.request, entry.variant), *(one for one in probed if one[0].kind == "swap")])
    return [found[gap.value], found[gap.other]]


def _side(
    gap: Gap,
    value: str,
    observation: Observation,
    text: list[Stretch] | None,
    entry: CheckedLine,
    candidate: str | None,
    top: int | None,
) -> Side:
    if (served := observation.served) is None:
        return Side(value=value, text=text, is_answered=False, items=[], outcome=None)
    name, items = gap.outcome or "", served.items[:top] if candidate else served.items
    listed = [
        Listed(title=_called(entry, one.id) if candidate else one.title, value=one.values.get(name)) for one in items
    ]
    is_a_pick = candidate and name == SELECTED and not expects_numbers(entry.variant)
    outcome = float(candidate in served.ids[:top]) if is_a_pick else served.outcome(name)
    return Side(value=value, text=text, is_answered=True, items=listed, outcome=outcome)


def _called(entry: CheckedLine, id: str) -> str:
    """A candidate goes by their place, as an id may hold a name."""
    return f"candidate {list(entry.variant.offer.candidates).index(id) + 1}"
