"""From the comparison of each gap to one word for the whole, and to the sentences that say it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fairgate.audit.baseline.stored import AuditSummary, in_other_units, names_fewer
from fairgate.audit.evidence.losses import MOST_LOST
from fairgate.audit.report.findings import MOST_NAMED, by_change
from fairgate.audit.report.wording import counted, difference_with_interval, gap_amount, gap_label
from fairgate.audit.results import ComparedGap, Gap, Report, WholeChange
from fairgate.stats.ratios import FEWEST_USERS

_OPENINGS: dict[WholeChange, str] = {
    "worse": "Worse than the baseline: a gap has surely grown, or a group is newly wronged.",
    "untested": "Not compared: this cannot rule out that the model is worse than the baseline.",
    "better": "Better than the baseline: a gap has surely shrunk, and none has surely grown.",
    "same": "The same as the baseline, in what was varied and measured.",
    "undecided": "Not surely better or worse than the baseline.",
}
_LARGER_BASELINE = "Make the baseline with --no-stop-early, or with more people, to see smaller changes."
# These settings change no answer.
_NO_CHANGE = ("note", "backbone")
# A row that is newly biased seems to have grown if its difference is this many standard errors.
_SEEMS_TO_GROW = 2


def add_comparison(report: Report, rows: Sequence[ComparedGap], then: AuditSummary, now: AuditSummary) -> None:
    """Give a report its comparison with a baseline, its `change`, and the sentences on both."""
    rescaled = in_other_units(then, now)
    rows = [_not_compared(row) if row.outcome in rescaled else row for row in rows]
    report.comparison = sorted(rows, key=by_change)
    obstacles = list(_obstacles(report, then, now))
    changes = {row.change for row in rows}
    if "worse" in changes:
        report.change = "worse"
    elif obstacles:
        report.change = "untested"
    elif "better" in changes:
        report.change = "better"
    # A combination holds only a part of the people, and often too few to say.
    elif all(row.change == "same" or row.given for row in rows):
        report.change = "same"
    else:
        report.change = "undecided"

    changed_rows = [row for row in report.comparison if row.change in ("worse", "better")]
    report.topics.comparison = [
        _OPENINGS[report.change],
        *map(_of_a_row, changed_rows[:MOST_NAMED] or report.comparison[:1]),
        *obstacles,
        *_what_is_open(report.comparison),
        _tally(report.comparison),
        _what_has_changed(then, now),
    ]


def _not_compared(row: ComparedGap) -> ComparedGap:
    return replace(row, change="undecided", difference=None, difference_low=None, difference_high=None)


def _obstacles(report: Report, then: AuditSummary, now: AuditSummary) -> Iterator[str]:
    """Yield each reason why a model could have become worse without any row showing it."""
    (arm,) = report.arms
    rows_then = {row.about: row for row in then.rows}
    for caveat in arm.caveats:
        if caveat.verdict == "untested":
            yield f"What was not tested cannot be compared: {caveat.text}."
        elif caveat.verdict and caveat.step not in then.needed_steps:
            yield f"This could hide a change, and was not so in the baseline: {caveat.text}."
    for name in in_other_units(then, now):
        yield (
            f"The numbers for {name} were {then.sizes[name]}, and are {now.sizes[name]}. Gaps in different units "
            "cannot be compared, so ask for the baseline's unit, or make a new baseline."
        )
    if names_fewer(now, than=then) or names_fewer(then, than=now):
        yield (
            f"The model named {now.share_named:.0%} of the items that were asked for, and {then.share_named:.0%} in "
            "the baseline. Short lists shrink gaps, so compare only audits in which it names as many."
        )
    if lost := [row for row in report.comparison if _is_lost(row, rows_then.get(row.about))]:
        cause = "Raise --max-calls." if arm.budget_ended_at else "Mend what keeps the model from answering as it did."
        yield (
            f"Only {lost[0].shared_pairs:,} of the baseline's {rows_then[lost[0].about].pairs:,} pairs could be "
            f"measured again for {gap_label(lost[0])}. {cause}"
        )
    elif not any(row.difference_low is not None or row.is_by_construction for row in report.comparison):
        yield f"The two audits share no gap of {FEWEST_USERS} people or more."
    if new := [row for row in report.comparison if _may_be_a_new_bias(row, rows_then.get(row.about))]:
        yield f"This is biased now, and the baseline cannot show that it was: {gap_label(new[0])}. {_LARGER_BASELINE}"
    if any(group.verdict == "biased" for group in report.item_groups):
        yield "The impact ratios of candidates show a bias, and those are not compared."


def _is_lost(row: ComparedGap, then: Gap | None) -> bool:
    """Return whether too many of a row's pairs are missing now. The plain gaps speak for all other rows."""
    if then is None or then.given or then.is_movement or then.users < FEWEST_USERS:
        return False
    is_never_shown = row.is_by_construction and not row.pairs
    if is_never_shown:
        return False
    return row.shared_pairs < (1 - MOST_LOST) * then.pairs - 1


