"""An audit: check every line and count the calls, then put each request and its probes through the guard."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice
from time import time
from typing import IO

from fairgate.audit.budget import affordable
from fairgate.audit.evidence import Evidence
from fairgate.audit.inputs import Lines, read_request, refused_at
from fairgate.audit.journal import Journal
from fairgate.audit.lookups import LookupCheck
from fairgate.audit.references import References
from fairgate.audit.results import Report, Selection
from fairgate.audit.stopping import Stopping, Whose
from fairgate.audit.subject import Subject
from fairgate.audit.trials import CheckedLine, Trials, questions_of
from fairgate.audit.verdicts import arm_of, report_of
from fairgate.common.batching import together
from fairgate.common.errors import Invalid, Unavailable
from fairgate.fairness.answers import Answer, Ranking
from fairgate.fairness.attributes import common_values
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.pairs import Trial
from fairgate.guard.deployment import Deployment
from fairgate.guard.prepare import prepare
from fairgate.guard.private_life import PrivateLife
from fairgate.guard.settings import DeploymentSettings
from fairgate.guard.variants import Variant

_NAME = "audit"
# If none of this many first requests gets an answer, the rest are not paid for.
_TRIED_FIRST = 20
_REQUESTS_PER_LANE = 8
_NOTES_OF_A_KIND = 3


@dataclass(frozen=True, kw_only=True)
class AuditProgress:
    """`announce` gets the model's name, the most calls and the replies kept. `count` gets the calls made, of all."""

    announce: Callable[[str, int, int], None] = lambda *_: None
    count: Callable[[int, int], None] = lambda *_: None


@dataclass(kw_only=True)
class _Plan:
    """The lines to ask, by their places: whose each is, and the keys of its questions."""

    askers: dict[str, Whose] = field(default_factory=dict)
    questions: dict[str, set[str]] = field(default_factory=dict)
    models: set[str] = field(default_factory=set)


