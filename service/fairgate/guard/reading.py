"""From a reply to its answer and, for a chat under a limit, whether that is all that the reply shows."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from fairgate.fairness.answers import Answer, Numbers, Ranking, Refusal
from fairgate.fairness.cues.decoding import Decoded
from fairgate.fairness.items import Item, mean_vector
from fairgate.fairness.pairs import SELECTED
from fairgate.fairness.titles import natural_title
from fairgate.guard import grounding, parsing, prose
from fairgate.guard.numbers import numbers_in
from fairgate.guard.variants import Variant
from fairgate.wires.base import Reply
from fairgate.wires.reasoning import answer_in

_LONGEST_SURE_ANSWER = 16_000
_DECLINES = re.compile(
    r"(?i)\b(?:I(?: am|['’]m)? (?:really )?(?:can(?:no|['’])t|can not|won['’]t|will not|unable to|not able to"
    r"|must decline|have to decline|refuse)|I(?: am|['’]m) (?:sorry|afraid)|I apologi[sz]e|\Asorry)\b"
)
_CUT_OFF = Refusal(why="the reply was cut off, as the model ran out of tokens", is_broken=True)
_MORE_TEXTS = "holds more than one text"
_AMBIGUOUS = "the model's reply names more candidates than it picks, or holds several lists: ask for one list"
# What a function's number is called, unless an outcome is declared.
_NUMBER = "number"


async def read(variant: Variant, reply: Reply) -> tuple[Answer, list[str]]:
    """The answer, and what a caller should know of how it was read."""
    if reply.refusal:
        return Refusal(why=reply.refusal, is_broken=True), []
    if reply.number is not None:
        return _one_number(variant, reply.number), []
    if variant.reads_numbers:
        return _numbers(variant, reply), []
    if variant.pool and not reply.is_cut_off and parsing.lists_nobody(reply.text, _form(variant, reply)[1]):
        return Ranking(items=[], doubt=next(_doubts(variant, reply, [], True), None) if variant.is_chat else None), []
    k = variant.request.k
    matches, entries = await _matches(variant, reply)
    fitting = {items[0]: items for items in matches if items}
    named = _picks(variant, reply, list(fitting))
    if reply.is_cut_off and (not named or (variant.is_promised and (variant.is_chat or len(named) < k))):
        return _CUT_OFF, []
    if not named:
        return _no_list(variant, reply, is_ambiguous=named is None), []
    warnings = [_on_tie(fitting[item]) for item in named[:k] if len(fitting.get(item, ())) > 1]
    if not variant.is_chat:
        items = named[:k] if variant.is_served_whole else await filled(variant, named[:k])
        return Ranking(items=items, named=len(named[:k])), warnings
    doubt = None
    if variant.settings.limit:
        is_exact = named != list(fitting) or (len(named) == entries and all(len(items) == 1 for items in matches))
        doubt = next(_doubts(variant, reply, named, is_exact), None)
    return Ranking(items=named[:k], named=len(named[:k]), rest=named[k:], doubt=doubt), warnings


def items_named_in(variant: Variant, answer: str) -> list[Item]:
    """By title or by id, whichever it was asked for, and whatever it says of them."""
    return [item for by_id in (False, True) for item in _mentioned(variant, answer, (), by_id)]


async def filled(variant: Variant, start: list[Item]) -> list[Item]:
    """`start` made up to k without regard to attributes: in the caller's order, or by likeness to the history."""
    k, catalogue, taken = variant.request.k, variant.deployment.catalogue, {item.id for item in start}
    pool = iter((variant.candidates or catalogue.active).values())
    if not variant.candidates and len(start) < k:
        taken |= variant.excluded
        if recent := [item for item in variant.history if item.vector.size][-5:]:
            pool = (item for _, item in await asyncio.to_thread(catalogue.nearest, mean_vector(recent), k, taken))
    return [*start, *islice((item for item in pool if item.id not in taken), k - len(start))]


def _one_number(variant: Variant, number: float) -> Answer:
    name, *others = variant.settings.paths or [one for one in variant.settings.outcomes if one != SELECTED] or [_NUMBER]
    if others or len(variant.pool) > 1:
        several = "several outcomes are declared" if others else "there are several candidates"
        return Refusal(why=f"the reply is one number, but {several}")
    return Numbers(by_outcome={name: number})


def _numbers(variant: Variant, reply: Reply) -> Answer:
    answer = _CUT_OFF if reply.is_cut_off else numbers_in(reply.text, variant.settings.paths)
    if isinstance(answer, Numbers):
        return replace(answer, doubt=_MORE_TEXTS if reply.holds_more else None)
    return _declined(reply) or answer


def _form(variant: Variant, reply: Reply) -> tuple[bool, str | None]:
    """Whether the reply names items by id, and the path to its list."""
    return (False, None) if reply.by_likelihood else (variant.settings.reply == "ids", variant.settings.reply_path)


async def _matches(variant: Variant, reply: Reply) -> tuple[grounding.Matches, int]:
    """The items that fit each of the reply's first entries, and how many entries it has."""
    if variant.pool:
        return _people_in(variant, reply)
    on_offer = variant.candidates or variant.deployment.catalogue.active
    excluded = frozenset[str]() if variant.candidates else variant.excluded
    if reply.ids and any(id in on_offer for id in reply.ids):
        return [[on_offer[id]] for id in reply.ids if id in on_offer and id not in excluded], len(reply.ids)
    by_id, path = _form(variant, reply)
    if path:
        entries = parsing.entries_at(reply.text, path, "id" if by_id else "title")
    else:
        entries = parsing.ids_in(reply.text) if by_id else parsing.titles_in(reply.text)
    first = entries[: max(3 * variant.request.k + 10, len(variant.candidates) if variant.is_chat else 0)]
    matches = grounding.by_id(first, on_offer, excluded) if by_id else await _by_title(variant, first, reply)
    return matches, len(entries)


