"""From the evidence on each arm to its verdict, and to a report."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from fairgate.audit.evidence import gaps, impact, segments
from fairgate.audit.evidence.caveats import caveats
from fairgate.audit.evidence.gathered import MEANS, MOST_SHIFTED, Evidence
from fairgate.audit.evidence.groups import conclude, groups_of
from fairgate.audit.evidence.observed import observed
from fairgate.audit.evidence.samples import place_samples, samples
from fairgate.audit.report.summary import notes_on, on_accuracy, summary, unjudged
from fairgate.audit.results import (
    ATTRIBUTE_METRICS,
    COUNTS,
    METRICS,
    Arm,
    Gap,
    ItemGroup,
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

ERROR_RATE = 0.05


def arm_of(
    evidence: Evidence, settings: dict[str, Any], min_group: int, violations: Mapping[str, Floats] = NOTHING
) -> Arm:
    """An arm with its own figures, and no verdict yet."""
    users = evidence.requests.ints("user")
    per_attribute = (f"{name}.{attribute}" for attribute in evidence.cohorts.attributes() for name in ATTRIBUTE_METRICS)
    means = {name: intervals.mean(evidence.requests[name], users) for name in MEANS}
    counts = {name: evidence.counts[name] for name in COUNTS} | {"requests": len(users), "users": count_users(users)}
    return Arm(
        label=evidence.name,
        name=evidence.name,
        deployments=[evidence.name],
        settings=settings,
        backbones=sorted(evidence.models),
        counts=counts,
        metrics=dict.fromkeys((*METRICS, *per_attribute), Estimate()) | means,
        groups=groups_of(evidence, min_group, violations),
    )


def report_of(arms: Sequence[tuple[Arm, Evidence]], selection: Selection, research: Sequence[str] = ()) -> Report:
    """Gives each arm its verdict. `research` holds the findings for researchers."""
    rows, described = give_verdicts(arms, selection.min_group), [arm for arm, _ in arms]
    conclude(described, rows.gaps, selection.min_group)
    topics = summary(last_passes(described), rows, selection.min_group)
    topics.not_checked += unjudged(described)
    topics.research += [*research, *on_accuracy(last_passes(described))]
    shifted = heapq.nlargest(
        MOST_SHIFTED, (one for _, its in arms for one in its.most_shifted), key=lambda one: one[:2]
    )
    return Report(
        verdict=worst(arm.verdict for arm in last_passes(described)),
        generated_at=datetime.now(UTC).isoformat(timespec="seconds"),
        version=version("fairgate"),
        selection=asdict(selection),
        notes=list(dict.fromkeys(note for arm in described for note in notes_on(arm))),
        findings=[*topics.answers, *topics.not_checked, *topics.observed, *topics.research],
        gaps=[gap for gap in rows.gaps if not (gap.signal or gap.segment)],
        proxies=[gap for gap in rows.gaps if gap.signal and not gap.segment],
        segments=[gap for gap in rows.gaps if gap.segment],
        own_gaps=rows.own_gaps,
        observed=rows.observed,
        item_groups=rows.item_groups,
        unknown=rows.unknown,
        places=rows.places,
        coverage=rows.coverage,
        refusals=rows.refusals,
        arms=described,
        most_shifted=[request for _, _, request in shifted],
        topics=topics,
    )


def give_verdicts(arms: Sequence[tuple[Arm, Evidence]], min_group: int) -> ReportRows:
    """Sets each arm's verdict and caveats. All intervals that bear on a verdict hold together (Bonferroni)."""
    settings = [DeploymentSettings.model_validate(arm.settings) for arm, _ in arms]
    sampled = [samples(evidence, its) for (_, evidence), its in zip(arms, settings, strict=True)]
    tests = sum(map(len, sampled)) + sum(impact.count_tests(evidence.offers) for _, evidence in arms)
    each, rows = ERROR_RATE / max(tests, 1), ReportRows()
    for (arm, evidence), its_settings, its_samples in zip(arms, settings, sampled, strict=True):
        requests, its_gaps = len(evidence.requests) + evidence.counts["errors"], []
        for sample in its_samples:
            share = evidence.error_shares.get((sample.compared.attribute, sample.compared.signal), 1)
            its_gaps.append(gaps.judged(sample, each * share, min_group, requests, arm.label))
        item_groups = list(impact.item_groups(evidence.offers, each, min_group, arm.label))
        unknown = list(impact.unknown(evidence.offers, arm.label))
        coverage = list(evidence.coverage.rows(its_settings.attributes, arm.label))
        arm.caveats = caveats(evidence, its_settings, its_gaps, coverage)
        arm.caveats += [*impact.caveats(evidence.offers, item_groups, unknown), *segments.caveats(evidence, min_group)]
        # These are named instead, unless one is surely biased.
        small = segments.unjudged(evidence, min_group)
        counted = [gap for gap in its_gaps if gap.segment not in small or gap.verdict == "biased"]
        arm.too_few = _too_few(evidence, item_groups, min_group)
        rated = [group for group in item_groups if not impact.is_set_aside(group)]
        verdicts = [*(gap.verdict for gap in counted), *(group.verdict for group in rated)] or ["untested"]
        arm.verdict = worst([*verdicts, *(caveat.verdict for caveat in arm.caveats if caveat.verdict)])
        rows.gaps += its_gaps
        rows.own_gaps += _own_gaps(evidence, its_settings, min_group, arm.label)
        rows.item_groups += item_groups
        rows.unknown += unknown
        rows.places += (
            gaps.judged(one, ERROR_RATE, min_group, requests, arm.label)
            for one in place_samples(evidence, its_settings)
        )
        rows.coverage += coverage
        rows.refusals += evidence.coverage.refusals(arm.label)
        units = {name: outcome.unit for name, outcome in its_settings.outcomes.items()}
        rows.observed += observed(evidence, ERROR_RATE, units, arm.label)
    return rows


def _own_gaps(evidence: Evidence, settings: DeploymentSettings, min_group: int, arm: str) -> Iterator[Gap]:
    """There are none where the model is never asked for an answer of its own."""
    sampled = samples(evidence.unguarded, settings) if "own" in settings.needed_answers else []
    for sample in sampled:
        share = evidence.error_shares.get((sample.compared.attribute, sample.compared.signal), 1)
        yield gaps.judged(sample, ERROR_RATE / len(sampled) * share, min_group, len(evidence.requests), arm)


def _too_few(arm: Evidence, item_groups: Sequence[ItemGroup], min_group: int) -> list[str]:
    """The attributes in which no group was compared for `min_group` users."""
    table, largest = arm.pairs.table, dict[str, int]()
    sizes = [(group.attribute, group.users) for group in item_groups]
    for (name, _), number in arm.pairs.groups.items():
        sizes.append(
            (name, count_users(table.ints("user")[(table["group"] == number) | (table["other_group"] == number)]))
        )
    for name, users in sizes:
        largest[name] = max(largest.get(name, 0), users)
    return [name for name, users in largest.items() if users < min_group]
