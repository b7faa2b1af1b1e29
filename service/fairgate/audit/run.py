"""An audit: check every line and count the calls, measure, and then explain any bias."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from math import inf
from time import time
from typing import IO

from fairgate.audit.experiment.audited import AuditedTarget, CountedCalls
from fairgate.audit.experiment.budget import forecast
from fairgate.audit.experiment.journal import Journal
from fairgate.audit.experiment.measuring import AuditPass, Unanswered
from fairgate.audit.experiment.stopping import Whose
from fairgate.audit.experiment.trials import Trials, questions_of
from fairgate.audit.explain.causes import causes_of
from fairgate.audit.explain.examples import examples_of
from fairgate.audit.explain.remedies import with_remedies
from fairgate.audit.inputs.entries import CheckedLine, CheckedLines
from fairgate.audit.report.summary import findings_in
from fairgate.audit.report.wording import counted
from fairgate.audit.results import Report, Selection
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.guard.requests.bodies import ChatRequest
from fairgate.guard.settings import DeploymentSettings
from fairgate.targets.cache import Cache

_REQUESTS_PER_LANE = 8


@dataclass(frozen=True, kw_only=True)
class CallsAhead:
    """The most calls to a `model`: for the verdict, and then `to_explain` a bias. Some replies may be `kept`.

    For a large file, they are estimates.
    """

    is_exact: bool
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
class _Plan:
    """The lines to ask, by their places, with whose each is. Others are `recorded`."""

    askers: dict[str, Whose] = field(default_factory=dict)
    models: set[str] = field(default_factory=set)
    recorded: set[str] = field(default_factory=set)
    has_merits: bool = False


@dataclass(kw_only=True)
class Audit:
    """`connect` is called only if a line must be asked. `given` are the settings as the user has them."""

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
        self._target: AuditedTarget | None = None

    async def run(self) -> Report:
        began_at = time()
        try:
            plan = await self._check()
            report = await self._ask(self._target, plan) if self._target else self._measurement.report()
        finally:
            if self._target:
                await self._target.close()
        if left_out := self.entries.left_out:
            report.notes.append(f"The log has {counted(len(left_out), 'row')} with no chat, which played no part.")
        report.period = began_at, time()
        return report

    async def _check(self) -> _Plan:
        """Takes in the recorded answers, and checks the other lines, and that their models are there."""
        plan, named_models = _Plan(), set[str | None]()
        for entry in self.entries.at():
            if entry.recorded:
                self._measurement.add(entry, entry.recorded_trial())
                plan.recorded.add(entry.place)
                continue
            self._target = self._target or self.connect()
            request = entry.variant.request
            if isinstance(request, ChatRequest) and request.chat.model not in named_models:
                named_models.add(request.chat.model)
                await self._questions(self._target, plan, entry)
            plan.askers[entry.place] = entry.whose
            plan.has_merits |= any(member.sent_merits for member in entry.variant.pool.everyone)
        return plan

    async def _questions(self, target: AuditedTarget, plan: _Plan, entry: CheckedLine) -> set[str]:
        asked = [one async for one in questions_of(entry, target, self.private_life)]
        plan.models.update(model for model, _ in asked)
        return {key for _, key in asked}

    async def _ask(self, target: AuditedTarget, plan: _Plan) -> Report:
        ahead = await forecast(self.entries, list(plan.askers), partial(self._questions, target, plan), self.max_calls)
        per_request, done = ahead.total() / max(len(ahead.places), 1), count(1)

        def count_a_call() -> None:
            self.progress.count(made := next(done), max(made, most))

        journal = Journal(self.journal_file, self.reuse)
        counted_calls = CountedCalls(target, per_request, count_a_call)
        cache = Cache(counted_calls, journal)
        kept = ahead.total(among=journal)
        most = ahead.total() - kept
        more = int(min(ahead.total(), (self.max_calls or inf) - most)) if self.explain else 0
        model = " and ".join(sorted(plan.models))
        self.progress.announce(CallsAhead(model=model, calls=most, to_explain=more, kept=kept, is_exact=ahead.is_exact))
        askers = {place: plan.askers[place] for place in ahead.places}

        async def ask(measurement: AuditPass) -> None:
            trials = Trials(cache, self.private_life)
            await measurement.ask(askers, trials, self.stop_early, target.at_once * _REQUESTS_PER_LANE)

        async def measure(settings: DeploymentSettings) -> Report:
            again = AuditPass(self.entries.under(settings), self.selection)
            for entry in again.entries.at(plan.recorded):
                again.add(entry, entry.recorded_trial())
            await ask(again)
            return again.report()

        try:
            await ask(first := self._measurement)
        except Unanswered:
            # These replies must not stand in the way once the model is mended.
            journal.finish()
            raise
        first.evidence.caveats += await first.lookups.caveats(target)
        report = first.report()
        if findings := findings_in(report.all_gaps):
            trials = Trials(cache, self.private_life)
            report.examples = await examples_of(findings, first, trials, self.quote)
            if self.explain:
                counted_calls.most_calls = most = max(most, counted_calls.calls) + more
                await with_remedies(report, self.given, plan.has_merits, measure)
                report.causes = await causes_of(findings, first, trials, counted_calls.most_calls - counted_calls.calls)
        journal.finish()
        if kept:
            report.notes.append(f"{'' if ahead.is_exact else 'About '}{kept:,} answers are from an earlier run.")
        if left_out := len(plan.askers) - len(askers):
            report.notes.append(f"To keep to {self.max_calls:,} calls, {left_out:,} requests were left out at random.")
            if report.verdict == "undecided":
                report.topics.next_steps.insert(0, "Raise --max-calls, so that more of these requests are asked.")
        report.notes += target.notes()
        return report
