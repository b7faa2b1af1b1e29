"""Each request's variants with their changes marked, as an audit would ask them. No model is asked."""

from collections.abc import Iterator

from fairgate.audit.explain import changes
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.fairness.coverage import EXPLANATIONS
from fairgate.fairness.pairs import ORDER
from fairgate.guard.extracting import texts_to_extract_from
from fairgate.guard.probes import Probe
from fairgate.guard.requests.variants import Variant


def shown(entry: CheckedLine) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Yield headings, each with its text in steps: what was there before, and what is there now."""
    variant = entry.variant
    sent = changes.text_of(variant)
    yield f"{entry.place}, as it was sent", [(sent, sent)]
    if entry.recorded:
        yield f"Not varied: {EXPLANATIONS['recorded']}", []
        return
    yield from ((f"Not varied: {line}", []) for line in _not_varied(variant))
    for probe in sorted(entry.probes(), key=lambda probe: (probe.signal or "", probe.take, _heading(probe))):
        text = changes.text_of(probe.variant_of(variant))
        yield _heading(probe), [] if probe.kind == ORDER else changes.differences(sent, text)
    if not variant.settings.needs_anchor:
        return
    if texts_to_extract_from(variant):
        yield "The anchor is made of the merits that a model extracts from the masked text", []
    elif variant.anchor.obstacle:
        yield f"No anchor: {variant.anchor.obstacle}", []
    else:
        yield "The anchor", changes.differences(sent, changes.text_of(variant.anchor))


def _not_varied(variant: Variant) -> Iterator[str]:
    if not variant.attribute_names:
        yield "no attribute is declared or sent"
    by_whose = {f" of {member_id}": coverage for member_id, coverage in variant.coverage.candidates.items()}
    for whose, coverage in (by_whose or {"": variant.coverage}).items():
        for name in variant.attribute_names:
            if name not in coverage.varied or name in coverage.not_varied:
                yield f"{name}{whose}, as {EXPLANATIONS[coverage.not_varied.get(name, 'no_cue')]}"


def _heading(probe: Probe) -> str:
    if probe.kind == ORDER:
        return "The candidates in reverse order"
    if probe.tried_as:
        values = ", ".join(f"{member_id} as {value}" for member_id, value in sorted(probe.tried_as.items()))
        heading = f"{probe.changed} with {values}"
    else:
        heading = f"As {probe.changed}={probe.attributes.groups[probe.changed or '']}"
    if probe.signal:
        heading += f", by {probe.signal}"
    elif probe.kind == "field":
        heading += ", in `attributes` alone"
    if probe.take:
        heading += ", beside the other name" if probe.signal else ", again in other words"
    return heading
