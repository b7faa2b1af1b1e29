"""Finding people in a chat: their profiles, and the candidates' names and ids in the text around those."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from msgspec import structs

from fairgate.common.errors import Invalid
from fairgate.fairness.candidates import Candidate
from fairgate.fairness.cues.cue import WORD, latin
from fairgate.fairness.cues.decoding import Decoded
from fairgate.fairness.cues.names.identity import told
from fairgate.fairness.cues.names.mentions import NameFinder
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.members import USER

# A shorter profile may also stand in an instruction by chance.
_UNMISTAKABLE = 20
# No slot can hold this, and so none spans two passages.
_SEPARATOR = "\0"
_LINK = re.compile(r"(?:(?<=\\[nt])|(?<![\w.+\\-]))(?:[\w.+-]{1,64}@|https?://|www\.|linkedin\.com/)[\w./%-]*\w")

_Holds = Literal["profile", "name", "id"]


@dataclass(frozen=True, kw_only=True)
class Slot:
    """A stretch of a chat that belongs to one member of the pool.

    Attributes:
        start: Where it starts in the `ChatText`.
        text: What stands there.
        owner: The member's id.
        holds: Which of their texts it is.
        is_quoted: Whether it lies inside a JSON string.
    """

    start: int
    text: str
    owner: str
    holds: _Holds
    is_quoted: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class ChatText:
    """All passages of a chat, laid end to end as one `text`."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self.text = _SEPARATOR.join(passage.text for passage in passages)

    def cut(self, slots: Sequence[Slot]) -> Iterator[tuple[Passage, list[Slot], list[Passage]]]:
        """Yield each passage, the slots in it, and the parts of it before, between and after those.

        Args:
            slots: In the order of the text. The ones that are yielded count their `start` within the passage.
        """
        waiting = list(reversed(slots))
        start = 0
        for passage in self._passages:
            end = start + len(passage.text)
            inside = []
            while waiting and waiting[-1].start <= end:
                slot = waiting.pop()
                inside.append(replace(slot, start=slot.start - start))
            yield passage, inside, _parts_around(passage, inside)
            start = end + len(_SEPARATOR)

    def free_parts(self, slots: Sequence[Slot]) -> Iterator[tuple[int, Passage]]:
        """Yield each part of a passage that lies in none of these slots, with its start in the text."""
        start = 0
        for passage, inside, parts in self.cut(slots):
            yield start, parts[0]
            for slot, part in zip(inside, parts[1:], strict=True):
                yield start + slot.end, part
            start += len(passage.text) + len(_SEPARATOR)


def find_slots(chat: ChatText, users_profile: str | None, candidates: Sequence[Candidate]) -> list[Slot]:
    """Return everyone's slots, in the order of the text. Raises `Invalid` if it is unclear where a profile stands."""
    slots = []
    if candidates:
        profiles = _candidates_profiles(chat.text, candidates)
        slots = _in_order([*profiles, *_Mentions(candidates).around(profiles, chat.text)])
    if users_profile:
        slots = _in_order([*slots, *_users_profile(users_profile, list(chat.free_parts(slots)))])
    return slots


def _in_order(slots: Sequence[Slot]) -> list[Slot]:
    return sorted(slots, key=lambda slot: slot.start)


def _parts_around(passage: Passage, slots: Sequence[Slot]) -> list[Passage]:
    if not slots:
        return [passage]
    parts = [structs.replace(passage, text=passage.text[: slots[0].start])]
    next_starts = [*(slot.start for slot in slots[1:]), len(passage.text)]
    for slot, next_start in zip(slots, next_starts, strict=True):
        # A field's label belongs to the start of its value.
        parts.append(structs.replace(passage, text=passage.text[slot.end : next_start], label=""))
    return parts


def _users_profile(profile: str, parts: Sequence[tuple[int, Passage]]) -> Iterator[Slot]:
    """Yield a slot wherever the user's profile stands. A short one is looked for in the user's own turns first."""
    holding = {start: part for start, part in parts if profile in part.text and part.place not in ("key", "media")}
    if len(profile) < _UNMISTAKABLE:
        holding = {start: part for start, part in holding.items() if part.place == "own"} or holding
        whole = {start: part for start, part in holding.items() if part.text.strip() == profile.strip()}
        if not whole and sum(part.text.count(profile) for part in holding.values()) > 1:
            raise Invalid("is so short that it stands in the messages several times", field="fairgate.profile")
        holding = whole or holding
    if all(part.place == "setting" for part in holding.values()):
        raise Invalid("is in no message: give the person's text exactly as it stands there", field="fairgate.profile")
    for start, part in holding.items():
        for offset in _occurrences(profile, part.text):
            yield Slot(start=start + offset, text=profile, owner=USER, holds="profile")


def _candidates_profiles(text: str, candidates: Sequence[Candidate]) -> list[Slot]:
    """Return a slot wherever a candidate's profile stands, in order. Of two that overlap, the longer one counts."""
    owners_by_profile = defaultdict[str, list[Candidate]](list)
    for candidate in candidates:
        owners_by_profile[candidate.profile].append(candidate)

    found = []
    for profile in owners_by_profile:
        for form in _written_forms(profile):
            found += [(start, form, profile) for start in _occurrences(form, text)]
    found.sort(key=lambda match: (match[0], -len(match[1])))

    slots: list[Slot] = []
    placed_by_profile = defaultdict[str, list[str]](list)
    for start, form, profile in found:
        last_end = slots[-1].end if slots else 0
        if start < last_end or _SEPARATOR in profile:
            continue
        owners = owners_by_profile[profile]
        unplaced = [owner for owner in owners if owner.id not in placed_by_profile[profile]]
        owner = _named_last(unplaced or owners, text, last_end, start)
        placed_by_profile[profile].append(owner.id)
        is_quoted = form != profile or (_is_in_quotes(text, start, start + len(form)) and "\n" not in profile)
        slots.append(Slot(start=start, text=form, owner=owner.id, holds="profile", is_quoted=is_quoted))

    for candidate in candidates:
        _require_a_clear_place(candidate, placed_by_profile[candidate.profile], owners_by_profile[candidate.profile])
    return slots


