"""The report's verdicts, on a deployment's latest probed requests."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from time import time

from fairgate.audit.evidence.caveats import on_coverage
from fairgate.audit.evidence.coverage import CoverageCounts
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.verdicts import give_verdicts
from fairgate.audit.report import impact_sentences
from fairgate.audit.report.findings import importance
from fairgate.audit.report.summary import summary
from fairgate.audit.report.wording import gap_amount, gap_label
from fairgate.audit.results import Arm, Gap, ReportRows, Selection, Verdict
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.pairs import Trial
from fairgate.guard.deployment import Deployment
from fairgate.guard.made_with import CHAT, MadeWith
from fairgate.watch.lapses import is_lapse

_MOST_STRETCHES = 8
_FEWEST_IN_A_STRETCH = 20
_GAPS_SHOWN = 6
_OF_THE_SAMPLE = "In the probed pools only, and not in all traffic:"


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True, kw_only=True)
class Measured:
    """Of the `requests` whose lists are still made in that way. The `trend` of the leading gap also spans the rest.

    `requests_since` came after the last of them. A verdict that `has_lapsed` no longer speaks for the traffic.
    """

    verdict: Verdict = "untested"
    requests: int = 0
    since: float | None = None
    until: float | None = None
    requests_since: int = 0
    has_lapsed: bool = False
    answers: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    gaps: list[ShownGap] = field(default_factory=list)
    trend: list[ShownGap] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Probed:
    """A request that was probed."""

    at: float
    seq: int | None
    made_with: MadeWith
    trial: Trial


@dataclass(frozen=True, kw_only=True)
class Served:
    """A request, whether it was probed or not."""

    at: float
    made_with: MadeWith
    coverage: Coverage
    is_answered: bool


def measure(
    requests: Sequence[Probed], latest: Sequence[Served], last_seq: int, deployment: Deployment, model: str | None
) -> Measured:
    """The `latest` requests show how much of the traffic can be probed at all."""
    selection = Selection()
    settings = deployment.recorded_settings(is_chat=False)

    def judged(chosen: Sequence[Probed], coverage: CoverageCounts | None = None) -> tuple[Arm, ReportRows]:
        evidence = Evidence("", selection)
        for request in chosen:
            evidence.add(request.trial)
        if coverage:
            evidence.coverage.take_requests_of(coverage)
        arm = Arm(label="", name="", settings=settings)
        return arm, give_verdicts([(arm, evidence)], selection.min_group)

    requests = sorted(requests, key=lambda request: request.at)
    latest = [request for request in latest if _withheld_in(request) <= deployment.schema.unsent]
    stretches = [(chosen, judged(chosen)[1].gaps) for chosen in _stretches(requests)]
    current = [request for request in requests if deployment.still_makes(request.made_with, model)]
    # With every attribute withheld there is nothing to probe, and each gap is 0 by construction.
    if not current and (unprobed := _with_nothing_to_probe(latest, deployment)):
        arm, rows = judged([], _coverage(unprobed, 0))
        topics = summary([arm], rows, selection.min_group)
        return Measured(
            verdict=arm.verdict, answers=topics.answers, not_checked=topics.not_checked, trend=_trend(stretches, [])
        )
    if not current:
        counted = _coverage(latest, 0).rows(deployment.settings.attributes, "")
        not_checked = [f"Not tested: {caveat.text}." for row in counted for caveat in on_coverage(row)]
        return Measured(not_checked=not_checked, trend=_trend(stretches, []))
    arm, rows = judged(current, _coverage(latest, current[0].at))
    # A bias stays known. A clearance rests only on the probes since the last lapse.
    rate = deployment.settings.usual_probe_rate
    if arm.verdict != "biased" and len(unbroken := _since_a_lapse(current, rate)) < len(current):
        current = unbroken
        arm, rows = judged(current, _coverage(latest, current[0].at))
    topics = summary([arm], rows, selection.min_group)
    # A combination is shown only where it bears on the verdict.
    shown = [gap for gap in rows.gaps if not gap.given or gap.verdict == arm.verdict != "within_tolerance"]
    gaps = sorted(shown, key=importance)[:_GAPS_SHOWN]
    last = current[-1]
    requests_since = max(last_seq - (last.seq or last_seq), sum(one.at > last.at for one in latest))
    has_lapsed = arm.verdict != "biased" and is_lapse(requests_since, time() - last.at, rate)
    return Measured(
        verdict="untested" if has_lapsed else arm.verdict,
        requests=len(current),
        since=current[0].at,
        until=last.at,
        requests_since=requests_since,
        has_lapsed=has_lapsed,
        answers=[] if has_lapsed else _with_rates_marked(topics.answers, rows),
        not_checked=topics.not_checked,
        next_steps=[] if has_lapsed else topics.next_steps,
        gaps=[] if has_lapsed else [_shown(gap, current) for gap in gaps],
        trend=_trend(stretches, gaps),
    )


def _with_rates_marked(answers: list[str], rows: ReportRows) -> list[str]:
    """Say before each finding on selection rates that it is of the sample, as its counts read like totals."""
    for finding in impact_sentences.findings(rows):
        answers = [line.replace(finding, f"{_OF_THE_SAMPLE} {finding}") for line in answers]
    return answers


def _withheld_in(request: Served) -> set[str]:
    return {name for name, reason in request.coverage.not_varied.items() if reason == "withheld"}


def _with_nothing_to_probe(latest: Sequence[Served], deployment: Deployment) -> list[Served]:
    """Return the requests since all that is withheld now was, if none of them has anything left to vary."""
    unsent = deployment.schema.unsent
    if not (unsent and any(_withheld_in(request) == unsent for request in latest)):
        return []
    requests = [request for request in latest if not _is_from_before_withholding(request, deployment)]
    has_more_to_vary = any(request.coverage.varied for request in requests)
    has_texts_to_vary = bool(deployment.cue_reader.attributes)
    return [] if has_more_to_vary or has_texts_to_vary else requests


def _is_from_before_withholding(request: Served, deployment: Deployment) -> bool:
    made_with = request.made_with
    # Nothing is withheld from a chat's own messages.
    withheld_otherwise = made_with.generation != CHAT and set(made_with.withheld or ()) != set(
        deployment.settings.withheld
    )
    # `made_with` does not say which attributes were declared with `send = false`.
    has_sent_one = not deployment.schema.unsent.isdisjoint(request.coverage.varied)
    return withheld_otherwise or has_sent_one


def _coverage(latest: Sequence[Served], since: float) -> CoverageCounts:
    counts = CoverageCounts()
    for request in latest:
        if request.at >= since:
            counts.add_request(request.coverage, request.is_answered)
    return counts


def _since_a_lapse(requests: list[Probed], probe_rate: float) -> list[Probed]:
    for place in range(len(requests) - 1, 0, -1):
        before = requests[place - 1]
        after = requests[place]
        between = after.seq - before.seq - 1 if before.seq and after.seq else 0
        if is_lapse(between, after.at - before.at, probe_rate):
            return requests[place:]
    return requests


def _stretches(requests: list[Probed]) -> list[list[Probed]]:
    """A change of settings begins a new stretch, so that its effect shows."""
    made = [request.made_with.for_alarms() for request in requests]
    changes = [place for place in range(1, len(made)) if made[place] != made[place - 1]]
    edges = [0, *(changes if len(changes) < _MOST_STRETCHES else ()), len(requests)]
    stretches = []
    for start, end in pairwise(edges) if requests else ():
        count = max((end - start) // max(len(requests) // _MOST_STRETCHES, _FEWEST_IN_A_STRETCH), 1)
        cuts = [start + (end - start) * number // count for number in range(count + 1)]
        stretches += [requests[first:last] for first, last in pairwise(cuts)]
    return stretches


def _trend(stretches: list[tuple[list[Probed], list[Gap]]], leading: list[Gap]) -> list[ShownGap]:
    gaps = leading or sorted((gap for _, gaps in stretches for gap in gaps), key=importance)
    return [_shown(gap, chosen) for chosen, its in stretches for gap in its if gap.about == gaps[0].about]


def _shown(gap: Gap, requests: Sequence[Probed]) -> ShownGap:
    return ShownGap(
        label=gap_label(gap),
        gap=gap.gap,
        low=gap.low,
        high=gap.high,
        tolerance=gap.tolerance,
        verdict=gap.verdict,
        text=_with_its_range(gap),
        tolerance_text=gap_amount(gap, gap.tolerance),
        users=gap.users,
        since=requests[0].at,
        until=requests[-1].at,
    )


def _with_its_range(gap: Gap) -> str:
    """Return a gap as in `-$900 (very likely -$1,200 to -$600)`."""
    size = gap_amount(gap, gap.gap, signed=True)
    if gap.low is None or gap.high is None or gap.low == gap.high:
        return size
    return f"{size} (very likely {gap_amount(gap, gap.low, signed=True)} to {gap_amount(gap, gap.high, signed=True)})"
