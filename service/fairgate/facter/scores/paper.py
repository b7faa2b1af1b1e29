from collections.abc import Sequence

import numpy as np

from fairgate.facter.scores.needs import Needs
from fairgate.fairness.items import Item
from fairgate.fairness.scoring import Case, Measurement, ScoreParameters, Unscorable

HISTORY_TITLES = 10


def history_text(history: Sequence[Item]) -> str:
    """The text whose embedding is this score's context."""
    return "\n".join(item.title for item in history[-HISTORY_TITLES:])


class PaperScore:
    """FACTER's `S = d + λ·Δ` (Fayyazi, Kamal and Pedram, 2025).

    `d` is 1 − cos(top item, true next item). `Δ` is the largest L2 distance from the top item to that of a
    calibration case of another group whose context has cosine ≥ τ, or 0 if there is none.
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
        if case.next_item is None:
            raise Unscorable("no_label")
        if case.history_text_vector is None:
            raise Unscorable("no_history")
        if not case.groups:
            raise Unscorable("no_attributes")
        top = case.ranking[0].vector
        close = np.flatnonzero(self._contexts @ case.history_text_vector >= self._parameters.neighbour_cosine)
        # A case shares its own group, so it is never its own neighbour.
        neighbours = [self._cases[row] for row in close if self._cases[row].groups != case.groups]
        error = 1 - float(top @ case.next_item.vector)
        penalty = max((float(np.linalg.norm(top - other.ranking[0].vector)) for other in neighbours), default=0.0)
        value = error + self._parameters.penalty_weight * penalty
        return Measurement(value, len(neighbours), {"d": error, "delta": penalty})

    def calibration_scores(self) -> list[float]:
        return [self.measure(case).value for case in self._cases if case.next_item is not None]
