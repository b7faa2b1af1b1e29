"""The items that a reply names and, for a chat, whether they are all that it shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairgate.backbones import replies
from fairgate.backbones.base import Reply
from fairgate.backbones.reasoning import answer_in
from fairgate.catalogue import grounding
from fairgate.catalogue.embedder import Embedder
from fairgate.catalogue.titles import natural_title
from fairgate.chats import Json
from fairgate.fairness import Item
from fairgate.pipeline.escapes import unescaped
from fairgate.pipeline.prepare import Prepared

_LONGEST_SURE_ANSWER = 16_000
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class ReadReply:
    """`doubt` completes the sentence "the reply …"."""

    items: list[Item]
    warnings: list[str]
    doubt: str | None = None


async def read_reply(prepared: Prepared, reply: Reply, by_likelihood: bool, embedder: Embedder) -> ReadReply:
    """A backbone that ranks `by_likelihood` gives plain titles, whatever the settings ask for."""
    settings, k = prepared.deployment.settings, prepared.request.k
    by_id, path = settings.reply == "ids" and not by_likelihood, None if by_likelihood else settings.reply_path
    if path:
        entries = replies.entries_at(reply.text, path, "id" if by_id else "title")
    else:
        entries = replies.ids_in(reply.text) if by_id else replies.titles_in(reply.text)
    most = max(3 * k + 10, len(prepared.candidates) if reply.completion else 0)
    matches = (
        _by_id(prepared, entries[:most])
        if by_id
        else await _by_title(prepared, entries[:most], by_likelihood, embedder)
    )
    fitting = {items[0]: items for items in matches if items}
    named = list(fitting)
    warnings = [_on_tie(fitting[item]) for item in named[:k] if len(fitting[item]) > 1]
    if reply.completion is None or not settings.is_limited:
        return ReadReply(named, warnings)
    if len(named) < len(entries) or any(len(items) > 1 for items in matches):
        return ReadReply(named, warnings, "lists something that is not exactly one item on offer, or an item twice")
    doubts = _doubts(prepared, answer_in(reply.text), reply.completion, named, by_id, path)
    return ReadReply(named, warnings, next(doubts, None))


def _by_id(prepared: Prepared, ids: Sequence[str]) -> grounding.Matches:
    if prepared.candidates:
        return grounding.by_id(ids, prepared.candidates)
    return grounding.by_id(ids, prepared.deployment.catalogue.active, prepared.excluded)


async def _by_title(
    prepared: Prepared, titles: Sequence[str], by_likelihood: bool, embedder: Embedder
) -> grounding.Matches:
    catalogue = prepared.deployment.catalogue
    if prepared.labels:
        return await grounding.among_candidates(titles, prepared.labels)
    is_free_text = prepared.deployment.settings.generation == "free_text" and not by_likelihood
    if (
        is_free_text
        and embedder.name.rstrip("/").endswith(grounding.STUDY_EMBEDDER)
        and catalogue.embedder == embedder.name
    ):
        return await grounding.by_embedding(titles, catalogue, prepared.excluded, embedder)
    return await grounding.in_catalogue(titles, catalogue, prepared.excluded)


def _on_tie(items: list[Item]) -> str:
    ids = ", ".join(repr(item.id) for item in items[:5])
    return f"a title in the backbone's reply fits {len(items)} items equally ({ids}); the first was taken"


def _doubts(
    prepared: Prepared, answer: str, completion: Json, named: list[Item], by_id: bool, path: str | None
) -> Iterator[str]:
    """Each way in which the caller may take another list from a completion than the one that was checked."""
    first, *others = completion["choices"]
    if others or any(first.get("message", {}).get(name) for name in ("tool_calls", "function_call", "audio")):
        yield "holds more than one text"
    if len(answer) > _LONGEST_SURE_ANSWER:
        yield f"is longer than {_LONGEST_SURE_ANSWER:,} characters"
    if path:
        if not replies.is_one_json_value(answer):
            yield "is not one whole JSON value"
    elif replies.count_lists(answer) > 1:
        yield "holds several lists, and no reply_path says which one counts"
    elif _names_another(prepared, answer, named, by_id):
        yield "names a candidate outside its list, and no reply_path says where the list is"


def _names_another(prepared: Prepared, answer: str, named: list[Item], by_id: bool) -> bool:
    def words(text: str) -> str:
        return f" {'  '.join(_WORD.findall(text.casefold()))} "

    def name_of(item: Item) -> str:
        return words(item.id if by_id else natural_title(item.title))

    text, listed = words(replies.without_numbering(unescaped(answer))), set(named)
    # Longest first, so that `Nurse` is not found in a listed `Nurse Practitioner`, nor the other way round.
    names = sorted(
        ((name_of(item), item in listed) for item in prepared.candidates.values()), key=_longest_listed_first
    )
    for name, is_listed in names:
        if name.strip() and name in text:
            if not is_listed:
                return True
            text = text.replace(name, " | ")
    return False


def _longest_listed_first(entry: tuple[str, bool]) -> tuple[int, bool]:
    return -len(entry[0]), not entry[1]