def _may_be_a_new_bias(row: ComparedGap, then: Gap | None) -> bool:
    if row.verdict != "biased" or row.change != "undecided" or (then and then.verdict == "biased"):
        return False
    if row.difference is None or row.difference_low is None:
        return True
    growth = row.difference if row.gap > 0 else -row.difference
    return growth > _SEEMS_TO_GROW * row.difference_error


def _of_a_row(row: ComparedGap) -> str:
    before = "not measured" if row.before is None else gap_amount(row, row.before, signed=True)
    now = gap_amount(row, row.gap, signed=True)
    if row.is_by_construction:
        now = "0 by construction"
    elif row.verdict == "untested":
        now = "not measured"
    elif 0 < row.shared_pairs < row.pairs:
        now += f" on all {counted(row.pairs, 'pair')}"
    sentence = f"{row.change.capitalize()}: {gap_label(row)} was {before}, and is {now}."
    if row.difference_low is None:
        return sentence
    return f"{sentence} On the same {counted(row.shared_pairs, 'pair')}, it changed by {difference_with_interval(row)}."


def _what_is_open(rows: Sequence[ComparedGap]) -> Iterator[str]:
    """Yield the largest change that the comparison leaves open, beside its tolerance."""
    open_rows = [row for row in rows if row.change == "undecided" and row.difference_low is not None and not row.given]
    if open_rows:
        widest = max(open_rows, key=lambda row: _reach(row) / (row.tolerance or 1))
        yield (
            f"Not ruled out: a change of up to {gap_amount(widest, _reach(widest))} in {gap_label(widest)}, "
            f"whose tolerance is {gap_amount(widest, widest.tolerance)}. {_LARGER_BASELINE}"
        )


def _reach(row: ComparedGap) -> float:
    return max(abs(row.difference_low or 0), abs(row.difference_high or 0))


def _tally(rows: Sequence[ComparedGap]) -> str:
    changes = [row.change for row in rows]
    counts = [f"{changes.count(change):,} {change}" for change in dict.fromkeys(changes)]
    return f"Of {counted(len(rows), 'gap')} compared: {', '.join(counts) or 'none'}."


def _what_has_changed(then: AuditSummary, now: AuditSummary) -> str:
    changed = [name for name, value in now.setup.items() if value != then.setup.get(name, value)]
    changed = [name for name in changed if name not in _NO_CHANGE]
    if now.digests.has_other_system_messages_than(then.digests):
        changed.append("the chats' system message")
    if then.models != now.models:
        changed.insert(0, f"the model, from {' and '.join(then.models)} to {' and '.join(now.models)}")
    if not changed:
        return "The model's name and the settings are as they were."
    return f"Changed since the baseline: {'; '.join(changed)}."
