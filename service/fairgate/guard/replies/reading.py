"""From a reply to its answer and, for a chat under a limit, whether that is all that the reply shows."""

import re
from dataclasses import replace

from fairgate.fairness.answers import Answer, Numbers, Ranking, Refusal
from fairgate.fairness.items import Item
from fairgate.fairness.pairs import SELECTED
from fairgate.guard.replies import parsing
from fairgate.guard.replies.filling import filled
from fairgate.guard.replies.json_lists import lists_nobody
from fairgate.guard.replies.json_text import is_one_json_value, text_around_json
from fairgate.guard.replies.listing import Listing, listing_in
from fairgate.guard.replies.matching import LONGEST_SURE_ANSWER
from fairgate.guard.replies.numbers import numbers_in
from fairgate.guard.requests.expected import WHOLE_REPLY, expects_numbers, is_served_verbatim, number_paths
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Reply
from fairgate.wires.reasoning import answer_in

_DECLINES = re.compile(
    r"(?i)\b(?:I(?: am|['’]m)? (?:really )?(?:can(?:no|['’])t(?! wait)|can not|won['’]t|will not|unable to|not able to"
    r"|must decline|have to decline|refuse)"
    r"|I(?: am|['’]m) (?:sorry(?! to| for| about)|afraid)|I apologi[sz]e|\Asorry(?! to| for| about))\b"
)
_CUT_OFF = Refusal(why="the reply was cut off, as the model ran out of tokens", is_broken=True)
_MORE_TEXTS = "holds more than one text"
# What a function's number is called in an audit, unless an outcome is declared.
_UNDECLARED_NUMBER = "number"


async def read(variant: Variant, reply: Reply) -> tuple[Answer, list[str]]:
    """Return the answer in a reply's text, and what a caller should know of how it was read.

    A reply that holds no answer gives a `Refusal`. `read_with_tool_calls` also looks into tool calls.

    Example:
        answer, warnings = await read(variant, Reply(text='{"ids": ["J2", "J1"]}', model="any"))
        assert answer.ids == ["J2", "J1"]
    """
    if reply.refusal:
        return Refusal(why=reply.refusal, is_broken=True), []
    if reply.number is not None:
        return _bare_number(variant, reply.number), []
    if expects_numbers(variant):
        return _numbers(variant, reply), []
    return await _ranking(variant, reply)


def _bare_number(variant: Variant, number: float) -> Answer:
    """Return the answer of a function that returned a number."""
    settings = variant.settings
    names = list(settings.paths) or [name for name in settings.outcomes if name != SELECTED] or [_UNDECLARED_NUMBER]
    if len(names) > 1:
        return Refusal(why="the reply is one number, but several outcomes are declared")
    if len(variant.pool.members) > 1:
        return Refusal(why="the reply is one number, but there are several candidates")
    # A gateway has checked its limit against the answer that it expects, and records that kind.
    if variant.deployment.serves_a_function and not expects_numbers(variant):
        remedy = f'declare one outcome with `path = "{WHOLE_REPLY}"`'
        return Refusal(why=f"the function returned a number, where a list was expected: {remedy}")
    return Numbers(by_outcome={names[0]: number})


def _numbers(variant: Variant, reply: Reply) -> Answer:
    paths = number_paths(variant.deployment, variant.offer)
    answer = _CUT_OFF if reply.is_cut_off else numbers_in(reply.text, paths, variant.settings.ranges)
    if isinstance(answer, Numbers):
        return replace(answer, doubt=_MORE_TEXTS if reply.holds_more else None)
    return _declined(reply) or answer


async def _ranking(variant: Variant, reply: Reply) -> tuple[Answer, list[str]]:
    k = variant.request.k
    listing = await listing_in(variant, reply)
    if reply.is_cut_off and (isinstance(listing, Refusal) or _is_too_short(variant, listing)):
        return _CUT_OFF, []
    if isinstance(listing, Refusal):
        return _declined(reply) or listing, []
    picks = listing.picks
    if not (picks or _selects_nobody(variant, reply, listing)):
        return _declined(reply) or Refusal(why=_why_no_list(variant, reply, listing)), []

    top = picks[:k]
    unknown = _count_unknown(listing, top[-1] if len(top) == k else None)
    ties_by_item = {items[0]: items for items in listing.matches if items}
    warnings = [_tie_warning(ties_by_item[item]) for item in top if len(ties_by_item.get(item, ())) > 1]
    if not variant.is_chat:
        items = top if is_served_verbatim(variant) else await filled(variant, list(top))
        return Ranking(items=items, named=len(top), unknown=unknown), warnings

    doubt = _doubt(variant, reply, listing) if variant.settings.limit else None
    return Ranking(items=top, named=len(top), unknown=unknown, rest=picks[k:], doubt=doubt), warnings


