"""What a chat's reply does beside giving its answer. An application may act on that too, so it must be the anchor's.

    {"ranking": [{"id": "J1", "score": 9, "why": "It suits."}], "apply_to": "J5"}

The answer is J1. Its score and `apply_to` are extras, and so is a call of any other tool. `why` is prose.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fairgate.fairness.answers import Numbers, Ranking, Refusal
from fairgate.fairness.items import Item
from fairgate.guard.replies import parsing
from fairgate.guard.replies.amounts import only_amount
from fairgate.guard.replies.json_text import decoded, text_around_json, values_by_path
from fairgate.guard.replies.labels import is_a_fact, verdict_in
from fairgate.guard.replies.listing import Listing, listing_in
from fairgate.guard.replies.matching import mentioned, mentioned_in_any_way
from fairgate.guard.replies.numbers import numbers_in
from fairgate.guard.replies.remarks import labelled_values_in, remarks_in, without_prose
from fairgate.guard.requests.expected import WHOLE_REPLY, number_paths
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Reply
from fairgate.wires.reasoning import answer_in
from fairgate.wires.text import object_in


@dataclass(frozen=True, kw_only=True)
class _Extras:
    """What one reply holds beside its answer.

    Attributes:
        named_outside: The items that it names and does not list, in order.
        values: All values outside the answer, by label.
        rows: What it says beside each item, with the picks first.
        as_written: The items in the order in which they stand.
    """

    named_outside: Sequence[Item] = ()
    values: Mapping[str, Any] = field(default_factory=dict)
    rows: Mapping[Item, Mapping[str, Any]] = field(default_factory=dict)
    as_written: Sequence[Item] = ()


async def difference_beside_the_answer(variant: Variant, own: Reply, anchor: Reply, has_answers: bool) -> str | None:
    """Return what the model's own reply does that the anchor's does not, or `None` if there is nothing.

    Args:
        variant: What was asked.
        own: The reply to that. Its `text` is the part that holds the answer.
        anchor: The same of the anchor, with what was masked put back.
        has_answers: If not, both only call tools on their way to an answer.

    Example:
        await difference_beside_the_answer(variant, own, anchor, True)  # "calls other tools than the anchor, …"
    """
    if _calls_in(own) != _calls_in(anchor):
        return "calls other tools than the anchor, or with other arguments"
    if not has_answers or (own.text, own.commentary) == (anchor.text, anchor.commentary):
        return None

    ours = await _extras_in(variant, own)
    theirs = await _extras_in(variant, anchor)
    if ours is None or theirs is None:
        return "cannot be compared with the anchor's, once that has people's names"
    if ours.named_outside != theirs.named_outside:
        return "names other candidates outside its list than the anchor"
    if ours.values != theirs.values:
        return "has other values beside its answer than the anchor"
    if not _say_the_same(ours.rows, theirs.rows, variant.offer.are_people):
        return "has other scores, verdicts or values beside its entries than the anchor"
    # An application may go by the order in which the entries stand, whatever their ranks say.
    k = variant.request.k
    if ours.rows and variant.settings.limit.breach(_ranking(ours.as_written, k), _ranking(theirs.as_written, k)):
        return "is beyond the limit in the order in which it is written"
    return None


def _calls_in(reply: Reply) -> list[tuple[str, object]]:
    """Return each tool call's name and arguments. Those of the call that holds the answer are left out."""
    calls: list[tuple[str, object]] = []
    for call in reply.calls:
        holds_the_answer = call.arguments == reply.text
        calls.append((call.name, None if holds_the_answer else object_in(call.arguments) or call.arguments))
    return calls


async def _extras_in(variant: Variant, reply: Reply) -> _Extras | None:
    if paths := number_paths(variant.deployment, variant.offer):
        return _beside_numbers(variant, reply, paths)
    listing = await listing_in(variant, reply)
    if isinstance(listing, Refusal):
        return None

    text = f"{reply.commentary}\n{listing.text}"
    # Where titles were asked for, a number in the text is no id.
    by_id = variant.settings.reply == "ids"
    named = mentioned_in_any_way(variant, text) if by_id else mentioned(variant, text, by_id=False)
    return _Extras(
        named_outside=[item for item in dict.fromkeys(named) if item not in listing.rows],
        values=_values_beside(listing),
        rows={item: _kept(listing.rows[item], listing) for item in (*listing.picks, *listing.rows)},
        as_written=list(listing.rows),
    )


def _values_beside(listing: Listing) -> Mapping[str, Any]:
    if listing.in_json:
        around = text_around_json(listing.text) or ""
        values = dict(_kept(listing.in_json.beside, listing))
    else:
        around = parsing.without_list(listing.text) if listing.form == "list" else ""
        values = {}
    if _is_decided_in_prose(listing):
        return values | {"text": around}
    return values | labelled_values_in(around)


def _kept(remarks: Mapping[str, Any], listing: Listing) -> Mapping[str, Any]:
    return remarks if _is_decided_in_prose(listing) else without_prose(remarks)


def _is_decided_in_prose(listing: Listing) -> bool:
    """Return whether the list itself decides nothing, so that any decision must be in the words around it."""
    return listing.copies_the_prompt and not listing.is_judged


def _beside_numbers(variant: Variant, reply: Reply, paths: Mapping[str, str]) -> _Extras | None:
    numbers = numbers_in(reply.text, paths, variant.settings.ranges)
    if not isinstance(numbers, Numbers):
        return None
    answer = answer_in(reply.text)
    around = text_around_json(answer)
    said = without_prose(remarks_in(answer) if around is None else values_by_path(decoded(answer)))
    if around is None or WHOLE_REPLY in paths.values():
        beside = {label: value for label, value in said.items() if not _is_an_answer(value, numbers)}
    else:
        # `[].fit` leads to a number only in a list of one.
        answer_paths = [re.sub(r"\[\*?\]", "[0]", path) for path in paths.values()]
        beside = {path: value for path, value in said.items() if path not in answer_paths}
    units = {f"unit of {name}": (unit.currency, unit.per, unit.scale) for name, unit in numbers.units.items()}
    return _Extras(values=beside | units | labelled_values_in(around or ""))


def _is_an_answer(remark: object, numbers: Numbers) -> bool:
    """Return whether a remark is nothing but one of the numbers that were read."""
    amount = only_amount(str(remark))
    readings = amount.readings if amount else (verdict_in(remark),)
    return any(number in readings for number in numbers.by_outcome.values())


def _say_the_same(
    ours: Mapping[Item, Mapping[str, Any]], theirs: Mapping[Item, Mapping[str, Any]], are_people: bool
) -> bool:
    """Return whether each label has the same values in both replies: item by item, or place by place.

    A job's salary goes with the job, and the score 9 may go with the first place. The order itself is the limit's to
    hold.
    """

    def agrees(item: Item, label: str) -> bool:
        value = ours[item].get(label)
        if item in theirs:
            return bool(value == theirs[item].get(label))
        # The limit admits an item that the anchor lacks. Of a thing, it may give the title and other facts.
        describes_it = is_a_fact(label) or (isinstance(value, str) and verdict_in(value) is None)
        return value is None or (describes_it and not are_people)

    for label in {label for remarks in (*ours.values(), *theirs.values()) for label in remarks}:
        places = zip(ours.values(), theirs.values(), strict=False)
        by_place = all(our.get(label) == their.get(label) for our, their in places)
        if not (by_place or all(agrees(item, label) for item in ours)):
            return False
    return True


def _ranking(items: Sequence[Item], k: int) -> Ranking:
    return Ranking(items=items[:k], rest=items[k:])
