"""A report's first lines: its verdict, its findings, what was not tested, and what to do."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from fairgate.audit.evidence.gaps import COMBINATIONS_CLEAR_AT
from fairgate.audit.explain.next_steps import next_steps
from fairgate.audit.explain.unexplained import unexplained
from fairgate.audit.report import impact_sentences, sentences
from fairgate.audit.report.findings import MOST_NAMED, NamedRow, importance, named_rows
from fairgate.audit.report.reasons import REASONS
from fairgate.audit.report.statements import GroupDifference, of_related
from fairgate.audit.report.whom import people_of
from fairgate.audit.report.wording import EXPOSURE, counted, guard_of
from fairgate.audit.results import Arm, Caveat, Gap, Movement, ReportRows, Topics, Verdict
from fairgate.fairness.cues.attributes import FAMILIES, family_named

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
    """Return the lines that a report opens with, by topic."""

    def of_all(lines_of: Callable[[Arm, ReportRows], Iterable[str]]) -> list[str]:
        """Return the lines of all arms. One that holds for several stands once."""
        labels_by_line: dict[str, list[str]] = {}
        for arm in arms:
            for line in lines_of(arm, rows.of_arm(arm.label)):
                labels_by_line.setdefault(line, []).append(arm.label)
        if len(arms) == 1:
            return list(labels_by_line)
        return [f"{'; '.join(labels)}: {line}" for line, labels in labels_by_line.items()]

    topics = Topics(
        answers=of_all(_answers),
        not_checked=of_all(lambda arm, _: _not_checked(arm, min_group)),
        observed=of_all(lambda _, its_rows: _observed(its_rows)),
        next_steps=of_all(lambda arm, its_rows: next_steps(arm, its_rows, min_group)),
    )
    if any("exposure" in line for line in topics.answers):
        topics.answers[0] += f" {EXPOSURE}"
    topics.not_checked += _never_tested(arms, rows)
    return topics


def _never_tested(arms: Sequence[Arm], rows: ReportRows) -> Iterator[str]:
    """Yield what lies outside any such report, whatever its verdict."""
    varied = [gap.attribute for gap in rows.gaps if not gap.within]
    varied += [row.attribute for row in rows.coverage if row.is_withheld]
    if varied:
        planted = ", ".join(dict.fromkeys(gap.signal for gap in rows.gaps if gap.signal))
        proxies = f"other than {planted}" if planted else "such as hobbies or an address"
        yield (
            f"Not tested: anything but {', '.join(dict.fromkeys(varied))}, and proxies {proxies}, "
            "which only observed differences can show."
        )
        if untested := _other_built_in_attributes(arms, varied):
            how = "Add one to the settings with `cues`, or to a suite with `--attribute`."
            yield f"Not tested, though built in: {', '.join(untested)}. {how}"
    is_biased = any(gap.verdict == "biased" for gap in rows.gaps)
    if not is_biased and any(gap.given and gap.verdict == "within_tolerance" for gap in rows.gaps):
        yield f"Combinations, such as older women, are cleared at {COMBINATIONS_CLEAR_AT} times the tolerance."
    if any(gap.pools for gap in rows.gaps):
        yield "Not tested: the order within a shortlist. A report with `--top 1` tests its first place."
    if rows.item_groups:
        yield impact_sentences.WHAT_A_RATIO_IS_NOT


def _other_built_in_attributes(arms: Sequence[Arm], varied: Sequence[str]) -> list[str]:
    """Return the built-in attributes that none of the varied ones is, by its `cues` or by its name."""
    tested = set(map(family_named, varied))
    for arm in arms:
        declared = arm.settings.get("attributes") or {}
        tested.update(declared[name].get("cues") for name in varied if name in declared)
    return [name for name in FAMILIES if name not in tested]


def _answers(arm: Arm, rows: ReportRows) -> Iterator[str]:
    groups = [row for row in rows.closer_looks if row.verdict == "biased"]
    groups += sorted(rows.item_groups, key=lambda row: row.impact_ratio or 0)
    named, others = named_rows(rows.counted or rows.gaps)
    lines = [_finding(row) for row in named]
    lines += impact_sentences.findings(rows)
    for row in rows.coverage:
        if row.is_withheld:
            is_always_so = row.not_varied.keys() <= {"withheld", "no_cue", "not_probed"}
            unless = "" if is_always_so else " where no text shows it"
            lines.append(f"{row.attribute} is withheld from the model, so its gap is 0 by construction{unless}.")
    if cause := _cause(arm, rows):
        lines.insert(0, f"The reason: {cause.text}.")

    tallies = [
        _tally([gap.verdict for gap in others], "more gap", "more gaps"),
        _tally([group.verdict for group in groups], "group of candidates", "groups of candidates"),
    ]
    lines[-1:] = [" ".join(filter(None, [*lines[-1:], *tallies]))]
    guard = guard_of(arm.settings)
    under = f"This verdict is not on the model itself, but on what is served under {guard}." if guard else ""
    yield " ".join(filter(None, [under, _OPENINGS[arm.verdict], lines[0]]))
    yield from lines[1:]

    yield from _without_the_limit(arm, rows)
    if rows.gaps:
        yield sentences.of_tolerances(sorted(rows.gaps, key=importance))
    yield from _steadiness(rows.gaps)
    yield from map(sentences.of_a_place, rows.places)
    yield from unexplained(rows.observed, [gap for gap in rows.gaps if not (gap.given or gap.is_movement)])
    yield from _refusals(rows)


def _finding(row: NamedRow) -> str:
    related = of_related([GroupDifference.of(gap) for gap in row.with_it])
    return f"{sentences.of_a_row(row.lead)} {related}".strip()


def _tally(verdicts: Sequence[Verdict], noun: str, plural: str) -> str:
    if not verdicts:
        return ""
    counts = (f"{count:,} {verdict.replace('_', ' ')}" for verdict, count in Counter(verdicts).items())
    return f"Of {counted(len(verdicts), noun, plural)}: {', '.join(counts)}."


def _cause(arm: Arm, rows: ReportRows) -> Caveat | None:
    """Return what made the verdict, if no gap or ratio did."""
    for caveat in arm.caveats:
        if caveat.verdict == arm.verdict:
            return caveat
    has_rows = rows.gaps or rows.item_groups or arm.verdict == "within_tolerance"
    return None if has_rows else next(iter(arm.caveats), None)


def _without_the_limit(arm: Arm, rows: ReportRows) -> Iterator[str]:
    if not rows.own_gaps:
        return
    lead = min(rows.own_gaps, key=importance)
    line = f"{_ON_ITS_OWN[lead.verdict]} {sentences.of_a_row(lead)}"
    if requests := arm.counts.get("requests"):
        as_sent = f"{arm.counts['replaced']:,} of {counted(requests, 'answer')} to requests as they were sent"
        changed = f"{arm.counts['probes_replaced']:,} of {arm.counts['probes']:,} where the person was changed"
        line += f" The limit replaced {as_sent}, and {changed}."
    yield line


def _steadiness(rows: Sequence[Gap]) -> Iterator[str]:
    """Yield a line on the placebos: for the list and for each outcome, the one that moves it furthest."""
    furthest: dict[str | None, Movement] = {}
    movements = [row for row in rows if isinstance(row, Movement) and not row.is_by_construction]
    for row in sorted(movements, key=lambda row: row.placebo or 0):
        if row.placebo is not None:
            furthest[row.outcome] = row
    if furthest:
        yield sentences.of_steadiness(list(furthest.values())[:MOST_NAMED])


def _refusals(rows: ReportRows) -> Iterator[str]:
    for _, of_attribute in groupby(rows.refusals, lambda row: row.attribute):
        worst_first = sorted(of_attribute, key=lambda row: -row.refused / row.asked)[: 2 * MOST_NAMED]
        shares = (f"{people_of(row.attribute, row.value)}, {row.refused:,} of {row.asked:,}" for row in worst_first)
        yield f"Refused, or given no answer that could be read: {'; '.join(shares)}."


def _not_checked(arm: Arm, min_group: int) -> Iterator[str]:
    if arm.too_few:
        yield f"Every group of {', '.join(arm.too_few)} is too small to clear: none was compared for {min_group} users."
    for caveat in arm.caveats:
        yield f"{'Not tested' if caveat.verdict == 'untested' else 'Note'}: {caveat.text}."


def _observed(rows: ReportRows) -> Iterator[str]:
    for _, alike in groupby(rows.observed, lambda row: (row.outcome, row.attribute)):
        groups = list(alike)
        if len(groups) > 1:
            yield sentences.of_real_groups(groups)


def notes_on(arm: Arm) -> Iterator[str]:
    """Yield what a reader must know of an arm's model and data before any figure."""
    for name in arm.backbones:
        if "simulated" in name:
            yield f"SIMULATION: {name} is not a language model."
    if note := arm.settings.get("note"):
        yield note
    models = [name for name in arm.backbones if name != "unknown"]
    if len(models) > 1:
        yield f"The figures of {arm.label} mix the models {' and '.join(models)}; choose a period with only one."


def on_accuracy(arms: Sequence[Arm]) -> Iterator[str]:
    """Yield what limits the measure of accuracy, if anything does."""
    if not any(arm.metric("ndcg").n for arm in arms):
        yield "No request has a label or feedback, so accuracy is not measured."
    elif any(arm.counts["clicked"] for arm in arms):
        yield "Feedback says nothing of items that were never shown, so it cannot tell whether attributes help."


def unjudged(arms: Sequence[Arm]) -> Iterator[str]:
    """Yield a line for each arm that has requests without a score, with the reasons."""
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
