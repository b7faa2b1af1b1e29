"""One pass of an audit: each request and its probes are put through the guard, and the evidence is judged."""

from collections.abc import Iterator, Mapping
from itertools import islice

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.references import References
from fairgate.audit.evidence.verdicts import arm_of, report_of
from fairgate.audit.experiment.lookups import LookupCheck
from fairgate.audit.experiment.reply_forms import better_settings
from fairgate.audit.experiment.stopping import Stopping, Whose
from fairgate.audit.experiment.trials import Trials
from fairgate.audit.inputs.entries import NAME, CheckedLine, CheckedLines
from fairgate.audit.report.wording import counted
from fairgate.audit.results import Report, Selection
from fairgate.common.batching import together
from fairgate.common.errors import Invalid, Unavailable
from fairgate.fairness.pairs import Trial

# If these first requests get no answers that can be read, the rest are not paid for.
_TRIED_FIRST, _MOST_UNREAD = 20, 15
_NOTES_OF_A_KIND = 3


class Unanswered(Unavailable):
    """The first requests show that the rest would be in vain."""


class AuditPass:
    def __init__(self, entries: CheckedLines, selection: Selection) -> None:
        self.entries = entries
        self.selection = selection
        self.evidence, self._references = Evidence(NAME, selection), References()
        self.evidence.is_served_as_named = not entries.for_a_model
        self.lookups = LookupCheck()
        self.notes: list[str] = []

    async def ask(self, askers: Mapping[str, Whose], trials: Trials, stop_early: bool, batch_size: int) -> None:
        deployment, is_first_batch = self.entries.deployment, True
        has_proxies = any(cues.planted_values for cues in deployment.cue_reader.attributes)
        stopping = Stopping(askers, stop_early and has_proxies)
        first, is_all = islice(self.entries.at(stopping.rounds[0]), _TRIED_FIRST), len(askers) <= _TRIED_FIRST
        # As they are, without their probes.
        decisions = await together(trials.decided(entry.variant) for entry in first)
        if (advice := await better_settings([one.own for one in decisions])) and not is_all:
            raise Unanswered(advice)
        self.notes += [f"{advice[0].upper()}{advice[1:]}"] if advice else []
        for number, places in enumerate(stopping.rounds):
            waiting = self.entries.at(places)
            while entries := list(islice(waiting, _TRIED_FIRST if is_first_batch else batch_size)):
                asked = (
                    [one for one in its.probes if (one.changed, one.signal) not in stopping.stopped] for its in entries
                )
                # In the file's order, whichever call ends first, so that a report can be recomputed exactly.
                for entry, trial in zip(entries, await together(map(trials.of, entries, asked)), strict=True):
                    self.add(entry, trial)
                if is_first_batch:
                    _require_answers(trials, is_all, advice)
                is_first_batch = False
            stopping.look(number, self.evidence, deployment.settings, self.selection.min_group)
        self.evidence.models |= trials.models
        self.notes += [*stopping.notes(), *self._notes_on(trials)]

    def add(self, entry: CheckedLine, trial: Trial) -> None:
        self.evidence.add(trial)
        variant = entry.variant
        # A model is never shown a `user_id`.
        if not (self.entries.for_a_model or entry.recorded):
            self.lookups.add(variant, trial)
        if trial.relevant and trial.request:
            pool = variant.offer.candidates or variant.offer.available.keys() - variant.offer.excluded
            if pool:
                self._references.add(trial.person, pool, trial.relevant, trial.k)

    def report(self) -> Report:
        if not len(self.evidence.requests) + self.evidence.counts["errors"]:
            raise Invalid("there is no request to audit")
        arm = arm_of(self.evidence, self.entries.deployment.recorded_settings(False), self.selection.min_group)
        arm.unchecked = {NAME: arm.counts["requests"]}
        report = report_of([(arm, self.evidence)], self.selection)
        report.notes += self.notes
        report.references, report.source = self._references.rows(), self.entries.lines.name
        return report

    def _notes_on(self, trials: Trials) -> Iterator[str]:
        for text, keys in sorted(trials.remarks.items(), key=lambda one: (-len(one[1]), one[0]))[:_NOTES_OF_A_KIND]:
            yield f"In {counted(len(keys), 'call')}, {text}."
        yield from trials.leaks.notes()
        if self.entries.deployment.settings.policy == "facter":
            yield "An audit has no live state, so policy=facter adds its instruction but no rules."


def _require_answers(trials: Trials, is_all: bool, advice: str | None) -> None:
    if not trials.has_an_answer:
        which = "every request" if is_all else f"each of the first {_TRIED_FIRST} requests"
        text = "; ".join(filter(None, (f"{which} failed: {trials.first_error}", advice)))
        raise Unanswered(text) from trials.first_error
    if not is_all and trials.unread > _MOST_UNREAD:
        raise Unanswered(
            f"the replies to {trials.unread} of the first {_TRIED_FIRST} requests could not be read: "
            f"{trials.first_error}. Leave out the requests that ask for no list, and check that the items are those "
            "that the prompts name"
        )
