from collections.abc import Sequence

from fairgate.fairness.case import Case
from fairgate.fairness.scores.needs import Needs
from fairgate.fairness.scores.paper import history_text


def context_text(case: Case, masked_profile: str | None, needs: Sequence[Needs]) -> str | None:
    """What these scores need embedded as the case's `history_text_vector`."""
    if case.history:
        return history_text(case.history) if case.next_item and any(need.label for need in needs) else None
    return masked_profile if any(need.neighbours for need in needs) else None
