"""Violations in the order in which they happened."""

from collections import deque
from math import sqrt

import numpy as np

from fairgate.audit.columns import ArmColumns
from fairgate.audit.intervals import Ints
from fairgate.audit.results import Moment
from fairgate.fairness.case import Floats

_STUDY_BUFFER = 50
_MOMENTS = 60


def _judged_in_order(arm: ArmColumns, deployment: int) -> Ints:
    rows = np.flatnonzero((arm.requests["deployment"] == deployment) & ~np.isnan(arm.requests["score"]))
    return rows[np.argsort(arm.requests["seq"][rows], kind="stable")]


def with_group_allowance(arm: ArmColumns) -> Floats:
    """The study's count: `S > Q⁰ + C/√n`, C being the group's share of the last 50 such violations, n the requests."""
    violated = arm.violations("fixed_threshold")
    excess, profiles = arm.requests["score"] - arm.requests["fixed_threshold"], arm.requests["profile"]
    for deployment in arm.deployments.values():
        rows, recent = _judged_in_order(arm, deployment), deque[float](maxlen=_STUDY_BUFFER)
        for row in rows[excess[rows] > 0]:
            violated[row] = excess[row] > recent.count(float(profiles[row])) / sqrt(len(rows))
            if violated[row]:
                recent.append(float(profiles[row]))
    return violated


def timelines(arm: ArmColumns) -> dict[str, list[Moment]]:
    return {name: moments for name, number in arm.deployments.items() if (moments := _timeline(arm, number))}


def _timeline(arm: ArmColumns, deployment: int) -> list[Moment]:
    rows, table = _judged_in_order(arm, deployment), arm.requests
    moving, fixed = arm.violations("threshold"), arm.violations("fixed_threshold")
    return [
        Moment(
            requests=len(part),
            threshold=float(table["threshold"][part[-1]]),
            fixed_threshold=float(table["fixed_threshold"][part[-1]]),
            violations=int(moving[part].sum()),
            violations_fixed=int(fixed[part].sum()),
        )
        for part in np.array_split(rows, _MOMENTS)
        if len(part)
    ]