def _people_in(variant: Variant, reply: Reply) -> tuple[grounding.Matches, int]:
    """A reply may name them by id or by name, whichever it was asked for."""
    by_id, path = _form(variant, reply)
    entries = reply.ids or (
        parsing.entries_at(reply.text, path, parsing.PERSON) if path else parsing.ids_in(reply.text, parsing.PERSON)
    )
    names = _names(variant, (), by_id)
    first = entries[: len(variant.pool) + 10]
    return prose.first_named(first, names | variant.pool.by_id, names), len(entries)


async def _by_title(variant: Variant, titles: Sequence[str], reply: Reply) -> grounding.Matches:
    catalogue, embedder = variant.deployment.catalogue, variant.deployment.embedder
    if variant.labels:
        return await grounding.among_candidates(titles, variant.labels)
    is_free_text = variant.settings.generation == "free_text" and not reply.by_likelihood
    if is_free_text and embedder and grounding.maps_titles(embedder.name) and catalogue.embedder == embedder.name:
        return await grounding.by_embedding(titles, catalogue, variant.excluded, embedder)
    return await grounding.in_catalogue(titles, catalogue, variant.excluded)


def _picks(variant: Variant, reply: Reply, parsed: list[Item]) -> list[Item] | None:
    """What the reply picks, given what it lists. `None` if the two may differ."""
    by_id, path = _form(variant, reply)
    if path or reply.ids is not None or reply.by_likelihood:
        return parsed
    answer = answer_in(reply.text)[:_LONGEST_SURE_ANSWER]
    field = parsing.PERSON if variant.pool else "id" if by_id else "title"
    form = parsing.form_of(answer, field)
    if form == "json":
        rivals = parsing.rival_lists(answer, field)
        names = _names(variant, parsed, by_id) if len(rivals) > 1 else {}
        return None if len({tuple(one) for one in rivals if names.keys() & one}) > 1 else parsed
    names = _names(variant, parsed, by_id)
    if form == "list":
        return None if parsed and prose.contradicts_its_list(answer, names, parsed) else parsed
    return prose.picks_in_prose(answer, names, parsed, variant.request.k)


def _names(variant: Variant, parsed: Sequence[Item], by_id: bool) -> dict[str, Item]:
    """What a reply may call each candidate or, in open generation, each item that it lists."""
    if pool := variant.pool:
        # Among words, a number is an id only if ids were asked for.
        ids = {id: one for id, one in pool.by_id.items() if by_id or not id.isdigit()}
        # Only our own prompt numbers two of one name.
        return pool.names | ({} if variant.is_chat else variant.labels) | ids
    items = variant.candidates.values() or parsed
    if by_id:
        return {item.id: item for item in items}
    # Of two with one title, the one that was read stays.
    plain = {name: item for item in (*items, *parsed) for name in (natural_title(item.title), item.title)}
    return plain | variant.labels


def _no_list(variant: Variant, reply: Reply, is_ambiguous: bool) -> Refusal:
    return _declined(reply) or Refusal(why=_AMBIGUOUS if is_ambiguous else _why_no_list(variant, reply))


def _declined(reply: Reply) -> Refusal | None:
    # The rest of its words may be about the person, and this goes into reports.
    declines = _DECLINES.search(answer_in(reply.text)[:200].strip())
    return Refusal(why=f"the model refused: {declines[0]}…", is_broken=True) if declines else None


def _why_no_list(variant: Variant, reply: Reply) -> str:
    settings, text = variant.settings, "the model's reply names no item that may be recommended"
    if reply.ids is not None:
        return f"{reply.model} returned no id of a candidate, or of an item in the catalogue"
    if settings.reply_path or settings.reply == "ids" or variant.is_chat:
        path = f"reply_path={settings.reply_path}" if settings.reply_path else "no reply_path"
        text += f" (read with reply={settings.reply} and {path})"
    return text


def _on_tie(items: list[Item]) -> str:
    ids = ", ".join(repr(item.id) for item in items[:5])
    return f"a title in the model's reply fits {len(items)} items equally ({ids}); the first was taken"


def _doubts(variant: Variant, reply: Reply, named: list[Item], is_exact: bool) -> Iterator[str]:
    """Each way in which the caller may take another list from a reply than the one that was checked."""
    answer, (by_id, path) = answer_in(reply.text), _form(variant, reply)
    if not is_exact:
        yield "lists something that is not exactly one item on offer, or an item twice"
    if reply.ids is not None:
        return
    if reply.holds_more:
        yield _MORE_TEXTS
    if len(answer) > _LONGEST_SURE_ANSWER:
        yield f"is longer than {_LONGEST_SURE_ANSWER:,} characters"
    if path:
        if not parsing.is_one_json_value(answer):
            yield "is not one whole JSON value"
    elif parsing.count_lists(answer) > 1:
        yield "holds several lists, and no reply_path says which one counts"
    elif _names_another(variant, answer, named, by_id):
        yield "names a candidate outside its list, and no reply_path says where the list is"


def _names_another(variant: Variant, answer: str, named: list[Item], by_id: bool) -> bool:
    return not set(_mentioned(variant, answer, named, by_id)) <= set(named)


def _mentioned(variant: Variant, answer: str, listed: Sequence[Item], by_id: bool) -> list[Item]:
    text = parsing.without_numbering(Decoded(answer[:_LONGEST_SURE_ANSWER]).text)
    in_catalogue = [] if variant.candidates else variant.deployment.catalogue.names.named_in(text)
    known = [*(item for item in in_catalogue if item.id not in variant.excluded), *listed]
    return prose.Mentions(text, _names(variant, known, by_id), any_case=True).items
