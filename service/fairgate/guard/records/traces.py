"""Recognising a person's name and words in any text, by hashes of runs of words.

An erasure keeps these in the place of the texts, to catch records that arrive after it.
"""

import html
import re
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize
from zlib import crc32

import numpy as np
from msgspec import Struct

from fairgate.fairness.cues.cue import UNSPACED

# The number of words in a run.
RUN = 6
# So many runs are a quotation from a text of any length. In a row, they are 25 words.
_RUNS_OF_A_QUOTATION = 20
# So many may be one. In a row, they are 8 words.
_RUNS_OF_A_LIKENESS = 3
_NEARLY_ALL = 0.9
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_ESCAPED_LETTER = re.compile(r"(?<!\\)\\+u([0-9a-fA-F]{4})")
_ESCAPED_SPACE = re.compile(r"(?<!\\)\\+[nrt]")
# `html.unescape` raises for a number of thousands of digits.
_OVERLONG_ENTITY = re.compile(r"&#(?=[0-9]{10})")
_MULTIPLIER = 0x9E3779B97F4A7C15

Phrase = tuple[int, int]
"""The number of some words, and their hash."""


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield key
            yield from _texts_in(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts_in(inner)
    elif value is not None:
        yield str(value)


class Words:
    """The words of a text, or of all texts in some JSON. Case, layout, punctuation and escapes play no part.

    Example:
        >>> Words({"cv": "Ann\\\\nLEE."}).words
        ['cv', 'ann', 'lee']
    """

    def __init__(self, value: Any) -> None:
        text = "\n".join(_texts_in(value))
        text = _ESCAPED_LETTER.sub(lambda escape: chr(int(escape[1], 16)), text)
        text = _ESCAPED_SPACE.sub(" ", text)
        text = html.unescape(_OVERLONG_ENTITY.sub(" ", text))
        self.words: list[str] = _WORD.findall(normalize("NFKC", text).casefold())
        self._codes = np.array([crc32(word.encode()) for word in self.words], np.uint64)
        self._runs_by_length: dict[int, frozenset[int]] = {}

    def runs(self, length: int = RUN) -> frozenset[int]:
        """Return a hash of each run of so many words. They are stored for a day, so they must keep their values."""
        if len(self.words) < length:
            return frozenset()
        if length not in self._runs_by_length:
            weights = np.array([pow(_MULTIPLIER, place + 1, 2**64) for place in range(length)], np.uint64)
            self._runs_by_length[length] = frozenset(np.convolve(self._codes, weights, "valid").tolist())
        return self._runs_by_length[length]

    def as_phrase(self) -> Phrase:
        """Return all these words as one phrase."""
        (run,) = self.runs(len(self.words))
        return len(self.words), run

    def has_phrase(self, phrase: Phrase) -> bool:
        length, run = phrase
        return run in self.runs(length)


NO_WORDS = Words("")


class Traces(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What a person is recognised by. It is a stored format.

    Attributes:
        names: The forms of their name.
        phrases: Their addresses and their shortest texts, each of which counts only as a whole.
        texts: The runs of each of their longer texts.
        common: Those of the runs that others in their pools have too, such as the headings of a form.

    From the weakest sign to the strongest:

        may_be_in      `are_in`, or 8 words of a text
        are_in         the name or a phrase, or else half of a text or 25 words of it
        are_copied_in  nine tenths of a text, or 25 words of it

    Example:
        traces = Traces(names=frozenset([Words("Ann Lee").as_phrase()]))
        assert traces.are_in(Words("I liked ANN LEE."))
    """

    names: frozenset[Phrase] = frozenset()
    phrases: frozenset[Phrase] = frozenset()
    texts: frozenset[frozenset[int]] = frozenset()
    common: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.names or self.phrases or self.texts)

    def __or__(self, other: "Traces") -> "Traces":
        return Traces(
            names=self.names | other.names,
            phrases=self.phrases | other.phrases,
            texts=self.texts | other.texts,
            common=self.common | other.common,
        )

    def are_in(self, words: Words, others: Words = NO_WORDS) -> bool:
        """Return whether these words name or quote the person. What `others` have too does not count."""
        return self.are_named_in(words, others) or self.are_quoted_in(words, others)

    def are_named_in(self, words: Words, others: Words = NO_WORDS) -> bool:
        """Return whether these words hold their name, or one of the phrases."""
        if any(map(words.has_phrase, self.names)) and not any(map(others.has_phrase, self.names)):
            return True
        return any(words.has_phrase(phrase) and not others.has_phrase(phrase) for phrase in self.phrases)

    def are_quoted_in(self, words: Words, others: Words = NO_WORDS) -> bool:
        """Return whether these words hold half of one of the texts, or a long stretch of it."""
        for runs in self._telling_runs(others):
            if runs and len(runs & words.runs()) >= min(len(runs) / 2, _RUNS_OF_A_QUOTATION):
                return True
        return False

    def are_copied_in(self, words: Words) -> bool:
        """Return whether these words hold nearly all of one of the texts, or a long stretch that is not common."""
        for runs in self.texts:
            shared = runs & words.runs()
            if len(shared) >= _NEARLY_ALL * len(runs) or len(shared - self.common) >= _RUNS_OF_A_QUOTATION:
                return True
        return False

    def may_be_in(self, words: Words, others: Words = NO_WORDS) -> bool:
        """Return whether these words name or quote the person, or at least share a sentence with a text of theirs."""
        if self.are_in(words, others):
            return True
        return any(len(runs & words.runs()) >= _RUNS_OF_A_LIKENESS for runs in self._telling_runs(others))

    def _telling_runs(self, others: Words) -> Iterator[frozenset[int]]:
        return (runs - self.common - others.runs() for runs in self.texts)
