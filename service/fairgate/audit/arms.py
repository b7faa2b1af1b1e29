"""One arm's own figures."""

import numpy as np

from fairgate.audit import intervals, spread, violations
from fairgate.audit.columns import ArmColumns
from fairgate.audit.effects import signed_effects
from fairgate.audit.results import Estimate, Group
from fairgate.fairness.case import Vector
from fairgate.fairness.scores import NEEDS

_MEANS = ("ndcg", "recall", "ndcg_next", "recall_next", "valid", "d", "delta", "shift_raw", "shift_served")
# CFR is the mean L2 distance between the unit mean vectors of a list and of its probe.
_DISTANCES = {"swap_all": "cfr", "repeat": "cfr_floor", "redraw": "cfr_study"}
_MOST_GROUPS = 500


def arm_metrics(arm: ArmColumns, titles: Vector, min_group: int) -> tuple[dict[str, Estimate], dict[str, int]]:
    users = arm.requests.ints("user")
    metrics = {name: intervals.mean(arm.requests[name], users) for name in _MEANS}
    events = {"violations": arm.violations("threshold"), "violations_fixed": arm.violations("fixed_threshold")}
    if arm.judged_with and all(NEEDS[score].published_prompts for _, _, score in arm.judged_with):
        events["violations_allowance"] = violations.with_group_allowance(arm)
    metrics |= {name: intervals.rate(violated, users) for name, violated in events.items()}
    metrics["fall_from_threshold"] = intervals.mean(events["violations_fixed"] - events["violations"], users)
    for kind, name in (
        _DISTANCES | {f"swap.{attribute}": f"cfr.{attribute}" for attribute in arm.attributes()}
    ).items():
        metrics[name] = intervals.mean(arm.probes[kind]["distance"], arm.probes[kind].ints("user"))
    metrics["ndcg_from_attributes"] = intervals.mean(arm.probes["none"]["ndcg_lost"], arm.probes["none"].ints("user"))
    metrics |= spread.study_spread(arm, titles, min_group) | spread.fairllm_spread(arm, min_group)

    counts = {"requests": len(users), "users": intervals.count_users(users), "judged": metrics["violations"].n}
    counted = "errors", "erased", "probes", "failed_probes", "clicked", "with_neighbour"
    counts |= {name: arm.counts[name] for name in counted}
    return metrics, counts | {name: int(np.nansum(violated)) for name, violated in events.items()}


def arm_groups(arm: ArmColumns, min_group: int) -> list[Group]:
    """Every group that was served or probed; of an attribute with very many, the 500 largest."""
    effects, users, groups = signed_effects(arm.pairs), arm.requests.ints("user"), []
    moving, fixed = arm.violations("threshold"), arm.violations("fixed_threshold")
    for attribute in arm.attributes():
        codes, names = arm.codes(arm.requests, attribute)
        largest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MOST_GROUPS]
        places = {names[code]: code for code in largest}
        for value in sorted({*places, *(value for name, value in effects if name == attribute)}):
            rows = np.flatnonzero(codes == places.get(value, -2))
            metrics = {
                "ndcg": intervals.mean(arm.requests["ndcg"][rows], users[rows]),
                "violations": intervals.rate(moving[rows], users[rows]),
                "violations_fixed": intervals.rate(fixed[rows], users[rows]),
            }
            people = intervals.count_users(users[rows])
            probed = effects.get((attribute, value), (0, []))
            groups.append(Group(attribute, value, len(rows), people, people < min_group, metrics, *probed))
            if not arm.pairs.features and groups[-1].probed_users:
                groups[-1].status = "untested"
    return groups
