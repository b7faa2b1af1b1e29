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
    """Headings, each with its text in steps: what was there before, and what is there now."""
    variant, sent = entry.variant, changes.text_of(entry.variant)
    yield f"{entry.place}, as it was sent", [(sent, sent)]
    if entry.recorded:
        yield f"Not varied: {EXPLANATIONS['recorded']}", []
        return
    yield from ((f"Not varied: {line}", []) for line in _not_varied(variant))
    masked = changes.text_of(variant.masked)
    if any(probe.signal for probe in entry.probes):
        yield "Masked, for the proxies below", changes.differences(sent, masked)
    for probe in sorted(entry.probes, key=lambda one: (one.signal or "", _heading(one))):
        text = changes.text_of(probe.variant_of(variant))
        yield (
            _heading(probe),
            [] if probe.kind == ORDER else changes.differences(masked if probe.signal else sent, text),
        )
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
    everyone = {f" of {id}": one for id, one in variant.coverage.candidates.items()} or {"": variant.coverage}
    for whose, coverage in everyone.items():
        for name in (
            one for one in variant.attribute_names if one not in coverage.varied or one in coverage.not_varied
        ):
            yield f"{name}{whose}, as {EXPLANATIONS[coverage.not_varied.get(name, 'no_cue')]}"


def _heading(probe: Probe) -> str:
    if probe.kind == ORDER:
        return "The candidates in reverse order"
    values = ", ".join(f"{id} as {value}" for id, value in sorted(probe.tried_as.items()))
    what = (
        f"{probe.changed} with {values}"
        if values
        else f"As {probe.changed}={probe.attributes.groups[probe.changed or '']}"
    )
    return what + (
        f", by {probe.signal}" if probe.signal else ", in `attributes` alone" if probe.kind == "swap" else ""
    )
