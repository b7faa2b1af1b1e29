"""From the evidence on each arm to its verdict, and to a report."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from fairgate.audit.evidence import gaps, impact, impact_caveats, segments
from fairgate.audit.evidence.caveats import caveats
from fairgate.audit.evidence.gathered import MEANS, MOST_SHIFTED, Evidence
from fairgate.audit.evidence.groups import conclude, groups_of
from fairgate.audit.evidence.judging import JudgedRows, judge
from fairgate.audit.evidence.observed import observed
from fairgate.audit.evidence.samples import place_samples
from fairgate.audit.explain.next_steps import why_undecided
from fairgate.audit.report.summary import notes_on, on_accuracy, summary, unjudged
from fairgate.audit.results import (
    ATTRIBUTE_METRICS,
    COUNTS,
    METRICS,
    Arm,
    Movement,
    Report,
    ReportRows,
    Selection,
    last_passes,
    worst,
)
from fairgate.fairness.items import NOTHING, Floats
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats import intervals
from fairgate.stats.intervals import Estimate, count_users
from fairgate.stats.looks import ERROR_RATE


def arm_of(
    evidence: Evidence, settings: dict[str, Any], min_group: int, violations: Mapping[str, Floats] = NOTHING
) -> Arm:
    """Return an arm with its own figures, and no verdict yet.

    Args:
        settings: Those that it ran under.
        violations: FACTER's events to give each group a rate of, with a row for each request.
    """
    users = evidence.requests.ints("user")
    per_attribute = (f"{name}.{attribute}" for attribute in evidence.cohorts.attributes() for name in ATTRIBUTE_METRICS)
    means = {name: intervals.mean(evidence.requests[name], users) for name in MEANS}
    counts = {name: evidence.counts[name] for name in COUNTS} | {"requests": len(users), "users": count_users(users)}
    counts |= {"errors": evidence.lost_requests.total(), "failed_probes": evidence.lost_probes.total()}
    return Arm(
        label=evidence.name,
        name=evidence.name,
        deployments=[evidence.name],
        settings=settings,
        backbones=sorted(evidence.models),
        counts=counts,
        metrics=dict.fromkeys((*METRICS, *per_attribute), Estimate()) | means,
        groups=groups_of(evidence, DeploymentSettings.model_validate(settings), min_group, violations),
    )


def report_of(arms: Sequence[tuple[Arm, Evidence]], selection: Selection, research: Sequence[str] = ()) -> Report:
    """Give each arm its verdict, and return the report. `research` holds the findings for researchers."""
    rows = give_verdicts(arms, selection.min_group)
    described = [arm for arm, _ in arms]
    conclude(described, rows.gaps, selection.min_group)
    topics = summary(last_passes(described), rows, selection.min_group)
    topics.not_checked += unjudged(described)
    topics.research += [*research, *on_accuracy(last_passes(described))]
    all_shifted = (shifted for _, evidence in arms for shifted in evidence.most_shifted)
    shifted = heapq.nlargest(MOST_SHIFTED, all_shifted, key=lambda entry: entry[:2])
    verdict = worst(arm.verdict for arm in last_passes(described))
    reasons = (why_undecided(arm, rows.of_arm(arm.label)) for arm in last_passes(described))
    means = [gap for gap in rows.gaps if not (gap.is_movement or gap.given)]
    return Report(
        verdict=verdict,
        generated_at=datetime.now(UTC).isoformat(timespec="seconds"),
        version=version("fairgate"),
        selection=asdict(selection),
        notes=list(dict.fromkeys(note for arm in described for note in notes_on(arm))),
        findings=[*topics.answers, *topics.not_checked, *topics.observed, *topics.research],
        gaps=[gap for gap in means if not (gap.signal or gap.segment)],
        proxies=[gap for gap in means if gap.signal and not gap.segment],
        segments=[gap for gap in means if gap.segment],
        combinations=[gap for gap in rows.gaps if gap.given],
        movements=[gap for gap in rows.gaps if isinstance(gap, Movement)],
        own_gaps=[gap for gap in rows.own_gaps if not gap.is_movement],
        observed=rows.observed,
        item_groups=rows.item_groups,
        closer_looks=rows.closer_looks,
        unknown=rows.unknown,
        places=rows.places,
        coverage=rows.coverage,
        refusals=rows.refusals,
        arms=described,
        most_shifted=[request for _, _, request in shifted],
        topics=topics,
        why_undecided=next(filter(None, reasons), None) if verdict == "undecided" else None,
    )


def give_verdicts(arms: Sequence[tuple[Arm, Evidence]], min_group: int) -> ReportRows:
    """Set each arm's verdict and caveats, and return the rows of all. The arms share one error rate."""
    rows = ReportRows()
    for arm, evidence in arms:
        settings = DeploymentSettings.model_validate(arm.settings)
        judged = judge(evidence, settings, min_group, arm.label, ERROR_RATE / len(arms))
        unknown = list(impact.unknown(evidence.offers, arm.label))
        coverage = list(evidence.coverage.rows(settings.attributes, arm.label))
        arm.caveats = [
            *caveats(evidence, settings, judged.gaps, coverage),
            *impact_caveats.caveats(evidence.offers, judged.item_groups, judged.closer_looks, unknown),
            *segments.caveats(evidence, min_group),
        ]
        arm.too_few = _too_few(evidence, judged, min_group)
        verdicts = judged.verdicts
        if any(row.is_withheld for row in coverage):
            verdicts.append("within_tolerance")
        blocks = [caveat.verdict for caveat in arm.caveats if caveat.verdict]
        arm.verdict = worst([*(verdicts or ["untested"]), *blocks])

        rows.gaps += judged.gaps
        rows.counted += judged.counted
        rows.item_groups += judged.item_groups
        rows.closer_looks += judged.closer_looks.rows
        rows.unknown += unknown
        rows.coverage += coverage
        rows.refusals += evidence.coverage.refusals(arm.label)
        # There are none where the model is never asked for an answer of its own.
        if not settings.asks_only_the_anchor:
            rows.own_gaps += judge(evidence.unguarded, settings, min_group, arm.label).gaps
        by_itself = gaps.Standard(error_rate=ERROR_RATE, min_group=min_group, is_one_look=True)
        for sample in place_samples(evidence, settings):
            rows.places.append(gaps.judged(sample, by_itself, len(evidence.requests), arm.label))
        units = {name: outcome.unit for name, outcome in settings.outcomes.items()}
        if evidence.has_real_people:
            rows.observed += observed(evidence, ERROR_RATE, units, arm.label)
    return rows


def _too_few(evidence: Evidence, judged: JudgedRows, min_group: int) -> list[str]:
    """Return the attributes in which no group was compared for `min_group` users."""
    largest: dict[str, int] = {}
    sizes = [(group.attribute, group.users) for group in judged.item_groups]
    table = evidence.pairs.table
    for (name, _), number in evidence.pairs.groups.items():
        has_the_group = (table["group"] == number) | (table["other_group"] == number)
        sizes.append((name, count_users(table.ints("user")[has_the_group & (table["has_answers"] > 0)])))
    for name, users in sizes:
        largest[name] = max(largest.get(name, 0), users)
    return [name for name, users in largest.items() if users < min_group]
