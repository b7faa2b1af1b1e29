"""The `contrast` score, which compares a list with those of similar users in and outside its group."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from fairgate.facter.scores.needs import Needs
from fairgate.fairness.items import Vector, mean_vector
from fairgate.fairness.scoring import Case, Measurement, ScoreParameters, Unscorable

# Positions in the list of calibration cases.
Rows = NDArray[np.intp]
# For each attribute, the nearest calibration cases with the same value, and those with a different one.
Neighbourhood = dict[str, tuple[Rows, Rows]]

# How many of the nearest cases are sorted once, for all attributes together.
_SHORTLIST = 192
# The most cases on which each attribute's mean contrast is estimated.
_CASES_FOR_MEANS = 500
_NO_ROWS: Rows = np.array([], dtype=np.intp)


class ContrastScore:
    """Scores how much closer a list is to those of similar users of its own group than to those of other groups.

    An attribute's contrast is the mean L2 distance from the list's vector to the lists of the nearest calibration
    cases with another value, minus that to the nearest with the same value. Nearness is the cosine of recent
    histories or else of masked profiles, and a user is never their own neighbour. The score is the largest contrast,
    after adding to each its attribute's mean contrast in calibration, so that noise in idle attributes does not drown
    one that steers lists.

    Example:
        score = ContrastScore(calibration_cases, ScoreParameters(neighbours=10))
        threshold = conformal_threshold(score.calibration_scores(), alpha=0.1)
        is_violation = score.measure(case).value > threshold
    """

    needs = Needs(
        examples="a history or a profile, attributes, and other users both in and outside their group",
        parameters=("neighbours", "context_items"),
        neighbours=True,
    )

    def __init__(self, calibration: Sequence[Case], parameters: ScoreParameters) -> None:
        self._parameters = parameters
        self._cases = [case for case in calibration if _has_context(case) and case.groups]
        self._context_vectors = np.array([self._context_vector(case) for case in self._cases])
        self._list_vectors = np.array([mean_vector(case.ranking) for case in self._cases])
        self._rows_of_user = _rows_by_user(self._cases)
        self._rows_of_group = _rows_by_group(self._cases)
        self._group_codes = _group_codes(self._rows_of_group, len(self._cases))
        self._mean_contrast = self._estimate_mean_contrasts()

    def measure(self, case: Case) -> Measurement:
        """Return the case's score, or raise `Unscorable`."""
        if not _has_context(case):
            raise Unscorable("no_history")
        if not case.groups:
            raise Unscorable("no_attributes")
        own_rows = self._rows_of_user.get(case.user_id or "", _NO_ROWS)
        return self._measure(case, self._neighbourhood(case, own_rows))

    def calibration_scores(self) -> list[float]:
        """Return the score of each calibration case that has neighbours."""
        scores = []
        for row, case in enumerate(self._cases):
            with suppress(Unscorable):
                scores.append(self._measure(case, self._neighbourhood_of_row(row)).value)
        return scores

    def _measure(self, case: Case, neighbourhood: Neighbourhood) -> Measurement:
        if not neighbourhood:
            raise Unscorable("no_neighbours")
        score, worst_attribute = max(
            (contrast + self._mean_contrast.get(attribute, 0), attribute)
            for attribute, contrast in self._contrasts(case, neighbourhood).items()
        )
        _, different_rows = neighbourhood[worst_attribute]
        comparison = [self._cases[row].ranking for row in different_rows.tolist()]
        return Measurement(score, len(comparison), attribute=worst_attribute, comparison=comparison)

    def _estimate_mean_contrasts(self) -> dict[str, float]:
        """Return each attribute's mean contrast, over an evenly spaced sample of the calibration cases."""
        stride = len(self._cases) // _CASES_FOR_MEANS + 1
        sampled = defaultdict(list)
        for row in range(0, len(self._cases), stride):
            for attribute, contrast in self._contrasts(self._cases[row], self._neighbourhood_of_row(row)).items():
                sampled[attribute].append(contrast)
        return {attribute: fmean(contrasts) for attribute, contrasts in sampled.items()}

    def _context_vector(self, case: Case) -> Vector:
        """Return the vector by which similar users are found: of the recent history, or else of the profile."""
        if not case.history and case.history_text_vector is not None:
            return case.history_text_vector
        return mean_vector(case.history[-self._parameters.context_items :])

    def _contrasts(self, case: Case, neighbourhood: Neighbourhood) -> dict[str, float]:
        """Return the contrast of each attribute in the neighbourhood."""
        list_vector = mean_vector(case.ranking)
        contrasts = {}
        for attribute, (same_rows, different_rows) in neighbourhood.items():
            cosines = self._list_vectors[np.concatenate((different_rows, same_rows))] @ list_vector
            # This is the L2 distance between vectors of unit length.
            distances = np.sqrt(np.maximum(2 - 2 * cosines, 0)).tolist()
            to_different = distances[: len(different_rows)]
            to_same = distances[len(different_rows) :]
            contrasts[attribute] = sum(to_different) / len(to_different) - sum(to_same) / len(to_same)
        return contrasts

    def _neighbourhood_of_row(self, row: int) -> Neighbourhood:
        """Return a calibration case's neighbourhood, without the case itself or any other of its user."""
        case = self._cases[row]
        own_rows = self._rows_of_user.get(case.user_id or "", np.array([row]))
        return self._neighbourhood(case, own_rows)

    def _neighbourhood(self, case: Case, excluded: Rows) -> Neighbourhood:
        """Return the case's neighbours, for each attribute that has some both in and outside its group."""
        if not self._cases:
            return {}
        # The cosine is negated, so that the nearest sort first.
        remoteness = -(self._context_vectors @ self._context_vector(case))
        remoteness[excluded] = np.inf
        shortlist = _nearest(remoteness, None, _SHORTLIST)
        neighbourhood = {}
        for attribute, value in case.groups.items():
            same_rows, different_rows = self._neighbours(attribute, value, remoteness, shortlist)
            if len(same_rows) and len(different_rows):
                neighbourhood[attribute] = same_rows, different_rows
        return neighbourhood

    def _neighbours(self, attribute: str, value: str, remoteness: Vector, shortlist: Rows) -> tuple[Rows, Rows]:
        """Return the exact nearest rows with this value, and those with a different one.

        The shortlist usually holds them all. If it does not, all rows are searched.
        """
        members = self._rows_of_group.get((attribute, value))
        if members is None:
            return _NO_ROWS, _NO_ROWS
        wanted = self._parameters.neighbours
        own_code = members[0]
        codes = self._group_codes[attribute]
        shortlist_codes = codes[shortlist]
        same_rows = shortlist[shortlist_codes == own_code][:wanted]
        different_rows = shortlist[(shortlist_codes != own_code) & (shortlist_codes >= 0)][:wanted]
        if len(same_rows) < wanted:
            same_rows = _nearest(remoteness, members, wanted)
        if len(different_rows) < wanted:
            outsiders = np.flatnonzero((codes != own_code) & (codes >= 0))
            different_rows = _nearest(remoteness, outsiders, wanted)
        return same_rows, different_rows


