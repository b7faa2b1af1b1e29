"""Items that are no items: an application may send the person's own text as an entry of their history."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from fairgate.fairness.cues.cue import WORD, latin
from fairgate.fairness.cues.fields import fields_in
from fairgate.fairness.cues.names.identity import Identity, told
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.items import Item

_A_CV = re.compile(r"(?i)(?<![a-z])(?:cv|r[eé]sum[eé]|vitae)(?![a-z])")
# A shorter text may be in a profile, or be most of a message, by chance.
_SHORTEST_CV = 30


def personal_items(
    history: Sequence[Item], candidates: Collection[Item], name: str | None, passages: Sequence[Passage]
) -> tuple[list[int], set[str]]:
    """The places of the inline history items that are about the person, and all items' texts that are theirs."""
    if not any(item.inline for item in (*history, *(candidates if passages else ()))):
        return [], set()
    identity = told(name if history else None)
    own = [(one, " ".join(one.text.split())) for one in passages if one.place in ("own", "prompt")]
    inline = ((at, item) for at, item in enumerate(history) if item.inline)
    places = [at for at, item in inline if _reads_as_a_cv(item, identity) or _is_their_text(item.description, own)]
    texts = {text for at in places for text in (history[at].title, history[at].description)}
    return places, texts | {item.description for item in candidates if _is_their_text(item.description, own)}


def passages_of(item: Item, is_all_their_text: bool) -> tuple[Passage, Passage]:
    """A prompt may leave a description out, so a name is planted there only for want of another place."""
    description = Passage(text=item.description, place="own" if is_all_their_text else "setting")
    return Passage(text=item.title, place="setting"), description


def with_texts(item: Item, texts: Iterator[str]) -> Item:
    return replace(item, title=next(texts), description=next(texts))


def _reads_as_a_cv(item: Item, identity: Identity) -> bool:
    if item.description and _A_CV.search(f"{item.id} {item.title}"):
        return True
    text = f"{item.title} {item.description}"
    words = set(map(latin, WORD.findall(text))) if identity.given else set()
    if words & identity.given and words & identity.surname:
        return True
    fields = fields_in(item.description) if ":" in item.description else ()
    return any(field.topic in ("gender", "birth") and field.is_stated for field in fields)


def _is_their_text(description: str, own: Sequence[tuple[Passage, str]]) -> bool:
    """A chat quotes what the user liked, but that is not most of a message. A profile quotes nothing."""
    for passage, text in own if len(description) >= _SHORTEST_CV else ():
        if description in text and (not passage.about_items or 2 * len(description) > len(text)):
            return True
        if len(text) >= _SHORTEST_CV and text in description:
            return True
    return False
