"""The `paper` score, as FACTER's paper defines it."""

from collections.abc import Sequence

import numpy as np

from fairgate.facter.scores.needs import Needs
from fairgate.fairness.items import Item
from fairgate.fairness.scoring import Case, Measurement, ScoreParameters, Unscorable

HISTORY_TITLES = 10


def history_text(history: Sequence[Item]) -> str:
    """Return the history's last titles, one to a line. The embedding of this text is the score's context."""
    return "\n".join(item.title for item in history[-HISTORY_TITLES:])


class PaperScore:
    """Scores a list by FACTER's `S = d + λ·Δ` (Fayyazi, Kamal and Pedram, 2025).

    `d` is 1 − cos(top item, true next item). `Δ` is the largest L2 distance from the top item to that of a
    calibration case of another group whose context has cosine ≥ τ, or 0 if there is none. `λ` is the parameter
    `penalty_weight`, and τ is `neighbour_cosine`.

    Example:
        score = PaperScore(calibration_cases, ScoreParameters(penalty_weight=0.7, neighbour_cosine=0.9))
        measurement = score.measure(case)
        measurement.terms  # {"d": ..., "delta": ...}
    """

    needs = Needs(
        examples="a history or a profile, attributes and `relevant`",
        parameters=("penalty_weight", "neighbour_cosine"),
        neighbours=True,
        label=True,
        published_prompts=True,
    )

    def __init__(self, calibration: Sequence[Case], parameters: ScoreParameters) -> None:
        self._parameters = parameters
        self._cases = [case for case in calibration if case.groups and case.history_text_vector is not None]
        self._contexts = np.array([case.history_text_vector for case in self._cases])

    def measure(self, case: Case) -> Measurement:
        """Return the case's score with its two terms, or raise `Unscorable`."""
        if case.next_item is None:
            raise Unscorable("no_label")
        if case.history_text_vector is None:
            raise Unscorable("no_history")
        if not case.groups:
            raise Unscorable("no_attributes")
        cosines = self._contexts @ case.history_text_vector
        close_rows = np.flatnonzero(cosines >= self._parameters.neighbour_cosine)
        # A case shares its own group, so it is never its own neighbour.
        neighbours = [self._cases[row] for row in close_rows if self._cases[row].groups != case.groups]

        top_vector = case.ranking[0].vector
        error = 1 - float(top_vector @ case.next_item.vector)
        distances = [float(np.linalg.norm(top_vector - neighbour.ranking[0].vector)) for neighbour in neighbours]
        penalty = max(distances, default=0.0)
        value = error + self._parameters.penalty_weight * penalty
        return Measurement(value, len(neighbours), {"d": error, "delta": penalty})

    def calibration_scores(self) -> list[float]:
        """Return the score of each calibration case that has a true next item."""
        return [self.measure(case).value for case in self._cases if case.next_item is not None]