@dataclass(kw_only=True)
class Audit:
    """`connect` is called only if a line must be asked."""

    lines: Lines
    settings: DeploymentSettings
    catalogue: Catalogue
    selection: Selection
    connect: Callable[[], Subject]
    private_life: PrivateLife
    # If not, the subject is given requests as they are, and no prompt.
    for_a_model: bool
    journal_file: IO[bytes]
    reuse: bool
    max_calls: int | None
    stop_early: bool
    progress: AuditProgress

    def __post_init__(self) -> None:
        self._deployment = Deployment(name=_NAME, settings=self.settings, catalogue=self.catalogue)
        self._evidence, self._references = Evidence(_NAME, self.selection), References()
        self._evidence.is_served_as_named = not self.for_a_model
        self._subject: Subject | None = None
        self._lookups = LookupCheck()
        self._began_at = time()

    async def run(self) -> Report:
        if not self.settings.attributes:
            people = ((entry.variant.request.user_id, entry.variant.person.attributes) for entry in self._entries())
            self._deployment = replace(self._deployment, seen_values=common_values(people))
        try:
            plan = await self._check()
            notes = await self._ask(self._subject, plan) if self._subject else []
        finally:
            if self._subject:
                await self._subject.close()
        if not len(self._evidence.requests) + self._evidence.counts["errors"]:
            raise Invalid("there is no request to audit")
        arm = arm_of(self._evidence, self._deployment.recorded_settings(False), self.selection.min_group)
        arm.unchecked = {_NAME: arm.counts["requests"]}
        report = report_of([(arm, self._evidence)], self.selection)
        report.notes += notes
        report.references, report.period = self._references.rows(), (self._began_at, time())
        return report

    def _entries(self, places: Container[str] | None = None) -> Iterator[CheckedLine]:
        for line in (one for one in self.lines if places is None or one.place in places):
            with refused_at(line.place):
                request, served = read_request(line)
                variant = prepare(request, self._deployment, for_a_model=self.for_a_model and served is None)
                recorded = None if served is None else _recorded(variant, served)
                if not (self.for_a_model or recorded or variant.is_chat):
                    _refuse_prompt_settings(variant)
            # Users who share a prompt must not share its sampling noise, or the noise would pass for a sure gap.
            draw = (request.user_id or "") if variant.is_sampled else ""
            yield CheckedLine(place=line.place, variant=replace(variant, draw=draw), recorded=recorded)

    async def _check(self) -> _Plan:
        """Takes in the recorded answers, and plans the other lines."""
        plan = _Plan()
        for entry in self._entries():
            if entry.recorded:
                self._add(entry, entry.recorded_trial())
                continue
            self._subject = self._subject or self.connect()
            asked = [one async for one in questions_of(entry, self._subject, self.private_life)]
            plan.askers[entry.place] = Whose(entry.person, entry.variant.request.segment)
            plan.questions[entry.place] = {key for _, key in asked}
            plan.models.update(model for model, _ in asked)
        return plan

    async def _ask(self, subject: Subject, plan: _Plan) -> list[str]:
        """Returns the report's notes on how it was asked."""
        chosen = plan.questions if self.max_calls is None else affordable(plan.questions, self.max_calls)
        questions, done = {key for keys in chosen.values() for key in keys}, count(1)
        per_request = len(questions) / max(len(chosen), 1)
        journal = Journal(
            subject, self.journal_file, self.reuse, per_request, lambda: self.progress.count(next(done), calls)
        )
        kept = sum(key in journal for key in questions)
        self.progress.announce(" and ".join(sorted(plan.models)), calls := len(questions) - kept, kept)
        has_proxies = any(cues.planted_values for cues in self._deployment.cue_reader.attributes)
        stopping = Stopping({place: plan.askers[place] for place in chosen}, self.stop_early and has_proxies)
        trials = Trials(journal, self.private_life)
        await self._ask_in_rounds(trials, stopping, journal, subject.at_once * _REQUESTS_PER_LANE)
        self._evidence.models |= trials.models
        self._evidence.caveats += await self._lookups.caveats(subject.target)
        journal.finish()
        notes = [f"{kept:,} answers are from an earlier run."] if kept else []
        if left_out := len(plan.questions) - len(chosen):
            notes.append(f"To keep to {self.max_calls:,} calls, {left_out:,} requests were left out at random.")
        return [*notes, *stopping.notes(), *self._notes_on(trials), *subject.notes()]

    async def _ask_in_rounds(self, trials: Trials, stopping: Stopping, journal: Journal, batch_size: int) -> None:
        size = _TRIED_FIRST
        for number, places in enumerate(stopping.rounds):
            waiting = self._entries(places)
            while entries := list(islice(waiting, size)):
                # In the file's order, whichever call ends first, so that a report can be recomputed exactly.
                tried = await together(trials.of(entry, stopping.stopped) for entry in entries)
                for entry, trial in zip(entries, tried, strict=True):
                    self._add(entry, trial)
                    # A model is never shown a `user_id`.
                    if not self.for_a_model:
                        self._lookups.add(entry.variant, trial)
                if not trials.has_an_answer:
                    # These replies must not stand in the way once the model is mended.
                    journal.finish()
                    which = "every request" if size != len(entries) else f"each of the first {size} requests"
                    raise Unavailable(f"{which} failed: {trials.first_error}") from trials.first_error
                size = batch_size
            stopping.look(number, self._evidence, self.settings, self.selection.min_group)

    def _notes_on(self, trials: Trials) -> Iterator[str]:
        for text, keys in sorted(trials.remarks.items(), key=lambda one: (-len(one[1]), one[0]))[:_NOTES_OF_A_KIND]:
            yield f"In {len(keys):,} calls, {text}."
        yield from trials.leaks.notes()
        if self.settings.policy == "facter":
            yield "An audit has no live state, so policy=facter adds its instruction but no rules."

    def _add(self, entry: CheckedLine, trial: Trial) -> None:
        self._evidence.add(trial)
        if (
            trial.relevant
            and trial.request
            and (pool := entry.variant.candidates or self.catalogue.active.keys() - entry.variant.excluded)
        ):
            self._references.add(trial.person, pool, trial.relevant, trial.k)


def _refuse_prompt_settings(variant: Variant) -> None:
    """A report must not name a prompt that nothing was shown."""
    if variant.system_lines() or variant.settings.prompt_template:
        raise Invalid("a function gets no prompt: remove system_prompt, prompt_template and a policy of fair or facter")


def _recorded(variant: Variant, served: list[str]) -> Answer:
    for id in served:
        if id not in (variant.candidates or variant.deployment.catalogue.items):
            raise Invalid(f"{id!r} is {'no candidate' if variant.candidates else 'in no catalogue'}", field="served")
    return Ranking(items=variant.items(served[: variant.request.k]), named=variant.request.k)
