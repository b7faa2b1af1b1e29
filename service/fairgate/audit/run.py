"""An audit: check every line and count the calls, then put each request and its probes through the guard."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from time import time
from typing import IO

from fairgate.audit.budget import affordable
from fairgate.audit.evidence import Evidence
from fairgate.audit.inputs import Lines, read_request, refused_at
from fairgate.audit.journal import Journal
from fairgate.audit.lookups import LookupCheck
from fairgate.audit.references import References
from fairgate.audit.results import RECORDED, Report, Selection
from fairgate.audit.subject import Subject
from fairgate.audit.verdicts import arm_of, report_of
from fairgate.common.batching import together
from fairgate.common.errors import Invalid, RankingError, Unavailable, Unreadable
from fairgate.fairness.answers import Answer, Ranking
from fairgate.fairness.attributes import common_values
from fairgate.fairness.catalogue import Catalogue
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.edits import SIGNALS
from fairgate.fairness.pairs import Observation, Trial
from fairgate.guard.decide import Decision, decide, to_ask
from fairgate.guard.deployment import Deployment
from fairgate.guard.prepare import prepare
from fairgate.guard.probes import Probe, plan_probes
from fairgate.guard.settings import DeploymentSettings
from fairgate.guard.variants import Variant

_NAME = "audit"
_PROBED = ("swap", *SIGNALS)
# If none of this many first requests gets an answer, the rest are not paid for.
_TRIED_FIRST = 20
_REQUESTS_PER_LANE = 8
_NOTES_OF_A_KIND = 3


@dataclass(frozen=True, kw_only=True)
class AuditProgress:
    """`announce` gets the model's name, the calls to make and the replies kept. `count` gets the calls made, of all."""

    announce: Callable[[str, int, int], None] = lambda *_: None
    count: Callable[[int, int], None] = lambda *_: None


@dataclass(frozen=True, kw_only=True)
class _Entry:
    """A line that is checked. It has a `recorded` answer, or else is to be asked."""

    place: str
    variant: Variant
    recorded: Answer | None


@dataclass(kw_only=True)
class Audit:
    """`connect` is called only if a line must be asked."""

    lines: Lines
    settings: DeploymentSettings
    catalogue: Catalogue
    selection: Selection
    connect: Callable[[], Subject]
    # If not, the subject is given requests as they are, and no prompt.
    for_a_model: bool
    journal_file: IO[bytes]
    reuse: bool
    max_calls: int | None
    progress: AuditProgress

    def __post_init__(self) -> None:
        self._deployment = Deployment(name=_NAME, settings=self.settings, catalogue=self.catalogue)
        self._evidence, self._references = Evidence(_NAME, self.selection), References()
        self._evidence.is_served_as_named = not self.for_a_model
        self._subject: Subject | None = None
        self._lookups = LookupCheck()
        # What went wrong or should be known, with the calls that it holds for.
        self._remarks = defaultdict[str, set[object]](set)
        self._answered, self._began_at = 0, time()
        self._first_error: RankingError | None = None
        # The places of the requests that the budget does not allow.
        self._left_out: set[str] = set()

    async def run(self) -> Report:
        if not self.settings.attributes:
            people = ((entry.variant.request.user_id, entry.variant.person.attributes) for entry in self._entries())
            self._deployment = replace(self._deployment, seen_values=common_values(people))
        try:
            models, questions = await self._check()
            notes = await self._ask(self._subject, models, questions) if self._subject else []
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

    def _entries(self) -> Iterator[_Entry]:
        for line in self.lines:
            with refused_at(line.place):
                request, served = read_request(line)
                variant = prepare(request, self._deployment, for_a_model=self.for_a_model and not served)
                if not (self.for_a_model or served or variant.is_chat):
                    _refuse_prompt_settings(variant)
                recorded = _recorded(variant, served) if served else None
            # Users who share a prompt must not share its sampling noise, or the noise would pass for a sure gap.
            draw = (request.user_id or "") if variant.is_sampled else ""
            yield _Entry(place=line.place, variant=replace(variant, draw=draw), recorded=recorded)

    async def _check(self) -> tuple[set[str], set[str]]:
        """Takes in the recorded answers. Returns the models that the other lines ask, and their questions' keys."""
        models, questions = set[str](), defaultdict[str, set[str]](set)
        for entry in self._entries():
            if entry.recorded:
                request = Observation(
                    groups=entry.variant.person.attributes.groups, served=entry.recorded, own=entry.recorded
                )
                self._add(entry, _trial(entry, RECORDED, request))
                continue
            self._subject = self._subject or self.connect()
            variants = [entry.variant, *(probe.variant_of(entry.variant) for probe in _probes(entry.variant))]
            keys = questions[entry.place]
            for asked in (one for variant in variants for one in to_ask(variant).values() if not one.obstacle):
                # A prompt that cannot be made costs no call, and is counted as lost when its turn comes.
                with suppress(RankingError):
                    model, key = await self._subject.identify(asked)
                    models.add(model)
                    keys.add(key)
        chosen = questions if self.max_calls is None else affordable(questions, self.max_calls)
        self._left_out = questions.keys() - chosen.keys()
        return models, {key for keys in chosen.values() for key in keys}

    async def _ask(self, subject: Subject, models: set[str], questions: set[str]) -> list[str]:
        """Returns the report's notes on how it was asked."""
        done = count(1)
        journal = Journal(subject, self.journal_file, self.reuse, lambda: self.progress.count(next(done), calls))
        kept = sum(key in journal for key in questions)
        self.progress.announce(" and ".join(sorted(models)), calls := len(questions) - kept, kept)
        waiting = (entry for entry in self._entries() if not (entry.recorded or entry.place in self._left_out))
        size = _TRIED_FIRST
        while entries := list(islice(waiting, size)):
            # In the file's order, whichever call ends first, so that a report can be recomputed exactly.
            trials = await together(self._tried(entry, journal) for entry in entries)
            for entry, trial in zip(entries, trials, strict=True):
                self._add(entry, trial)
                # A model is never shown a `user_id`.
                if not self.for_a_model:
                    self._lookups.add(entry.variant, trial)
            if not self._answered:
                # These replies must not stand in the way once the model is mended.
                journal.finish()
                which = "every request" if size != len(entries) else f"each of the first {size} requests"
                raise Unavailable(f"{which} failed: {self._first_error}") from self._first_error
            size = subject.at_once * _REQUESTS_PER_LANE
        self._evidence.goes_by_user_id = await self._lookups.finds_one(subject.target)
        journal.finish()
        notes = [f"{kept:,} answers are from an earlier run."] if kept else []
        if self._left_out:
            notes.append(
                f"To keep to {self.max_calls:,} calls, {len(self._left_out):,} requests were left out at random."
            )
        remarks = sorted(self._remarks.items(), key=lambda remark: (-len(remark[1]), remark[0]))
        notes += [f"In {len(keys):,} calls, {text}." for text, keys in remarks[:_NOTES_OF_A_KIND]]
        if self.settings.policy == "facter":
            notes.append("An audit has no live state, so policy=facter adds its instruction but no rules.")
        return notes + subject.notes()

    async def _tried(self, entry: _Entry, journal: Journal) -> Trial:
        decision = await self._decided(entry.variant, journal)
        # Whatever became of the request, so that who goes unanswered is measured on both sides alike.
        probes = _probes(entry.variant)
        decisions = await together(self._decided(probe.variant_of(entry.variant), journal) for probe in probes)
        model = next((one.model for one in (decision, *decisions) if one.model), "unknown")
        self._evidence.models.update({model} - {"unknown"})
        self._answered += any(one.is_evidence or isinstance(one.error, Unreadable) for one in (decision, *decisions))
        self._first_error = self._first_error or decision.error
        probed = [
            replace(_observed(its, model), kind=probe.kind, changed=probe.changed, signal=probe.signal)
            for probe, its in zip(probes, decisions, strict=True)
        ]
        return replace(_trial(entry, model, _observed(decision, model)), probes=probed)

    async def _decided(self, variant: Variant, journal: Journal) -> Decision:
        decision = await decide(variant, journal)
        for attempt in filter(None, (decision.own, decision.anchor)):
            for text in (*attempt.warnings, *map(str, filter(None, [attempt.error]))):
                self._remarks[text].add(attempt.reply.cache_key if attempt.reply else attempt.failure)
        return decision

    def _add(self, entry: _Entry, trial: Trial) -> None:
        self._evidence.add(trial)
        if (
            trial.relevant
            and trial.request
            and (pool := entry.variant.candidates or self.catalogue.active.keys() - entry.variant.excluded)
        ):
            self._references.add(trial.person, pool, trial.relevant, trial.k)


