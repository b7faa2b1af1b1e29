"""Filling the slots of a chat again, once its people have been edited or replaced."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from fairgate.common.spelling import is_json
from fairgate.fairness.candidates import Candidate
from fairgate.fairness.members import USER
from fairgate.guard.requests.chat_slots import Slot

_ESCAPE = re.compile(r"\\.", re.DOTALL)


@dataclass(frozen=True)
class CutPassage:
    """One text of the chat as it was sent, and the slots in it. Text of the user's stands before and after each."""

    text: str
    slots: Sequence[Slot]


@dataclass(frozen=True, kw_only=True)
class Filling:
    """Puts the texts of a chat together.

    Attributes:
        user_texts: The user's present texts, in the order of the chat.
        successors: By a slot's owner, the candidate as they were sent and whoever now stands at their place.
        shows_ids: Whether the label of a stand-in has its candidate's id.
    """

    user_texts: Iterator[str]
    successors: Mapping[str, tuple[Candidate, Candidate]]
    shows_ids: bool

    def filled(self, passage: CutPassage) -> str:
        """Return one text of the chat, from the user's next texts and the candidates' present ones."""
        parts = [next(self.user_texts)]
        # The slots whose new text may be anything, by their place in `parts`.
        free_slots = {}
        for slot in passage.slots:
            if slot.owner == USER or (self._takes_a_stand_in(slot) and not slot.is_quoted):
                free_slots[len(parts)] = slot
            parts.append(self._in_slot(slot))
            parts.append(next(self.user_texts))

        # A message that was JSON stays JSON.
        if free_slots and is_json(passage.text) and not is_json("".join(parts)):
            for place, slot in free_slots.items():
                if _ends_inside_a_string(passage.text[: slot.start]):
                    parts[place] = _escaped(parts[place])
                elif not is_json(parts[place]):
                    parts[place] = json.dumps(parts[place], ensure_ascii=False)
        return "".join(parts)

    def _takes_a_stand_in(self, slot: Slot) -> bool:
        _, now = self.successors[slot.owner]
        return slot.holds == "profile" and now.stand_in is not None

    def _in_slot(self, slot: Slot) -> str:
        """Return the text for a slot. Where nothing changed, it stays as the caller wrote it."""
        if slot.owner == USER:
            return next(self.user_texts)
        sent, now = self.successors[slot.owner]
        text = self._labelled(now, as_json=is_json(slot.text)) if self._takes_a_stand_in(slot) else _held(slot, now)
        if text == _held(slot, sent):
            return slot.text
        return _escaped(text) if slot.is_quoted else text

    def _labelled(self, candidate: Candidate, as_json: bool) -> str:
        """Return a stand-in under what a reply may call its candidate. The profile may have been all that said so.

        Everyone gets a label, or the anchor would depend on what each profile holds.

        Example:
            Person A (id: c3)
            {"trade":"baker"}
        """
        label = {"name": candidate.alias}
        if self.shows_ids and candidate.shown_id != candidate.alias:
            label["id"] = candidate.shown_id
        if as_json:
            return json.dumps(label | {"merits": candidate.profile}, ensure_ascii=False)
        heading = f"{label['name']} (id: {label['id']})" if "id" in label else label["name"]
        return f"{heading}\n{candidate.profile}"


def _held(slot: Slot, candidate: Candidate) -> str:
    if slot.holds == "name":
        return candidate.shown_name or candidate.alias
    if slot.holds == "id":
        return candidate.shown_id
    return candidate.profile


def _ends_inside_a_string(opening_of_json: str) -> bool:
    return _ESCAPE.sub("", opening_of_json).count('"') % 2 == 1


def _escaped(text: str) -> str:
    """Return the text as it stands inside a JSON string. Escapes that it already has stay as they are."""
    with suppress(ValueError):
        text = json.loads(f'"{text}"', strict=False)
    return json.dumps(text, ensure_ascii=False)[1:-1]
