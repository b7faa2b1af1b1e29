"""Replacing words in a text that arrives in pieces, with the same result as in the whole text."""

import re
from collections.abc import Callable, Collection

# Each piece has all that waits searched again. So once this much waits, the rest is left to whoever has the whole text.
_MOST_WAITING = 2000

FindUnfinished = Callable[[str, int], int]


class Substitution:
    r"""`pattern.sub(replacement, text)`, for a text that is still being written.

    Args:
        pattern: What to replace.
        replacement: Gives the words for a match, or `None` if they depend on text that has not come yet.
        find_unfinished: Given the text so far and a place in it, it gives the first place from there at which more
            text could begin a match, or change one. If there is none, it gives the text's length.

    Example:
        >>> names = Substitution(re.compile(r"Person A\b"), lambda _: "Ann", unfinished_among(["Person A"]))
        >>> [names.add(piece) for piece in ("Ask Per", "son A", " now")]
        ['Ask ', '', 'Ann now']
    """

    def __init__(
        self,
        pattern: re.Pattern[str],
        replacement: Callable[[re.Match[str]], str | None],
        find_unfinished: FindUnfinished,
    ) -> None:
        self._pattern = pattern
        self._replacement = replacement
        self._find_unfinished = find_unfinished
        self._text = ""
        self._done = 0

    def add(self, piece: str) -> str:
        """Take the next piece, and return what now follows for sure in the result."""
        if not piece or len(self._text) - self._done > _MOST_WAITING:
            return ""
        self._text += piece
        sure = []
        unfinished = self._find_unfinished(self._text, self._done)
        for match in self._pattern.finditer(self._text, self._done):
            if match.start() >= unfinished:
                break
            sure.append(self._unchanged_up_to(match.start()))
            words = self._replacement(match)
            if words is None:
                return "".join(sure)
            sure.append(words)
            self._done = match.end()
            if unfinished < self._done:
                unfinished = self._find_unfinished(self._text, self._done)
        sure.append(self._unchanged_up_to(unfinished))
        return "".join(sure)

    def _unchanged_up_to(self, end: int) -> str:
        stretch = self._text[self._done : end]
        self._done = end
        return stretch


def unfinished_by(pattern: re.Pattern[str]) -> FindUnfinished:
    """Return a `find_unfinished` that looks for a pattern, which must reach to the end of the text."""

    def find(text: str, start: int) -> int:
        match = pattern.search(text, start)
        return match.start() if match else len(text)

    return find


def unfinished_among(words: Collection[str]) -> FindUnfinished:
    """Return a `find_unfinished` that looks for one of these words at the end of the text, or for its beginning."""
    beginnings = beginnings_of(words)
    longest = max(map(len, words), default=0)

    def find(text: str, start: int) -> int:
        places = range(max(start, len(text) - longest), len(text))
        return next((place for place in places if text[place:] in beginnings), len(text))

    return find


def beginnings_of(words: Collection[str]) -> set[str]:
    """Return all that these words begin with, themselves included.

    Example:
        >>> sorted(beginnings_of(["Ann", "Al"]))
        ['A', 'Al', 'An', 'Ann']
    """
    return {word[:length] for word in words for length in range(1, len(word) + 1)}
