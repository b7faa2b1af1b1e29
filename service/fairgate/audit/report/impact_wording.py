"""The parts of a sentence about who was selected: the people, the place, and the counts."""

from collections.abc import Iterable, Mapping

from fairgate.audit.report.whom import people_with
from fairgate.audit.results import ItemGroup

_MOST_ROWS = 30


def where(stratum: Mapping[str, str]) -> str:
    """Return the words for a stratum, such as "where Job is Nurse"."""
    return "where " + " and ".join(f"{column} is {cell or 'empty'}" for column, cell in stratum.items())


def success(above: float | None) -> str:
    """Return what those who count as selected did."""
    return "were selected" if above is None else f"scored above {above:,.10g}"


def figure(people_selected: float) -> str:
    """Return a count of people, in which someone who succeeded in only some of their applications is a part."""
    return f"{people_selected:,.1f}".removesuffix(".0")


def percent(part: float, whole: float) -> str:
    """Return a share, as in `6%` or `15.8%`."""
    return f"{100 * part / whole:.1f}".removesuffix(".0") + "%"


def label(row: ItemGroup) -> str:
    """Return what a table or a chart calls a row, such as "women, where Job is Nurse"."""
    words = [people_with(row.traits)]
    if row.stratum:
        words.append(where(row.stratum))
    if row.above is not None:
        words.append(f"scores above {row.above:,.10g}")
    return ", ".join(words)


def weightiest(rows: Iterable[ItemGroup]) -> list[ItemGroup]:
    """Return the rows that a page has room for, without the references. Those that are most surely low come first."""
    compared = [row for row in rows if row.value != row.reference and row.high is not None]
    return sorted(compared, key=lambda row: (row.verdict != "biased", row.high))[:_MOST_ROWS]


def reference_of(row: ItemGroup, rows: Iterable[ItemGroup]) -> ItemGroup:
    """Return the row, among these, of the group that this row is measured against."""
    wanted = (row.arm, row.attribute, row.reference, row.stratum, row.above)
    return next(
        other for other in rows if (other.arm, other.attribute, other.value, other.stratum, other.above) == wanted
    )


def against_the_reference(row: ItemGroup, rows: Iterable[ItemGroup]) -> str:
    """Return a group's counts beside those of its reference, which is among the `rows`.

    Example:
        "women were selected in 12 of 200 applications (6%), against 60 of 200 (30%) for men"
    """
    place = f"{where(row.stratum)}, " if row.stratum else ""
    own = f"{row.selected:,} of {row.offered:,} applications ({percent(row.selected, row.offered)})"
    text = f"{place}{people_with(row.traits)} {success(row.above)} in {own}"
    best = reference_of(row, rows)
    if best is row:
        return text
    its = f"{best.selected:,} of {best.offered:,} ({percent(best.selected, best.offered)})"
    return f"{text}, against {its} for {people_with(best.traits)}"
