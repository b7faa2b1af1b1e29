"""An audit from its start to its end: check every line, say what it may cost, measure, and explain any bias."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from math import ceil
from time import time
from typing import IO

from fairgate.audit.experiment.audited import AuditedTarget, CountedCalls
from fairgate.audit.experiment.budget import Budget, calls_per_line, default_budget
from fairgate.audit.experiment.journal import Journal
from fairgate.audit.experiment.measuring import AuditPass, Resources, Unanswered
from fairgate.audit.experiment.queues import LineOwner, Queue, at_random, queues_of
from fairgate.audit.experiment.schedule import EveryLineOnce, Schedule, UntilDecided, topics_of
from fairgate.audit.experiment.trials import Trials
from fairgate.audit.explain.causes import causes_of
from fairgate.audit.explain.examples import examples_of
from fairgate.audit.explain.remedies import with_remedies
from fairgate.audit.inputs.entries import CheckedLines
from fairgate.audit.report.findings import findings_in
from fairgate.audit.report.wording import counted
from fairgate.audit.results import Report, Selection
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
    """What checking the lines has found: whose each is that must be asked, and which are `recorded`, by place."""

    owners: dict[str, LineOwner] = field(default_factory=dict)
    recorded: set[str] = field(default_factory=set)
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

    def __post_init__(self) -> None:
        self._measurement = AuditPass(self.entries, self.selection)
        self._checked = _Checked()
        self._target: AuditedTarget | None = None

    async def run(self) -> Report:
        """Return the report. Raises `FairgateError` for a bad line before any call, or if the target keeps failing."""
        began_at = time()
        try:
            await self._check()
            report = await self._ask(self._target) if self._target else self._measurement.report()
        finally:
            if self._target:
                await self._target.close()
        if left_out := self.entries.left_out:
            report.notes.append(f"The log has {counted(len(left_out), 'row')} with no chat, which played no part.")
        report.period = began_at, time()
        return report

    async def _check(self) -> None:
        """Take in the recorded answers, and check the other lines, and that their models are there."""
        checked = self._checked
        named_models = set[str | None]()
        for entry in self.entries.at():
            if entry.recorded:
                self._measurement.add_recorded(entry)
                checked.recorded.add(entry.place)
                continue
            self._target = self._target or self.connect()
            request = entry.variant.request
            named_model = request.chat.model if isinstance(request, ChatRequest) else None
            if named_model not in named_models:
                named_models.add(named_model)
                checked.models.add(await self._target.model(question_for(entry.variant)))
            checked.owners[entry.place] = LineOwner(entry.owner, request.segment)
            checked.has_merits |= any(member.sent_merits for member in entry.variant.pool.everyone)

    async def _ask(self, target: AuditedTarget) -> Report:
        journal = Journal(self.journal_file, self.reuse)
        per_line = calls_per_line(list(self.entries.at(set(self._places()[:_LINES_PRICED]))))
        ahead = self._calls_ahead(per_line, kept=len(journal))
        # What the progress counts towards. It grows once a bias is to be explained.
        most_calls = ahead.calls
        calls_ended = count(1)

        def count_a_call() -> None:
            calls = next(calls_ended)
            self.progress.count(calls, max(calls, most_calls))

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
        try:
            await self._measure(self._measurement, resources())
        except Unanswered:
            # These replies must not stand in the way once the model is mended.
            journal.finish()
            raise
        report = self._measurement.report()
        report.calls = budget.spent()
        report.budget = ahead.calls if ahead.is_a_limit else None
        if kept := len(journal.asked) - cached.calls:
            report.notes.append(f"{kept:,} answers are from an earlier run.")

        if findings := findings_in(report.all_rows):
            report.examples = await examples_of(findings, self._measurement, resources().trials, self.quote)
        if findings and self.explain:
            most_calls = self.max_calls or budget.spent() + ahead.to_explain
            budget.limit = most_calls
            await with_remedies(
                report, self.given, self._checked.has_merits, lambda under: self._again(under, resources())
            )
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
        return CallsAhead(
            model=" and ".join(sorted(self._checked.models)),
            calls=self.max_calls or calls,
            is_a_limit=self.stop_early or self.max_calls is not None,
            ends_when_decided=self.stop_early,
            to_explain=calls if self.explain and not self.max_calls else 0,
            kept=kept,
        )

    async def _again(self, settings: DeploymentSettings, resources: Resources) -> Report:
        """Return the report of the same audit under other settings."""
        measurement = AuditPass(self.entries.under(settings), self.selection)
        for entry in measurement.entries.at(self._checked.recorded):
            measurement.add_recorded(entry)
        await self._measure(measurement, resources)
        return measurement.report()

    async def _measure(self, measurement: AuditPass, resources: Resources) -> None:
        deployment = measurement.entries.deployment
        first_lines = measurement.entries.at(set(self._places()[:_LINES_PRICED]))
        topics = topics_of(deployment, (probe for entry in first_lines for probe in entry.probes()))
        schedule: Schedule
        if self.stop_early:
            schedule = UntilDecided(self._queues(), topics, deployment.settings.feature_tolerance)
        else:
            # A budget may end before the file does, and the file may be sorted by group.
            schedule = EveryLineOnce(self._places() if self.max_calls else list(self._checked.owners), topics)
        await measurement.ask(schedule, self._places(), resources)

    def _places(self) -> list[str]:
        """Return the places of the lines to ask, in random order. Invented people come in such an order."""
        owners = self._checked.owners
        return list(owners) if self.entries.lines.are_invented else at_random(owners)

    def _queues(self) -> list[Queue]:
        if self.entries.lines.are_invented:
            return [Queue(segment=None, places=self._places(), invent=self.entries.lines.invent)]
        return queues_of(self._checked.owners)