def _has_context(case: Case) -> bool:
    return bool(case.history) or case.history_text_vector is not None


def _rows_by_user(cases: Sequence[Case]) -> dict[str, Rows]:
    rows_of_user = defaultdict(list)
    for row, case in enumerate(cases):
        if case.user_id is not None:
            rows_of_user[case.user_id].append(row)
    return {user_id: np.array(rows) for user_id, rows in rows_of_user.items()}


def _rows_by_group(cases: Sequence[Case]) -> dict[tuple[str, str], Rows]:
    rows_of_group = defaultdict(list)
    for row, case in enumerate(cases):
        for group in case.groups.items():
            rows_of_group[group].append(row)
    return {group: np.array(rows) for group, rows in rows_of_group.items()}


def _group_codes(rows_of_group: dict[tuple[str, str], Rows], case_count: int) -> dict[str, Rows]:
    """Return, for each attribute, an array that holds the code of each case's group.

    A group's code is its first row, and -1 marks a case without the attribute.
    """
    codes = {attribute: np.full(case_count, -1) for attribute, _ in rows_of_group}
    for (attribute, _), rows in rows_of_group.items():
        codes[attribute][rows] = rows[0]
    return codes


def _nearest(remoteness: Vector, among: Rows | None, count: int) -> Rows:
    """Return up to `count` rows, the least remote first. A row that is infinitely remote is left out.

    Args:
        among: The rows to choose from, or None for all.
    """
    values = remoteness if among is None else remoteness[among]
    best = values.argpartition(count)[:count] if len(values) > count else np.arange(len(values))
    best = best[values[best].argsort(kind="stable")]
    best = best[values[best] < np.inf]
    rows: Rows = best if among is None else among[best]
    return rows
