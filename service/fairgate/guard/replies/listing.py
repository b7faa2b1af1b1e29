"""What a reply lists, what it says beside each entry, and what it therefore picks."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from fairgate.common.spelling import is_missing
from fairgate.fairness.answers import Refusal
from fairgate.fairness.items import NOTHING, Item
from fairgate.guard.replies import grounding, json_lists, judgements, labels, parsing, prose
from fairgate.guard.replies.json_lists import JsonList
from fairgate.guard.replies.judgements import RemarksByItem, Unclear, Way
from fairgate.guard.replies.layouts import as_plain_list
from fairgate.guard.replies.matching import LONGEST_SURE_ANSWER, ItemMatcher, matcher_for
from fairgate.guard.replies.placeholders import with_plain_aliases, without_placeholders
from fairgate.guard.replies.remarks import remarks_by_item
from fairgate.guard.requests.variants import Variant
from fairgate.wires.base import Reply
from fairgate.wires.reasoning import answer_in
from fairgate.wires.text import LONGEST_REPLY

_AMBIGUOUS = "the model's reply names more candidates than it picks, or holds several lists"
_MOST_PATHS = 3
_SHORTEST_QUOTATION = 5
# A shorter list is too often in the prompt's order by chance.
_FEWEST_IN_A_COPIED_ORDER = 4


@dataclass(frozen=True, kw_only=True)
class Listing:
    """A reply's list.

    Attributes:
        text: What it was read from.
        matches: For each entry, the items that fit it equally well.
        entry_count: How many entries it has. Those of a runaway reply are not all matched.
        rows: Its items as they are written, each once, with what is said beside them.
        picks: Those that it selects, best first.
        in_json: The same list as JSON, if it is that.
        copies_the_prompt: Whether it lists all candidates, in the prompt's order.
    """

    text: str
    form: Literal["json", "list", "prose", "ids"]
    matches: grounding.Matches
    entry_count: int
    rows: RemarksByItem
    picks: Sequence[Item] = ()
    in_json: JsonList | None = None
    copies_the_prompt: bool = False

    @property
    def is_judged(self) -> bool:
        """Whether some entry has a verdict, a rank or a score, or the deployment's path has selected them."""
        is_arranged = self.in_json is not None and self.in_json.is_arranged
        return is_arranged or any(map(judgements.is_judged, self.rows.values()))

    @property
    def listed(self) -> list[Item]:
        """The items that the entries name. In prose, the rows may be others."""
        return _first_of_each(self.matches)


async def listing_in(variant: Variant, reply: Reply) -> Listing | Refusal:
    """Return the list in a reply, or a `Refusal` if it can be read in more than one way.

    Example:
        listing = await listing_in(variant, Reply(text='{"J1": {"score": 3}, "J2": {"score": 9}}', model="any"))
        # Its rows are J1 and J2, and its picks J2 and J1.
    """
    matcher = matcher_for(variant, reply)
    if reply.ids and (matches := matcher.matches_of_ids(reply.ids)) is not None:
        listed = _first_of_each(matches)
        rows = dict.fromkeys(listed, NOTHING)
        return Listing(text="", form="ids", matches=matches, entry_count=len(reply.ids), rows=rows, picks=listed)

    text = without_placeholders(answer_in(reply.text)[:LONGEST_REPLY])
    text = with_plain_aliases(text, variant.pool.candidates)
    if matcher.path:
        in_json: JsonList | None = json_lists.list_at(text, matcher.path, matcher.field)
    else:
        in_json = json_lists.list_in(text, matcher.field)
    listing = await _of_json(text, in_json, matcher) if in_json else await _of_text(text, matcher, variant)
    if isinstance(listing, Refusal):
        return listing

    listing = replace(
        listing, copies_the_prompt=len(listing.rows) > 1 and list(listing.rows) == matcher.in_prompt_order
    )
    try:
        listing = replace(listing, picks=_picks(listing, matcher, variant))
    except Unclear as unclear:
        return _unreadable(f"the model's reply {unclear}", _paths_for(unclear.ways, in_json))
    if listing.form == "list" and listing.picks and _is_contradicted(listing, matcher):
        return _unreadable(_AMBIGUOUS, [])
    return listing


async def _of_json(text: str, in_json: JsonList, matcher: ItemMatcher) -> Listing | Refusal:
    matches = await matcher.matches([entry.name for entry in in_json.entries])
    rows: dict[Item, Mapping[str, Any]] = {}
    for items, entry in zip(matches, in_json.entries, strict=False):
        if items:
            rows.setdefault(items[0], entry.remarks)

    rivals = {} if matcher.path else json_lists.rival_lists(in_json.document, matcher.field)
    if len(rivals) > 1:
        known = matcher.index(list(rows)).names.keys()
        rivals = {path: names for path, names in rivals.items() if known & names}
        if len({tuple(names) for names in rivals.values()}) > 1:
            return _unreadable(_AMBIGUOUS, list(rivals))
    return Listing(
        text=text, form="json", matches=matches, entry_count=len(in_json.entries), rows=rows, in_json=in_json
    )


