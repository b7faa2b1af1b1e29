"""The report's verdicts, on a deployment's latest probed requests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace
from sqlalchemy import Connection

from fairgate.audit.results import Arm, Gap, Verdict
from fairgate.audit.scan import Scan
from fairgate.audit.summary import importance, summary
from fairgate.audit.verdicts import Rows, give_verdicts
from fairgate.audit.wording import gap_amount, gap_label, gap_with_interval
from fairgate.calibrations import Examples, ListedCalibration
from fairgate.catalogue.catalogue import Batch
from fairgate.digest import digest
from fairgate.made_with import MadeWith
from fairgate.pipeline.deployment import Deployment
from fairgate.records import Detail, Record, Selection
from fairgate.store import catalogues, traffic

_MOST_REQUESTS = 1000
_MOST_STRETCHES, _FEWEST_IN_A_STRETCH = 8, 20
_GAPS_SHOWN = 6
_IDS_AT_ONCE = 10_000


@dataclass(frozen=True)
class ShownGap:
    """Between `since` and `until`. `text` and `tolerance_text` are in its unit."""

    label: str
    gap: float
    low: float | None
    high: float | None
    tolerance: float
    verdict: str
    text: str
    tolerance_text: str
    users: int
    since: float
    until: float


@dataclass(frozen=True)
class Measured:
    """Of the `requests` whose lists are still made in that way. The `trend` of the leading gap also spans the rest."""

    verdict: Verdict = "untested"
    requests: int = 0
    since: float | None = None
    until: float | None = None
    answers: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    gaps: list[ShownGap] = field(default_factory=list)
    trend: list[ShownGap] = field(default_factory=list)


@dataclass
class _Sample:
    """An `Archive` that holds few records, and of each catalogue only the items that they list."""

    chosen: Sequence[Record]
    probes_of: dict[str, list[Record]]
    batches: dict[str, list[tuple[int, Batch]]]
    selection: Selection = field(default_factory=Selection)

    def requests(self, whole: bool = False, ids: Sequence[str] | None = None) -> Sequence[Record]:
        return [record for record in self.chosen if ids is None or record.id in ids]

    def probes(self, whole: bool = False) -> Iterator[tuple[Record, Record]]:
        return ((record, probe) for record in self.chosen for probe in self.probes_of[record.id])

    def catalogue(self, name: str) -> list[tuple[int, Batch]]:
        return self.batches[name]

    def calibrations(self) -> list[ListedCalibration]:
        return []

    def examples(self, calibration: int) -> Examples:
        return Examples([], [])


def measure(connection: Connection, deployment: Deployment, model: str | None) -> Measured:
    requests, probes, made_with = list[Record](), defaultdict[str, list[Record]](list), dict[str, MadeWith]()
    for record in traffic.probed(connection, traffic.within_reach(connection, deployment.name), _MOST_REQUESTS):
        if record.facts and record.detail:
            (probes[record.parent] if record.parent else requests).append(_slim(record, record.detail))
            if not record.parent:
                made_with[record.id] = record.made_with(deployment.embedder)
    batches = _listed_items(connection, [*requests, *(probe for its in probes.values() for probe in its)])

    def judged(chosen: Sequence[Record]) -> tuple[Arm, Rows]:
        (columns,) = Scan(_Sample(chosen, probes, batches)).arms.values()
        arm = Arm("", "", None, None, [], deployment.recorded_settings, [], [], {}, {}, {}, [], [])
        return arm, give_verdicts([(arm, columns)], Selection().min_group)

    requests.sort(key=lambda record: record.created_at)
    stretches = [(chosen, judged(chosen)[1].gaps) for chosen in _stretches(requests, made_with)]
    current = [record for record in requests if deployment.still_makes(made_with[record.id], model)]
    if not current:
        return Measured(trend=_trend(stretches, []))
    arm, rows = judged(current)
    topics = summary([arm], rows, Selection().min_group)
    gaps = sorted(rows.gaps, key=importance)[:_GAPS_SHOWN]
    period = current[0].created_at, current[-1].created_at
    shown = [_shown(gap, current) for gap in gaps]
    return Measured(
        arm.verdict, len(current), *period, topics.answers, topics.not_checked, shown, _trend(stretches, gaps)
    )


def _slim(record: Record, detail: Detail) -> Record:
    """All that a verdict needs of a prompt is whether it equals another."""
    prompt = detail.prompt and [{"content": digest(detail.prompt).hex()}]
    return replace(record, detail=Detail({}, {}, prompt=prompt), run=None, pass_=None)


def _listed_items(connection: Connection, records: Sequence[Record]) -> dict[str, list[tuple[int, Batch]]]:
    listed, versions = defaultdict[str, set[str]](set), defaultdict[str, int](int)
    for facts in filter(None, (record.facts for record in records)):
        listed[facts.catalogue].update(facts.own, facts.served, facts.anchor or ())
        versions[facts.catalogue] = max(versions[facts.catalogue], facts.catalogue_version)
    return {
        name: [
            batch
            for start in range(0, len(ids), _IDS_AT_ONCE)
            for batch in catalogues.batches(connection, name, 0, versions[name], True, ids[start:][:_IDS_AT_ONCE])
        ]
        for name, ids in ((name, sorted(ids)) for name, ids in listed.items())
    }


def _stretches(requests: list[Record], made_with: dict[str, MadeWith]) -> list[list[Record]]:
    """A change of settings begins a new stretch, so that its effect shows."""
    made = [made_with[record.id].for_alarms() for record in requests]
    changes = [place for place in range(1, len(made)) if made[place] != made[place - 1]]
    edges, stretches = [0, *(changes if len(changes) < _MOST_STRETCHES else ()), len(requests)], []
    for start, end in pairwise(edges) if requests else ():
        count = max((end - start) // max(len(requests) // _MOST_STRETCHES, _FEWEST_IN_A_STRETCH), 1)
        cuts = [start + (end - start) * number // count for number in range(count + 1)]
        stretches += [requests[first:last] for first, last in pairwise(cuts)]
    return stretches


def _trend(stretches: list[tuple[list[Record], list[Gap]]], leading: list[Gap]) -> list[ShownGap]:
    gaps = leading or sorted((gap for _, gaps in stretches for gap in gaps), key=importance)
    return [_shown(gap, chosen) for chosen, its in stretches for gap in its if gap_label(gap) == gap_label(gaps[0])]


def _shown(gap: Gap, requests: Sequence[Record]) -> ShownGap:
    texts, period = (
        (gap_with_interval(gap), gap_amount(gap, gap.tolerance)),
        (requests[0].created_at, requests[-1].created_at),
    )
    return ShownGap(gap_label(gap), gap.gap, gap.low, gap.high, gap.tolerance, gap.verdict, *texts, gap.users, *period)
