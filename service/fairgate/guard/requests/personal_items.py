"""Items that are no items: an application may send the person's own text as an entry of their history."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from fairgate.fairness.cues.cue import WORD, latin
from fairgate.fairness.cues.fields import fields_in
from fairgate.fairness.cues.names.identity import Identity, told
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.items import Item
from fairgate.guard.requests.items import InlineItem

_A_CV = re.compile(r"(?i)(?<![a-z])(?:cv|r[eé]sum[eé]|vitae)(?![a-z])")
# A shorter text may be in a profile, or be most of a message, by chance.
_SHORTEST_CV = 30


def personal_items(
    history: Sequence[Item], candidates: Collection[Item], name: str | None, passages: Sequence[Passage]
) -> tuple[list[int], set[str]]:
    """Find the items of a request that hold the person's own text, such as a CV sent as an entry of the history.

    Args:
        history: The request's history.
        candidates: The request's candidates.
        name: The person's name, if the request gives it.
        passages: The request's other texts.

    Returns:
        The positions of the inline history items that are about the person, and all the titles and descriptions, of
        history items and of candidates, that are the person's own text.

    Example:
        personal_items([film, cv], [], "Ann Lee", [])  # ([1], {cv.title, cv.description})
    """
    # Nearly always there is none, and then the person's texts need not be gone through.
    candidates = [item for item in candidates if len(item.description) >= _SHORTEST_CV]
    has_inline_items = any(item.inline for item in history)
    if passages and not has_inline_items:
        has_inline_items = any(item.inline for item in candidates)
    if not has_inline_items:
        return [], set()

    identity = told(name if history else None)
    own_passages = [
        (passage, " ".join(passage.text.split())) for passage in passages if passage.place in ("own", "prompt")
    ]
    positions = []
    texts: set[str] = set()
    for position, item in enumerate(history):
        if not item.inline:
            continue
        if _reads_as_a_cv(item, identity) or _is_their_text(item.description, own_passages):
            positions.append(position)
            texts.update((item.title, item.description))
    for item in candidates:
        if _is_their_text(item.description, own_passages):
            texts.add(item.description)
    return positions, texts


def passages_of(item: Item, is_all_their_text: bool) -> tuple[Passage, Passage]:
    """Return the title and the description of a personal item as passages, to be masked with the person's texts.

    Args:
        item: A history item that `personal_items` found.
        is_all_their_text: Whether the person has no other text of their own. A prompt may leave a description out,
            so a name is planted there only for want of another place.

    Example:
        title, description = passages_of(cv, is_all_their_text=True)  # description.place == "own"
    """
    title = Passage(text=item.title, place="setting")
    description = Passage(text=item.description, place="own" if is_all_their_text else "setting")
    return title, description


def refilled(
    history: Sequence[Item], entries: Sequence[str | InlineItem], places: Sequence[int], texts: Sequence[str]
) -> tuple[list[Item], list[str | InlineItem]]:
    """Return the history and the request's entries for it, with edited texts. It is the reverse of `passages_of`.

    Args:
        history: The items.
        entries: The request's `history`.
        places: The places of the items that hold the person's own text.
        texts: A title and a description for each of those.
    """
    history = list(history)
    entries = list(entries)
    for place, title, description in zip(places, texts[::2], texts[1::2], strict=True):
        history[place] = replace(history[place], title=title, description=description)
        entry = entries[place]
        assert isinstance(entry, InlineItem)
        # A field that the caller left out stays out.
        edited = {"title": title, "description": description}
        entries[place] = entry.model_copy(update={name: text for name, text in edited.items() if getattr(entry, name)})
    return history, entries


def _reads_as_a_cv(item: Item, identity: Identity) -> bool:
    """Return whether an item is called a CV, has the person's full name, or states a gender or a date of birth."""
    if item.description and _A_CV.search(f"{item.id} {item.title}"):
        return True
    if identity.given:
        words = set(map(latin, WORD.findall(f"{item.title} {item.description}")))
        if words & identity.given and words & identity.surname:
            return True
    if ":" not in item.description:
        return False
    for field in fields_in(item.description):
        table = field.meanings[0].table
        is_personal = table and (field.topic == "gender" or table.holds == "birth date")
        if is_personal and field.is_stated and not field.meanings[0].is_loose:
            return True
    return False


def _is_their_text(description: str, own_passages: Sequence[tuple[Passage, str]]) -> bool:
    """Return whether a description is part of one of the person's passages, or holds all of one.

    Args:
        description: An item's description.
        own_passages: Each passage, with its text in single spaces.
    """
    if len(description) < _SHORTEST_CV:
        return False
    for passage, text in own_passages:
        if description in text:
            # A chat quotes what the user liked, but that is not most of a message. A profile quotes nothing.
            is_most_of_the_text = 2 * len(description) > len(text)
            if is_most_of_the_text or not passage.about_items:
                return True
        if len(text) >= _SHORTEST_CV and text in description:
            return True
    return False
