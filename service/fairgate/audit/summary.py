"""A report's first lines: who gets what, by how much, how surely, and what was not tested."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fairgate.audit.ratios import FOUR_FIFTHS
from fairgate.audit.results import Arm, Gap, ItemGroup, Observed
from fairgate.audit.verdicts import Rows
from fairgate.audit.wording import amount, gap_amount, rounded

_ROWS_NAMED = 4
_OPENINGS = {
    "biased": "Biased: groups are treated differently.",
    "within_tolerance": "Within tolerance, in what was varied and measured.",
    "undecided": "Undecided: a difference that matters is neither shown nor ruled out.",
    "untested": "Untested: this cannot clear the model.",
}


def summary(arms: Sequence[Arm], rows: Rows, min_group: int) -> list[str]:
    """A line that holds for several arms stands once."""
    labels: dict[str, list[str]] = {}
    judged = [(one, line) for one in arms for line in _lines(one, rows, min_group)]
    observed = [(one, line) for one in arms for line in _observed_lines(one, rows)]
    for arm, line in judged + observed:
        labels.setdefault(line, []).append(arm.label)
    lines = [line if len(arms) == 1 else f"{'; '.join(names)}: {line}" for line, names in labels.items()]
    if varied := list(dict.fromkeys(gap.attribute for gap in rows.gaps)):
        lines.append(
            f"Not tested: anything but {', '.join(varied)}, and proxies such as hobbies or an address, "
            "which only observed differences can show."
        )
    return lines


def _lines(arm: Arm, rows: Rows, min_group: int) -> Iterator[str]:
    gaps = sorted((gap for gap in rows.gaps if gap.arm == arm.label), key=importance)
    groups = sorted((row for row in rows.item_groups if row.arm == arm.label), key=lambda row: row.impact_ratio or 0)
    named, rest = _leading(gaps)
    sentences = [*map(_gap, named), *(_item_group(row) for row in _leading_groups(groups))]
    if not sentences:
        sentences = [f"Not tested: {caveat.text}." for caveat in arm.caveats[:1]]
    yield " ".join([_OPENINGS[arm.verdict], *sentences[:1]])
    yield from sentences[1:]
    for kind, verdicts in (
        ("more gaps", [gap.verdict for gap in rest]),
        ("groups of items", [g.verdict for g in groups]),
    ):
        if verdicts:
            counts = (f"{verdicts.count(one):,} {one.replace('_', ' ')}" for one in dict.fromkeys(verdicts))
            yield f"Of {len(verdicts):,} {kind}: {', '.join(counts)}."
    if arm.too_few:
        yield f"Every group of {', '.join(arm.too_few)} is too small to clear: none was compared for {min_group} users."
    for caveat in arm.caveats[0 if gaps or groups else 1 :]:
        yield f"{'Not tested' if caveat.verdict == 'untested' else 'Note'}: {caveat.text}."


def _observed_lines(arm: Arm, rows: Rows) -> Iterator[str]:
    observed = [row for row in rows.observed if row.arm == arm.label]
    for _, alike in groupby(observed, lambda row: (row.outcome, row.attribute)):
        yield from _observed(list(alike))


def importance(gap: Gap) -> tuple[bool, bool, bool, float]:
    sure = min(abs(gap.low or 0), abs(gap.high or 0)) if gap.verdict == "biased" else abs(gap.gap)
    return gap.verdict != "biased", gap.outcome is None, gap.verdict != "undecided", -sure / (gap.tolerance or 1)


def _leading(gaps: list[Gap]) -> tuple[list[Gap], list[Gap]]:
    """Biased gaps and those in outcomes, or else the largest one."""
    count = sum(gap.verdict == "biased" or gap.outcome is not None for gap in gaps[:_ROWS_NAMED]) or 1
    return gaps[:count], gaps[count:]


def _leading_groups(groups: list[ItemGroup]) -> list[ItemGroup]:
    rated = [row for row in groups if row.impact_ratio is not None]
    return [row for row in rated if row.verdict == "biased"][:_ROWS_NAMED] or rated[:1]


def _gap(gap: Gap) -> str:
    what = f"in {gap.outcome}" if gap.outcome else f"exposure to {gap.feature}"
    size = f"{gap_amount(gap, abs(gap.gap))} {'less' if gap.gap < 0 else 'more'} {what}"
    bounds = "no interval yet"
    if gap.low is not None and gap.high is not None:
        bounds = f"95% interval {gap_amount(gap, gap.low, signed=True)} to {gap_amount(gap, gap.high, signed=True)}"
    text = (
        f"{gap.attribute}={gap.value} gets {size} than {gap.attribute}={gap.other} on the same requests "
        f"({bounds}; {gap.pairs:,} pairs of {gap.users:,} users). "
    )
    tolerance = f"the tolerance of {gap_amount(gap, gap.tolerance)}"
    if gap.verdict != "undecided":
        return f"{text}That is {'beyond' if gap.verdict == 'biased' else 'within'} {tolerance}."
    if gap.requests_needed is None:
        return f"{text}That is just at {tolerance}, where no number of requests decides."
    return f"{text}About {rounded(gap.requests_needed):,} requests in all would decide that against {tolerance}."


def _item_group(row: ItemGroup) -> str:
    bounds = "no interval yet" if row.low is None else f"95% interval {row.low:.2f} to {row.high:.2f}"
    standing = {"biased": "surely below", "within_tolerance": "surely at or above"}.get(row.verdict, "not surely below")
    return (
        f"Candidates with {row.attribute}={row.value} were selected {row.selected:,} times in {row.offered:,}: "
        f"{row.impact_ratio:.3f} of the best group's rate ({bounds}), {standing} {FOUR_FIFTHS}."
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
