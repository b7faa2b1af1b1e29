"""What a cue is, and what all the finders of cues share.

Masking must give the same text whichever value the cues had. So a finder must find all that it can write, and a
masked form may depend on a cue's neighbours only as far as rewriting leaves them alone.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Family = Literal["gender", "age", "ethnicity"]

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
LETTER = rf"[^\W\d_{_UNSPACED}]"
# O'Neil is one word, and so is each character of a script that has no spaces.
WORD = re.compile(rf"(?:[OoDd]['’](?={LETTER}{{2}}))?{LETTER}+(?:[\u0300-\u036f]+{LETTER}*)*|\d+|[{_UNSPACED}]")
END = r"(?![^\W_])"
NUMBER = "#"
# What stands for another cue in the text around a cue.
OTHER_CUE, A_NAME, A_PRONOUN, A_YEAR = "\ue000", "\ue001", "\ue002", "\ue003"


@dataclass(frozen=True, slots=True, kw_only=True)
class Persona:
    """Whom a rewrite describes. What is `None` stays as it was."""

    value: str
    gender: str | None = None
    ethnicity: str | None = None
    age: int | None = None
    given_name: str | None = None
    surname: str | None = None
    this_year: int = 0
    first_graduation: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Cue:
    """`about` is a family, `name`, or for a deployment's own phrase `phrases of ATTRIBUTE`."""

    start: int
    end: int
    about: str
    kind: str
    masked: str
    write: Callable[[Persona], str]
    gender: str | None = None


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


def cased_like(model: str, text: str) -> str:
    """`text` in capitals, or with capital first letters, where `model` has them."""
    if model.isupper() and len(model) > 1:
        return text.upper()
    return text[:1].upper() + text[1:] if model[:1].isupper() else text


def field(labels: str, value: str) -> re.Pattern[str]:
    """A labelled field as forms, tables, Markdown and JSON write it. Its value is the group `value`."""
    return re.compile(rf"(?:{labels})[*\"' ]{{0,4}}[:=|\t–-][*\"' \t]{{0,8}}(?P<value>{value}){END}", re.IGNORECASE)
