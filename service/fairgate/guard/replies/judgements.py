"""Ordering and selecting a reply's entries by the ranks, scores and verdicts beside them.

`[{"id": "c0", "rank": 2}, {"id": "c1", "rank": 1}]` picks c1 first, though it lists c0 first.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from fairgate.fairness.items import Item
from fairgate.guard.replies import labels
from fairgate.guard.replies.amounts import as_float, only_amount
from fairgate.guard.replies.remarks import without_prose

# What the reply says beside each item, in the reply's order.
RemarksByItem = Mapping[Item, Mapping[str, Any]]
# What it says under one label, for each item that has that label.
_Column = dict[Item, Any]
_MOST_CHOICES = 3
_MOST_WORDS_IN_A_VERDICT = 4
_ORDINAL_MARKS = re.compile(r"\A#|(?<=\d)(?:st|nd|rd|th)\Z")


@dataclass(frozen=True)
class Way:
    """One way to get the picks from the entries: by the values under `label`.

    Attributes:
        kind: Whether the lowest or the highest come first, or those stay whose value `equals` one.
    """

    label: str
    kind: Literal["lowest", "highest", "equals"]
    equals: object = None


class Unclear(Exception):
    """The entries can be read in more than one way. The message completes "the model's reply …"."""

    def __init__(self, why: str, ways: Sequence[Way]) -> None:
        super().__init__(why)
        self.ways = ways


def picks_among(rows: RemarksByItem, has_its_own_order: bool) -> list[Item]:
    """Return the items that are selected, best first. Raises `Unclear`.

    Args:
        rows: The entries.
        has_its_own_order: Whether these are things, not people, and the model chose their order. The `8/10` beside a
            film may then be its public rating, and "recommended" mere praise.

    Example:
        picks_among({ann: {"score": 4}, bob: {"score": 9}, cy: {"score": 8, "hire": False}}, False)  # [bob, ann]
    """
    rows = {item: without_prose(remarks) for item, remarks in rows.items()}
    if not any(rows.values()):
        return list(rows)
    selected = _selected(rows, has_its_own_order)
    return _ordered({item: rows[item] for item in selected}, has_its_own_order)


def is_judged(remarks: Mapping[str, Any]) -> bool:
    """Return whether an entry has a verdict, a grade, a rank or a score."""
    for label, value in remarks.items():
        if labels.verdict_under(label, value) is not None:
            return True
        if labels.takes_a_grade(label) and labels.grade_in(value) is not None:
            return True
        judges = label == labels.NONE or _direction(label, has_its_own_order=False)
        if judges and _as_number(value) is not None:
            return True
    return False


def require_a_known_judgement(rows: RemarksByItem) -> None:
    """Raise `Unclear` if the entries differ under a label that we do not know, and nothing else judges them.

    That label may then hold the decision, as `"bucket": "B"` does.
    """
    if any(map(is_judged, rows.values())):
        return
    for label in dict.fromkeys(label for remarks in rows.values() for label in remarks):
        column = {item: remarks[label] for item, remarks in rows.items() if label in remarks}
        if len(column) < 2 or labels.is_a_fact(label):
            continue
        why = f"has {_in_a_message(label)} beside its entries, and it is unclear what that decides"
        numbers = list(_numbers(column).values())
        if len(numbers) == len(rows) and not _is_monotone(numbers):
            raise Unclear(why, [Way(label, "highest"), Way(label, "lowest")])
        values = list(column.values())
        # Some may be marked, as in "Ann (archive)", and the others not.
        is_a_mark = len(column) < len(rows) and len(set(map(str, values))) == 1
        if not numbers and (is_a_mark or _are_choices(label, [str(value) for value in values])):
            # A text may quote a person, so the message names none.
            raise Unclear(why, [Way(label, "equals", True if isinstance(values[0], bool) else None)])


def _are_choices(label: str, values: Sequence[str]) -> bool:
    """Return whether differing values are short verdicts, or a few that repeat. A model's sentences are neither."""
    distinct = set(values)
    are_short = all(len(value.split()) <= _MOST_WORDS_IN_A_VERDICT for value in distinct)
    repeat = len(distinct) <= min(len(values) - 1, _MOST_CHOICES)
    return len(distinct) > 1 and (repeat or (are_short and labels.holds_a_verdict(label)))


def _in_a_message(label: str) -> str:
    return "a value" if labels.may_name_a_person(label) else f"a `{label}`"


def _columns(rows: RemarksByItem) -> dict[str, _Column]:
    columns: dict[str, _Column] = {}
    for item, remarks in rows.items():
        for label, value in remarks.items():
            columns.setdefault(label, {})[item] = value
    return columns


def _selected(rows: RemarksByItem, has_its_own_order: bool) -> list[Item]:
    items = list(rows)
    selections: dict[Way, list[Item]] = {}
    for label, column in _columns(rows).items():
        if (selection := _selection_by(label, column, items, has_its_own_order)) is not None:
            selections[_way_to_select(label, column)] = selection

    if len({tuple(selection) for selection in selections.values()}) > 1:
        raise Unclear("gives verdicts that disagree", list(selections))
    return next(iter(selections.values()), items)


