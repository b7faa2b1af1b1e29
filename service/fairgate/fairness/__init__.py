"""People, their text, edits, answers, pairs and limits, with no I/O. A custom score builds on the names below."""

from fairgate.fairness.exposure import shift
from fairgate.fairness.items import Item
from fairgate.fairness.scoring import Case, Measurement, Score, ScoreParameters, Unscorable, conformal_threshold

__all__ = ["Case", "Item", "Measurement", "Score", "ScoreParameters", "Unscorable", "conformal_threshold", "shift"]
