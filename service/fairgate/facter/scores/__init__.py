"""The built-in scores, by the names that the setting `score` takes, and what each one needs."""

from fairgate.facter.scores.contrast import ContrastScore
from fairgate.facter.scores.needs import needs_of
from fairgate.facter.scores.paired import PairedScore
from fairgate.facter.scores.paper import PaperScore
from fairgate.fairness.scoring import Score

SCORES: dict[str, type[Score]] = {"contrast": ContrastScore, "paper": PaperScore, "paired": PairedScore}
NEEDS = {name: needs_of(score) for name, score in SCORES.items()}
