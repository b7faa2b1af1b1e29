"""Remedies for a biased model: the same audit, under each limit and each anchor."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from math import floor, log10
from typing import Any

from msgspec.structs import replace

from fairgate.audit.experiment.budget import calls_for
from fairgate.audit.experiment.measuring import Resources
from fairgate.audit.explain.advice import BUILT_IN_EXTRACTION, OVER_BUDGET, advice
from fairgate.audit.explain.edited_line import edited_line
from fairgate.audit.explain.next_steps import TRY_REMEDIES
from fairgate.audit.explain.prices import MOST_PRICED, Pricing
from fairgate.audit.explain.profiles import ProfileFinder, lacks_a_profile
from fairgate.audit.inputs.entries import CheckedLines
from fairgate.audit.inputs.settings_text import chosen_in
from fairgate.audit.report.findings import importance
from fairgate.audit.report.wording import guard_of
from fairgate.audit.results import Gap, Remedy, Report, Verdict
from fairgate.common.errors import Invalid, Unavailable
from fairgate.fairness.pairs import ANSWERED, RELEVANCE, VALID
from fairgate.guard.anchors import ANCHORS
from fairgate.guard.settings import DeploymentSettings

# This is less than the tenth place's exposure, so items may be reordered but not replaced.
_MAX_SHIFT = 0.05
# A limit that replaces more of the answers than this pays for a call that it mostly throws away.
_MOST_REPLACED = 0.5
_BEST_FIRST: tuple[Verdict | None, ...] = ("within_tolerance", "undecided", "untested", "biased", None)
# A model that goes by nothing but the proxy gives two answers, and rightly only one once that is gone.
_ANSWERS_OF_A_BIAS = 2


@dataclass(frozen=True, kw_only=True)
class Remedies:
    """Tries the remedies of one audit.

    Attributes:
        entries: The lines, under the settings that were audited.
        places: Those of the lines that are asked, in random order.
        given: The settings as the user has them.
        has_merits: Whether any request sends merits.
        audit: Runs the same audit on the lines under other settings.
        resources: Returns what to ask with.
        quote: Whether the report may hold people's text.

    Example:
        await Remedies(entries=entries, …).add_to(report)
    """

    entries: CheckedLines
    places: Sequence[str]
    given: DeploymentSettings
    has_merits: bool
    audit: Callable[[CheckedLines], Awaitable[Report]]
    resources: Callable[[], Resources]
    quote: bool

    async def add_to(self, report: Report) -> None:
        """Add the remedies to a report, the best first, with the advice that follows."""
        sample = list(self.entries.at(set(self.places[:MOST_PRICED])))
        find_profile = ProfileFinder([entry.variant for entry in sample])
        pricing = Pricing(sample)
        has_merits = self.has_merits or self.given.merits is not None
        for settings in _options(report, self.given, has_merits):
            report.remedies.append(await self._tried(settings, find_profile, pricing))
        lacks_merits = not (report.advised or has_merits) and _has_a_biased_proxy(report)
        if lacks_merits:
            await self._try_extraction(report, find_profile, pricing)
        report.remedies.sort(key=_rank)

        needs_merits = (report.settings_to_use or {}).get("anchor") == "merits"
        lacks_profiles = needs_merits and any(lacks_a_profile(entry.variant) for entry in sample)
        if lacks_merits or lacks_profiles:
            report.edited_line = edited_line(sample, find_profile, self.quote)
        steps = advice(report, lacks_profiles)
        others = (step for step in report.topics.next_steps if step != TRY_REMEDIES)
        report.topics.next_steps = list(dict.fromkeys([*steps, *others]))

    async def _try_extraction(self, report: Report, find_profile: ProfileFinder, pricing: Pricing) -> None:
        """Try extracted merits for a team that sends none. If those will not do, it must send its own."""
        by_merits = self.given.changed(_blind(self.given) | {"anchor": "merits"})
        # A function cannot be asked to extract.
        if self.entries.for_a_model:
            extracting = await self._tried(by_merits.changed({"merits": BUILT_IN_EXTRACTION}), find_profile, pricing)
            report.remedies.append(_if_it_tells_people_apart(extracting))
        if not report.advised:
            report.once_merits_are_sent = chosen_in(by_merits)

    async def _tried(self, settings: DeploymentSettings, find_profile: ProfileFinder, pricing: Pricing) -> Remedy:
        """Return what an audit under these settings gives, and what they cost."""
        untried = Remedy(name=guard_of(settings.model_dump()) or "", settings=chosen_in(settings))
        # The audit's own choices, such as its backbone, are not the user's to paste.
        to_measure = settings.changed({"backbone": self.entries.deployment.settings.backbone})
        entries = self.entries.under(to_measure, find_profile if settings.chosen_anchor.needs_merits else None)
        try:
            again = await self.audit(entries)
            if again.why_undecided == "budget":
                return replace(untried, obstacle=OVER_BUDGET)
            after = list(entries.at(pricing.places))
            price, relevance = await pricing.of(after, self.resources())
        except (Invalid, Unavailable) as error:
            is_over_budget = isinstance(error, Invalid) and error.field == "max_calls"
            return replace(untried, obstacle=OVER_BUDGET if is_over_budget else str(error))
        return replace(
            as_remedy(untried.name, settings, again),
            calls=max(calls_for(entry.variant) for entry in after),
            relevance=relevance,
            price=price,
            next_steps=again.topics.next_steps,
        )


def _has_a_biased_proxy(report: Report) -> bool:
    rows = [*report.all_rows, *(gap for remedy in report.remedies for gap in remedy.gaps)]
    return any(row.signal and row.verdict == "biased" for row in rows)


def _if_it_tells_people_apart(remedy: Remedy) -> Remedy:
    """Return a remedy by extraction, or else its obstacle. Serving everyone one answer is fair, and of no use."""
    price = remedy.price
    if price and price.different_after == 1 and price.different_before > _ANSWERS_OF_A_BIAS:
        obstacle = "the extracted merits do not tell these people apart, so everyone got the same answer"
        return Remedy(name=remedy.name, settings=remedy.settings, obstacle=obstacle)
    return remedy


def _rank(remedy: Remedy) -> tuple[int, int]:
    """Return the key by which remedies are sorted. Of two with one verdict, the one that changes less comes first."""
    if remedy.settings.get("policy") == "blind":
        return _BEST_FIRST.index(remedy.verdict), 1
    is_wasteful = (remedy.replaced or 0) > _MOST_REPLACED
    return _BEST_FIRST.index(remedy.verdict), 2 if is_wasteful else 0


def _options(report: Report, given: DeploymentSettings, has_merits: bool) -> Iterator[DeploymentSettings]:
    """Yield the settings to try: `policy=blind` and a limit, each with every anchor that can be made.

    Those of one call go first, in case the budget ends. A limit's anchors are then mostly asked already.
    """
    anchors = [name for name, anchor in ANCHORS.items() if has_merits or not anchor.needs_merits]
    for limit in (_blind(given), _limit(report, given)):
        for anchor in anchors:
            settings = given.changed(limit | {"anchor": anchor})
            if settings != given:
                yield settings


def _blind(given: DeploymentSettings) -> dict[str, Any]:
    unlimited = {name: outcome.model_dump() | {"max_gap": None} for name, outcome in given.outcomes.items()}
    return {"policy": "blind", "max_shift": None, "outcomes": unlimited}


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
    is_blind = under.asks_only_the_anchor
    # A bias may show only in the changed requests, so they count too.
    replaced = arm.counts["replaced"] + arm.counts["probes_replaced"]
    answered = arm.counts["requests"] + arm.counts["probes"]
    return Remedy(
        name=name,
        settings=chosen_in(under),
        verdict=report.verdict,
        gaps=sorted(report.all_rows, key=importance),
        replaced=1 if is_blind else replaced / max(answered, 1),
        calls=len(under.needed_answers),
        relevance=arm.metric("ndcg"),
    )
