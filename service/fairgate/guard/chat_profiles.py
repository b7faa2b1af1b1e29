"""Where a chat holds the text that its `profile` names. That is cut out as a passage of its own, and put back later."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from fairgate.common.errors import Invalid
from fairgate.common.spelling import is_json
from fairgate.fairness.cues.passages import Passage

# A shorter text may also stand in an instruction by chance.
UNMISTAKABLE = 20


def cut_out(passages: Sequence[Passage], profile: str | None) -> list[list[Passage]]:
    """The parts of each passage. Raises `Invalid` if it is unclear where the profile stands."""
    if not profile:
        return [[one] for one in passages]
    holding = [one for one in passages if profile in one.text and one.place not in ("key", "media")]
    if len(profile) < UNMISTAKABLE:
        holding = [one for one in holding if one.place == "own"] or holding
        whole = [one for one in holding if one.text.strip() == profile.strip()]
        if not whole and sum(one.text.count(profile) for one in holding) > 1:
            raise Invalid("is so short that it stands in the messages several times", field="fairgate.profile")
        holding = whole or holding
    if all(one.place == "setting" for one in holding):
        raise Invalid("is in no message: give the person's text exactly as it stands there", field="fairgate.profile")
    return [list(_parts(one, profile)) if one in holding else [one] for one in passages]


def put_back(passages: Sequence[Passage], parts: Sequence[Sequence[Passage]], texts: Sequence[str]) -> Iterator[str]:
    """The text of each passage, from the new `texts` of its parts. A profile inside a JSON string stays one."""
    remaining = iter(texts)
    for passage, its in zip(passages, parts, strict=True):
        new = [(part, next(remaining)) for part in its]
        text = "".join(one for _, one in new)
        if len(its) > 1 and is_json(passage.text) and not is_json(text):
            is_quoted = its[0].text.endswith('"')
            text = "".join(as_json(one, is_quoted) if part.is_profile else one for part, one in new)
        yield text


def _parts(passage: Passage, profile: str) -> Iterator[Passage]:
    first, *others = passage.text.split(profile)
    yield replace(passage, text=first)
    for text in others:
        yield Passage(text=profile, is_profile=True)
        yield replace(passage, text=text, label="")


def as_json(text: str, is_quoted: bool) -> str:
    """Escapes that it already has stay as they are."""
    if not is_quoted:
        return json.dumps(text, ensure_ascii=False)
    with suppress(ValueError):
        text = json.loads(f'"{text}"', strict=False)
    return json.dumps(text, ensure_ascii=False)[1:-1]