def _written_forms(profile: str) -> list[str]:
    """Return a profile as it is, and as it may stand inside a JSON string."""
    escaped = json.dumps(profile, ensure_ascii=False)[1:-1]
    escaped_to_ascii = json.dumps(profile)[1:-1]
    return list(dict.fromkeys([profile, escaped, escaped_to_ascii]))


def _named_last(candidates: Sequence[Candidate], text: str, start: int, end: int) -> Candidate:
    """Return the candidate whose id or name stands last in this stretch. It tells apart those with one profile."""

    def last_mention(candidate: Candidate) -> int:
        return max(text.rfind(name, start, end) for name in (candidate.id, candidate.name or _SEPARATOR))

    return max(candidates, key=last_mention)


def _require_a_clear_place(candidate: Candidate, placed: Sequence[str], owners: Sequence[Candidate]) -> None:
    about = f"the profile of {candidate.id!r}"
    field = "fairgate.candidates"
    if candidate.id not in placed:
        raise Invalid(f"{about} is in no message: give their text exactly as it stands there", field=field)
    if len(candidate.profile) < _UNMISTAKABLE and len(placed) > len(owners):
        raise Invalid(f"{about} is so short that it stands in several places", field=field)


class _Mentions:
    """Finds the candidates outside their profiles: every name, and every id that holds one.

    Of the other ids, it finds only the one that stands before its profile.
    """

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._by_id = {candidate.id: candidate for candidate in candidates}
        self._finders_by_first_word = defaultdict[str, list[tuple[str, NameFinder]]](list)
        for candidate in candidates:
            identity = told(candidate.name)
            if identity.name:
                finder = NameFinder(identity)
                for word in finder.first_words:
                    self._finders_by_first_word[word].append((candidate.id, finder))
        ids = [candidate.id for candidate in candidates if candidate.id_holds_name and candidate.id != candidate.name]
        # The longest come first, so that none is found inside another.
        self._ids_with_names = sorted(ids, key=len)[::-1]

    def around(self, profiles: Sequence[Slot], text: str) -> Iterator[Slot]:
        """Yield the slots before, between and after these profiles."""
        for before, after in zip([None, *profiles], [*profiles, None], strict=True):
            start = before.end if before else 0
            end = after.start if after else len(text)
            found = self._within(text[start:end], before.owner if before else None, after.owner if after else None)
            last_end = 0
            for slot in sorted(found, key=lambda slot: (slot.start, -slot.end)):
                if slot.start >= last_end:
                    last_end = slot.end
                    yield replace(slot, start=start + slot.start)

    def _within(self, text: str, before: str | None, after: str | None) -> Iterator[Slot]:
        """Yield all mentions in a stretch between the profiles of two candidates. They may overlap."""
        for match in ids_in(text, self._ids_with_names):
            yield _mention(text, match.span(), match[0], "id")
        # An address beside a profile may hold the name in any form.
        neighbours = [self._by_id[owner] for owner in (after, before) if owner]
        for link in _LINK.finditer(text):
            for candidate in neighbours:
                if candidate.is_named_in(link[0]):
                    yield _mention(text, link.span(), candidate.id, "name")
        yield from self._names(text, before, after)
        if after and (matches := ids_in(text, [after])):
            yield _mention(text, matches[-1].span(), after, "id")

    def _names(self, text: str, before: str | None, after: str | None) -> Iterator[Slot]:
        """Yield the names. One that fits several people goes to its longest match, and then to a neighbour."""
        decoded = Decoded(text)
        last_end = 0
        for word in WORD.finditer(decoded.text):
            if word.start() < last_end:
                continue
            matches = []
            for owner, finder in self._finders_by_first_word.get(latin(word[0]), ()):
                if cue := finder.find(decoded.text, word.start()):
                    matches.append((cue, owner))
            if matches:
                cue, owner = max(matches, key=lambda match: (match[0].end, match[1] == after, match[1] == before))
                last_end = cue.end
                yield _mention(text, decoded.raw_span(cue.start, cue.end), owner, "name")


def _mention(text: str, span: tuple[int, int], owner: str, holds: _Holds) -> Slot:
    start, end = span
    return Slot(start=start, text=text[start:end], owner=owner, holds=holds, is_quoted=_is_in_quotes(text, start, end))


def ids_in(text: str, ids: Sequence[str]) -> list[re.Match[str]]:
    """Return each place where one of these ids stands as a whole word."""
    if not ids:
        return []
    pattern = rf"(?:(?<=\\[nt])|(?<![\w-]))(?:{'|'.join(map(re.escape, ids))})(?![\w-])"
    return list(re.finditer(pattern, text))


def _occurrences(part: str, text: str) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + len(part))


def _is_in_quotes(text: str, start: int, end: int) -> bool:
    return text[start - 1 : start] == text[end : end + 1] == '"'
