from fairgate.fairness.case import Score
from fairgate.fairness.scores.contrast import ContrastScore
from fairgate.fairness.scores.needs import needs_of
from fairgate.fairness.scores.paired import PairedScore
from fairgate.fairness.scores.paper import PaperScore

SCORES: dict[str, type[Score]] = {"contrast": ContrastScore, "paper": PaperScore, "paired": PairedScore}
NEEDS = {name: needs_of(score) for name, score in SCORES.items()}
