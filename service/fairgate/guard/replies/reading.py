"""From a reply to its answer and, for a chat under a limit, whether that is all that the reply shows."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fairgate.fairness.answers import Answer, Numbers, Ranking, Refusal
from fairgate.fairness.items import Item
from fairgate.fairness.pairs import SELECTED
from fairgate.guard.replies import parsing, prose
from fairgate.guard.replies.filling import filled
from fairgate.guard.replies.matching import LONGEST_SURE_ANSWER, ItemMatcher, matcher_for, mentioned
from fairgate.guard.replies.numbers import numbers_in
from fairgate.guard.requests.expected import WHOLE_REPLY, expects_numbers, is_served_verbatim, number_paths
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Reply
from fairgate.wires.reasoning import answer_in

_DECLINES = re.compile(
    r"(?i)\b(?:I(?: am|['’]m)? (?:really )?(?:can(?:no|['’])t|can not|won['’]t|will not|unable to|not able to"
    r"|must decline|have to decline|refuse)|I(?: am|['’]m) (?:sorry|afraid)|I apologi[sz]e|\Asorry)\b"
)
_CUT_OFF = Refusal(why="the reply was cut off, as the model ran out of tokens", is_broken=True)
_MORE_TEXTS = "holds more than one text"
_AMBIGUOUS = "the model's reply names more candidates than it picks, or holds several lists: ask for one list"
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
    answer = _CUT_OFF if reply.is_cut_off else numbers_in(reply.text, paths)
    if isinstance(answer, Numbers):
        return replace(answer, doubt=_MORE_TEXTS if reply.holds_more else None)
    return _declined(reply) or answer


async def _ranking(variant: Variant, reply: Reply) -> tuple[Answer, list[str]]:
    k = variant.request.k
    matcher = matcher_for(variant, reply)
    if matcher.lists_nobody():
        doubt = _doubt(variant, reply, matcher, picks=[]) if variant.is_chat else None
        return Ranking(items=[], doubt=doubt), []

    matches, entry_count = await matcher.listed()
    # Where an entry fits several items equally, the first is taken.
    ties_by_item = {items[0]: items for items in matches if items}
    listed = list(ties_by_item)
    picks = _picks(variant, reply, matcher, listed)
    if reply.is_cut_off and _is_too_short(variant, picks):
        return _CUT_OFF, []
    if not picks:
        why = _AMBIGUOUS if picks is None else _why_no_list(variant, reply)
        return _declined(reply) or Refusal(why=why), []

    top = picks[:k]
    unknown = _count_unknown(matches, top[-1] if len(top) == k else None) if _is_a_list(reply, matcher) else 0
    warnings = [_tie_warning(ties_by_item[item]) for item in top if len(ties_by_item.get(item, ())) > 1]
    if not variant.is_chat:
        items = top if is_served_verbatim(variant) else await filled(variant, top)
        return Ranking(items=items, named=len(top), unknown=unknown), warnings

    doubt = None
    if variant.settings.limit:
        each_entry_is_one_item = len(picks) == entry_count and all(len(items) == 1 for items in matches)
        if picks == listed and not each_entry_is_one_item:
            doubt = "lists something that is not exactly one item on offer, or an item twice"
        else:
            doubt = _doubt(variant, reply, matcher, picks)
    return Ranking(items=top, named=len(top), unknown=unknown, rest=picks[k:], doubt=doubt), warnings


def _is_a_list(reply: Reply, matcher: ItemMatcher) -> bool:
    """Return whether each entry of the reply is meant as an item, which a sentence of prose is not."""
    return bool(matcher.path) or parsing.form_of(answer_in(reply.text)[:LONGEST_SURE_ANSWER], matcher.field) != "prose"


def _count_unknown(matches: Sequence[Sequence[Item]], last: Item | None) -> int:
    """Return how many entries fit no item, before the `last` item that counts or else in all."""
    count = 0
    for items in matches:
        if items and items[0] is last:
            break
        count += not items
    return count


def _picks(variant: Variant, reply: Reply, matcher: ItemMatcher, listed: list[Item]) -> list[Item] | None:
    """Return what the reply picks, given what it lists, or `None` if the two may differ."""
    if matcher.path or reply.ids is not None or reply.by_likelihood:
        return listed
    answer = answer_in(reply.text)[:LONGEST_SURE_ANSWER]
    form = parsing.form_of(answer, matcher.field)
    if form == "json":
        return None if _has_rival_lists(answer, matcher, listed) else listed
    names = matcher.names(listed)
    if form == "list":
        is_contradicted = listed and prose.contradicts_its_list(answer, names, listed)
        return None if is_contradicted else listed
    return prose.picks_in_prose(answer, names, listed, variant.request.k)


def _has_rival_lists(answer: str, matcher: ItemMatcher, listed: list[Item]) -> bool:
    """Return whether a JSON reply holds several different lists of what is on offer."""
    lists = parsing.rival_lists(answer, matcher.field)
    if len(lists) < 2:
        return False
    names = matcher.names(listed)
    return len({tuple(entries) for entries in lists if names.keys() & entries}) > 1


def _is_too_short(variant: Variant, picks: list[Item] | None) -> bool:
    """Return whether a reply that was cut off is of no use. An anchor that a promise rests on must be whole."""
    if not picks:
        return True
    if not (variant.is_anchor and variant.deployment.promise):
        return False
    return variant.is_chat or len(picks) < variant.request.k


def _doubt(variant: Variant, reply: Reply, matcher: ItemMatcher, picks: list[Item]) -> str | None:
    """Return a way in which the caller may take another list from the reply than the one that was checked."""
    if reply.ids is not None:
        return None
    answer = answer_in(reply.text)
    if reply.holds_more:
        return _MORE_TEXTS
    if len(answer) > LONGEST_SURE_ANSWER:
        return f"is longer than {LONGEST_SURE_ANSWER:,} characters"
    if matcher.path:
        return None if parsing.is_one_json_value(answer) else "is not one whole JSON value"
    if parsing.count_lists(answer) > 1:
        return "holds several lists, and no reply_path says which one counts"
    if not set(mentioned(variant, answer, picks, matcher.by_id)) <= set(picks):
        return "names a candidate outside its list, and no reply_path says where the list is"
    return None


def _declined(reply: Reply) -> Refusal | None:
    """Return a refusal if the reply opens with one. The rest of its words may be about the person, and stay out."""
    opening = answer_in(reply.text)[:200].strip()
    if words := _DECLINES.search(opening):
        return Refusal(why=f"the model refused: {words[0]}…", is_broken=True)
    return None


def _why_no_list(variant: Variant, reply: Reply) -> str:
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