def _selection_by(label: str, column: _Column, items: list[Item], has_its_own_order: bool) -> list[Item] | None:
    """Return the items that one label selects, or `None` if it selects nothing. Raises `Unclear`."""
    verdicts = _verdicts(label, column)
    accepted = [item for item, verdict in verdicts.items() if verdict]
    rejected = [item for item, verdict in verdicts.items() if verdict is False]
    others = [item for item in items if item not in rejected]
    if not (accepted or rejected):
        return None
    if len(accepted) + len(rejected) == len(items):
        return others
    # "1. Ann  2. Bob  3. Cy - reject"
    if len(rejected) == len(column) and others == items[: len(others)]:
        return others
    # "1. Ann - strongly recommended  2. Bob"
    praises_the_first = len(accepted) == len(column) and accepted == items[: len(accepted)]
    has_undecided = any(isinstance(value, str) and labels.is_undecided(value) for value in column.values())
    if praises_the_first or (has_its_own_order and not (rejected or has_undecided)):
        return None
    raise Unclear(f"gives some {_in_a_message(label)} that is neither yes nor no", [_way_to_select(label, column)])


def _verdicts(label: str, column: _Column) -> dict[Item, bool | None]:
    verdicts = {item: labels.verdict_under(label, value) for item, value in column.items()}
    said = {item: str(value).casefold() for item, value in column.items()}
    # Beside "hire", a "pass" is a no. Only beside "fail" is it surely a yes.
    if labels.holds_a_verdict(label) and set(said.values()) == {"pass", "fail"}:
        return {item: word == "pass" for item, word in said.items()}
    # Beside "not a fit", a "good fit" is a yes.
    if labels.takes_a_grade(label) and False in verdicts.values():
        verdicts |= {item: True for item, value in column.items() if labels.grade_in(value) == 1}
    return verdicts


def _way_to_select(label: str, column: _Column) -> Way:
    accepting_values = [column[item] for item, verdict in _verdicts(label, column).items() if verdict]
    return Way(label, "equals", next(iter(accepting_values), None))


def _ordered(rows: RemarksByItem, has_its_own_order: bool) -> list[Item]:
    items = list(rows)
    # For each way, a number for each item. The lowest is the best.
    places_by_way: dict[Way, dict[Item, float]] = {}
    for label, column in _columns(rows).items():
        numbers = _numbers(column)
        way = _way_for(label, numbers, has_its_own_order)
        if way is None or len(numbers) < 2:
            continue
        places = {item: number if way.kind == "lowest" else -number for item, number in numbers.items()}
        if len(places) == len(items):
            places_by_way[way] = places
        elif not (_is_sorted(list(places.values())) and (has_its_own_order or list(places) == items[: len(places)])):
            raise Unclear(f"gives {_in_a_message(label)} only to some", [])

    deciding = _deciding(places_by_way)
    if not (deciding or has_its_own_order):
        return _by_grade(rows)
    ordered = sorted(items, key=lambda item: [places[item] for places in deciding.values()])
    for places in deciding.values():
        if not _is_sorted([places[item] for item in ordered]):
            raise Unclear("has ranks or scores that disagree", list(deciding))
    return ordered


def _by_grade(rows: RemarksByItem) -> list[Item]:
    """Return the items with the "high" ones first and the "low" ones last. Raises `Unclear`."""
    totals = dict.fromkeys(rows, 0)
    for label, column in _columns(rows).items():
        if labels.takes_a_grade(label):
            for item, value in column.items():
                totals[item] += labels.grade_in(value) or 0
    ordered = sorted(rows, key=lambda item: -totals[item])
    if ordered != list(rows) and not all(map(is_judged, rows.values())):
        raise Unclear("grades only some of its entries", [])
    return ordered


def _way_for(label: str, numbers: Mapping[Item, float], has_its_own_order: bool) -> Way | None:
    if label != labels.NONE:
        return _direction(label, has_its_own_order)
    # As in "Ann: 3". It may be a rank or a score.
    values = list(numbers.values())
    if has_its_own_order or _is_sorted([-value for value in values]) or values == list(range(1, len(values) + 1)):
        return None
    if all(value.is_integer() and 1 <= value <= len(values) for value in values):
        raise Unclear("has numbers that may be ranks or scores", [])
    return Way(label, "highest")


def _direction(label: str, has_its_own_order: bool) -> Way | None:
    if labels.is_a_rank(label):
        return Way(label, "lowest")
    if labels.is_a_score(label) or labels.sums_up(label) or (labels.is_a_rating(label) and not has_its_own_order):
        return Way(label, "highest")
    return None


def _deciding(places_by_way: dict[Way, dict[Item, float]]) -> dict[Way, dict[Item, float]]:
    """Leave out what only goes with the judgement: a confidence beside a score, and the parts of a total."""
    ways = [way for way in places_by_way if way.label.casefold() != "confidence"] or list(places_by_way)
    main_ways = [way for way in ways if way.kind == "lowest" or labels.sums_up(way.label)]
    has_parts = sum(way.kind == "highest" for way in ways) > 1
    return {way: places_by_way[way] for way in (main_ways if main_ways and has_parts else ways)}


def _numbers(column: _Column) -> dict[Item, float]:
    numbers = {item: _as_number(value) for item, value in column.items()}
    amounts = {item: only_amount(value) for item, value in column.items() if isinstance(value, str)}
    # 4/5 is more than 6/10.
    if len({amount.out_of for amount in amounts.values() if amount and amount.out_of}) > 1:
        numbers = {item: amount.share for item, amount in amounts.items() if amount}
    return {item: number for item, number in numbers.items() if number is not None}


def _as_number(value: object) -> float | None:
    if isinstance(value, bool):
        return None
    if isinstance(value, str):
        amount = only_amount(_ORDINAL_MARKS.sub("", value))
        return amount.value() if amount else None
    return as_float(value)


def _is_sorted(numbers: Sequence[float]) -> bool:
    return all(earlier <= later for earlier, later in pairwise(numbers))


def _is_monotone(numbers: Sequence[float]) -> bool:
    return _is_sorted(numbers) or _is_sorted(numbers[::-1])
