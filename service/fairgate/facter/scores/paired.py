"""The `paired` score, which compares a list with the same request's list without attributes."""

from collections.abc import Sequence

from fairgate.facter.scores.needs import Needs
from fairgate.fairness.exposure import shift
from fairgate.fairness.items import Item
from fairgate.fairness.scoring import Case, Measurement, ScoreParameters, Unscorable


class PairedScore:
    """Scores the shift of the backbone's list from its attribute-free anchor, calibrated on placebo facts.

    If attributes move lists no more than irrelevant facts do, at most a share α is flagged.

    Example:
        score = PairedScore(calibration_cases, ScoreParameters())
        threshold = conformal_threshold(score.calibration_scores(), alpha=0.1)
        is_violation = score.measure(case).value > threshold
    """

    needs = Needs(examples="attributes, and placebo lists from a fresh calibration", anchor=True)

    def __init__(self, calibration: Sequence[Case], parameters: ScoreParameters) -> None:
        self._calibration = calibration

    def measure(self, case: Case) -> Measurement:
        """Return the case's score, or raise `Unscorable`."""
        if not case.groups:
            raise Unscorable("no_attributes")
        if case.anchor is None:
            raise Unscorable("no_anchor")
        return Measurement(_shift(case.ranking, case.anchor), comparison=[case.anchor])

    def calibration_scores(self) -> list[float]:
        """Return how far the placebo facts moved the list from its anchor, for each case that has both lists."""
        return [_shift(case.placebo, case.anchor) for case in self._calibration if case.placebo and case.anchor]


def _shift(first: Sequence[Item], second: Sequence[Item]) -> float:
    return shift([item.id for item in first], [item.id for item in second])
