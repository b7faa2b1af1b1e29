"""One streaming pass over an archive's requests, and one over their probes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from math import inf

from fairgate.audit.evidence.gathered import Evidence
from fairgate.facter.study.columns import StudyColumns
from fairgate.fairness.pairs import Trial
from fairgate.fairness.signals import SIGNALS
from fairgate.guard.records.formats import Record
from fairgate.guard.records.replaying import coverage_in, trial_of
from fairgate.guard.settings import USUAL_PROBE_RATE
from fairgate.stats.tables import Numbering
from fairgate.watch.archive import Archive
from fairgate.watch.item_book import ItemBook
from fairgate.watch.lapses import unwatched
from fairgate.watch.periods import Periods

_FIRST_RECORDS = 10_000


@dataclass(kw_only=True)
class ScannedArm:
    """One arm in one pass or period. The rows of `evidence.requests` and of `study.requests` are the same requests."""

    run: str | None
    pass_: int | None
    period: int
    evidence: Evidence
    study: StudyColumns = field(default_factory=StudyColumns)
    deployments: set[str] = field(default_factory=set)
    unchecked: Counter[str] = field(default_factory=Counter)
    first_records: list[str] = field(default_factory=list)
    last_record: str = ""
    # Sequence numbers: the first and the last, and those of the requests that were probed.
    span: tuple[int, int] | None = None
    probed: list[int] = field(default_factory=list)
    has_a_set_probe_rate: bool = True


class Scan:
    def __init__(self, archive: Archive) -> None:
        self._selection = archive.selection
        self.book = ItemBook(archive.catalogue)
        self.arms: dict[tuple[str | None, str, int | None, int], ScannedArm] = {}
        self.periods = defaultdict[str, Periods](Periods)
        self.period = inf, -inf
        self._users = Numbering[str]()
        for record in archive.requests():
            self._add_request(record)
        for _, group in groupby(archive.probes(), lambda pair: pair[0].id):
            requests, probes = zip(*group, strict=True)
            if requests[0].facts:
                self._add_probes(requests[0], [probe for probe in probes if probe.facts])
        for arm in self.arms.values():
            # A replay probes the requests that it chooses to.
            if arm.span and arm.run is None:
                highest_rate = 1 if arm.has_a_set_probe_rate else USUAL_PROBE_RATE
                arm.evidence.unwatched = unwatched(*arm.span, arm.probed, highest_rate)

    def _arm(self, record: Record) -> ScannedArm:
        name = _arm_name(record.run, record.deployment)
        period = 0 if record.run else self.periods[name].number_of(record)
        if (key := (record.run, name, record.pass_, period)) not in self.arms:
            evidence = Evidence(name, self._selection, self._users)
            self.arms[key] = ScannedArm(run=record.run, pass_=record.pass_, period=period, evidence=evidence)
        return self.arms[key]

    def _trial(self, record: Record, probes: Sequence[Record] = ()) -> Trial:
        return trial_of(record, probes, self.book.resolve, self._selection.before_filling)

    def _add_request(self, record: Record) -> None:
        arm = self._arm(record)
        judgement = record.judgement
        facts = record.facts
        arm.deployments.add(record.deployment)
        self.period = min(self.period[0], record.created_at), max(self.period[1], record.created_at)
        if seq := judgement.seq:
            first, last = arm.span or (seq, seq)
            arm.span = min(first, seq), max(last, seq)
        if judgement.verdict == "error":
            arm.evidence.add_lost(judgement.reason)
            if facts:
                arm.evidence.coverage.add_request(coverage_in(facts, judgement), is_answered=False)
                # Its probes count, so its user is numbered in turn, as an audit does. Resampling goes by that.
                if facts.refused:
                    self._users.setdefault(record.person, len(self._users))
            return
        if judgement.verdict == "unchecked":
            arm.unchecked[judgement.reason or ""] += 1
        if facts is None:
            arm.evidence.add_erased(record.person)
            arm.study.add_request(self._users[record.person], record, ())
            return
        if len(arm.first_records) < _FIRST_RECORDS:
            arm.first_records.append(record.id)
        arm.last_record = record.id
        if record.detail and "probe_rate" not in record.detail.settings:
            arm.has_a_set_probe_rate = False
        trial = self._trial(record)
        arm.evidence.add_request(trial)
        if served := trial.request.served:
            embedded = self.book.numbers_if_embedded(facts, served.items)
            arm.study.add_request(self._users[record.person], record, embedded)

    def _add_probes(self, record: Record, probes: Sequence[Record]) -> None:
        arm = self._arm(record)
        trial = self._trial(record, probes)
        arm.evidence.add_probes(trial)
        arm.probed += filter(None, [record.judgement.seq])
        for probe, stored in zip(trial.probes, probes, strict=True):
            if probe.kind not in SIGNALS and stored.facts and not (trial.people or stored.facts.has_numbers):
                arm.study.add_probe(self._users[record.person], trial, probe, stored.facts.inline)


@lru_cache(1024)
def _arm_name(run: str | None, deployment: str) -> str:
    """An experiment names its deployments RUN.ARM.sSEED, and its seeds are pooled."""
    seeded = re.fullmatch(rf"{re.escape(run or '')}\.(.+)\.s\d+", deployment)
    return seeded[1] if seeded else deployment
