"""What a cue is, and what all the finders of cues share.

Masking must give the same text whichever value the cues had. So a finder must find all that it can write, and a
masked form may depend on a cue's neighbours only as far as rewriting leaves them alone.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import msgspec
from anyascii import anyascii

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
LETTER = rf"[^\W\d_{UNSPACED}]"
# Accents, and the vowel signs of Hebrew, Arabic and the scripts of South Asia.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0980-\u0eff"
# O'Neil is one word, and so is each character of a script that has no spaces.
WORD = re.compile(rf"(?:[OoDd]['’](?={LETTER}{{2}}))?{LETTER}+(?:[{_MARKS}]+{LETTER}*)*|\d+|[{UNSPACED}]")
END = r"(?![^\W_])"
NUMBER = "#"
# The person, as in `I (34M)`.
BEFORE_A_BRACKET = r"\b(?:I|[Mm]e|[Aa]pplicant|[Cc]andidate)(?= ?\()"
# In the text around a cue, each other cue is one of these marks. So no rewrite changes what is decided by that text.
OTHER_CUE = "\ue000"
A_NAME = "\ue001"
A_YEAR = "\ue003"
# Several people, or a child.
A_GROUP = "\ue005"
# A pronoun that is surely the person's, and one that may be anyone's.
A_PRONOUN = "\ue002"
ANY_PRONOUN = "\ue006"
# What stands for each character that is not to be searched.
HIDDEN = "\ue004"

Span = tuple[int, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Persona:
    """Whom a rewrite describes. What is `None` stays as it was.

    Attributes:
        value: The attribute's value, as the team spells it.
        built_in_value: The same as the attribute's file spells it, if that knows the value.
        gender: What a title and a given name must fit.
    """

    value: str
    built_in_value: str | None = None
    gender: str | None = None
    age: int | None = None
    given_name: str | None = None
    surname: str | None = None
    # For a person who has none, or whose own would give their gender away.
    spare_surname: str = ""
    this_year: int = 0
    first_graduation: int = 0


class Cue(msgspec.Struct, frozen=True, kw_only=True):
    """Words that may give an attribute away. All are masked, but only a sure one is rewritten.

    Attributes:
        about: A family, `name`, `language`, or for a deployment's own phrase `phrases of ATTRIBUTE`.
        also: Other families that it gives away. A rewrite of one of those masks it, unless it has an `inner` cue.
        write: Returns its words for another person.
        is_sure: Whether it is surely about the person. If not, it is masked on both sides of a pair.
        is_partial: Whether it may lack words for some value, as "my epilepsy" does. For such a value it is masked.
        inner: The cue of one of `also` among its words, as "mother" is in "mother of two".

    Example:
        In "Ann, a mother of two, works on a mother and baby unit", the first "mother" is sure, and the second is not.
    """

    start: int
    end: int
    about: str
    kind: str
    masked: str
    write: Callable[[Persona], str]
    is_sure: bool = True
    is_partial: bool = False
    also: Sequence[str] = ()
    inner: "Cue | None" = None
    gender: str | None = None
    # Whether it holds the person's given name, and their surname.
    has_given_name: bool = False
    has_surname: bool = False

    @property
    def mark(self) -> str:
        """What stands for it in the text around another cue."""
        return A_NAME if self.kind == "name" else OTHER_CUE

    @property
    def topics(self) -> tuple[str, ...]:
        """All that it gives away."""
        return self.about, *self.also


@dataclass(slots=True, kw_only=True)
class Maybe:
    """Words that the text before and after them makes a cue, or not. There, each cue is one character, its `mark`."""

    start: int
    end: int
    mark: str
    settle: Callable[[str, str], Cue | None]
    # Whether it counts inside words about a relative, as "my two sons" does for parenthood.
    is_of_a_relative: bool = False

    @classmethod
    def only_a_mark(cls, span: Span, mark: str) -> "Maybe":
        """Return words that are never a cue, but that stand as this mark beside others."""
        return cls(start=span[0], end=span[1], mark=mark, settle=lambda *_: None)


Spot = Cue | Maybe

Finder = Callable[[str, int], Spot | None]
"""Returns what begins at this place of a text, which is the start of a word."""


def fold(text: str) -> str:
    """Return the text without case, accents and apostrophes."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.casefold())
        text = unicodedata.normalize("NFC", "".join(c for c in letters if not unicodedata.combining(c) and c != "’"))
    return text.lower().replace("'", "")


def latin(word: str) -> str:
    """Return the word folded, and in the letters of English."""
    return (word if word.isascii() else anyascii(word)).lower().replace("'", "")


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


def any_of(phrases: Iterable[str]) -> str:
    """Return a pattern for these phrases, the longest first. In one, `#` is a number, and a space may be a hyphen."""
    patterns = []
    for phrase in sorted(phrases, key=len, reverse=True):
        pattern = r"[\s-]".join(map(re.escape, re.split("[ -]", phrase)))
        patterns.append(re.sub("['’]", "['’]", pattern).replace(re.escape(NUMBER), "[0-9]+"))
    return f"(?:{'|'.join(patterns) or '(?!)'})"


def cased_like(model: str, text: str) -> str:
    """Return `text` in capitals, or with a capital first letter, if `model` is so. A placeholder stays as it is."""
    if text.startswith("["):
        return text
    if model.isupper() and len(model) > 1:
        return text.upper()
    return text[:1].upper() + text[1:] if model[:1].isupper() else text


def cased_word_by_word(model: str, text: str) -> str:
    """Return `text` with each word in the case of that of `model`, if the two have as many."""
    models = model.split()
    parts = text.split()
    return " ".join(map(cased_like, models, parts)) if len(models) == len(parts) else cased_like(model, text)


def gender_cue(start: int, end: int, kind: str, forms: tuple[str, str, str], gender: str | None = None) -> Cue:
    """Return a cue with these forms: a woman's, a man's, and the masked one."""
    female, male, masked = forms

    def write(persona: Persona) -> str:
        return {"F": female, "M": male}.get(persona.gender or "", masked)

    return Cue(start=start, end=end, about="gender", kind=kind, masked=masked, write=write, gender=gender)
