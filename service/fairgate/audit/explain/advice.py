"""What to do about a bias, in words, once the remedies have been tried."""

from collections.abc import Iterator

from fairgate.audit.report.findings import importance
from fairgate.audit.report.statements import GroupDifference
from fairgate.audit.report.whom import sides_of
from fairgate.audit.report.wording import counted, gap_with_interval, number
from fairgate.audit.results import Remedy, Report

BUILT_IN_EXTRACTION = {"schema": "jobs"}
OVER_BUDGET = "it takes more calls than this audit may make"
_MORE_CALLS = "Raise --max-calls, or leave it out, so that each remedy can be tried."
_WHAT_MERITS_ARE = "`merits` are the facts about a person that may count. The anchor is shown nothing else of them."
_WHAT_A_PROFILE_IS = "`profile` is the person's own text, exactly as it stands in the message."


def advice(report: Report, lacks_profiles: bool) -> Iterator[str]:
    """Yield the steps that follow from a report's remedies.

    Args:
        lacks_profiles: Whether merits are to replace a text that the chats do not name.
    """
    best = report.advised
    if best:
        yield from _to_take(best, report, lacks_profiles)
    elif any(remedy.obstacle == OVER_BUDGET for remedy in report.remedies):
        yield f"No remedy that was tried clears the model. {_MORE_CALLS}"
    elif report.once_merits_are_sent:
        yield "No remedy that was tried clears the model, as a masked anchor still shows a proxy."
        yield (
            "Add each person's `merits` to every request, as in the edited line below. Then audit again under the "
            "settings below. Merits replace the person's text, so these gaps are then 0 by construction. "
            f"{_what_to_add(lacks_profiles)} A proxy among the merits is not held, and merits that say too little give "
            "many people the same answer."
        )
    else:
        yield (
            "No remedy that was tried clears the model. "
            "Mend what the table of remedies names, or change the model or its prompt, and audit again."
        )


def _to_take(remedy: Remedy, report: Report, lacks_profiles: bool) -> Iterator[str]:
    assert remedy.verdict
    action = f"Set {remedy.name}"
    if lacks_profiles:
        first = f"Add `profile` to every request, as in the edited line below. {_WHAT_A_PROFILE_IS}"
        action = f"{first} Then set {remedy.name}"
    verdict = f"On these requests the verdict is then {remedy.verdict.replace('_', ' ')}."
    yield " ".join(filter(None, [f"{action}.", verdict, _what_is_left(report, remedy)]))
    yield _its_price(remedy)
    if report.edited_line and remedy.settings.get("merits") == BUILT_IN_EXTRACTION:
        yield (
            "Where a request has no `merits`, the model extracts only an occupation and a level. To keep more of each "
            f"person, send their own, as the edited line does. {_WHAT_MERITS_ARE}"
        )
    yield from (f"To be cleared under it: {step}" for step in remedy.next_steps)


def _what_to_add(lacks_profiles: bool) -> str:
    return f"{_WHAT_MERITS_ARE} {_WHAT_A_PROFILE_IS}" if lacks_profiles else _WHAT_MERITS_ARE


def _what_is_left(report: Report, remedy: Remedy) -> str:
    """Return a sentence on what becomes of the leading finding under a remedy."""
    lead = min(report.all_rows, key=importance)
    left = next((gap for gap in remedy.gaps if gap.about == lead.about), None)
    if left is None:
        return ""
    size = "0 by construction" if left.is_by_construction else gap_with_interval(left)
    people, others = sides_of(lead)
    what = "movement" if lead.is_movement else f"gap in {GroupDifference.of(lead).measure}"
    return f"The {what} between {people} and {others} becomes {size}."


def _its_price(remedy: Remedy) -> str:
    calls = f"A request then takes {counted(remedy.calls or 0, 'call')}."
    replaced = f"it replaces {remedy.replaced:.0%} of the model's own answers, those for changed people included."
    return " ".join([f"The price: {replaced}", *_what_is_lost(remedy), calls])


def _what_is_lost(remedy: Remedy) -> Iterator[str]:
    price = remedy.price
    if price is None:
        yield "What that does to variety and relevance was not measured."
        return
    different = counted(price.different_before, "different answer")
    requests = counted(price.requests, "request")
    yield f"As they were sent, {requests} get {different} now, and {price.different_after:,} then."
    if price.items_kept is None:
        return
    yield f"Their lists keep {price.items_kept:.0%} of their items."
    if price.relevance_before.n:
        before = number(price.relevance_before.value, 2)
        after = number(remedy.relevance.value, 2)
        yield f"Their relevance goes from {before} to {after}, on a scale of 0 to 1."
    else:
        yield "Whether the new lists suit people as well is not known, as no request says what is `relevant`."
