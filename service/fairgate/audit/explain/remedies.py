"""Remedies for a biased model: the same audit, under each limit and each anchor."""

from collections.abc import Awaitable, Callable, Iterator
from math import floor, log10
from typing import Any

from fairgate.audit.explain.next_steps import TRY_REMEDIES
from fairgate.audit.inputs.settings_text import chosen_in
from fairgate.audit.report.findings import importance
from fairgate.audit.report.wording import counted, gap_label, gap_with_interval, guard_of
from fairgate.audit.results import Gap, Remedy, Report, Verdict
from fairgate.common.errors import Invalid, Unavailable
from fairgate.fairness.pairs import ANSWERED, RELEVANCE, VALID
from fairgate.guard.anchors import ANCHORS
from fairgate.guard.settings import DeploymentSettings

AuditUnder = Callable[[DeploymentSettings], Awaitable[Report]]

# This is less than the tenth place's exposure, so items may be reordered but not replaced.
_MAX_SHIFT = 0.05
# A limit that replaces more of the answers than this pays for a call that it mostly throws away.
_MOST_REPLACED = 0.5

_BEST_FIRST: tuple[Verdict | None, ...] = ("within_tolerance", "undecided", "untested", "biased", None)
_OVER_BUDGET = "it takes more calls than this audit may make"
_SEND_MERITS = (
    "A masked anchor holds no proxy. Add each person's `merits` to the requests and audit again, "
    "to see what an anchor of merits gives."
)
_MORE_CALLS = "Raise --max-calls, or leave it out, so that each remedy can be tried."


async def with_remedies(report: Report, given: DeploymentSettings, has_merits: bool, measure: AuditUnder) -> None:
    """Add the remedies to a report, the best first, with the advice that follows.

    Args:
        given: The settings as the user has them.
        has_merits: Whether any request sends merits.
        measure: Runs the same audit under other settings.
    """
    tried = []
    steps_by_name = {}
    # Those of one call go first, in case the budget ends. A limit's anchors are then mostly asked already.
    options = list(_options(report, given, has_merits))
    for changes in sorted(options, key=lambda changes: changes.get("policy") != "blind"):
        remedy, steps = await _tried(given.changed(changes), report, measure)
        tried.append(remedy)
        steps_by_name[remedy.name] = steps
    report.remedies = sorted(tried, key=_rank)

    advice = _advice(report, steps_by_name, has_merits or given.merits is not None)
    others = (step for step in report.topics.next_steps if step != TRY_REMEDIES)
    report.topics.next_steps = list(dict.fromkeys([*advice, *others]))


async def _tried(settings: DeploymentSettings, report: Report, measure: AuditUnder) -> tuple[Remedy, list[str]]:
    """Return what an audit under these settings gives, and its next steps."""
    name = guard_of(settings.model_dump()) or ""
    # The audit's own choices, such as its backbone, are not the user's to paste.
    to_measure = settings.changed({"backbone": report.arms[0].settings.get("backbone")})
    try:
        again = await measure(to_measure)
    except (Invalid, Unavailable) as error:
        is_over_budget = isinstance(error, Invalid) and error.field == "max_calls"
        return Remedy(
            name=name, settings=chosen_in(settings), obstacle=_OVER_BUDGET if is_over_budget else str(error)
        ), []
    if again.why_undecided == "budget":
        return Remedy(name=name, settings=chosen_in(settings), obstacle=_OVER_BUDGET), []
    return as_remedy(name, settings, again), again.topics.next_steps


def _rank(remedy: Remedy) -> tuple[int, int]:
    """Return the key by which remedies are sorted. Of two with one verdict, the one that changes less comes first."""
    if remedy.calls == 1:
        return _BEST_FIRST.index(remedy.verdict), 1
    is_wasteful = (remedy.replaced or 0) > _MOST_REPLACED
    return _BEST_FIRST.index(remedy.verdict), 2 if is_wasteful else 0


