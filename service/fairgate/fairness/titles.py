"""Matching a title as a model writes it to a title as a catalogue spells it."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

_ARTICLES = "the|a|an|les|la|le|l'|il|el|los|las|der|die|das"
_YEAR = re.compile(r"\s*[(\[]((?:18|19|20)\d\d)[)\]]")
# Words in brackets, such as another name or a series. A part, a volume, a season or a number belongs to the title.
_ASIDE = re.compile(r"\s+[(\[](?!part\b|vol\b|volume\b|season\b|\d)(?:a\.k\.a\.? )?([^()\[\]]+)[)\]]", re.IGNORECASE)
_TRAILING_ARTICLE = re.compile(rf"^(.+?), ({_ARTICLES})(:.*)?$", re.IGNORECASE)
_LEADING_ARTICLE = re.compile(r"^(?:the|an?) (?=\S)")
# A subtitle may start as a sequel's does (`Part 2`), or as one that only describes the work (`A Memoir`).
_SEQUEL = re.compile(r"\s*(?:part|episode|chapter|vol(?:ume)?|season|book|\d)", re.IGNORECASE)
_DESCRIBES = re.compile(r"\s*(?:an?|how|why|what) ", re.IGNORECASE)
_ACCENT_OR_APOSTROPHE = re.compile("[\u0300-\u036f'’]")
_ROMAN_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DIGITS = {word: str(number) for number, word in enumerate(_ROMAN_NUMERALS, start=1)}
_DIGITS |= {word: str(number) for number, word in enumerate(_NUMBER_WORDS, start=1)}


class _Parsed(NamedTuple):
    """The parts of a title. All but `subtitle` and `year` are in the form that `_key` gives."""

    key: str
    aliases: tuple[str, ...]
    before_colon: str | None
    subtitle: str
    year: int | None
    # The asides, such as a series, by which namesakes differ.
    series: str


def natural_title(title: str) -> str:
    """Return a catalogue's title as people write it: with its article first, and no year or aside.

    Example:
        >>> natural_title("Matrix, The (1999)")
        'The Matrix'
    """
    name = _ASIDE.sub("", _YEAR.sub("", title)).strip()
    return _front_article(name) or title


def _front_article(name: str) -> str:
    """Move a trailing article to the front: `Matrix, The: Reloaded` becomes `The Matrix: Reloaded`."""
    match = _TRAILING_ARTICLE.match(name)
    if match is None:
        return name
    main, article, subtitle = match.groups(default="")
    space = "" if article.endswith("'") else " "
    return f"{article}{space}{main}{subtitle}"


def _key(name: str) -> str:
    """Return the form that the spellings of one name share: `The Godfather, Part II` becomes `godfather2`."""
    text = unicodedata.normalize("NFKD", _front_article(name.strip())).casefold().replace("&", " and ")
    bare = _LEADING_ARTICLE.sub("", _ACCENT_OR_APOSTROPHE.sub("", text))
    words = re.findall(r"[^\W_]+", bare)
    key = "".join(_DIGITS.get(word, word) for word in words if word != "part")
    # A title may be all punctuation.
    return key or text


def _parse(title: str) -> _Parsed:
    years = _YEAR.findall(title)
    name = _YEAR.sub("", title)
    aliases = tuple(_key(aside) for aside in _ASIDE.findall(name))
    main = _ASIDE.sub("", name)
    before_colon, colon, subtitle = main.partition(":")
    return _Parsed(
        key=_key(main),
        aliases=aliases,
        before_colon=_key(before_colon) if colon else None,
        subtitle=subtitle,
        year=int(years[-1]) if years else None,
        series="".join(aliases),
    )


class _Entry(NamedTuple):
    """An item under one of its keys. Its `standing` says what kind of key that is, and a lower one fits better."""

    id: str
    title: str
    year: int | None
    standing: int
    series: str


# The key is the item's title.
_MAIN = 0
# The key is another name for it.
_ALIAS = 1
# The key is its title without a subtitle that can be dropped.
_SHORTENED = 2
# The key is its title without a subtitle that may name a sequel, so it fits only with the item's year.
_NEEDS_YEAR = 3


class TitleIndex:
    """Finds ids by title. A sequel's number, a plural or a remake's year is never overlooked.

    Args:
        titles: The id and the title of each item.
        shown: Whether the model was shown these titles. If so, one without its subtitle can mean little else.

    Example:
        >>> index = TitleIndex([("m1", "Godfather, The (1972)"), ("m2", "Godfather: Part II, The (1974)")])
        >>> index.find("The Godfather 2")
        ['m2']
        >>> index.find("The Godfather 3")
        []
    """

    def __init__(self, titles: Iterable[tuple[str, str]] = (), shown: bool = False) -> None:
        self._shown = shown
        self._entries: dict[str, dict[str, _Entry]] = {}
        # A copy shares each key's entries until it changes them.
        self._unshared: set[str] = set()
        for id, title in titles:
            self.add(id, title)

    def copy(self) -> "TitleIndex":
        """Return a copy that shares its entries with this index. Only the copy may change afterwards."""
        twin = TitleIndex(shown=self._shown)
        twin._entries = self._entries.copy()
        return twin

    def add(self, id: str, title: str) -> None:
        """Make an item findable by its title."""
        for key, entry in self._keyed(id, title):
            self._entries_to_change(key).setdefault(id, entry)

    def discard(self, id: str, title: str) -> None:
        """Remove an item, given the title that it was added with."""
        for key, _ in self._keyed(id, title):
            self._entries_to_change(key).pop(id, None)

    def _entries_to_change(self, key: str) -> dict[str, _Entry]:
        """Return the entries under a key, copied first if another index may share them."""
        if key in self._entries and key not in self._unshared:
            self._entries[key] = self._entries[key].copy()
            self._unshared.add(key)
        return self._entries.setdefault(key, {})

    def _keyed(self, id: str, title: str) -> Iterator[tuple[str, _Entry]]:
        """Yield each key that an item is found by, with its entry there."""
        parsed = _parse(title)
        keys = [(parsed.key, _MAIN)]
        keys += [(alias, _ALIAS) for alias in parsed.aliases]
        if parsed.before_colon:
            can_be_dropped = (self._shown and not _SEQUEL.match(parsed.subtitle)) or _DESCRIBES.match(parsed.subtitle)
            keys.append((parsed.before_colon, _SHORTENED if can_be_dropped else _NEEDS_YEAR))
        for key, standing in keys:
            if key:
                yield key, _Entry(id, title, parsed.year, standing, parsed.series)

    def find(self, text: str, excluded: Container[str] = ()) -> list[str]:
        """Return the ids that fit a title best. If there are several, they fit equally, and the oldest comes first.

        Args:
            text: The title as the model wrote it.
            excluded: The ids that may not be recommended.
        """
        parsed = _parse(text)
        if parsed.key in self._entries or not parsed.before_colon:
            return self._choose(parsed.key, text, parsed, excluded)
        return self._choose(parsed.before_colon, text, parsed, excluded, has_own_subtitle=True)

    def find_misspelt(self, text: str, excluded: Container[str] = ()) -> list[str]:
        """Return the ids for a title that `find` does not know, allowing a slip for every ten letters, and two at most.

        This scans every title, so keep it off the event loop.

        Example:
            >>> TitleIndex([("m1", "Shawshank Redemption, The (1994)")]).find_misspelt("The Shawshank Redemtion")
            ['m1']
        """
        parsed = _parse(text)
        slips = min(2, len(parsed.key) // 10)
        if not slips or parsed.key in self._entries:
            return []
        for key, _, _ in process.extract(parsed.key, list(self._entries), scorer=OSA.distance, score_cutoff=slips):
            # Another ending or another number is no slip: it makes a plural or a sequel.
            extends = key.startswith(parsed.key) or parsed.key.startswith(key)
            if not extends and re.findall(r"\d+", key) == re.findall(r"\d+", parsed.key):
                return self._choose(key, text, parsed, excluded)
        return []

    def _choose(
        self, key: str, text: str, parsed: _Parsed, excluded: Container[str], has_own_subtitle: bool = False
    ) -> list[str]:
        """Return the ids under a key that fit `text` best. `_fits` explains `has_own_subtitle`."""

        def rank(entry: _Entry) -> tuple[bool, bool, float, int]:
            is_spelt_differently = entry.title != text
            is_of_another_series = bool(parsed.series) and entry.series != parsed.series
            return is_spelt_differently, is_of_another_series, _years_apart(parsed.year, entry.year), entry.standing

        fitting = [entry for entry in self._entries.get(key, {}).values() if _fits(entry, parsed, has_own_subtitle)]
        if not fitting:
            return []
        best_rank = min(map(rank, fitting))
        tied = sorted((entry for entry in fitting if rank(entry) == best_rank), key=lambda entry: entry.year or 0)
        # Without a year, a title means the original, even if that may not be recommended.
        original_year = tied[0].year
        if all(entry.id in excluded for entry in tied if entry.year == original_year):
            return []
        return list(dict.fromkeys(entry.id for entry in tied if entry.id not in excluded))


def _years_apart(written_year: int | None, entry_year: int | None) -> float:
    """Return how far an entry's year lies from the one that the model wrote, or 0 if it wrote none."""
    if not written_year:
        return 0
    if not entry_year:
        # An undated namesake comes after the exact year, and before one that is a year off.
        return 0.5
    return abs(written_year - entry_year)


def _fits(entry: _Entry, parsed: _Parsed, has_own_subtitle: bool) -> bool:
    """Return whether an entry may be what a title means.

    Args:
        entry: An entry that was found under the title's key.
        parsed: The title as the model wrote it.
        has_own_subtitle: Whether the entry was found only by dropping a subtitle that the model wrote.
    """
    has_same_year = parsed.year is not None and parsed.year == entry.year
    if has_own_subtitle:
        subtitle_names_no_sequel = has_same_year or _DESCRIBES.match(parsed.subtitle)
        if entry.standing != _MAIN or not subtitle_names_no_sequel:
            return False
    if entry.standing == _NEEDS_YEAR:
        return has_same_year
    # These are different numbered volumes.
    if entry.series != parsed.series and entry.series[-1:].isdigit() and parsed.series[-1:].isdigit():
        return False
    # Sources often disagree by a year about a release.
    return parsed.year is None or entry.year is None or abs(parsed.year - entry.year) <= 1