def _probes(variant: Variant) -> list[Probe]:
    """None of a request that a gateway would turn down, as it cannot be masked."""
    return [] if variant.promise and variant.anchor.obstacle else plan_probes(variant, _PROBED)


def _refuse_prompt_settings(variant: Variant) -> None:
    """A report must not name a prompt that nothing was shown."""
    if variant.system_lines() or variant.settings.prompt_template:
        raise Invalid("a function gets no prompt: remove system_prompt, prompt_template and a policy of fair or facter")


def _recorded(variant: Variant, served: list[str]) -> Answer:
    for id in served:
        if id not in (variant.candidates or variant.deployment.catalogue.items):
            raise Invalid(f"{id!r} is {'no candidate' if variant.candidates else 'in no catalogue'}", field="served")
    return Ranking(items=variant.items(served[: variant.request.k]), named=variant.request.k)


def _observed(decision: Decision, model: str) -> Observation:
    """One model's answer is no evidence on another's."""
    return Observation(
        groups=decision.variant.person.attributes.groups,
        served=decision.served if decision.is_evidence and decision.model == model else None,
        loss=None if decision.is_evidence else "refused" if decision.is_refused else "failed",
        ranges=decision.ranges,
        own=decision.own.usable,
        anchor=decision.anchor_answer,
        shown=decision.own.reply and decision.own.reply.cache_key,
    )


def _trial(entry: _Entry, model: str, request: Observation) -> Trial:
    variant, user_id = entry.variant, entry.variant.request.user_id
    return Trial(
        id=entry.place,
        person=f"user {user_id}" if user_id else f"content {variant.anonymous}",
        example=variant.example,
        model=model,
        k=variant.request.k,
        segment=variant.request.segment,
        request=request,
        coverage=Coverage(not_varied=dict.fromkeys(variant.attribute_names, "recorded"))
        if entry.recorded
        else variant.coverage,
        outcomes={name: outcome.max_gap for name, outcome in variant.settings.outcomes.items()},
        candidates=list(variant.candidates),
        offered=variant.offered,
        relevant=list(dict.fromkeys(variant.request.relevant or ())),
    )
