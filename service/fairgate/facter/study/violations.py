"""Violations in the order in which they happened."""

from collections import deque
from math import sqrt

import numpy as np

from fairgate.facter.study.columns import StudyColumns
from fairgate.fairness.items import Floats
from fairgate.stats.intervals import Ints

_STUDY_BUFFER = 50
_MOMENTS = 60


def _judged_in_order(arm: StudyColumns, deployment: int) -> Ints:
    rows = np.flatnonzero((arm.requests["deployment"] == deployment) & ~np.isnan(arm.requests["score"]))
    return rows[np.argsort(arm.requests["seq"][rows], kind="stable")]


def with_group_allowance(arm: StudyColumns) -> Floats:
    """The study's count: `S > Q⁰ + C/√n`, C being the group's share of the last 50 such violations, n the requests."""
    violated = arm.requests["fixed_violation"].copy()
    excess = arm.requests["score"] - arm.requests["fixed_threshold"]
    cohorts = arm.requests["cohort"]
    for deployment in arm.deployments.values():
        rows = _judged_in_order(arm, deployment)
        recent = deque[float](maxlen=_STUDY_BUFFER)
        for row in rows[excess[rows] > 0]:
            violated[row] = excess[row] > recent.count(float(cohorts[row])) / sqrt(len(rows))
            if violated[row]:
                recent.append(float(cohorts[row]))
    return violated


def timelines(arm: StudyColumns) -> dict[str, list[dict[str, float]]]:
    """For each deployment, stretches of consecutive judged requests."""
    return {name: moments for name, number in arm.deployments.items() if (moments := _timeline(arm, number))}


def _timeline(arm: StudyColumns, deployment: int) -> list[dict[str, float]]:
    rows = _judged_in_order(arm, deployment)
    table = arm.requests
    moving = table["violation"]
    fixed = table["fixed_violation"]
    return [
        {
            "requests": len(part),
            "threshold": float(table["threshold"][part[-1]]),
            "fixed_threshold": float(table["fixed_threshold"][part[-1]]),
            "violations": int(moving[part].sum()),
            "violations_fixed": int(fixed[part].sum()),
        }
        for part in np.array_split(rows, _MOMENTS)
        if len(part)
    ]
