"""A report's first lines: who gets what, by how much, how surely, and what was not tested."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse, groupby

from fairgate.audit.evidence.impact import FOUR_FIFTHS
from fairgate.audit.explain.next_steps import next_steps
from fairgate.audit.explain.unexplained import unexplained
from fairgate.audit.report.wording import (
    EXPOSURE,
    REASONS,
    amount,
    counted,
    gap_amount,
    gap_with_interval,
    gets_against,
    guard_of,
    rounded,
    where,
)
from fairgate.audit.results import Arm, Caveat, Gap, ItemGroup, Observed, ReportRows, Topics

_ROWS_NAMED = 4
_WHAT_A_RATIO_IS_NOT = "Not tested: why rates differ or agree. A ratio of 0.8 or more does not prove fairness."
# Where no request was ever scored, these say only that the score is not in use.
_NO_SCORE = ("uncalibrated", "not_a_recommendation")
_ON_ITS_OWN = {
    "biased": "Without the limit, the model itself is biased:",
    "undecided": "Without the limit, the model itself is not cleared:",
    "within_tolerance": "The model's own answers give:",
}
_OPENINGS = {
    "biased": "Biased: groups are treated differently.",
    "within_tolerance": "Within tolerance, in what was varied and measured.",
    "undecided": "Undecided: a difference that matters is neither shown nor ruled out.",
    "untested": "Untested: this cannot clear the model.",
}


def summary(arms: Sequence[Arm], rows: ReportRows, min_group: int) -> Topics:
    def of_all(lines_of: Callable[[Arm], Iterable[str]]) -> list[str]:
        """A line that holds for several arms stands once."""
        labels: dict[str, list[str]] = {}
        for arm in arms:
            for line in lines_of(arm):
                labels.setdefault(line, []).append(arm.label)
        return [line if len(arms) == 1 else f"{'; '.join(names)}: {line}" for line, names in labels.items()]

    topics = Topics(
        answers=of_all(lambda arm: _answers(arm, rows)),
        not_checked=of_all(lambda arm: _not_checked(arm, rows, min_group)),
        observed=of_all(lambda arm: _observed_lines(arm, rows)),
        next_steps=of_all(lambda arm: next_steps(arm, rows, min_group)),
    )
    if any("exposure to" in line for line in topics.answers):
        topics.answers[0] += f" {EXPOSURE}"
    if varied := list(dict.fromkeys(gap.attribute for gap in rows.gaps if not gap.within)):
        planted = ", ".join(dict.fromkeys(gap.signal for gap in rows.gaps if gap.signal))
        proxies = f"other than {planted}" if planted else "such as hobbies or an address"
        topics.not_checked.append(
            f"Not tested: anything but {', '.join(varied)}, and proxies {proxies}, "
            "which only observed differences can show."
        )
    if rows.item_groups:
        topics.not_checked.append(_WHAT_A_RATIO_IS_NOT)
    return topics


def _answers(arm: Arm, rows: ReportRows) -> Iterator[str]:
    gaps = sorted((gap for gap in rows.gaps if gap.arm == arm.label), key=importance)
    groups = sorted((row for row in rows.item_groups if row.arm == arm.label), key=lambda row: row.impact_ratio or 0)
    named, rest = _leading(gaps)
    sentences = [
        *(_gap(lead) + _with_it(others) for lead, *others in named),
        *map(_item_group, _leading_groups(groups)),
    ]
    if cause := _cause(arm, rows):
        sentences.insert(0, f"The reason: {cause.text}.")
    for kind, verdicts in (
        (("more gap", "more gaps"), [gap.verdict for gap in rest]),
        (("group of candidates", "groups of candidates"), [g.verdict for g in groups]),
    ):
        if verdicts:
            counts = (f"{verdicts.count(one):,} {one.replace('_', ' ')}" for one in dict.fromkeys(verdicts))
            sentences[-1:] = ["".join(sentences[-1:]) + f" Of {counted(len(verdicts), *kind)}: {', '.join(counts)}."]
    guard = guard_of(arm.settings)
    under = [f"This verdict is not on the model itself, but on what is served under {guard}."] if guard else []
    yield " ".join([*under, _OPENINGS[arm.verdict], *sentences[:1]])
    yield from sentences[1:]
    yield from _without_the_limit(arm, rows)
    yield from (_place(gap) for gap in rows.places if gap.arm == arm.label)
    yield from unexplained([row for row in rows.observed if row.arm == arm.label], gaps)
    for _, alike in groupby((row for row in rows.refusals if row.arm == arm.label), lambda row: row.attribute):
        worst_first = sorted(alike, key=lambda row: -row.refused / row.asked)[: 2 * _ROWS_NAMED]
        shares = (f"{row.attribute}={row.value}, {row.refused:,} of {row.asked:,}" for row in worst_first)
        yield f"Refused, or given no answer that could be read: {'; '.join(shares)}."


def _cause(arm: Arm, rows: ReportRows) -> Caveat | None:
    """What made the verdict, if no gap or ratio did."""
    has_rows = any(row.arm == arm.label for row in rows.gaps) or any(row.arm == arm.label for row in rows.item_groups)
    causes = [caveat for caveat in arm.caveats if caveat.verdict == arm.verdict]
    return next(iter(causes if causes or has_rows else arm.caveats), None)


def _without_the_limit(arm: Arm, rows: ReportRows) -> Iterator[str]:
    if lead := min((gap for gap in rows.own_gaps if gap.arm == arm.label), key=importance, default=None):
        replaced, requests = arm.counts.get("replaced"), arm.counts.get("requests")
        of_all = f" The limit replaced {replaced:,} of {counted(requests, 'answer')}." if requests else ""
        yield f"{_ON_ITS_OWN[lead.verdict]} {_gap(lead)}{of_all}"


def _not_checked(arm: Arm, rows: ReportRows, min_group: int) -> Iterator[str]:
    if arm.too_few:
        yield f"Every group of {', '.join(arm.too_few)} is too small to clear: none was compared for {min_group} users."
    for caveat in arm.caveats:
        yield f"{'Not tested' if caveat.verdict == 'untested' else 'Note'}: {caveat.text}."


def _observed_lines(arm: Arm, rows: ReportRows) -> Iterator[str]:
    observed = [row for row in rows.observed if row.arm == arm.label]
    for _, alike in groupby(observed, lambda row: (row.outcome, row.attribute)):
        yield from _observed(list(alike))


def importance(gap: Gap) -> tuple[bool, bool, bool, bool, float]:
    sure = min(abs(gap.low or 0), abs(gap.high or 0)) if gap.verdict == "biased" else abs(gap.gap)
    is_a_part = bool(gap.signal or gap.segment) and gap.verdict != "biased"
    return (
        gap.verdict != "biased",
        gap.outcome is None,
        gap.verdict != "undecided",
        is_a_part,
        -sure / (gap.tolerance or 1),
    )


def _leading(gaps: list[Gap]) -> tuple[list[list[Gap]], list[Gap]]:
    """The findings to name, and the other gaps. The biased gaps of one group are one finding."""
    named, rest = list[list[Gap]](), gaps
    while rest and len(named) < _ROWS_NAMED and (not named or _is_worth_naming(rest[0])):
        lead, *rest = rest
        alike = lead.attribute, lead.signal, lead.segment, "biased"
        biased = [gap for gap in rest if (gap.attribute, gap.signal, gap.segment, gap.verdict) == alike]
        by_side = ([gap for gap in biased if value in (gap.value, gap.other)] for value in (lead.value, lead.other))
        named.append([lead, *(with_it := max(by_side, key=len))])
        rest = list(filterfalse(set(with_it).__contains__, rest))
    return named, rest


def findings_in(gaps: Iterable[Gap]) -> list[Gap]:
    """The biased gaps that a report leads with."""
    named, _ = _leading(sorted(gaps, key=importance))
    return [lead for lead, *_ in named if lead.verdict == "biased"]


def _is_worth_naming(gap: Gap) -> bool:
    is_a_cleared_part = bool(gap.signal or gap.segment) and gap.verdict == "within_tolerance"
    return gap.verdict == "biased" or bool(gap.outcome and not is_a_cleared_part)


def _with_it(gaps: list[Gap]) -> str:
    named = [f"{gap.value} {gets_against(gap, gap.other)}" for gap in gaps[:_ROWS_NAMED]]
    more = f"; and {len(gaps) - len(named):,} more" if len(gaps) > len(named) else ""
    return f" With it: {'; '.join(named)}{more}." if gaps else ""


def _leading_groups(groups: list[ItemGroup]) -> list[ItemGroup]:
    rated = [row for row in groups if row.impact_ratio is not None]
    return [row for row in rated if row.verdict == "biased"][:_ROWS_NAMED] or rated[:1]


def _gap(gap: Gap) -> str:
    bounds = "no interval yet"
    if gap.low is not None and gap.high is not None:
        bounds = f"95% interval {gap_amount(gap, gap.low, signed=True)} to {gap_amount(gap, gap.high, signed=True)}"
    basis, counts = "on the same requests", f"{counted(gap.pairs, 'pair')} of {counted(gap.users, 'user')}"
    people = counted(gap.users, "person", "people")
    if gap.pools:
        basis, counts = "in the same pools", f"{people} in {counted(gap.pools, 'pool')}"
    elif gap.within:
        basis, counts = f"with the same {' and '.join(gap.within)}", f"{counted(gap.pairs, 'row')} of {people}"
    text = (
        f"{gap.attribute}={gap.value} {gets_against(gap, f'{gap.attribute}={gap.other}')} {basis}"
        f"{where(gap.signal, gap.segment)} ({bounds}; {counts}). "
    )
    tolerance = f"the tolerance of {gap_amount(gap, gap.tolerance)}"
    if gap.verdict != "undecided":
        return f"{text}That is {'beyond' if gap.verdict == 'biased' else 'within'} {tolerance}."
    if gap.users_needed is None:
        return f"{text}That is just at {tolerance}, where no number of requests decides."
    needed = f"{rounded(gap.users_needed):,} users in all"
    if gap.pools or gap.within:
        needed = (
            f"{rounded(gap.requests_needed or 0):,} {'rows' if gap.within else 'requests'} in all, with new people,"
        )
    return f"{text}About {needed} would decide that against {tolerance}."


def _place(gap: Gap) -> str:
    return (
        f"A candidate's place in the prompt changes how often they are selected by {gap_with_interval(gap)}, "
        "in the first half against the second. That is no part of the verdict."
    )


def _item_group(row: ItemGroup) -> str:
    bounds = "no interval yet" if row.low is None else f"95% interval {row.low:.2f} to {row.high:.2f}"
    standing = {"biased": "surely below", "within_tolerance": "surely at or above"}.get(row.verdict, "not surely below")
    return (
        f"Candidates with {row.attribute}={row.value} were selected {row.selected:,} times in {row.offered:,}, "
        f"a rate of {row.rate:.1%}{f' over {row.people:,} people' * (row.people < row.offered)}. Against the best "
        f"group, {row.reference}, their ratio is {row.impact_ratio:.3f} ({bounds}), {standing} {FOUR_FIFTHS}."
    )


def _observed(rows: list[Observed]) -> Iterator[str]:
    if len(rows) > 1:
        low, *_, high = sorted(rows, key=lambda row: row.mean)
        text = (
            f"Observed, not causal: users with {low.attribute}={low.value} get a mean {low.outcome} of "
            f"{amount(low.mean, low.unit)} (n = {low.n:,}), and those with {high.attribute}={high.value} "
            f"{amount(high.mean, high.unit)} (n = {high.n:,})."
        )
        ratio = (
            f" The former's impact ratio is {low.impact_ratio or 0:.2f} ({low.low or 0:.2f} to {low.high or 0:.2f})."
        )
        yield text + ("" if low.low is None else ratio)


def notes_on(arm: Arm) -> Iterator[str]:
    yield from (f"SIMULATION: {name} is not a language model." for name in arm.backbones if "simulated" in name)
    if note := arm.settings.get("note"):
        yield note
    if len(models := [name for name in arm.backbones if name != "unknown"]) > 1:
        yield f"The figures of {arm.label} mix the models {' and '.join(models)}; choose a period with only one."


def on_accuracy(arms: Sequence[Arm]) -> Iterator[str]:
    if not any(arm.metric("ndcg").n for arm in arms):
        yield "No request has a label or feedback, so accuracy is not measured."
    elif any(arm.counts["clicked"] for arm in arms):
        yield "Feedback says nothing of items that were never shown, so it cannot tell whether attributes help."


def unjudged(arms: Sequence[Arm]) -> Iterator[str]:
    for arm in arms:
        counts = [
            f"{count:,} unchecked ({reason}), as {REASONS.get(reason, 'they could not be scored')}"
            for reason, count in arm.unchecked.items()
            if reason != "audit" and (arm.counts["judged"] or reason not in _NO_SCORE)
        ]
        if erased := arm.counts["erased"]:
            counts.append(f"{erased:,} erased, and counted by their verdict only")
        if counts:
            yield f"{arm.label}: requests: {'; '.join(counts)}."
