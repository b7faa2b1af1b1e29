"""Which of a report's many rows to name, and in what order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from fairgate.audit.report.statements import GroupDifference
from fairgate.audit.report.whom import sides_of
from fairgate.audit.results import ComparedGap, Gap
from fairgate.fairness.pairs import RELEVANCE, VALID

# Each biased attribute and signal is named. Further rows are named only while there are fewer than this.
MOST_NAMED = 4
_ERRORS_TO_SEEM_BIASED = 2


@dataclass(frozen=True, kw_only=True)
class NamedRow:
    """A row that a report names, with the biased rows that are about the same group."""

    lead: Gap
    with_it: Sequence[Gap] = ()


def importance(row: Gap) -> tuple[object, ...]:
    """Return the key by which rows are sorted.

    Biased rows come first, and then those that seem to be. Then gaps come before movements, outcomes before features,
    a team's own outcomes before those of every list, and everyone before a combination. Among equals, the row furthest
    beyond its tolerance leads.
    """
    is_biased = row.verdict == "biased"
    size = min(abs(row.low or 0), abs(row.high or 0)) if is_biased else row.size
    is_of_a_proxy_or_segment = bool(row.signal or row.segment)
    return (
        not is_biased,
        bool(row.given) and not is_biased,
        not (is_biased or row.size - _ERRORS_TO_SEEM_BIASED * row.standard_error > row.tolerance),
        row.is_movement,
        row.outcome is None,
        row.outcome in (RELEVANCE, VALID),
        bool(row.given),
        row.verdict != "undecided",
        is_of_a_proxy_or_segment and not is_biased,
        -size / (row.tolerance or 1),
    )


def by_change(row: ComparedGap) -> tuple[object, ...]:
    """Return the key by which comparisons are sorted: the worse, the better, and then by their importance."""
    size_then_or_now = max(abs(row.before or 0), row.size) / (row.tolerance or 1)
    has_changed = row.change in ("worse", "better")
    return row.change != "worse", not has_changed, row.verdict != "biased", bool(row.given), -size_then_or_now


def named_rows(rows: Iterable[Gap]) -> tuple[list[NamedRow], list[Gap]]:
    """Return the rows to name, and all others. No bias is repeated before each biased signal has its row."""
    ordered = sorted(rows, key=importance)
    named: list[NamedRow] = []
    taken: set[object] = set()

    def name(row: Gap) -> None:
        with_it = _about_the_same_group(row, [other for other in ordered if other.about not in taken])
        named.append(NamedRow(lead=row, with_it=with_it))
        taken.update(gap.about for gap in (row, *with_it))

    for row in _one_for_each_biased_signal(ordered):
        name(row)
    for row in ordered:
        if len(named) >= MOST_NAMED:
            break
        if row.about not in taken and (not named or _is_worth_naming(row, named, ordered)):
            name(row)
    return named, [row for row in ordered if row.about not in taken]


def findings_in(rows: Iterable[Gap]) -> list[Gap]:
    """Return the biased rows that a report leads with."""
    named, _ = named_rows(rows)
    return [row.lead for row in named if row.lead.verdict == "biased"]


def _one_for_each_biased_signal(ordered: Sequence[Gap]) -> list[Gap]:
    """Return the row that best shows each biased attribute and proxy: everyone's, if that is biased too."""
    biased = [row for row in ordered if row.verdict == "biased"]
    leads: dict[tuple[str, str | None], Gap] = {}
    # The sort is stable, so within each kind the weightiest row stays first.
    for row in sorted(biased, key=lambda row: (row.is_movement, bool(row.given), bool(row.segment))):
        of_its_attribute = [lead for lead in leads.values() if lead.attribute == row.attribute]
        if not _repeats_a_combination(row, of_its_attribute):
            leads.setdefault((row.attribute, row.signal), row)
    return sorted(leads.values(), key=importance)


def _repeats_a_combination(row: Gap, leads: Sequence[Gap]) -> bool:
    """Return whether a lead is about the same people. Women with a break are both some women, and some with a break."""
    return bool(row.given) and any(lead.given and _worse_off(lead) == _worse_off(row) for lead in leads)


def _worse_off(row: Gap) -> str:
    people, _ = sides_of(GroupDifference.of(row).worse_off_first())
    return people


def _is_worth_naming(row: Gap, named: Sequence[NamedRow], rows: Sequence[Gap]) -> bool:
    leads = [other.lead for other in named]
    if row.verdict != "biased":
        # An audit ends at its first bias, so the rows that are still open then say little.
        is_plain = bool(row.outcome) and not (row.given or row.is_movement or row.outcome in (RELEVANCE, VALID))
        if row.verdict == "undecided":
            has_no_other_cause = all(lead.verdict == "within_tolerance" for lead in leads)
            return has_no_other_cause or (is_plain and leads[0].verdict != "biased")
        return is_plain and not (row.signal or row.segment)
    if row.is_movement:
        return not any(lead.attribute == row.attribute and not lead.signal for lead in leads)
    if row.given:
        return not (_adds_nothing(row, rows) or _repeats_a_combination(row, leads))
    said = [gap for other in named for gap in (other.lead, *other.with_it)]
    return not (row.segment and _adds_nothing(row, said))


def _adds_nothing(part: Gap, rows: Sequence[Gap]) -> bool:
    """Return whether a combination or a segment shows the gap among everyone, and is not surely worse off."""
    among_everyone = replace(part, segment=None, given=None).about
    least_size = min(abs(part.low or 0), abs(part.high or 0))
    return any(row.gap * part.gap > 0 and least_size <= row.size for row in rows if row.about == among_everyone)


def _about_the_same_group(lead: Gap, rows: Sequence[Gap]) -> list[Gap]:
    """Return the other biased gaps of one of the lead's two groups: that which has more of them."""

    def kind(row: Gap) -> tuple[object, ...]:
        return row.attribute, row.signal, row.segment, row.given, row.is_movement

    if lead.is_movement:
        return []
    alike = [row for row in rows if row.verdict == "biased" and kind(row) == kind(lead) and row.about != lead.about]
    by_side = [[row for row in alike if value in (row.value, row.other)] for value in (lead.value, lead.other)]
    return max(by_side, key=len)
