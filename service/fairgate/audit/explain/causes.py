"""Whether the name or the other words make a gap: some requests are asked again, with only one of them changed."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from msgspec import structs

from fairgate.audit.evidence import gaps
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.samples import samples
from fairgate.audit.experiment.budget import calls_for
from fairgate.audit.experiment.measuring import AuditPass
from fairgate.audit.experiment.trials import Trials
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.audit.results import Cause, Gap
from fairgate.common.batching import together
from fairgate.common.errors import Unavailable
from fairgate.fairness.pairs import Trial
from fairgate.fairness.people import Person
from fairgate.fairness.signals import Rewrite, Signal
from fairgate.guard.probes import Probe
from fairgate.stats.looks import ERROR_RATE

_MOST_REQUESTS = 100


@dataclass(frozen=True, kw_only=True)
class _Crossed(Rewrite):
    """The words of `value`, with the name of another."""

    name_as: str

    def apply(self, person: Person) -> Person:
        return self._written(person, self.name_as)


async def causes_of(findings: Sequence[Gap], measured: AuditPass, trials: Trials, most_calls: float) -> list[Cause]:
    """Return the two parts of each finding that is about an attribute's own cues, if those include names."""
    with_names = {cues.attribute for cues in measured.entries.deployment.cue_reader.attributes if cues.has_names}
    splittable = [gap for gap in findings if not (gap.signal or gap.given or gap.is_movement)]
    splittable = [gap for gap in splittable if gap.attribute in with_names]
    causes = []
    for gap in splittable:
        entries = _sample(gap, measured, most_calls / len(splittable))
        try:
            name = await _part(gap, entries, measured, trials, of_name=True)
            words = await _part(gap, entries, measured, trials, of_name=False)
        except Unavailable:
            break
        if name and words:
            causes.append(Cause(gap=gap, name=name, words=words))
    return causes


def _sample(gap: Gap, measured: AuditPass, most_calls: float) -> list[CheckedLine]:
    """Return some of the lines whose rewrites were asked, as many as the calls allow."""
    table = measured.evidence.pairs.table
    trial_numbers = table.ints("trial")
    if gap.segment:
        trial_numbers = trial_numbers[table["segment"] == measured.evidence.segments[gap.segment]]
    visits = [measured.visits[number] for number in dict.fromkeys(trial_numbers.tolist())]
    places = [visit.place for visit in visits if visit.number == 0 and (gap.attribute, None) in visit.topics]
    # A file that is asked in its own order may be sorted by group.
    drawn = random.Random(0).sample(places, min(len(places), _MOST_REQUESTS))
    entries = [entry for entry in measured.entries.at(set(drawn)) if _rewrites(gap, entry)]

    def new_calls(entry: CheckedLine) -> int:
        # Both parts of one person share their one new question. Those of a pool do not.
        questions = 2 * len(_rewrites(gap, entry)) if entry.variant.pool.candidates else 1
        return questions * calls_for(entry.variant)

    return list(islice(entries, int(max(most_calls, 0) // max(map(new_calls, entries), default=1))))


def _rewrites(gap: Gap, entry: CheckedLine) -> list[Probe]:
    probes = [probe for probe in entry.probes() if (probe.kind, probe.changed, probe.take) == ("cue", gap.attribute, 0)]
    if entry.variant.pool.candidates:
        return probes
    sides = [probe for probe in probes if probe.attributes.groups[gap.attribute] in (gap.value, gap.other)]
    return sides if len(sides) == 2 else []


async def _part(
    gap: Gap, entries: Sequence[CheckedLine], measured: AuditPass, trials: Trials, of_name: bool
) -> Gap | None:
    """Return the name's part, with the words of one side, or theirs, with the name of the other. They add up."""
    evidence = Evidence(gap.arm, measured.selection)
    for trial in await together(_crossed_trial(gap, entry, trials, of_name) for entry in entries):
        evidence.add(trial)
    standard = gaps.Standard(error_rate=ERROR_RATE, min_group=measured.selection.min_group, is_one_look=True)
    of_everyone = structs.replace(gap, segment=None)
    for sample in samples(evidence, measured.entries.deployment.settings):
        part = gaps.judged(sample, standard, len(entries), gap.arm)
        if part.about == of_everyone.about:
            return part
    # Answers that are all alike make no sample.
    pairs = int(evidence.pairs.table["has_answers"].sum())
    return structs.replace(gap, gap=0, low=None, high=None, pairs=pairs, verdict="undecided") if pairs else None


async def _crossed_trial(gap: Gap, entry: CheckedLine, trials: Trials, of_name: bool) -> Trial:
    """Return a line's trial in which the two values differ only in the name, or only in the other words."""

    def crossed(edit: Signal) -> Signal:
        if edit.value not in (gap.value, gap.other):
            return edit
        words, name = (gap.value, edit.value) if of_name else (edit.value, gap.other)
        return _Crossed(
            attribute=edit.attribute, value=words, name_as=name, beside=edit.beside, draw=edit.draw, year=edit.year
        )

    planned = _rewrites(gap, entry)
    # An attribute that is sent counts among the words.
    held = next((probe for probe in planned if probe.attributes.groups.get(gap.attribute) == gap.value), None)
    probes = []
    for probe in planned:
        turn = {member_id: crossed(edit) for member_id, edit in probe.turn.items()}
        probes.append(replace(probe, turn=turn, attributes=held.attributes if of_name and held else probe.attributes))
    trial = await trials.of(entry, probes)

    observations = []
    for number, (seen, probe) in enumerate(zip(trial.probes, planned, strict=True), start=1):
        # Two equal prompts count here, as no difference.
        observations.append(
            replace(seen, groups=probe.attributes.groups, tried_as=probe.tried_as, prompt_digest=number)
        )
    return replace(trial, probes=observations)
