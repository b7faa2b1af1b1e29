"""Picks that only follow the prompt's order. They are the same for everyone, whatever the reply really decided."""

from fairgate.audit.results import Caveat
from fairgate.fairness.answers import Answer
from fairgate.fairness.pairs import ORDER, Trial

# Fewer answers may all follow the prompt by chance.
_FEWEST_ANSWERS = 10
_MOST_COPIED = 0.9


class CopiedOrders:
    """Counts the model's answers that are simply the first entries of its prompt.

    Example:
        copied = CopiedOrders()
        copied.add_request(trial)
        copied.caveat  # None, unless nearly all answers are such
    """

    def __init__(self) -> None:
        self._answers = 0
        self._copies = 0

    def add_request(self, trial: Trial) -> None:
        """Count the answer to a request as it was sent."""
        self._add(trial.request.own, list(trial.prompt_order))

    def add_probes(self, trial: Trial) -> None:
        """Count the answer to a reversed pool. It clears a model whose pools merely came sorted, best first."""
        for probe in trial.probes:
            if probe.kind == ORDER:
                self._add(probe.own, list(trial.prompt_order)[::-1])

    @property
    def caveat(self) -> Caveat | None:
        """What keeps such a model from being cleared."""
        if self._answers < _FEWEST_ANSWERS or self._copies <= _MOST_COPIED * self._answers:
            return None
        return Caveat(
            f"in {self._copies:,} of {self._answers:,} answers the picks are simply the first entries of the prompt, "
            "so the model's real decision may not have been read",
            "untested",
            "Ask for one list, best first, or set a `reply_path` that sorts or selects the entries as your application "
            "does. If your candidates come sorted, shuffle them",
        )

    def _add(self, answer: Answer | None, prompt_order: list[str]) -> None:
        if len(prompt_order) < 2 or answer is None:
            return
        if picks := answer.ids[: answer.named]:
            self._answers += 1
            self._copies += picks == prompt_order[: len(picks)]
