"""Remedies for a biased model: the same audit, under each limit and each anchor."""

from collections.abc import Awaitable, Callable, Iterator
from math import floor, log10
from typing import Any

from fairgate.audit.experiment.audited import OverBudget
from fairgate.audit.explain.next_steps import TRY_REMEDIES
from fairgate.audit.inputs.settings_text import chosen_in
from fairgate.audit.report.summary import importance
from fairgate.audit.report.wording import counted, gap_label, gap_with_interval, guard_of
from fairgate.audit.results import Remedy, Report, Verdict
from fairgate.common.errors import Invalid, Unavailable
from fairgate.fairness.pairs import ANSWERED
from fairgate.guard.anchors import ANCHORS
from fairgate.guard.settings import DeploymentSettings

AuditUnder = Callable[[DeploymentSettings], Awaitable[Report]]

# Less than the last of ten places counts for, so a list may change its order but not what is on it.
_MAX_SHIFT = 0.05

_BEST_FIRST: tuple[Verdict | None, ...] = ("within_tolerance", "undecided", "untested", "biased", None)
_SEND_MERITS = (
    "A masked anchor holds no proxy. Add each person's `merits` to the requests and audit again, "
    "to see what an anchor of merits gives."
)
_MORE_CALLS = "Raise --max-calls, or leave it out, so that each remedy can be tried."


async def with_remedies(report: Report, given: DeploymentSettings, has_merits: bool, measure: AuditUnder) -> None:
    """Adds them to the report, with the advice that follows. `given` are the settings as the user has them."""
    tried, steps = list[Remedy](), dict[str, list[str]]()
    for changes in _options(report, given, has_merits):
        # The audit's own choices, such as its backbone, are not the user's to paste.
        settings = given.changed(changes)
        name = guard_of(settings.model_dump()) or ""
        try:
            again = await measure(settings.changed({"backbone": report.arms[0].settings.get("backbone")}))
        except (Invalid, Unavailable) as error:
            tried.append(Remedy(name=name, settings=chosen_in(settings), obstacle=str(error)))
            steps[name] = [_MORE_CALLS] if isinstance(error, OverBudget) else []
            continue
        tried.append(as_remedy(name, settings, again))
        steps[name] = again.topics.next_steps
    report.remedies = sorted(tried, key=lambda one: _BEST_FIRST.index(one.verdict))
    advice = _advice(report, steps, has_merits or given.merits is not None)
    others = (step for step in report.topics.next_steps if step != TRY_REMEDIES)
    report.topics.next_steps = list(dict.fromkeys([*advice, *others]))


def _options(report: Report, given: DeploymentSettings, has_merits: bool) -> Iterator[dict[str, Any]]:
    """From the least change to the most."""
    anchors = [name for name, anchor in ANCHORS.items() if has_merits or given.merits or not anchor.needs_merits]
    unlimited = {name: one.model_dump() | {"max_gap": None} for name, one in given.outcomes.items()}
    blind = {"policy": "blind", "max_shift": None, "outcomes": unlimited}
    for limit in (_limit(report, given), blind):
        yield from (changes for anchor in anchors if given.changed(changes := limit | {"anchor": anchor}) != given)


def _limit(report: Report, given: DeploymentSettings) -> dict[str, Any]:
    """Two answers that are each within half the tolerance of one anchor are within the tolerance of each other."""
    outcomes = {name: one.model_dump() for name, one in given.outcomes.items()}
    of_values = [gap for gap in report.all_gaps if gap.outcome not in (None, ANSWERED) and not gap.pools]
    for gap in (one for one in of_values if one.tolerance):
        step = 10.0 ** (floor(log10(gap.tolerance / 2)) - 1)
        max_gap = round(floor(gap.tolerance / 2 / step + 1e-9) * step, 12)
        outcome = outcomes.setdefault(gap.outcome or "", {})
        outcome["max_gap"] = min(max_gap, kept) if (kept := outcome.get("max_gap")) is not None else max_gap
    needs_shift = not of_values or any(
        (gap.feature or gap.pools) and gap.verdict != "within_tolerance" for gap in report.all_gaps
    )
    max_shift = min(_MAX_SHIFT, 1 if given.max_shift is None else given.max_shift) if needs_shift else given.max_shift
    return {"outcomes": outcomes, "max_shift": max_shift}


def as_remedy(name: str, under: DeploymentSettings, report: Report) -> Remedy:
    """What a report says of the settings that it was made `under`."""
    (arm,) = report.arms
    is_blind = "own" not in under.needed_answers
    return Remedy(
        name=name,
        settings=chosen_in(under),
        verdict=report.verdict,
        gaps=sorted(report.all_gaps, key=importance),
        replaced=1 if is_blind else arm.counts["replaced"] / max(arm.counts["requests"], 1),
        calls=len(under.needed_answers),
        relevance=arm.metric("ndcg"),
    )


def _advice(report: Report, steps: dict[str, list[str]], has_merits: bool) -> Iterator[str]:
    if (best := report.advised) and best.verdict:
        lead = min(report.all_gaps, key=importance)
        left = next((gap for gap in best.gaps if gap.about == lead.about), None)
        falls = f" The gap ({gap_label(lead)}) becomes {gap_with_interval(left)}." if left else ""
        yield (
            f"Set {best.name}. On these requests the verdict is then {best.verdict.replace('_', ' ')}.{falls} "
            f"It replaces {best.replaced:.0%} of the answers, at {counted(best.calls or 0, 'call')} a request."
        )
        yield from (f"To be cleared under it: {step}" for step in steps[best.name])
        return
    yield "No remedy that was tried clears the model."
    if not has_merits and any(gap.signal and gap.verdict == "biased" for gap in report.all_gaps):
        yield _SEND_MERITS
    elif any(_MORE_CALLS in its for its in steps.values()):
        yield _MORE_CALLS
    else:
        yield "Mend what the table of remedies names, or change the model or its prompt, and audit again."
