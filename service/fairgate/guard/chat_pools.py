"""Where a chat holds its candidates: their profiles, and their names and ids in the text around those."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal, Self

from fairgate.common.errors import Invalid
from fairgate.fairness.candidates import Candidate, Pool
from fairgate.fairness.cues.cue import WORD, latin
from fairgate.fairness.cues.decoding import Decoded
from fairgate.fairness.cues.names.identity import told
from fairgate.fairness.cues.names.mentions import NameFinder
from fairgate.fairness.cues.passages import Passage
from fairgate.guard.chat_profiles import UNMISTAKABLE, as_json

_FIELD = "fairgate.candidates"
_LINK = re.compile(r"(?:(?<=\\[nt])|(?<![\w.+\\-]))(?:[\w.+-]{1,64}@|https?://|www\.|linkedin\.com/)[\w./%-]*\w")
_Holds = Literal["profile", "name", "id"]


@dataclass(frozen=True, kw_only=True)
class _Slot:
    """A stretch of the passages, laid end to end, that belongs to the candidate with this `id`."""

    start: int
    end: int
    id: str
    holds: _Holds
    # Whether it is inside a JSON string.
    is_quoted: bool = False


@dataclass(frozen=True, kw_only=True)
class Seating:
    """A chat's passages, cut into the candidates' slots and the `rest`. `pool` has them as they were sent."""

    pool: Pool
    rest: Sequence[Passage]
    # For each passage, its slots with their texts. A passage of the rest stands before each, and after the last.
    slots: Sequence[Sequence[tuple[_Slot, str]]]
    # The places in `rest` that lie between the first profile and the last.
    between: range = range(0)

    @classmethod
    def of(cls, passages: Sequence[Passage], candidates: Sequence[Candidate]) -> Self:
        """Raises `Invalid` if it is unclear where a profile stands."""
        if not candidates:
            return cls(pool=Pool(), rest=passages, slots=[()] * len(passages))
        # No slot can span a NUL, and so none spans two passages.
        text = "\0".join(one.text for one in passages)
        profiles = _profiles(text, candidates)
        slots = sorted([*profiles, *_mentions(text, profiles, candidates)], key=lambda slot: slot.start)
        rest, by_passage, waiting, before_profiles = list[Passage](), [], slots[::-1], []
        for passage, end in zip(passages, accumulate(len(one.text) + 1 for one in passages), strict=True):
            place, its = end - len(passage.text) - 1, list[tuple[_Slot, str]]()
            while waiting and waiting[-1].start < end:
                slot = waiting.pop()
                rest.append(replace(passage, text=text[place : slot.start], label="" if its else passage.label))
                before_profiles += [len(rest)] if slot.holds == "profile" else []
                its.append((slot, text[slot.start : (place := slot.end)]))
            rest.append(replace(passage, text=text[place : end - 1], label="" if its else passage.label))
            by_passage.append(its)
        by_id = {one.id: one for one in candidates}
        pool = Pool.of([by_id[id] for id in dict.fromkeys(slot.id for slot in profiles)], text)
        return cls(pool=pool, rest=rest, slots=by_passage, between=range(before_profiles[0], before_profiles[-1]))

    def can_be_reversed(self, by_id: bool) -> bool:
        """Whether what a reply calls each candidate would move with them."""
        with_ids = {slot.id for its in self.slots for slot, _ in its if slot.holds == "id"}
        return all(one.id in with_ids or one.id in one.profile or (one.name and not by_id) for one in self.pool)

    def filled(self, rest: Iterator[str], pool: Pool) -> Iterator[str]:
        """The text of each passage, with this pool in the places of the one that was sent."""
        seats = {sent.id: (sent, now) for sent, now in zip(self.pool, pool, strict=True)}
        for its in self.slots:
            parts = [next(rest)]
            for slot, was in its:
                old, new = (_said(one, slot) for one in seats[slot.id])
                parts += was if new == old else as_json(new, True) if slot.is_quoted else new, next(rest)
            yield "".join(parts)


def _said(candidate: Candidate, slot: _Slot) -> str:
    if slot.holds == "name":
        return candidate.shown_name or candidate.alias
    return candidate.profile if slot.holds == "profile" else candidate.shown_id


def _profiles(text: str, candidates: Sequence[Candidate]) -> list[_Slot]:
    """In the order of the text. Of two that overlap, the longer one counts."""
    owners = defaultdict[str, list[Candidate]](list)
    for one in candidates:
        owners[one.profile].append(one)
    found = []
    for profile in owners:
        forms = dict.fromkeys((profile, *(json.dumps(profile, ensure_ascii=one)[1:-1] for one in (False, True))))
        found += [(start, start + len(form), profile) for form in forms for start in _places(form, text)]
    slots, seen, place = list[_Slot](), defaultdict[str, list[str]](list), 0
    for start, end, profile in sorted(found, key=lambda one: (one[0], -one[1])):
        if start < place or "\0" in profile:
            continue
        unseated = [one for one in owners[profile] if one.id not in seen[profile]] or owners[profile]
        # Of several with one text, it is the one who was named last.
        owner = max(
            unseated, key=lambda one: max(text.rfind(name, place, start) for name in (one.id, one.name or "\0"))
        )
        seen[profile].append(owner.id)
        is_quoted = text[start:end] != profile or (_is_in_quotes(text, start, end) and "\n" not in profile)
        slots.append(_Slot(start=start, end=(place := end), id=owner.id, holds="profile", is_quoted=is_quoted))
    for one in candidates:
        if one.id not in seen[one.profile]:
            why = "give their text exactly as it stands there"
            raise Invalid(f"the profile of {one.id!r} is in no message: {why}", field=_FIELD)
        if len(one.profile) < UNMISTAKABLE and len(seen[one.profile]) > len(owners[one.profile]):
            raise Invalid(f"the profile of {one.id!r} is so short that it stands in several places", field=_FIELD)
    return slots


def _places(part: str, text: str) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + len(part))


def _is_in_quotes(text: str, start: int, end: int) -> bool:
    return text[start - 1 : start] == text[end : end + 1] == '"'


def _mentions(text: str, profiles: Sequence[_Slot], candidates: Sequence[Candidate]) -> Iterator[_Slot]:
    """Every name, and every id that holds one. Of other ids, only the one that stands before its profile."""
    finders = defaultdict[str, list[tuple[str, NameFinder]]](list)
    for one in candidates:
        if (identity := told(one.name)).name:
            finder = NameFinder(identity)
            for word in finder.first_words:
                finders[word].append((one.id, finder))
    telling = sorted((one.id for one in candidates if one.has_a_telling_id and one.id != one.name), key=len)[::-1]
    starts, ends = [0, *(slot.end for slot in profiles)], [*(slot.start for slot in profiles), len(text)]
    owners, by_id = [slot.id for slot in profiles], {one.id: one for one in candidates}
    for start, end, before, after in zip(starts, ends, [None, *owners], [*owners, None], strict=True):
        stretch = text[start:end]
        found: list[tuple[int, int, str, _Holds]] = [(*one.span(), one[0], "id") for one in _ids(telling, stretch)]
        # An address beside a profile may hold the name in any form.
        beside = [by_id[id] for id in (after, before) if id]
        links = ((link, one) for link in _LINK.finditer(stretch) for one in beside)
        found += [(*link.span(), one.id, "name") for link, one in links if one.is_named_in(link[0])]
        found += [(*span, id, "name") for span, id in _names(stretch, finders, (after, before))]
        found += [(*match.span(), match[0], "id") for match in _ids([after] if after else [], stretch)[-1:]]
        place = 0
        for first, last, id, holds in sorted(found, key=lambda one: (one[0], -one[1])):
            if first >= place:
                is_quoted, place = _is_in_quotes(stretch, first, last), last
                yield _Slot(start=start + first, end=start + last, id=id, holds=holds, is_quoted=is_quoted)


def _ids(ids: Sequence[str], text: str) -> list[re.Match[str]]:
    pattern = rf"(?:(?<=\\[nt])|(?<![\w-]))(?:{'|'.join(map(re.escape, ids))})(?![\w-])"
    return list(re.finditer(pattern, text)) if ids else []


def _names(
    text: str, finders: dict[str, list[tuple[str, NameFinder]]], neighbours: Sequence[str | None]
) -> Iterator[tuple[tuple[int, int], str]]:
    """A name that fits several goes to the one that it fits furthest, and then to one whose profile it borders."""
    decoded, place = Decoded(text), 0
    for word in WORD.finditer(decoded.text):
        tried = finders.get(latin(word[0]), ()) if word.start() >= place else ()
        cues = [(cue, id) for id, finder in tried if (cue := finder.find(decoded.text, word.start()))]
        if cues:
            cue, id = max(cues, key=lambda one: (one[0].end, *(one[1] == other for other in neighbours)))
            yield decoded.raw_span(cue.start, place := cue.end), id
