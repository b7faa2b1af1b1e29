"""A person's name in its parts, and the spellings that a text may have of them."""

import re
from dataclasses import dataclass
from functools import lru_cache

import nameparser

from fairgate.fairness.cues.cue import UNSPACED, WORD, Persona, latin, words
from fairgate.fairness.cues.tables import GIVEN_NAMES, SURNAMES

# Common where the surname is written first: in Vietnam, China and Korea.
_WRITTEN_FIRST = words(
    """
    nguyen tran le pham hoang huynh phan vu vo dang bui do ho ngo duong ly
    wang li zhang liu chen yang huang zhao wu zhou xu sun zhu hu guo lin gao luo zheng liang xie tang
    kim park choi jung kang cho yoon jang lim
    """
)
# Slavic, Icelandic, Baltic, Greek and Sikh surnames differ between a sister and her brother.
_SHOWS_GENDER = re.compile(
    r"(?:[oe]va?|[sc]k(?:a|aya|i|y|ii|iy|yi)|ina|dottir|ien[e]|[ay]te|poulo[su]|\bkaur|\bdevi)\Z"
)
_UMLAUTS = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}


@dataclass(frozen=True)
class FullName:
    """`given` holds middle names and nicknames too. Either part may be unknown."""

    given: tuple[str, ...]
    surname: tuple[str, ...]

    def for_persona(self, persona: Persona) -> "FullName":
        """A surname that shows a gender, or may be the given name, is replaced on both sides of a pair."""
        is_telling = any(map(_may_show_gender, self.surname))
        surname = persona.surname or (persona.spare_surname if is_telling and persona.given_name else None)
        return FullName(
            (persona.given_name,) if persona.given_name else self.given,
            tuple(surname.split()) if surname else self.surname,
        )

    def __str__(self) -> str:
        """In the order that cannot be misread."""
        return ", ".join(" ".join(part) for part in (self.surname, self.given) if part)


@lru_cache(1000)
def parse_name(written: str) -> FullName:
    """Titles and credentials are left out."""
    if re.fullmatch(f"[{UNSPACED}]{{2,4}}", written := written.strip()):
        return FullName((written[1:],), (written[0],))
    parsed = nameparser.parse(written)
    given, surname = f"{parsed.given} {parsed.middle}".split(), parsed.family.split()
    if given and surname and not written.startswith(f"{parsed.family},") and _has_surname_first(given, surname):
        given, surname = [*given[1:], *surname], given[:1]
    nicknames = [parsed.nickname] if WORD.fullmatch(parsed.nickname) else []
    return FullName((*given, *nicknames), tuple(surname))


def ordered_like(written: str, name: str) -> str:
    """A rewrite gives `Lee, Ann`, which cannot be misread. But a caller who wrote `Ann Lee` expects that order."""
    surname, _, given = name.partition(", ")
    return name if "," in written or not given else f"{given} {surname}"


def _has_surname_first(given: list[str], surname: list[str]) -> bool:
    first, last = latin(given[0]), latin(surname[-1])
    if given[0].isupper() and len(first) > 2 and not surname[-1].isupper():
        return True
    if first in _WRITTEN_FIRST:
        return len(given) + len(surname) > 2 or not (
            last in _WRITTEN_FIRST or (last in SURNAMES and first in GIVEN_NAMES)
        )
    return first not in GIVEN_NAMES and last in GIVEN_NAMES and last not in SURNAMES


def _may_show_gender(word: str) -> bool:
    key = latin(word)
    is_latin = all(letter < "\u0250" or "\u1e00" <= letter <= "\u1eff" for letter in word)
    return not is_latin or bool(_SHOWS_GENDER.search(key)) or (GIVEN_NAMES.get(key, "-") != "-" and key not in SURNAMES)


def spellings(word: str) -> set[str]:
    """`Jürgen` is also `Juergen` and `Jurgen`, and the other way round."""
    expanded = latin(word.lower().translate(str.maketrans(_UMLAUTS)))
    return {latin(word), expanded, re.sub("([aou])e(?=..)", r"\1", expanded) if len(expanded) > 5 else expanded}
