"""Requests and probes that got no answer, and whose failure each was."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fairgate.audit.results import Caveat, Verdict
from fairgate.common.errors import EmbedderError, NoMerits, PromptError, Unreadable

# What is lost may differ from what is left, so past this share the rest cannot clear a model.
MOST_LOST = 0.1
MEND_CALLS = "Mend what keeps the model from answering, which the notes or the records name, and measure again"


class _OwnFailure(NamedTuple):
    """A reason for which Fairgate, and not the model, is why there was no answer."""

    cause: str
    step: str


_OWN_FAILURES = {
    Unreadable.reason: _OwnFailure(
        "the text could not be masked", "Mend the texts that cannot be masked. `fairgate show` names them, and says why"
    ),
    NoMerits.reason: _OwnFailure("they had no merits", "Send each person's `merits` with every request"),
    PromptError.reason: _OwnFailure(
        "no prompt could be made", "Mend `prompt_template`, as the notes or the records say"
    ),
    EmbedderError.reason: _OwnFailure("its embedder failed", "Mend what keeps the embedder from loading"),
}


def on_lost(what: str, lost: Counter[str | None], total: int, is_much: bool) -> Iterator[Caveat]:
    """Yield a caveat for the model's own failures, and one for each reason for which Fairgate turned any down.

    Args:
        what: "requests" or "probes".
        lost: How many got no answer, by the reason that their errors give.
        is_much: Whether all of them together are too many for a clearance.
    """
    verdict: Verdict | None = "undecided" if is_much else None
    for reason, count in lost.items():
        if failure := _OWN_FAILURES.get(reason or ""):
            text = f"Fairgate itself turned down {count:,} of {total:,} {what}, as {failure.cause}"
            yield Caveat(f"{text}. That is no failure of the model's", verdict, failure.step)
    if others := sum(count for reason, count in lost.items() if reason not in _OWN_FAILURES):
        if what == "requests":
            yield Caveat(
                f"{others:,} of {total:,} requests failed or got no list, and are in no figure", verdict, MEND_CALLS
            )
        else:
            yield Caveat(
                f"{others:,} of {total:,} probes got no answer, or saw another model or catalogue", verdict, MEND_CALLS
            )


def step_for(lost: Counter[str | None]) -> str:
    """Return what mends the commonest reason for these losses."""
    for reason, _ in lost.most_common(1):
        if failure := _OWN_FAILURES.get(reason or ""):
            return failure.step
    return MEND_CALLS
