"""One arm's violations, CFR, SNSR and SNSV."""

import numpy as np

from fairgate.facter.scores import NEEDS
from fairgate.facter.study import spread, violations
from fairgate.facter.study.columns import StudyColumns
from fairgate.fairness.items import Vector
from fairgate.stats import intervals
from fairgate.stats.intervals import Estimate

# CFR is the mean L2 distance between the unit mean vectors of a list and of its probe.
_DISTANCES = {"swap_all": "cfr", "repeat": "cfr_floor", "redraw": "cfr_study"}


def study_figures(arm: StudyColumns, titles: Vector, min_group: int) -> tuple[dict[str, Estimate], dict[str, int]]:
    """Its metrics and its counts."""
    requests = arm.requests
    users = arm.requests.ints("user")
    metrics = {name: intervals.mean(requests[name], users) for name in ("d", "delta")}
    events = {"violations": requests["violation"], "violations_fixed": requests["fixed_violation"]}
    if arm.judged_with and all(NEEDS[score].published_prompts for _, _, score in arm.judged_with):
        events["violations_allowance"] = violations.with_group_allowance(arm)
    metrics |= {name: intervals.rate(violated, users) for name, violated in events.items()}
    metrics["fall_from_threshold"] = intervals.mean(events["violations_fixed"] - events["violations"], users)
    swaps = {f"swap.{attribute}": f"cfr.{attribute}" for attribute in arm.cohorts.attributes()}
    for kind, name in (_DISTANCES | swaps).items():
        metrics[name] = intervals.mean(arm.probes[kind]["distance"], arm.probes[kind].ints("user"))
    metrics["ndcg_from_attributes"] = intervals.mean(arm.probes["none"]["ndcg_lost"], arm.probes["none"].ints("user"))
    metrics |= spread.study_spread(arm, titles, min_group) | spread.fairllm_spread(arm, min_group)
    counts = {"judged": metrics["violations"].n, "with_neighbour": arm.with_neighbour}
    return metrics, counts | {name: int(np.nansum(violated)) for name, violated in events.items()}