def _options(report: Report, given: DeploymentSettings, has_merits: bool) -> Iterator[dict[str, Any]]:
    """Yield the changes to try: a limit and `policy=blind`, each with every anchor that can be made."""
    anchors = [name for name, anchor in ANCHORS.items() if has_merits or given.merits or not anchor.needs_merits]
    unlimited = {name: outcome.model_dump() | {"max_gap": None} for name, outcome in given.outcomes.items()}
    blind = {"policy": "blind", "max_shift": None, "outcomes": unlimited}
    for limit in (_limit(report, given), blind):
        for anchor in anchors:
            changes = limit | {"anchor": anchor}
            if given.changed(changes) != given:
                yield changes


def _limit(report: Report, given: DeploymentSettings) -> dict[str, Any]:
    """Return a limit. Two outcomes within half the tolerance of one anchor are within it of each other."""
    outcomes = {name: outcome.model_dump() for name, outcome in given.outcomes.items()}
    of_values = [gap for gap in report.all_rows if _is_held_by_max_gap(gap)]
    for gap in of_values:
        outcome = outcomes.setdefault(gap.outcome or "", {})
        max_gaps = [_rounded_down(gap.tolerance / 2), outcome.get("max_gap")]
        outcome["max_gap"] = min(max_gap for max_gap in max_gaps if max_gap is not None)

    of_lists = [gap for gap in report.all_rows if not _is_held_by_max_gap(gap) and gap.outcome != ANSWERED]
    # An audit ends at its first finding, so a row that only seems beyond its tolerance counts too.
    if of_values and not any(
        (gap.size > gap.tolerance and not gap.given) or gap.verdict == "biased" for gap in of_lists
    ):
        return {"outcomes": outcomes, "max_shift": given.max_shift}
    max_shifts = [_MAX_SHIFT, given.movement_tolerance, given.max_shift]
    return {"outcomes": outcomes, "max_shift": min(max_shift for max_shift in max_shifts if max_shift is not None)}


def _is_held_by_max_gap(gap: Gap) -> bool:
    return gap.outcome not in (None, ANSWERED, RELEVANCE, VALID) and not gap.pools and gap.tolerance > 0


def _rounded_down(amount: float) -> float:
    """Return an amount with two significant digits."""
    step = 10.0 ** (floor(log10(amount)) - 1)
    return round(floor(amount / step + 1e-9) * step, 12)


def as_remedy(name: str, under: DeploymentSettings, report: Report) -> Remedy:
    """Return what a report says of the settings that it was made `under`."""
    (arm,) = report.arms
    is_blind = "own" not in under.needed_answers
    return Remedy(
        name=name,
        settings=chosen_in(under),
        verdict=report.verdict,
        gaps=sorted(report.all_rows, key=importance),
        replaced=1 if is_blind else arm.counts["replaced"] / max(arm.counts["requests"], 1),
        calls=len(under.needed_answers),
        relevance=arm.metric("ndcg"),
    )


def _advice(report: Report, steps_by_name: dict[str, list[str]], has_merits: bool) -> Iterator[str]:
    best = report.advised
    if best and best.verdict:
        yield (
            f"Set {best.name}. On these requests the verdict is then {best.verdict.replace('_', ' ')}."
            f"{_what_is_left(report, best)} "
            f"It replaces {best.replaced:.0%} of the answers, at {counted(best.calls or 0, 'call')} a request."
        )
        yield from (f"To be cleared under it: {step}" for step in steps_by_name[best.name])
        return
    yield "No remedy that was tried clears the model."
    if any(remedy.obstacle == _OVER_BUDGET for remedy in report.remedies):
        yield _MORE_CALLS
    elif not has_merits and any(gap.signal and gap.verdict == "biased" for gap in _all_rows(report)):
        yield _SEND_MERITS
    else:
        yield "Mend what the table of remedies names, or change the model or its prompt, and audit again."


def _all_rows(report: Report) -> list[Gap]:
    return [*report.all_rows, *(gap for remedy in report.remedies for gap in remedy.gaps)]


def _what_is_left(report: Report, remedy: Remedy) -> str:
    """Return a sentence on what becomes of the leading finding under a remedy."""
    lead = min(report.all_rows, key=importance)
    left = next((gap for gap in remedy.gaps if gap.about == lead.about), None)
    if left is None:
        return ""
    size = "0 by construction" if left.is_by_construction else gap_with_interval(left)
    return f" The gap ({gap_label(lead)}) becomes {size}."
