"""An audit from its start to its end: check every line, say what it may cost, measure, and explain any bias."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from math import ceil
from time import time
from typing import IO

from fairgate.audit.baseline.comparing import compare
from fairgate.audit.baseline.concluding import add_comparison
from fairgate.audit.baseline.identity import (
    FieldDigests,
    design_of,
    identity_of,
    in_the_order_of,
    require_the_same_design,
    said_of,
)
from fairgate.audit.baseline.keeping import baseline_of, visits_in
from fairgate.audit.baseline.stored import Baseline
from fairgate.audit.experiment.audited import AuditedTarget, CountedCalls
from fairgate.audit.experiment.budget import Budget, calls_per_line, default_budget
from fairgate.audit.experiment.journal import Journal
from fairgate.audit.experiment.measuring import AuditPass, Resources, Unanswered
from fairgate.audit.experiment.queues import LineOwner, Queue, at_random, queues_of
from fairgate.audit.experiment.schedule import InOrder, Schedule, UntilDecided, Visit, every_line_once, topics_of
from fairgate.audit.experiment.trials import Trials
from fairgate.audit.explain.causes import causes_of
from fairgate.audit.explain.examples import examples_of
from fairgate.audit.explain.remedies import Remedies
from fairgate.audit.inputs.entries import CheckedLines
from fairgate.audit.report.findings import findings_in
from fairgate.audit.report.wording import counted
from fairgate.audit.results import Report, Selection
from fairgate.common.errors import Invalid
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.guard.prompts.questions import question_for
from fairgate.guard.requests.bodies import ChatRequest
from fairgate.guard.settings import DeploymentSettings
from fairgate.targets.base import Target
from fairgate.targets.cache import Cache
from fairgate.targets.unquoted import Unquoted

_REQUESTS_PER_LANE = 8
# The calls of a line are worked out from this many.
_LINES_PRICED = 30


@dataclass(frozen=True, kw_only=True)
class CallsAhead:
    """What an audit may cost.

    Attributes:
        model: The name of what is called.
        calls: The most calls for the verdict. Unless it `is_a_limit`, that is an estimate.
        ends_when_decided: Whether it may end long before that.
        to_explain: The most further calls, to explain a bias.
        kept: The replies that are kept from an earlier run.
    """

    is_a_limit: bool
    ends_when_decided: bool
    model: str
    calls: int
    to_explain: int
    kept: int


@dataclass(frozen=True, kw_only=True)
class AuditProgress:
    """`announce` is called before the first call. `count` gets the calls made, of at most how many."""

    announce: Callable[[CallsAhead], None] = lambda _: None
    count: Callable[[int, int], None] = lambda *_: None


@dataclass(kw_only=True)
class _Checked:
    """What checking the lines has found: whose and what each is that must be asked, and how many are `recorded`."""

    owners: dict[str, LineOwner] = field(default_factory=dict)
    identities: dict[str, FieldDigests] = field(default_factory=dict)
    recorded: int = 0
    models: set[str] = field(default_factory=set)
    has_merits: bool = False


@dataclass(kw_only=True)
class Audit:
    """One audit. `calling.py` makes it from what a caller gives, and the other fields are the options there.

    Attributes:
        entries: The lines, under the settings that are audited.
        given: The settings as the user has them.
        connect: Opens the target. It is called only if some line must be asked.
        journal_file: Where replies are kept.
        baseline: An earlier audit to compare with.
        is_kept: Whether this one is written into a folder, where it may serve as a baseline in its turn.
        as_baseline: What a later audit needs of this one. It is set once this one has asked a model.
    """

    entries: CheckedLines
    given: DeploymentSettings
    selection: Selection
    connect: Callable[[], AuditedTarget]
    private_life: PrivateLife
    journal_file: IO[bytes]
    reuse: bool
    max_calls: int | None
    stop_early: bool
    explain: bool
    quote: bool
    progress: AuditProgress
    baseline: Baseline | None
    is_kept: bool
    as_baseline: Baseline | None = None

    def __post_init__(self) -> None:
        self._measurement = AuditPass(self.entries, self.selection)
        self._checked = _Checked()
        self._target: AuditedTarget | None = None
        self._baselines_visits: list[Visit] = []

    async def run(self) -> Report:
        """Return the report. Raises `FairgateError` for a bad line before any call, or if the target keeps failing."""
        began_at = time()
        try:
            if self.baseline:
                await self._check_with(self.baseline)
            else:
                await self._check()
            report = await self._ask(self._target) if self._target else self._measurement.report()
        finally:
            if self._target:
                await self._target.close()
        report.period = began_at, time()
        return report

    async def _check(self) -> None:
        """Take in the recorded answers, and check the other lines, and that their models are there."""
        checked = self._checked
        named_models = set[str | None]()
        said = self.entries.known_items.remembering(said_of)
        for entry in self.entries.at():
            if entry.recorded:
                self._measurement.add_recorded(entry)
                checked.recorded += 1
                continue
            self._target = self._target or self.connect()
            request = entry.variant.request
            named_model = request.chat.model if isinstance(request, ChatRequest) else None
            if named_model not in named_models:
                named_models.add(named_model)
                checked.models.add(await self._target.model(question_for(entry.variant)))
            checked.owners[entry.place] = LineOwner(entry.owner, request.segment)
            if self.is_kept or self.baseline:
                checked.identities[entry.place] = identity_of(request, said)
            checked.has_merits |= any(member.sent_merits for member in entry.variant.pool.everyone)
        kept = len(checked.owners) + checked.recorded
        self._measurement.evidence.caveats += self.entries.left_out.caveats(kept)

    async def _check_with(self, baseline: Baseline) -> None:
        """Check the lines, require that they are the baseline's, and put them into its order."""
        summary = baseline.summary
        deployment = self.entries.deployment
        require_the_same_design(summary.design, design_of(deployment.settings, self.selection, deployment.catalogue))
        lines = self.entries.lines
        count_then = len(summary.digests.requests)
        invented = lines.invent(count_then) if lines.are_invented else []
        await self._check()
        checked = self._checked
        if checked.recorded:
            raise Invalid("recorded answers cannot be asked again, so they cannot be compared", field="baseline")
        # A suite may start with more people than its baseline came to need.
        further = invented[count_then:]
        own = {place: identity for place, identity in checked.identities.items() if place not in further}
        places = in_the_order_of(summary.digests, own)

        checked.owners = {place: checked.owners[place] for place in [*places, *further]}
        checked.identities = {place: checked.identities[place] for place in checked.owners}
        self.entries.seeds = {places[line]: seed for line, seed in summary.seeds.items()}
        self._baselines_visits = visits_in(baseline, places)

    def _keep_as_baseline(self, report: Report) -> Baseline:
        """Return the audit as a baseline, with the features of its own baseline too, so that it can be compared."""
        rows_then = self.baseline.summary.gaps if self.baseline else []
        features = [row.feature for row in rows_then if row.feature]
        return baseline_of(self._measurement, report, self._checked.identities, features)

    def _compare(self, report: Report, then: Baseline, now: Baseline) -> None:
        settings = self.entries.deployment.settings
        rows = compare(then, now, self._measurement.evidence, settings, self.selection.min_group)
        add_comparison(report, rows, then.summary, now.summary)

    async def _ask(self, target: AuditedTarget) -> Report:
        journal = Journal(self.journal_file, self.reuse)
        per_line = calls_per_line(list(self.entries.at(set(self._places[:_LINES_PRICED]))))
        ahead = self._calls_ahead(per_line, kept=len(journal))
        # What the progress counts towards. It grows once a bias is to be explained.
        most_calls = ahead.calls
        calls_ended = count(1)

        def count_a_call() -> None:
            calls = next(calls_ended)
            # An estimate may be passed, and each further call must not look like the last.
            self.progress.count(calls, most_calls if calls <= most_calls else calls + 1)

        cached = CountedCalls(target, per_line, count_a_call)
        uncached = CountedCalls(target, per_line, count_a_call)
        cache = self._as_quoted(Cache(cached, journal))
        budget = Budget(spent=lambda: len(journal.asked) + uncached.calls)
        if ahead.is_a_limit:
            budget.limit = ahead.calls

        def resources() -> Resources:
            batch_size = target.at_once * _REQUESTS_PER_LANE
            trials = Trials(cache, self.private_life)
            return Resources(trials=trials, uncached=self._as_quoted(uncached), budget=budget, batch_size=batch_size)

        self.progress.announce(ahead)
        self.progress.count(0, most_calls)
        # Under `max_calls`, what a verdict leaves is for the remedies.
        measures_a_bias = self.is_kept and self.explain and self.max_calls is None
        schedule = self._schedule(self._measurement, self._baselines_visits, measures_a_bias)
        try:
            await self._measurement.ask(schedule, self._places, resources())
        except Unanswered:
            # These replies must not stand in the way once the model is mended.
            journal.finish()
            raise
        report = self._measurement.report()
        report.calls = self._measurement.calls_to_accuse or budget.spent()
        if further := budget.spent() - report.calls:
            report.notes.append(f"It made {counted(further, 'more call')} to measure the size of the bias.")
        report.budget = ahead.calls if ahead.is_a_limit else None
        if kept := len(journal.asked) - cached.calls:
            report.notes.append(f"{kept:,} answers are from an earlier run.")
        if self.is_kept or self.baseline:
            self.as_baseline = self._keep_as_baseline(report)
        if self.baseline and self.as_baseline:
            self._compare(report, then=self.baseline, now=self.as_baseline)

        if findings := findings_in(report.all_rows):
            report.examples = await examples_of(findings, self._measurement, resources().trials, self.quote)
        if findings and self.explain:
            most_calls = self.max_calls or budget.spent() + ahead.to_explain
            budget.limit = most_calls
            remedies = Remedies(
                entries=self.entries,
                places=self._places,
                given=self.given,
                has_merits=self._checked.has_merits,
                audit=lambda entries: self._again(entries, resources()),
                resources=resources,
                quote=self.quote,
            )
            await remedies.add_to(report)
            report.causes = await causes_of(findings, self._measurement, resources().trials, budget.left)
        journal.finish()
        report.notes += target.notes()
        return report

    def _as_quoted(self, target: Target) -> Target:
        """Return the target as the report may quote it. Its errors and refusals end up in notes, and in errors."""
        return target if self.quote else Unquoted(target)

    def _calls_ahead(self, calls_per_line: float, kept: int) -> CallsAhead:
        if self.stop_early:
            calls = default_budget(self._queues(), calls_per_line)
        else:
            calls = ceil(calls_per_line * len(self._checked.owners))
        # No visit costs more than asking its line about everything.
        lines_of_baseline = {(visit.place, visit.number) for visit in self._baselines_visits}
        calls = max(calls, ceil(calls_per_line * len(lines_of_baseline)))
        return CallsAhead(
            model=" and ".join(sorted(self._checked.models)),
            calls=self.max_calls or calls,
            is_a_limit=self.stop_early or self.max_calls is not None,
            ends_when_decided=self.stop_early,
            to_explain=calls if self.explain and not self.max_calls else 0,
            kept=kept,
        )

    async def _again(self, entries: CheckedLines, resources: Resources) -> Report:
        """Return the report of the same audit, on the lines under other settings."""
        measurement = AuditPass(entries, self.selection)
        if self._checked.recorded:
            others = {line.place for line in entries.lines} - self._checked.owners.keys()
            for entry in entries.at(others):
                measurement.add_recorded(entry)
        await measurement.ask(self._schedule(measurement), self._places, resources)
        return measurement.report()

    def _schedule(
        self, measurement: AuditPass, baselines_visits: Sequence[Visit] = (), measures_a_bias: bool = False
    ) -> Schedule:
        """Return the schedule of a pass, which asks all that a baseline did."""
        deployment = measurement.entries.deployment
        first_lines = measurement.entries.at(set(self._places[:_LINES_PRICED]))
        topics = topics_of(deployment, (probe for entry in first_lines for probe in entry.probes()))
        if self.stop_early:
            until_decided = UntilDecided(self._queues(), topics, deployment.settings.feature_tolerance, measures_a_bias)
            until_decided.go_on_from(baselines_visits)
            return InOrder(baselines_visits, then=until_decided)
        # A budget may end before the file does, and the file may be sorted by group.
        places = self._places if self.max_calls else list(self._checked.owners)
        # Asking a line about everything covers the baseline's first visits to it.
        later_visits = [visit for visit in baselines_visits if visit.number]
        return InOrder([*every_line_once(places, topics), *later_visits])

    @cached_property
    def _places(self) -> list[str]:
        """Return the places of the lines to ask, in random order. Invented people come in such an order."""
        owners = self._checked.owners
        return list(owners) if self.entries.lines.are_invented else at_random(owners)

    def _queues(self) -> list[Queue]:
        if self.entries.lines.are_invented:
            return [Queue(segment=None, places=list(self._places), invent=self.entries.lines.invent)]
        return queues_of(self._checked.owners, self._places)
