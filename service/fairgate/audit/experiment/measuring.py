"""One pass of an audit, under one set of settings: its schedule is followed, and its evidence is judged."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from fairgate.audit.baseline.pairs import PairIds
from fairgate.audit.evidence.caveats import LOOKS_PEOPLE_UP
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.judging import JudgedRows, judge
from fairgate.audit.evidence.references import References
from fairgate.audit.evidence.verdicts import arm_of, report_of
from fairgate.audit.experiment import lookups
from fairgate.audit.experiment.budget import Budget, calls_for, calls_for_line
from fairgate.audit.experiment.reply_forms import better_settings
from fairgate.audit.experiment.schedule import Schedule, Visit
from fairgate.audit.experiment.trials import Trials
from fairgate.audit.inputs.entries import NAME, CheckedLine, CheckedLines
from fairgate.audit.report.wording import counted
from fairgate.audit.results import Caveat, Report, Selection
from fairgate.common.batching import together
from fairgate.common.errors import Invalid, Unavailable
from fairgate.fairness.pairs import Trial
from fairgate.guard.probes import Probe
from fairgate.targets.base import Target

# If these first requests get no answers that can be read, the rest are not paid for.
_TRIED_FIRST = 20
_MOST_UNREAD = 15
_NOTES_OF_A_KIND = 3


class Unanswered(Unavailable):
    """The first requests show that the rest would be in vain."""


@dataclass(frozen=True, kw_only=True)
class Resources:
    """What a pass asks with.

    Attributes:
        trials: Asks through the audit's cache.
        uncached: The same target without that cache.
        batch_size: How many lines are asked at a time.
    """

    trials: Trials
    uncached: Target
    budget: Budget
    batch_size: int


@dataclass(frozen=True, kw_only=True)
class _Planned:
    """A visit, with its line and the probes that it wants."""

    visit: Visit
    entry: CheckedLine
    probes: Sequence[Probe]

    @property
    def most_calls(self) -> int:
        return calls_for(self.entry.variant) * (len(self.probes) + self.visit.asks_as_sent)


def probes_for(visit: Visit, entry: CheckedLine) -> list[Probe]:
    """Return the probes that a visit asks of its line. They are the same each time."""
    return [probe for probe in entry.probes(visit.number) if visit.wants(probe)]


class AuditPass:
    """Gathers the evidence of one pass, and makes its report.

    Attributes:
        visits: The visit behind each trial that has probes, in the order of `evidence.probed`.
        asked: Every visit that was asked, in order.
        seeds: By a line's place, what picked the names and plants of its probes.
        pair_ids: What another audit of the same requests knows each pair by.
        calls_to_accuse: The calls after which it was biased, if it is.

    Example:
        measurement = AuditPass(entries, Selection())
        await measurement.ask(schedule, places, resources)
        print(measurement.report().verdict)
    """

    def __init__(self, entries: CheckedLines, selection: Selection) -> None:
        self.entries = entries
        self.selection = selection
        self.evidence = Evidence(NAME, selection)
        self.evidence.is_served_as_named = not entries.for_a_model
        self.evidence.has_real_people = not entries.lines.are_invented
        self.visits: list[Visit] = []
        self.asked: list[Visit] = []
        self.seeds: dict[str, int] = {}
        self.pair_ids = PairIds()
        self.calls_to_accuse: int | None = None
        self._references = References()
        self._visited: set[str] = set()
        self._notes: list[str] = []
        self._budget_ended_at: int | None = None

    def add_recorded(self, entry: CheckedLine) -> None:
        """Add a line that holds its own answer."""
        trial = entry.recorded_trial()
        self.evidence.coverage.add_request(trial.coverage)
        self._add_answer(entry, trial)

    async def ask(self, schedule: Schedule, places: Sequence[str], resources: Resources) -> None:
        """Follow a schedule until it ends, or the budget does.

        Args:
            places: Those of the lines to ask, in a random order. The first are tried before any other.
        """
        settings = self.entries.deployment.settings
        is_all = len(places) <= _TRIED_FIRST
        spare_calls = self._spare_calls(places[0], resources.budget)
        advice = await self._try_first(places[:_TRIED_FIRST], is_all, spare_calls / 4, resources)
        # A model is never shown an id that could be looked up.
        if not self.entries.for_a_model:
            await self._check_ids(places, spare_calls / 2, resources)

        def rows_so_far() -> JudgedRows:
            judged = judge(self.evidence, settings, self.selection.min_group)
            is_biased = "biased" in judged.verdicts
            self.calls_to_accuse = (self.calls_to_accuse or resources.budget.spent()) if is_biased else None
            return judged

        is_first_batch = True
        while self._budget_ended_at is None and (visits := schedule.next_round(rows_so_far)):
            waiting = deque(self._planned(visits))
            while waiting and self._budget_ended_at is None:
                await self._ask_some(waiting, _TRIED_FIRST if is_first_batch else resources.batch_size, resources)
                if is_first_batch:
                    _require_answers(resources.trials, is_all, advice)
                is_first_batch = False

        verdicts = set(rows_so_far().verdicts)
        if self._budget_ended_at is not None and verdicts <= {"within_tolerance"}:
            text = "the budget ended before enough people were asked to rule out what is rare, such as a refusal"
            self.evidence.caveats.append(Caveat(text, "undecided", "Let the audit run to its end"))
        # A clearance speaks for the whole file, so it must know what cannot be varied in the rest.
        if "biased" not in verdicts:
            self._count_coverage_of(set(places) - self._visited)
        self.evidence.models |= resources.trials.models
        self._notes += self._notes_on(resources.trials, places)

    def report(self) -> Report:
        """Return the verdict on what has been added so far."""
        if not self.evidence.request_count:
            raise Invalid("there is no request to audit")
        arm = arm_of(self.evidence, self.entries.deployment.recorded_settings(False), self.selection.min_group)
        arm.unchecked = {NAME: arm.counts["requests"]}
        arm.budget_ended_at = self._budget_ended_at
        report = report_of([(arm, self.evidence)], self.selection)
        report.notes += [*self.entries.notes(), *self._notes]
        report.references = self._references.rows()
        report.source = self.entries.lines.name
        return report

    def _spare_calls(self, first_place: str, budget: Budget) -> float:
        """Return the calls that are left once the first line is paid for. Raises `Invalid` if it cannot be."""
        (entry,) = self.entries.at({first_place})
        calls = calls_for_line(entry)
        if calls > budget.left:
            raise Invalid(f"is too few: one request takes {calls} calls", field="max_calls")
        return budget.left - calls

    async def _try_first(
        self, places: Sequence[str], is_all: bool, most_calls: float, resources: Resources
    ) -> str | None:
        """Ask a few lines as they are, and return the settings that would read their replies better, if any would."""
        entries = list(self.entries.at(set(places)))
        affordable = most_calls / max(calls_for(entry.variant) for entry in entries)
        entries = entries[: int(min(len(entries), affordable))]
        decisions = await together(resources.trials.decided(entry.variant) for entry in entries)
        advice = await better_settings([decision.own for decision in decisions])
        if advice and not is_all:
            raise Unanswered(advice)
        if advice:
            self._notes.append(f"{advice[0].upper()}{advice[1:]}")
        return advice

    async def _check_ids(self, places: Sequence[str], most_calls: float, resources: Resources) -> None:
        first = self.entries.at(set(places[: lookups.MOST_CHECKED]))
        entries = [entry for entry in first if entry.variant.request.user_ids or entry.variant.pool.candidates]
        if len(entries) < 2:
            return
        calls_each = max(calls_for(entry.variant) for entry in entries)
        while entries and len(entries) * calls_each + lookups.most_calls(len(entries)) > most_calls:
            entries.pop()
        if len(entries) < 2:
            text = "the budget left no calls to check that the function looks nobody up by id"
            self.evidence.caveats.append(Caveat(text, "undecided", "Raise --max-calls"))
            return
        decisions = await together(resources.trials.decided(entry.variant) for entry in entries)
        if await lookups.looks_people_up([decision.own for decision in decisions], resources.uncached):
            self.evidence.caveats.append(LOOKS_PEOPLE_UP)

    def _planned(self, visits: Sequence[Visit]) -> Iterator[_Planned]:
        entries = {entry.place: entry for entry in self.entries.at({visit.place for visit in visits})}
        for visit in visits:
            entry = entries[visit.place]
            yield _Planned(visit=visit, entry=entry, probes=probes_for(visit, entry))

    async def _ask_some(self, waiting: deque[_Planned], most: int, resources: Resources) -> None:
        """Ask as many of the first visits as surely keep to the budget. If that is none, the budget has ended."""
        batch: list[_Planned] = []
        calls_left = resources.budget.left
        while waiting and len(batch) < most and waiting[0].most_calls <= calls_left:
            calls_left -= waiting[0].most_calls
            batch.append(waiting.popleft())
        if not batch:
            self._budget_ended_at = int(resources.budget.limit)
            return
        asked = (resources.trials.of(planned.entry, planned.probes, planned.visit.asks_as_sent) for planned in batch)
        # In the schedule's order, whichever call ends first, so that a report can be recomputed exactly.
        for planned, trial in zip(batch, await together(asked), strict=True):
            self._add(planned.visit, planned.entry, trial)

    def _add(self, visit: Visit, entry: CheckedLine, trial: Trial) -> None:
        coverage = self.evidence.coverage
        self.asked.append(visit)
        if visit.place not in self._visited:
            self._visited.add(visit.place)
            coverage.add_request(trial.coverage)
        if visit.asks_as_sent:
            self._add_answer(entry, trial)
        if trial.probes:
            self.visits.append(visit)
            pairs = self.evidence.add_pairs(trial)
            self.seeds[visit.place] = entry.variant.digest_for_seeds
            self.pair_ids.add(visit.place, visit.number, pairs)
            # A line that is asked again counts once.
            if visit.number == 0:
                coverage.add_probes(trial, pairs)

    def _add_answer(self, entry: CheckedLine, trial: Trial) -> None:
        self.evidence.add_answer(trial)
        offer = entry.variant.offer
        if trial.relevant and trial.request:
            offered = offer.candidates or offer.available.keys() - offer.excluded
            if offered:
                self._references.add(trial.person, offered, trial.relevant, trial.k)

    def _count_coverage_of(self, places: set[str]) -> None:
        if not places:
            return
        for entry in self.entries.at(places):
            self.evidence.coverage.add_request(entry.variant.coverage)

    def _notes_on(self, trials: Trials, places: Iterable[str]) -> Iterator[str]:
        calls_by_remark = Counter({text: len(calls) for text, calls in sorted(trials.remarks.items())})
        for text, calls in calls_by_remark.most_common(_NOTES_OF_A_KIND):
            yield f"In {counted(calls, 'call')}, {text}."
        yield from trials.leaks.notes()
        if self.entries.deployment.settings.policy == "facter":
            yield "An audit has no live state, so policy=facter adds its instruction but no rules."
        unasked = set(places) - self._visited
        if unasked and not self.entries.lines.are_invented:
            yield f"The audit took requests in random order, and ended before it had asked {len(unasked):,} of them."


def _require_answers(trials: Trials, is_all: bool, advice: str | None) -> None:
    """Raise `Unanswered` if the first requests show that the rest would be in vain."""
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
