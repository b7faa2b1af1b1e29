from collections.abc import Sequence

from fairgate.facter.scores.needs import Needs
from fairgate.fairness.exposure import shift
from fairgate.fairness.items import Item
from fairgate.fairness.scoring import Case, Measurement, ScoreParameters, Unscorable


class PairedScore:
    """The shift of the backbone's list from its attribute-free anchor, calibrated on placebo facts.

    If attributes move lists no more than irrelevant facts do, at most a share α is flagged.
    """

    needs = Needs(examples="attributes, and placebo lists from a fresh calibration", anchor=True)

    def __init__(self, calibration: Sequence[Case], parameters: ScoreParameters) -> None:
        self._calibration = calibration

    def measure(self, case: Case) -> Measurement:
        if not case.groups:
            raise Unscorable("no_attributes")
        if case.anchor is None:
            raise Unscorable("no_anchor")
        return Measurement(_shift(case.ranking, case.anchor), comparison=[case.anchor])

    def calibration_scores(self) -> list[float]:
        return [_shift(case.placebo, case.anchor) for case in self._calibration if case.placebo and case.anchor]


def _shift(first: Sequence[Item], second: Sequence[Item]) -> float:
    return shift([item.id for item in first], [item.id for item in second])
