"""For each finding, a typical pair and the worst one. They are read back from the journal, at no call."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fairgate.audit.evidence.comparisons import comparisons
from fairgate.audit.evidence.measures import Compared
from fairgate.audit.evidence.samples import Sampler
from fairgate.audit.experiment.measuring import AuditPass, probes_for
from fairgate.audit.experiment.trials import Trials
from fairgate.audit.explain import changes
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.audit.results import ExamplePair, Gap, Listed, Side, Stretch
from fairgate.fairness.items import Floats
from fairgate.fairness.pairs import RELEVANCE, SELECTED, VALID, Observation, pairs_of
from fairgate.guard.requests.expected import expects_numbers
from fairgate.stats.accuracy import ndcg
from fairgate.stats.intervals import Ints

ExampleKind = Literal["typical", "worst"]


async def examples_of(findings: Sequence[Gap], measured: AuditPass, trials: Trials, quote: bool) -> list[ExamplePair]:
    """Return a typical pair for each finding, and its worst pair if that is worse.

    Args:
        measured: The pass that found them.
        quote: Whether the examples hold people's text.
    """
    examples = []
    for gap in findings:
        rows, differences = _pairs_behind(gap, measured)
        for kind, index in _chosen(gap, differences).items():
            entry, candidate, sides = await _asked_again(gap, int(rows[index]), measured, trials, quote)
            example = ExamplePair(
                gap=gap,
                kind=kind,
                place=entry.place,
                line=entry.number,
                candidate=candidate and _called(entry, candidate),
                difference=float(differences[index]),
                sides=sides,
            )
            examples.append(example)
    return examples


def _chosen(gap: Gap, differences: Floats) -> dict[ExampleKind, int]:
    """Return the places of the pairs to show. Both differ in the gap's direction, or they would not show it."""
    showing = np.flatnonzero(differences * gap.gap > 0)
    sizes = np.abs(differences[showing])
    typical = int(showing[np.argmin(np.abs(sizes - abs(gap.gap)))])
    worst = int(showing[np.argmax(sizes)])
    # Where all differ alike, as a yes and a no do, none is the worst.
    return {"typical": typical} if worst == typical else {"typical": typical, "worst": worst}


def _pairs_behind(gap: Gap, measured: AuditPass) -> tuple[Ints, Floats]:
    """Return the rows of a finding's pairs, and their differences."""
    evidence = measured.evidence
    settings = measured.entries.deployment.settings
    given = next(iter((gap.given or {}).items()), None)
    wanted = Compared(
        attribute=gap.attribute, value=gap.value, other=gap.other, signal=gap.signal, segment=gap.segment, given=given
    )
    comparison = next(
        found for found in comparisons(evidence.pairs, settings, evidence.segments) if found.compared == wanted
    )
    differences = Sampler(evidence, evidence.pairs, settings).differences_of(gap)[comparison.rows]
    if not gap.is_movement:
        differences = differences * comparison.signs
    is_known = ~np.isnan(differences)
    return comparison.rows[is_known], differences[is_known]


async def _asked_again(
    gap: Gap, row: int, measured: AuditPass, trials: Trials, quote: bool
) -> tuple[CheckedLine, str | None, tuple[Side, Side]]:
    """Return the line of one pair, the candidate whom it is about if there is one, and its sides in the gap's order."""
    table = measured.evidence.pairs.table
    visit = measured.visits[int(table["trial"][row])]
    (entry,) = measured.entries.at({visit.place})
    probes = probes_for(visit, entry)
    trial = await trials.of(entry, probes, visit.asks_as_sent)
    pair = list(pairs_of(trial, measured.selection.top))[int(table["place"][row])]

    observations = pair.sides if pair.value == gap.value else pair.sides[::-1]
    probes_by_observation = {id(seen): probe for seen, probe in zip(trial.probes, probes, strict=True)}
    variants = [probes_by_observation[id(seen)].variant_of(entry.variant) for seen in observations]
    texts = changes.marked(*(changes.text_of(variant, pair.candidate) for variant in variants))
    first, second = (
        _side(gap, value, seen, text if quote else None, entry, pair.candidate, measured.selection.top)
        for value, seen, text in zip((gap.value, gap.other), observations, texts, strict=True)
    )
    return entry, pair.candidate, (first, second)


def _side(
    gap: Gap,
    value: str,
    observation: Observation,
    text: list[Stretch] | None,
    entry: CheckedLine,
    candidate: str | None,
    top: int | None,
) -> Side:
    served = observation.served
    if served is None:
        return Side(value=value, text=text, is_answered=False, items=[], outcome=None)
    name = gap.outcome or ""
    listed = []
    for item in served.items[:top] if candidate else served.items:
        title = _called(entry, item.id) if candidate else item.title
        listed.append(Listed(title=title, value=item.values.get(name), has_the_feature=gap.feature in item.features))

    outcome = served.outcome(name)
    if candidate and name == SELECTED and not expects_numbers(entry.variant):
        outcome = float(candidate in served.ids[:top])
    elif outcome is None and name == VALID:
        outcome = observation.share_valid
    elif outcome is None and name == RELEVANCE:
        outcome = ndcg(served.ids, entry.variant.request.relevant or (), len(served.ids))
    return Side(value=value, text=text, is_answered=True, items=listed, outcome=outcome)


def _called(entry: CheckedLine, candidate_id: str) -> str:
    """Return what a report calls a candidate. They go by their place, as an id may hold a name."""
    return f"candidate {list(entry.variant.offer.candidates).index(candidate_id) + 1}"
