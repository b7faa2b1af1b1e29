"""What became of a request, and whose doing it was if it got no answer."""

from typing import Literal

from fairgate.common.errors import REFUSALS
from fairgate.guard.records.formats import Judgement, RequestVerdict

Fate = Literal["ok", "violation", "unchecked", "fallback", "refused", "error"]

MODELS_FAILURES = ("backbone_error", "other_model", "no_list")
# These requests were never meant to get a score, so it is no news that they have none.
NEEDS_NO_SCORE = ("uncalibrated", "not_a_recommendation")
_FALLBACKS = ("backbone_error", "prompt_error", "other_model")


def fate_of(verdict: RequestVerdict, reason: str | None) -> Fate:
    """Return a request's fate. One that the guard refused is `refused`, even if it was then served a fallback.

    Example:
        >>> fate_of("error", "no_merits"), fate_of("error", "backbone_error"), fate_of("unchecked", "backbone_error")
        ('refused', 'error', 'fallback')
    """
    if reason in REFUSALS:
        return "refused"
    if verdict == "unchecked" and reason in _FALLBACKS:
        return "fallback"
    return verdict


def fate_in(judgement: Judgement) -> Fate:
    """Return the fate of the request with this judgement."""
    return fate_of(judgement.verdict, judgement.reason)
