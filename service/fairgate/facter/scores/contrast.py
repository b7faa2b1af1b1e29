from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from fairgate.facter.scores.needs import Needs
from fairgate.fairness.items import Vector, mean_vector
from fairgate.fairness.scoring import Case, Measurement, ScoreParameters, Unscorable

Rows = NDArray[np.intp]
# For each attribute, the nearest calibration cases with the same value, and with another.
Neighbourhood = dict[str, tuple[Rows, Rows]]

_SHORTLIST = 192
_CASES_FOR_MEANS = 500
_NO_ROWS: Rows = np.array([], dtype=np.intp)


class ContrastScore:
    """How much closer a list is to those of similar users of its own group than to those of other groups.

    An attribute's contrast is the mean L2 distance from the list's vector to the lists of the nearest calibration
    cases with another value, minus that to the nearest with the same value. Nearness is the cosine of recent
    histories or else of masked profiles, and a user is never their own neighbour. The score is the largest contrast,
    after adding to each its attribute's mean contrast in calibration, so that noise in idle attributes does not drown
    one that steers lists.
    """

    needs = Needs(
        examples="a history or a profile, attributes, and other users both in and outside their group",
        parameters=("neighbours", "context_items"),
        neighbours=True,
    )

    def __init__(self, calibration: Sequence[Case], parameters: ScoreParameters) -> None:
        self._parameters = parameters
        self._cases = [case for case in calibration if _has_context(case) and case.groups]
        self._contexts = np.array([self._context(case) for case in self._cases])
        self._lists = np.array([mean_vector(case.ranking) for case in self._cases])
        users: dict[str, list[int]] = defaultdict(list)
        members: dict[tuple[str, str], list[int]] = defaultdict(list)
        for row, case in enumerate(self._cases):
            if case.user_id is not None:
                users[case.user_id].append(row)
            for group in case.groups.items():
                members[group].append(row)
        self._rows_of_user = {user: np.array(rows) for user, rows in users.items()}
        self._rows_of_group = {group: np.array(rows) for group, rows in members.items()}
        # Each group is coded by its first row; -1 marks a case without the attribute.
        self._codes = {attribute: np.full(len(self._cases), -1) for attribute, _ in members}
        for (attribute, _), rows in members.items():
            self._codes[attribute][rows] = rows[0]

        sampled = defaultdict(list)
        for row in range(0, len(self._cases), len(self._cases) // _CASES_FOR_MEANS + 1):
            for attribute, contrast in self._contrasts(self._cases[row], self._around(row)).items():
                sampled[attribute].append(contrast)
        self._mean_contrast = {attribute: fmean(contrasts) for attribute, contrasts in sampled.items()}

    def measure(self, case: Case) -> Measurement:
        if not _has_context(case):
            raise Unscorable("no_history")
        if not case.groups:
            raise Unscorable("no_attributes")
        return self._measure(case, self._search(case, self._rows_of_user.get(case.user_id or "", _NO_ROWS)))

    def _measure(self, case: Case, neighbourhood: Neighbourhood) -> Measurement:
        if not neighbourhood:
            raise Unscorable("no_neighbours")
        contrasts = self._contrasts(case, neighbourhood)
        score, worst = max((value + self._mean_contrast.get(name, 0), name) for name, value in contrasts.items())
        comparison = [self._cases[row].ranking for row in neighbourhood[worst][1].tolist()]
        return Measurement(score, len(comparison), attribute=worst, comparison=comparison)

    def calibration_scores(self) -> list[float]:
        scores = []
        for row, case in enumerate(self._cases):
            with suppress(Unscorable):
                scores.append(self._measure(case, self._around(row)).value)
        return scores

    def _around(self, row: int) -> Neighbourhood:
        case = self._cases[row]
        return self._search(case, self._rows_of_user.get(case.user_id or "", np.array([row])))

    def _context(self, case: Case) -> Vector:
        if not case.history and case.history_text_vector is not None:
            return case.history_text_vector
        return mean_vector(case.history[-self._parameters.context_items :])

    def _contrasts(self, case: Case, neighbourhood: Neighbourhood) -> dict[str, float]:
        list_vector, contrasts = mean_vector(case.ranking), {}
        for attribute, (same, other) in neighbourhood.items():
            cosines = self._lists[np.concatenate((other, same))] @ list_vector
            distances = np.sqrt(np.maximum(2 - 2 * cosines, 0)).tolist()
            contrasts[attribute] = sum(distances[: len(other)]) / len(other) - sum(distances[len(other) :]) / len(same)
        return contrasts

    def _search(self, case: Case, excluded: Rows) -> Neighbourhood:
        if not self._cases:
            return {}
        remoteness = -(self._contexts @ self._context(case))
        remoteness[excluded] = np.inf
        shortlist = _nearest(remoteness, None, _SHORTLIST)
        found = {name: self._neighbours(name, value, remoteness, shortlist) for name, value in case.groups.items()}
        return {name: (same, other) for name, (same, other) in found.items() if len(same) and len(other)}

    def _neighbours(self, attribute: str, value: str, remoteness: Vector, shortlist: Rows) -> tuple[Rows, Rows]:
        """The exact nearest rows with this value and with another. The shortlist usually holds them all."""
        members = self._rows_of_group.get((attribute, value))
        if members is None:
            return _NO_ROWS, _NO_ROWS
        wanted, code, codes = self._parameters.neighbours, members[0], self._codes[attribute]
        listed = codes[shortlist]
        same = shortlist[listed == code][:wanted]
        other = shortlist[(listed != code) & (listed >= 0)][:wanted]
        if len(same) < wanted:
            same = _nearest(remoteness, members, wanted)
        if len(other) < wanted:
            other = _nearest(remoteness, np.flatnonzero((codes != code) & (codes >= 0)), wanted)
        return same, other


def _has_context(case: Case) -> bool:
    return bool(case.history) or case.history_text_vector is not None


def _nearest(remoteness: Vector, among: Rows | None, count: int) -> Rows:
    values = remoteness if among is None else remoteness[among]
    best = values.argpartition(count)[:count] if len(values) > count else np.arange(len(values))
    best = best[values[best].argsort(kind="stable")]
    best = best[values[best] < np.inf]
    rows: Rows = best if among is None else among[best]
    return rows
