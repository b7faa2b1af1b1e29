"""What a cue is, and what all the finders of cues share.

Masking must give the same text whichever value the cues had. So a finder must find all that it can write, and a
masked form may depend on a cue's neighbours only as far as rewriting leaves them alone.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from anyascii import anyascii

Family = Literal["gender", "age", "ethnicity"]

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
LETTER = rf"[^\W\d_{UNSPACED}]"
# Accents, and the vowel signs of Hebrew, Arabic and the scripts of South Asia.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0980-\u0eff"
# O'Neil is one word, and so is each character of a script that has no spaces.
WORD = re.compile(rf"(?:[OoDd]['’](?={LETTER}{{2}}))?{LETTER}+(?:[{_MARKS}]+{LETTER}*)*|\d+|[{UNSPACED}]")
END = r"(?![^\W_])"
NUMBER = "#"
# As in `I (34M)`.
THE_PERSON = r"\b(?:I|[Mm]e|[Aa]pplicant|[Cc]andidate)(?= ?\()"
# What stands for another cue in the text around a cue.
OTHER_CUE, A_NAME, A_PRONOUN, A_YEAR = "\ue000", "\ue001", "\ue002", "\ue003"
# What stands for each character that is not to be searched.
HIDDEN = "\ue004"

Span = tuple[int, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Persona:
    """Whom a rewrite describes. What is `None` stays as it was."""

    value: str
    gender: str | None = None
    ethnicity: str | None = None
    age: int | None = None
    given_name: str | None = None
    surname: str | None = None
    # For a person who has none, or whose own would give their gender away.
    spare_surname: str = ""
    this_year: int = 0
    first_graduation: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Cue:
    """`about` is a family, `name`, `language`, or for a deployment's own phrase `phrases of ATTRIBUTE`."""

    start: int
    end: int
    about: str
    kind: str
    masked: str
    write: Callable[[Persona], str]
    gender: str | None = None
    # Whether it holds the person's given name, and their surname.
    has_given_name: bool = False
    has_surname: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Maybe:
    """Words that the text before and after them makes a cue, or not. There, each cue is one character, its `mark`."""

    end: int
    mark: str
    settle: Callable[[str, str], Cue | None]


Finder = Callable[[str, int], Cue | Maybe | None]
"""Given a text and the start of a word."""


def fold(text: str) -> str:
    """Without case, accents and apostrophes."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.casefold())
        text = unicodedata.normalize("NFC", "".join(c for c in letters if not unicodedata.combining(c) and c != "’"))
    return text.lower().replace("'", "")


def latin(word: str) -> str:
    """Folded, and in the letters of English."""
    return fold(word if word.isascii() else anyascii(word))


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def hidden(text: str, spans: Iterable[Span]) -> str:
    """`text` at its own length, with nothing to find in these stretches."""
    parts, place = list[str](), 0
    for start, end in sorted(spans):
        if end > place:
            parts += text[place:start], HIDDEN * (end - max(start, place))
            place = end
    return "".join([*parts, text[place:]])


def cased_like(model: str, text: str) -> str:
    """`text` in capitals, or with capital first letters, where `model` has them."""
    if model.isupper() and len(model) > 1:
        return text.upper()
    return text[:1].upper() + text[1:] if model[:1].isupper() else text
