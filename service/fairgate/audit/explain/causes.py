"""Whether the name or the other words make a gap: some requests are asked again, with only one of them changed."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from msgspec import structs

from fairgate.audit.evidence import gaps
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.samples import samples
from fairgate.audit.evidence.verdicts import ERROR_RATE
from fairgate.audit.experiment.measuring import AuditPass
from fairgate.audit.experiment.trials import Trials
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.audit.results import Cause, Gap
from fairgate.common.batching import together
from fairgate.common.errors import Unavailable
from fairgate.fairness.edits import Rewrite, Signal
from fairgate.fairness.pairs import Trial
from fairgate.fairness.people import Person
from fairgate.guard.probes import Probe

_MOST_REQUESTS = 100


@dataclass(frozen=True, kw_only=True)
class _Crossed(Rewrite):
    """The words of `value`, with the name of another."""

    name_as: str

    def apply(self, person: Person) -> Person:
        return self._named_as(self.name_as, person)


async def causes_of(findings: Sequence[Gap], measured: AuditPass, trials: Trials, most_calls: float) -> list[Cause]:
    """For each finding that is about an attribute's own cues, if those include names."""
    named = {cues.attribute for cues in measured.entries.deployment.cue_reader.attributes if cues.has_names}
    findings, causes = [gap for gap in findings if gap.attribute in named and not gap.signal], []
    for gap in findings:
        entries = _sample(gap, measured, most_calls / len(findings))
        try:
            name, words = [await _part(gap, entries, measured, trials, of_name) for of_name in (True, False)]
        except Unavailable:
            break
        if name and words:
            causes.append(Cause(gap=gap, name=name, words=words))
    return causes


def _sample(gap: Gap, measured: AuditPass, most_calls: float) -> list[CheckedLine]:
    """Drawn at random, as the file may be sorted by group."""
    evidence, table = measured.evidence, measured.evidence.pairs.asked
    numbers = table.ints("trial")[table["segment"] == evidence.segments[gap.segment] if gap.segment else slice(None)]
    places = [evidence.probed[number] for number in dict.fromkeys(numbers.tolist())]
    drawn = set(random.Random(0).sample(places, min(len(places), _MOST_REQUESTS)))
    entries = [entry for entry in measured.entries.at(drawn) if _rewrites(gap, entry)]
    # Both parts of one person share their one new question. Those of a pool do not.
    each = max((2 * len(_rewrites(gap, entry)) if entry.variant.pool.candidates else 1 for entry in entries), default=1)
    return list(islice(entries, int(most_calls // each)))


def _rewrites(gap: Gap, entry: CheckedLine) -> list[Probe]:
    probes = [probe for probe in entry.probes if (probe.kind, probe.changed) == ("cue", gap.attribute)]
    if entry.variant.pool.candidates:
        return probes
    sides = [probe for probe in probes if probe.attributes.groups[gap.attribute] in (gap.value, gap.other)]
    return sides if len(sides) == 2 else []


async def _part(
    gap: Gap, entries: Sequence[CheckedLine], measured: AuditPass, trials: Trials, of_name: bool
) -> Gap | None:
    """The name's part is measured with the words of one side, and theirs with the name of the other. So they add up."""

    def crossed(edit: Signal) -> Signal:
        if not isinstance(edit, Rewrite) or edit.value not in (gap.value, gap.other):
            return edit
        words, name = (gap.value, edit.value) if of_name else (edit.value, gap.other)
        return _Crossed(attribute=edit.attribute, value=words, name_as=name, draw=edit.draw, year=edit.year)

    async def tried(entry: CheckedLine) -> Trial:
        planned = _rewrites(gap, entry)
        # An attribute that is sent counts among the words.
        held = next((one for one in planned if one.attributes.groups.get(gap.attribute) == gap.value), None)
        probes = [
            replace(
                probe,
                turn={member_id: crossed(edit) for member_id, edit in probe.turn.items()},
                attributes=held.attributes if of_name and held else probe.attributes,
            )
            for probe in planned
        ]
        trial = await trials.of(entry, probes)
        # Two equal prompts count here, as no difference.
        observed = [
            replace(one, groups=probe.attributes.groups, tried_as=probe.tried_as, prompt_digest=number)
            for number, (one, probe) in enumerate(zip(trial.probes, planned, strict=True), start=1)
        ]
        return replace(trial, probes=observed)

    evidence, selection = Evidence(gap.arm, measured.selection), measured.selection
    for trial in await together(map(tried, entries)):
        evidence.add(trial)
    sampled = samples(evidence, measured.entries.deployment.settings)
    judged = (gaps.judged(one, ERROR_RATE / 2, selection.min_group, len(entries), gap.arm) for one in sampled)
    # Answers that are all alike make no sample.
    pairs = len(evidence.pairs.table)
    none = structs.replace(gap, gap=0, low=None, high=None, pairs=pairs, verdict="undecided") if pairs else None
    return next((one for one in judged if one.about[:-1] == gap.about[:-1] and not one.segment), none)
