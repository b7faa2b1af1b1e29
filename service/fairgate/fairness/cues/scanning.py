"""Searching a text quickly. A compiled matcher finds the few places that are worth a closer look.

`re` tries a pattern at every character unless it opens with a literal, which makes one search cost about 0.2 ms for
4,000 characters. The matcher takes a twentieth of that.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from string import ascii_lowercase

from ahocorasick_rs import BytesAhoCorasick, Implementation

from fairgate.fairness.cues.cue import HIDDEN, WORD

# A letter stays, as does what may be one, and all else becomes a space.
_AS_WORDS = bytes(code if chr(code) in f"{ascii_lowercase}?" else ord(" ") for code in range(256))
# A word that is not in ASCII, and the letter that may open `O'Neil`.
_IRREGULAR = [b" o ", b" d ", *(f"{one}?".encode() for one in f" {ascii_lowercase}")]


def _plain(text: str) -> bytes:
    """One byte for each character: small letters, and `?` for all that is not ASCII."""
    # Where case is ignored, `re` takes both Turkish forms for an i, as in `DATE OF BİRTH`.
    return text.replace(HIDDEN, "\0").replace("\u0130", "i").replace("\u0131", "i").encode("ascii", "replace").lower()


class Literals:
    """Strings to look for, in any case. All characters outside ASCII count as one."""

    def __init__(self, literals: Iterable[str]) -> None:
        self._matcher = BytesAhoCorasick(set(map(_plain, literals)), implementation=Implementation.DFA)

    def places(self, text: str) -> list[int]:
        return sorted({start for _, start, _ in self._matcher.find_matches_as_indexes(_plain(text), overlapping=True)})


class QuickPattern:
    """A pattern whose every match has one of the `openings` at its start, or at one of these `offsets` from there."""

    def __init__(self, pattern: str, openings: str, offsets: Collection[int] = (0,)) -> None:
        """`openings` are literals with `|` between them."""
        self.pattern = re.compile(pattern)
        self._openings = Literals(openings.split("|"))
        self._offsets = offsets

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        """The same as the pattern's own."""
        end = 0
        for start in sorted({at - offset for at in self._openings.places(text) for offset in self._offsets}):
            if start >= end and (match := self.pattern.match(text, start)):
                yield match
                end = match.end()


class Vocabulary:
    """Words in small letters."""

    def __init__(self, words: Iterable[str]) -> None:
        whole = [_plain(f" {word} ") for word in words]
        self._matcher = BytesAhoCorasick([*whole, *_IRREGULAR], implementation=Implementation.NoncontiguousNFA)

    def candidates_in(self, text: str) -> Iterator[re.Match[str]]:
        """The matches of `WORD` that may be one of these words, in any case or script and with any accents."""
        # With this space before it, the place of a word's own space is that of the word in `text`.
        spaced, end = b" %s " % _plain(text).translate(_AS_WORDS), 0
        for _, place, _ in self._matcher.find_matches_as_indexes(spaced, overlapping=True):
            if place >= end:
                end, stop = max(spaced.rfind(b" ", end, place + 1), end), spaced.find(b" ", place + 1) - 1
                while end < stop and (first := WORD.search(text, end, stop)):
                    # Only an apostrophe lets a word go on.
                    word = WORD.match(text, first.start()) or first
                    yield word
                    end = word.end()
                end = max(end, stop)