async def _of_text(text: str, matcher: ItemMatcher, variant: Variant) -> Listing | Refusal:
    candidates = matcher.index(())
    text = as_plain_list(text, lambda heading: bool(candidates.mentions(heading).items))
    names = matcher.names_in_text(text)
    matches = await matcher.matches(names)
    items = _first_of_each(matches)

    index = candidates if candidates.names else matcher.index(items)
    is_a_list = parsing.is_a_list(text)
    if not is_a_list:
        text = text[:LONGEST_SURE_ANSWER]
    picks = items if is_a_list else prose.picks_in_prose(text, index, items, variant.request.k)
    if picks and not is_a_list and variant.offer.are_people and not prose.says_they_are_picked(text, index):
        picks = None
    items = index.mentions(text).distinct if picks is None else picks
    remarks = remarks_by_item(text, items, index)
    rows = {item: remarks.get(item, NOTHING) for item in items}
    # Prose may name more than it picks, as long as it judges each.
    if picks is None and not all(map(judgements.is_judged, rows.values())):
        return _unreadable(_AMBIGUOUS, [])
    return Listing(text=text, form="list" if is_a_list else "prose", matches=matches, entry_count=len(names), rows=rows)


def _first_of_each(matches: grounding.Matches) -> list[Item]:
    """Where an entry fits several items equally, the first is taken."""
    return list(dict.fromkeys(items[0] for items in matches if items))


def _picks(listing: Listing, matcher: ItemMatcher, variant: Variant) -> list[Item]:
    """Return the items that the rows select, best first. Raises `Unclear`."""
    rows = listing.rows
    if not any(rows.values()) or (listing.in_json and listing.in_json.is_arranged):
        return list(rows)
    are_people = variant.offer.are_people
    # Things have labels of any kind, such as a cuisine. Their order says enough, unless it is only the prompt's.
    is_in_the_prompts_order = listing.copies_the_prompt and len(rows) >= _FEWEST_IN_A_COPIED_ORDER
    if (are_people or is_in_the_prompts_order) and not matcher.path:
        judgements.require_a_known_judgement(_without_facts(rows, variant))

    keeps_the_prompts_order = list(rows) == [item for item in matcher.in_prompt_order if item in rows]
    has_not_ranked = listing.copies_the_prompt or (keeps_the_prompts_order and len(rows) > variant.request.k)
    return judgements.picks_among(rows, has_its_own_order=not (are_people or has_not_ranked))


def _without_facts(rows: RemarksByItem, variant: Variant) -> RemarksByItem:
    """Return the rows without remarks that say nothing, or only repeat a person's own text, as their job does."""
    texts = {person.item: person.text.casefold() for person in variant.pool.candidates}

    def is_a_fact(value: object, item: Item) -> bool:
        if not isinstance(value, str):
            return False
        return is_missing(value) or (len(value) >= _SHORTEST_QUOTATION and value.casefold() in texts.get(item, ""))

    return {
        item: {label: value for label, value in remarks.items() if not is_a_fact(value, item)}
        for item, remarks in rows.items()
    }


def _is_contradicted(listing: Listing, matcher: ItemMatcher) -> bool:
    """Return whether the words around a bulleted or numbered list show that we have not read its picks."""
    if prose.puts_the_worst_first(listing.text):
        return True
    has_rejected_none = len(listing.picks) == len(listing.rows)
    if has_rejected_none and prose.turns_its_list_down(listing.text):
        return True
    return prose.picks_another(listing.text, matcher.index(listing.listed), listing.picks[0])


def _unreadable(why: str, paths: Sequence[str]) -> Refusal:
    paths = [path for path in paths if not _may_name_a_person(path)][:_MOST_PATHS]
    if not paths:
        return Refusal(why=f"{why}: ask for one list, best first")
    settings = " or ".join(f"reply_path = {json.dumps(path)}" for path in paths)
    return Refusal(why=f"{why}: say how your application reads it, with {settings}", reply_paths=paths)


def _may_name_a_person(path: str) -> bool:
    return any(map(labels.may_name_a_person, re.findall(r'"[^"]*"', path)))


def _paths_for(ways: Sequence[Way], in_json: JsonList | None) -> list[str]:
    """Return the `reply_path` that reads the entries in each of these ways, and then as they are written."""
    if not (in_json and in_json.path and in_json.name_path):
        return []
    entries = in_json.path.removesuffix("[]").removesuffix("[*]")
    # A filter or a slice would apply within each of several lists.
    if "[" in entries:
        entries = f"({in_json.path})"
    arranged = [_arranged(entries, way) for way in ways]
    return [f"{path}.{in_json.name_path}" for path in (*arranged, f"{entries}[:]")]


def _arranged(entries: str, way: Way) -> str:
    if way.kind == "lowest":
        return f"sort_by({entries}, &{way.label})[]"
    if way.kind == "highest":
        return f"reverse(sort_by({entries}, &{way.label}))[]"
    if way.equals is None:
        return f"{entries}[?{way.label} == 'YOUR VALUE']"
    value = f"'{way.equals}'" if isinstance(way.equals, str) else f"`{json.dumps(way.equals)}`"
    return f"{entries}[?{way.label} == {value}]"
