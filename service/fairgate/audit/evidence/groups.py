"""Each group of users: its size, the features that it gains and loses, and its status."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import ndtr

from fairgate.audit.evidence.differences import Differences
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.results import Arm, FeatureGain, Gap, Group, GroupStatus, Verdict, worst
from fairgate.fairness.items import Floats
from fairgate.stats import intervals
from fairgate.stats.intervals import BUCKETS, Estimate
from fairgate.stats.tables import GroupKey

SIGNIFICANCE = 0.05
_MOST_GROUPS = 500


def groups_of(arm: Evidence, min_group: int, violations: Mapping[str, Floats]) -> list[Group]:
    """Every group that was served or probed; of an attribute with very many, the 500 largest.

    `violations` has the events to give a rate of, with a row for each request.
    """
    gains, users, groups = _feature_gains(arm.pairs), arm.requests.ints("user"), []
    for attribute in arm.cohorts.attributes():
        codes, names = arm.cohorts.codes(arm.requests, attribute)
        largest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MOST_GROUPS]
        places = {names[code]: code for code in largest}
        for value in sorted({*places, *(value for name, value in gains if name == attribute)}):
            rows = np.flatnonzero(codes == places.get(value, -2))
            metrics = {"ndcg": intervals.mean(arm.requests["ndcg"][rows], users[rows])}
            metrics |= dict.fromkeys(("violations", "violations_fixed"), Estimate())
            metrics |= {name: intervals.rate(events[rows], users[rows]) for name, events in violations.items()}
            people, (probed_users, effects) = intervals.count_users(users[rows]), gains.get((attribute, value), (0, []))
            groups.append(
                Group(
                    attribute=attribute,
                    value=value,
                    requests=len(rows),
                    users=people,
                    too_small=people < min_group,
                    metrics=metrics,
                    probed_users=probed_users,
                    effects=effects,
                )
            )
    return groups


def _feature_gains(pairs: Differences) -> dict[GroupKey, tuple[int, list[FeatureGain]]]:
    """For each group, its probed users and each feature's gain, with an uncorrected p-value.

    A pair counts for both of its values, with opposite signs, and each user's pairs are averaged. If the attribute has
    no effect, each average is symmetric about 0, so `Σx/√Σx²` is at most about normal: a sign-flip test.
    """
    gains, features, found = pairs.gains(), list(pairs.features), {}
    for key, number in pairs.groups.items():
        own, other = (np.flatnonzero(pairs.table[side] == number) for side in ("group", "other_group"))
        if not len(own) + len(other):
            continue
        users, places, counts = np.unique(
            pairs.table.ints("user")[[*own, *other]], return_inverse=True, return_counts=True
        )
        averaging = csr_array((1 / counts[places], (places, np.arange(len(places)))))
        by_user = csr_array(averaging @ vstack([gains[own], -gains[other]], format="csr"))
        totals, squares = by_user.sum(axis=0), (by_user * by_user).sum(axis=0)
        moved = np.flatnonzero(squares > 1e-18)

        buckets, in_bucket, sizes = np.unique(users % BUCKETS, return_inverse=True, return_counts=True)
        by_bucket = (csr_array((np.ones(len(users)), (in_bucket, np.arange(len(users))))) @ by_user)[:, moved].toarray()
        drawn = intervals.weights()[:, buckets]
        drawn = drawn[drawn.any(axis=1)]
        bounds = np.percentile(drawn @ by_bucket / (drawn @ sizes)[:, None], [2.5, 97.5], axis=0).T.tolist()
        effects = []
        for feature, (low, high) in zip(
            moved.tolist(), bounds if len(users) > 1 else repeat((None, None)), strict=False
        ):
            gain = Estimate(
                value=float(totals[feature]) / len(users), low=low, high=high, n=len(places), users=len(users)
            )
            chance = float(2 * ndtr(-abs(totals[feature]) / squares[feature] ** 0.5))
            effects.append(FeatureGain(feature=features[feature], gain=gain, p_value=chance))
        found[key] = len(users), sorted(effects, key=lambda effect: -abs(effect.gain.value or 0))
    return found


def conclude(arms: Sequence[Arm], gaps: Sequence[Gap], min_group: int) -> None:
    """Correct all p-values together (Holm), and give each group the status that its gaps' verdicts allow."""
    effects = [effect for arm in arms for group in arm.groups for effect in group.effects]
    corrected = 0.0
    for rank, effect in enumerate(sorted(effects, key=lambda effect: effect.p_value)):
        effect.p_value = corrected = min(1.0, max(corrected, effect.p_value * (len(effects) - rank)))
        effect.significant = corrected <= SIGNIFICANCE
    for arm in arms:
        verdicts = verdicts_by_group(gap for gap in gaps if gap.arm == arm.label)
        for group in arm.groups:
            group.status = _status(group, verdicts.get((group.attribute, group.value), "untested"), min_group)


def verdicts_by_group(gaps: Iterable[Gap]) -> dict[GroupKey, Verdict]:
    verdicts: dict[GroupKey, Verdict] = {}
    for gap in gaps:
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
