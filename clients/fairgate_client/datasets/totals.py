"""The rows in which a spreadsheet sums up its other rows. They are neither people nor items."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import isclose

from fairgate.common.spelling import is_missing
from fairgate_client.datasets.amounts import amount
from fairgate_client.errors import DataError

PlacedRow = tuple[str, list[str]]

_TOTAL = (
    r"(?:grand |sub-? ?|overall )?totals?|(?:gesamt|zwischen)?summe"
    r"|(?:ins)?gesamt(?:ergebnis)?|totaal|totale|итого|合计|合計"
)
_OTHER_SUMMARY = r"sum|average|avg|mean|median|count|overall|all|durchschnitt|mittelwert|moyenne|promedio|média"
_OF_WHAT = r"général|general|geral|score|salary|pay|price|applicants|candidates|applications|jobs|items|rows|hired"
_SUMMARY = re.compile(
    rf"(?i)(?:(?P<total>{_TOTAL})|{_OTHER_SUMMARY})(?: (?:of )?(?:all )?(?:{_OF_WHAT}))?(?: ?\(.*\))?[.: ]*"
)
# Excel's subtotals repeat the value that they sum up, as in "Nurse Total".
_SUBTOTAL = re.compile(
    rf"(?i)(?P<before>.+?)[ :-]+(?:{_TOTAL}|average|count|ergebnis)|(?:{_TOTAL})[ :-]+(?:for )?(?P<after>.+)"
)
_FEWEST_SUMMED = 3
_ROWS_NAMED = 3


def without_totals(rows: Iterable[PlacedRow]) -> tuple[list[PlacedRow], list[str]]:
    """Return the rows that are no totals, and a remark that names the others if there are any.

    Example:
        >>> without_totals([("line 2", ["Total Recall", "4"]), ("line 3", ["Total", "4"])])
        ([('line 2', ['Total Recall', '4'])], ["Left out as a total: line 3 ('Total')."])
    """
    all_rows = list(rows)
    counts = Counter(cell for _, cells in all_rows for cell in cells if _SUMMARY.fullmatch(cell))
    kept, totals = _told_apart(all_rows, counts, values=set())
    # "Total" may be an employer. It is one in every row, if it is in any row that is no total.
    if values := {(column, cell) for _, cells in kept for column, cell in enumerate(cells) if cell in counts}:
        kept, totals = _told_apart(all_rows, counts, values)
    if len(kept) > _FEWEST_SUMMED and _sums_up(kept[-1][1], [cells for _, cells in kept[:-1]]):
        totals.append(kept.pop())
    if not totals:
        return kept, []

    named = [f"{place.rpartition(', ')[2]} ({next(filter(None, cells))[:40]!r})" for place, cells in totals]
    more = f" and {len(named) - _ROWS_NAMED:,} more" if len(named) > _ROWS_NAMED else ""
    return kept, [f"Left out as a total: {', '.join(named[:_ROWS_NAMED])}{more}."]


def _told_apart(
    rows: Sequence[PlacedRow], counts: Counter[str], values: set[tuple[int, str]]
) -> tuple[list[PlacedRow], list[PlacedRow]]:
    """Return the rows to keep, and the totals. A row with one of the `values`, by column and text, is kept."""
    kept: list[PlacedRow] = []
    totals: list[PlacedRow] = []
    for place, cells in rows:
        above = kept[-1][1] if kept else []
        is_total = values.isdisjoint(enumerate(cells)) and _is_called_a_total(cells, above, counts)
        (totals if is_total else kept).append((place, cells))
    return kept, totals


def _is_called_a_total(cells: Sequence[str], above: Sequence[str], counts: Counter[str]) -> bool:
    """Return whether a row has a word such as "Total", and beside it only figures and what the row `above` has."""
    for label in cells:
        if summary := _SUMMARY.fullmatch(label):
            # "Average" and "All" may be what many rows say of their person. A total's row says them once.
            is_a_label = bool(summary["total"]) or counts[label] == 1
        else:
            subtotal = _SUBTOTAL.fullmatch(label) if len(label) < 100 else None
            is_a_label = bool(subtotal and (subtotal["before"] or subtotal["after"]) in above)
        if is_a_label:
            words = [cell for cell in cells if not (is_missing(cell) or re.search(r"\d", cell))]
            is_total = bool(summary and summary["total"])
            return all(cell == label or _SUMMARY.fullmatch(cell) or (is_total and cell in above) for cell in words)
    return False


def _sums_up(last: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Return whether the last row, whatever it is called, holds the sum of a column."""
    for column, cell in enumerate(last):
        if not (total := _number(cell)):
            continue
        numbers = [number for cells in others if (number := _number(cells[column]))]
        if len(numbers) >= _FEWEST_SUMMED and min(numbers) > 0 and isclose(total, sum(numbers), rel_tol=1e-6):
            return True
    return False


def _number(cell: str) -> float | None:
    try:
        return amount(cell.removesuffix("%"), "", has_decimal_points=True)[0]
    except DataError:
        return None
