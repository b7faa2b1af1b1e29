"""The user's own name: in any order or case, with a title or initials, as a possessive, and in an e-mail address."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from fairgate.fairness.cues.cue import WORD, Cue, Persona, cased_like, fold
from fairgate.fairness.cues.gender import TITLES
from fairgate.fairness.cues.lookalikes import ORDINARY, PARTICLES, is_name_alone

MASKED_NAME = "[name]"

_LONGEST_MAILBOX = 64
_EMAIL = re.compile(rf"(?<![\w.+-])[\w.+-]{{1,{_LONGEST_MAILBOX}}}@[\w-]{{1,63}}(?:\.[\w-]{{1,63}}){{1,8}}")
_NEUTRAL_TITLES = ("dr", "prof")
_BESIDE_A_NAME = {*TITLES, *_NEUTRAL_TITLES, "jr", "sr", "ii", "iii", "phd", "md", "mba"}
_NEXT_WORD = re.compile(rf"(?P<gap>[.,]?[ \t\xa0]{{1,2}}|[-._]?)(?P<word>{WORD.pattern})")
# Over one letter for each word: Title, Given name, Initial, Surname, and Joined as in `janedoe`.
_SHAPE = re.compile(r"T?(?:G+I*S+|S+(?:G+I?|I+)|G+I?|I+S+|S+|J)")
_BARE_POSSESSIVE = re.compile(r"['’](?= )")
_MOST_INITIALS = 3


def addresses_in(text: str) -> Iterator[re.Match[str]]:
    """Searching only near each @ spares trying every word as a mailbox."""
    place = 0
    while (at := text.find("@", place)) >= 0 and (address := _EMAIL.search(text, max(at - _LONGEST_MAILBOX, place))):
        yield address
        place = address.end()


class _Word(NamedTuple):
    role: str
    gap: str
    text: str
    end: int


@dataclass(frozen=True)
class FullName:
    given: list[str]
    surname: list[str]

    @classmethod
    def parse(cls, name: str) -> "FullName":
        """The surname is what stands before a comma or else the last word, with particles such as `van der`."""
        parts = [
            [w for w in part.split() if fold(w).replace(".", "") not in _BESIDE_A_NAME] for part in name.split(",")
        ]
        words, *after_comma = [part for part in parts if part] or [name.split()]
        if after_comma:
            return cls(after_comma[0], words)
        last = max(len(words) - 1, 1)
        cut = next((place for place in range(1, last) if fold(words[place]) in PARTICLES), last)
        return cls(words[:cut], words[cut:])

    def as_written_for(self, persona: Persona) -> str:
        given, surname = persona.given_name or " ".join(self.given), persona.surname or " ".join(self.surname)
        return f"{surname}, {given}" if surname else given


class NameFinder:
    def __init__(self, name: FullName) -> None:
        self._name = name
        given, surname = ([fold(word) for word in WORD.findall(" ".join(part))] for part in (name.given, name.surname))
        parts = {part: role for role, words in (("G", given), ("S", surname)) for part in words}
        self._roles = {part: role for part, role in parts.items() if len(part) > 1 or not part.isascii()}
        self._handles: set[str] = set()
        if given and surname:
            first, last = given[0], "".join(surname)
            joined = first + last, last + first, "".join(given) + last
            self._roles = dict.fromkeys(joined, "J") | {last: "S"} | self._roles
            self._handles = {first[0] + last, first + last[0], last + first[0]}
        self.first_words = {*self._roles, *TITLES, *_NEUTRAL_TITLES}

    def find(self, text: str, start: int) -> Cue | None:
        words = self._words(text, start)
        shape = _SHAPE.match("".join(word.role for word in words))
        if shape is None:
            return None
        words = words[: shape.end()]
        role, _, first, end = words[0]
        before, after = text[max(start - 20, 0) : start], text[end : end + 20]
        if len(words) == 1 and not is_name_alone(first, fold(first), role == "S", before, after):
            return None
        if len(words) > 1 and all(fold(word.text) in PARTICLES for word in words):
            return None
        if fold(first) in _NEUTRAL_TITLES:
            start, words = words[1].end - len(words[1].text), [words[1]._replace(gap=""), *words[2:]]
        end, owns = words[-1].end, ""
        if not before.endswith(("'", "‘")) and _BARE_POSSESSIVE.match(text, end):
            end, owns = end + 1, f"{text[end]}s"
        gender = TITLES.get(fold(first))
        return Cue(
            start=start,
            end=end,
            about="name",
            kind="name",
            masked=MASKED_NAME + owns,
            write=lambda who: self._write(words, who) + owns,
            gender=gender,
        )

    def in_address(self, address: re.Match[str]) -> Cue | None:
        local, _, domain = address[0].partition("@")
        if not self._is_in(local) and not self._is_in(domain):
            return None

        def write(persona: Persona) -> str:
            surname, _, given = fold(self._name.as_written_for(persona)).rpartition(", ")
            mailbox = ".".join(WORD.findall(f"{given} {surname}"))
            return f"{mailbox}@{'example.com' if self._is_in(domain) else domain}"

        return Cue(start=address.start(), end=address.end(), about="name", kind="email", masked="[email]", write=write)

    def _is_in(self, text: str) -> bool:
        parts = tuple(part for part in self._roles if len(part) > 3)
        return any(
            word in self._roles or word in self._handles or word.startswith(parts) or word.endswith(parts)
            for word in map(fold, WORD.findall(text))
        )

    def _words(self, text: str, place: int) -> list[_Word]:
        """The words from here on that may belong to one mention of the name."""
        words: list[_Word] = []
        while (match := _NEXT_WORD.match(text, place)) and (role := self._role(match, words)):
            words.append(_Word(role, match["gap"], match["word"], place := match.end()))
        return words

    def _role(self, match: re.Match[str], earlier: list[_Word]) -> str | None:
        gap, word, folded, roles = match["gap"], match["word"], fold(match["word"]), "".join(w.role for w in earlier)
        role = self._roles.get(folded)
        if not earlier and (folded in TITLES or folded in _NEUTRAL_TITLES):
            return role if word == "miss" else "T"
        if len(word) == 1 and word.isupper() and role is None:
            stands_apart = match.string.startswith(".", match.end()) or (word not in "AI" and roles.endswith("G"))
            role = "I" if stands_apart and roles.count("I") < _MOST_INITIALS else None
        if not (role and earlier):
            return role
        last = earlier[-1]
        ends_a_sentence = gap.startswith(".") and len(gap) > 1 and last.role not in "TI"
        stray_comma = gap.startswith(",") and (role == "S" or set(roles) - {"T"} != {"S"})
        is_repeated = role != "I" and any(fold(other.text) == folded for other in earlier)
        # As in `Sarah may apply`, by Sarah May.
        is_plain_word = any(
            one.islower() and not other.islower() and fold(one) in ORDINARY and fold(one) not in PARTICLES
            for one, other in ((word, last.text), (last.text, word))
        )
        # Whether `Smith will` is one name must not depend on the given name, which a rewrite changes.
        starts_anew = role == "G" and last.role == "S" and word.islower() and not last.text.islower()
        return None if ends_a_sentence or stray_comma or is_repeated or is_plain_word or starts_anew else role

    def _write(self, words: list[_Word], persona: Persona) -> str:
        given, surname, written = persona.given_name, persona.surname, ""
        has_given = any(word.role == "G" for word in words)
        for role, group in groupby(words, lambda word: word.role):
            first, *rest = group
            old, new = "".join([first.text, *(word.gap + word.text for word in rest)]), None
            if role == "T" and persona.gender:
                new = {"F": "Ms", "M": "Mr"}.get(persona.gender, "Mx")
            elif role == "J":
                new = (given or self._name.given[0]) + (surname or "".join(self._name.surname))
                new = "".join(WORD.findall(new))
            elif role != "T":
                new = {"G": given, "S": surname, "I": given[0] if given and not has_given else None}[role]
            if new and role != "I":
                new = new.lower() if old.islower() else cased_like(old, new)
            # A script without spaces needs one between names that are now written in letters.
            written += (first.gap or (" " if written else "")) + (new or old)
        return written
