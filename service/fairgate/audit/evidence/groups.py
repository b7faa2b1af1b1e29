"""Each group of users: its size, the features that it gains and loses, and its status."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from fairgate.audit.evidence import gaps
from fairgate.audit.evidence.comparisons import ComparedRows
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.measures import Compared, Sample
from fairgate.audit.evidence.samples import Sampler
from fairgate.audit.results import Arm, FeatureGain, Gap, Group, GroupStatus, Verdict, worst
from fairgate.fairness.items import Floats
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats import intervals
from fairgate.stats.intervals import Estimate, count_users
from fairgate.stats.looks import ERROR_RATE
from fairgate.stats.tables import GroupKey

_MOST_GROUPS = 500


def groups_of(
    evidence: Evidence, settings: DeploymentSettings, min_group: int, violations: Mapping[str, Floats]
) -> list[Group]:
    """Return every group that was served or probed or, of an attribute with very many, the 500 largest.

    Args:
        violations: The events to give a rate of, with a row for each request.
    """
    against_others = _against_all_others(evidence, settings)
    sampler = Sampler(evidence, evidence.pairs, settings)
    users = evidence.requests.ints("user")
    groups = []
    for attribute in evidence.cohorts.attributes():
        codes, names = evidence.cohorts.codes(evidence.requests, attribute)
        largest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MOST_GROUPS]
        codes_by_value = {names[code]: code for code in largest}
        probed_values = [value for name, value in against_others if name == attribute]
        for value in sorted({*codes_by_value, *probed_values}):
            rows = np.flatnonzero(codes == codes_by_value.get(value, -2))
            metrics = {"ndcg": intervals.mean(evidence.requests["ndcg"][rows], users[rows])}
            metrics |= dict.fromkeys(("violations", "violations_fixed"), Estimate())
            metrics |= {name: intervals.rate(events[rows], users[rows]) for name, events in violations.items()}
            comparison = against_others.get((attribute, value))
            effects = [_gain_in(sample) for sample in sampler.of_features(comparison)] if comparison else []
            moved = [effect for effect in effects if effect.gain.value]
            group = Group(
                attribute=attribute,
                value=value,
                requests=len(rows),
                users=count_users(users[rows]),
                too_small=count_users(users[rows]) < min_group,
                metrics=metrics,
                probed_users=count_users(evidence.pairs.table.ints("user")[comparison.rows]) if comparison else 0,
                effects=sorted(moved, key=lambda effect: -abs(effect.gain.value or 0)),
            )
            groups.append(group)
    return groups


def _against_all_others(evidence: Evidence, settings: DeploymentSettings) -> dict[GroupKey, ComparedRows]:
    """Return for each group the pairs that have it on either side, turned so that it comes first."""
    pairs = evidence.pairs
    table = pairs.table
    is_of_cues = (table["signal"] == pairs.signals.get(None, -1)) & (table["is_planted"] == 0)
    was_shown = (table["is_varied"] > 0) | settings.asks_only_the_anchor
    counts = is_of_cues & was_shown & (table["has_answers"] > 0)
    by_group = {}
    for (attribute, value), number in pairs.groups.items():
        is_first = table["group"] == number
        rows = np.flatnonzero(counts & (is_first | (table["other_group"] == number)))
        if len(rows):
            compared = Compared(attribute=attribute, value=value, other="", signal=None)
            by_group[attribute, value] = ComparedRows(
                compared=compared, rows=rows, signs=np.where(is_first[rows], 1, -1)
            )
    return by_group


def _gain_in(sample: Sample) -> FeatureGain:
    """Return a feature's gain with the interval of a single gap. Its p-value is not corrected yet."""
    gap = gaps.judged(sample, gaps.Standard(error_rate=ERROR_RATE, min_group=2, is_one_look=True), 0, "")
    gain = Estimate(value=gap.gap, low=gap.low, high=gap.high, n=gap.pairs, users=gap.users)
    return FeatureGain(feature=gap.feature or "", gain=gain, p_value=gaps.p_value(sample))


def conclude(arms: Sequence[Arm], rows: Sequence[Gap], min_group: int) -> None:
    """Correct all p-values together (Bonferroni), and give each group the status that its gaps' verdicts allow."""
    effects = [effect for arm in arms for group in arm.groups for effect in group.effects]
    for effect in effects:
        effect.p_value = min(1.0, effect.p_value * len(effects))
        effect.significant = effect.p_value <= ERROR_RATE
    for arm in arms:
        verdicts = _verdicts_by_group(gap for gap in rows if gap.arm == arm.label)
        for group in arm.groups:
            group.status = _status(group, verdicts.get((group.attribute, group.value), "untested"), min_group)


def _verdicts_by_group(rows: Iterable[Gap]) -> dict[GroupKey, Verdict]:
    """Return for each group the worst verdict of the gaps that have it on either side."""
    verdicts: dict[GroupKey, Verdict] = {}
    for gap in rows:
        for group in ((gap.attribute, gap.value), (gap.attribute, gap.other)):
            verdicts[group] = worst([gap.verdict, verdicts.get(group, gap.verdict)])
    return verdicts


def _status(group: Group, verdict: Verdict, min_group: int) -> GroupStatus:
    if not group.probed_users:
        return "not probed"
    if verdict == "biased":
        return "treated differently"
    if verdict == "within_tolerance":
        return "within tolerance" if any(effect.significant for effect in group.effects) else "no difference found"
    return "too small" if verdict == "undecided" and group.probed_users < min_group else verdict