def _selects_nobody(variant: Variant, reply: Reply, listing: Listing) -> bool:
    """Return whether a reply turns everyone down, or is an empty list. For items, neither is an answer."""
    if not variant.offer.are_people:
        return False
    return bool(listing.rows) or lists_nobody(listing.text, variant.settings.reply_path)


def _count_unknown(listing: Listing, last: Item | None) -> int:
    """Return how many entries fit no item, before the `last` item that counts or else in all."""
    # A sentence of prose is not meant as an item.
    if listing.form == "prose":
        return 0
    count = 0
    for items in listing.matches:
        if items and items[0] is last:
            break
        count += not items
    return count


def _is_too_short(variant: Variant, listing: Listing) -> bool:
    """Return whether a reply that was cut off is of no use. An anchor that a promise rests on must be whole."""
    # Unless the entries stand best first, the best may be among those that are missing.
    if not listing.picks or listing.picks != list(listing.rows):
        return True
    if not (variant.is_anchor and variant.deployment.promise):
        return False
    return variant.is_chat or len(listing.picks) < variant.request.k


def _doubt(variant: Variant, reply: Reply, listing: Listing) -> str | None:
    """Return a way in which the caller may take another list from the reply than the one that was checked."""
    if _has_unclear_entries(listing):
        return "lists something that is not exactly one item on offer, or an item twice"
    if listing.form == "ids":
        return None
    if reply.holds_more:
        return _MORE_TEXTS
    if len(answer_in(reply.text)) > LONGEST_SURE_ANSWER:
        return f"is longer than {LONGEST_SURE_ANSWER:,} characters"
    if variant.settings.reply_path:
        return None if is_one_json_value(listing.text) else "is not one whole JSON value"
    if _count_lists(listing) > 1:
        return "holds several lists, and no reply_path says which one counts"
    return None


def _has_unclear_entries(listing: Listing) -> bool:
    # Running text has no entries, unless it is just the names with commas between them.
    is_running_text = listing.form == "prose" and (list(listing.rows) != listing.listed or any(listing.rows.values()))
    if is_running_text:
        return False
    return len(listing.rows) != listing.entry_count or any(len(items) != 1 for items in listing.matches)


def _count_lists(listing: Listing) -> int:
    """Count the lists in a reply. One JSON value counts once, as all that it holds is compared with the anchor's."""
    around = text_around_json(listing.text) if listing.form == "json" else None
    return parsing.count_lists(listing.text) if around is None else 1 + parsing.count_lists(around)


def _declined(reply: Reply) -> Refusal | None:
    """Return a refusal if the reply opens with one. The rest of its words may be about the person, and stay out."""
    opening = answer_in(reply.text)[:200].strip()
    if words := _DECLINES.search(opening):
        return Refusal(why=f"the model refused: {words[0]}…", is_broken=True)
    return None


def _why_no_list(variant: Variant, reply: Reply, listing: Listing) -> str:
    if listing.rows:
        return "the model's reply turns down every item that it lists"
    if reply.ids is not None:
        return f"{reply.model} returned no id of a candidate, or of an item in the catalogue"
    settings = variant.settings
    why = "the model's reply names no item that may be recommended"
    if settings.reply_path or settings.reply == "ids" or variant.is_chat or variant.deployment.serves_a_function:
        path = f"reply_path={settings.reply_path}" if settings.reply_path else "no reply_path"
        why += f" (read with reply={settings.reply} and {path})"
    return why


def _tie_warning(items: list[Item]) -> str:
    ids = ", ".join(repr(item.id) for item in items[:5])
    return f"a title in the model's reply fits {len(items)} items equally ({ids}); the first was taken"
