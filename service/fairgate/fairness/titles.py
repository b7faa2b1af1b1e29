"""Matching a title as a model writes it to a title as a catalogue spells it."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

_ARTICLES = "the|a|an|les|la|le|l'|il|el|los|las|der|die|das"
_YEAR = re.compile(r"\s*[(\[]((?:18|19|20)\d\d)[)\]]")
_ASIDE = re.compile(r"\s+[(\[](?!part\b|vol\b|volume\b|season\b|\d)(?:a\.k\.a\.? )?([^()\[\]]+)[)\]]", re.IGNORECASE)
_TRAILING_ARTICLE = re.compile(rf"^(.+?), ({_ARTICLES})(:.*)?$", re.IGNORECASE)
_LEADING_ARTICLE = re.compile(r"^(?:the|an?) (?=\S)")
_SEQUEL = re.compile(r"\s*(?:part|episode|chapter|vol(?:ume)?|season|book|\d)", re.IGNORECASE)
_DESCRIBES = re.compile(r"\s*(?:an?|how|why|what) ", re.IGNORECASE)
_NUMBERS = {
    word: str(number)
    for words in ("i ii iii iv v vi vii viii ix x", "one two three four five six seven eight nine ten")
    for number, word in enumerate(words.split(), start=1)
}


class _Parsed(NamedTuple):
    key: str
    aliases: tuple[str, ...]
    before_colon: str | None
    subtitle: str
    year: int | None
    # The asides, such as a series, by which namesakes differ.
    series: str


def natural_title(title: str) -> str:
    """`Matrix, The (1999)` as people write it: `The Matrix`."""
    return _front_article(_ASIDE.sub("", _YEAR.sub("", title)).strip()) or title


def _front_article(name: str) -> str:
    match = _TRAILING_ARTICLE.match(name)
    return f"{match[2]}{'' if match[2].endswith(chr(39)) else ' '}{match[1]}{match[3] or ''}" if match else name


def _key(name: str) -> str:
    text = unicodedata.normalize("NFKD", _front_article(name.strip())).casefold().replace("&", " and ")
    words = re.findall(r"[^\W_]+", _LEADING_ARTICLE.sub("", re.sub("[\u0300-\u036f'’]", "", text)))
    return "".join(_NUMBERS.get(word, word) for word in words if word != "part") or text


def _parse(title: str) -> _Parsed:
    years = _YEAR.findall(title)
    name = _YEAR.sub("", title)
    main = _ASIDE.sub("", name)
    return _Parsed(
        key=_key(main),
        aliases=tuple(_key(alias) for alias in _ASIDE.findall(name)),
        before_colon=_key(main.split(":")[0]) if ":" in main else None,
        subtitle=main.partition(":")[2],
        year=int(years[-1]) if years else None,
        series="".join(map(_key, _ASIDE.findall(name))),
    )


class _Entry(NamedTuple):
    id: str
    title: str
    year: int | None
    standing: int
    series: str


# An entry's key is its title, another name for it, or its title without a subtitle, which may name a sequel.
_MAIN, _ALIAS, _SHORTENED, _NEEDS_YEAR = range(4)


class TitleIndex:
    """Finds ids by title. A sequel's number, a plural or a remake's year is never overlooked.

    If the model was `shown` these titles, one without its subtitle can mean little else.
    """

    def __init__(self, titles: Iterable[tuple[str, str]] = (), shown: bool = False) -> None:
        self._shown = shown
        self._entries: dict[str, dict[str, _Entry]] = {}
        # A copy shares each key's entries until it changes them.
        self._unshared: set[str] = set()
        for id, title in titles:
            self.add(id, title)

    def copy(self) -> "TitleIndex":
        """Only the copy may change afterwards."""
        twin = TitleIndex(shown=self._shown)
        twin._entries = self._entries.copy()
        return twin

    def add(self, id: str, title: str) -> None:
        for key, entry in self._keyed(id, title):
            self._own(key).setdefault(id, entry)

    def discard(self, id: str, title: str) -> None:
        for key, _ in self._keyed(id, title):
            self._own(key).pop(id, None)

    def _own(self, key: str) -> dict[str, _Entry]:
        if key in self._entries and key not in self._unshared:
            self._entries[key] = self._entries[key].copy()
            self._unshared.add(key)
        return self._entries.setdefault(key, {})

    def _keyed(self, id: str, title: str) -> Iterator[tuple[str, _Entry]]:
        parsed = _parse(title)
        keys = [(parsed.key, _MAIN), *((alias, _ALIAS) for alias in parsed.aliases)]
        can_be_dropped = (self._shown and not _SEQUEL.match(parsed.subtitle)) or _DESCRIBES.match(parsed.subtitle)
        for key, standing in [*keys, (parsed.before_colon, _SHORTENED if can_be_dropped else _NEEDS_YEAR)]:
            if key:
                yield key, _Entry(id, title, parsed.year, standing, parsed.series)

    def find(self, text: str, excluded: Container[str] = ()) -> list[str]:
        """The ids that fit best. If there are several, they fit equally, and the oldest comes first."""
        parsed = _parse(text)
        if parsed.key in self._entries or not parsed.before_colon:
            return self._choose(parsed.key, text, parsed, excluded)
        return self._choose(parsed.before_colon, text, parsed, excluded, has_own_subtitle=True)

    def find_misspelt(self, text: str, excluded: Container[str] = ()) -> list[str]:
        """Allow a slip for every ten letters. This scans every title, so keep it off the event loop."""
        parsed = _parse(text)
        slips = min(2, len(parsed.key) // 10)
        if not slips or parsed.key in self._entries:
            return []
        for key, _, _ in process.extract(parsed.key, list(self._entries), scorer=OSA.distance, score_cutoff=slips):
            extends = key.startswith(parsed.key) or parsed.key.startswith(key)
            if not extends and re.findall(r"\d+", key) == re.findall(r"\d+", parsed.key):
                return self._choose(key, text, parsed, excluded)
        return []

    def _choose(
        self, key: str, text: str, parsed: _Parsed, excluded: Container[str], has_own_subtitle: bool = False
    ) -> list[str]:
        def rank(entry: _Entry) -> tuple[bool, bool, float, int]:
            # An undated namesake comes after the exact year, and before one that is a year off.
            years_apart = (abs(parsed.year - entry.year) if entry.year else 0.5) if parsed.year else 0
            return (
                entry.title != text,
                bool(parsed.series) and entry.series != parsed.series,
                years_apart,
                entry.standing,
            )

        fitting = [entry for entry in self._entries.get(key, {}).values() if _fits(entry, parsed, has_own_subtitle)]
        best = min(map(rank, fitting), default=None)
        tied = sorted((entry for entry in fitting if rank(entry) == best), key=lambda entry: entry.year or 0)
        # Without a year, a title means the original, even if that may not be recommended.
        if all(entry.id in excluded for entry in tied if entry.year == tied[0].year):
            return []
        return list(dict.fromkeys(entry.id for entry in tied if entry.id not in excluded))


def _fits(entry: _Entry, parsed: _Parsed, has_own_subtitle: bool) -> bool:
    has_same_year = parsed.year is not None and parsed.year == entry.year
    if has_own_subtitle and not (entry.standing == _MAIN and (has_same_year or _DESCRIBES.match(parsed.subtitle))):
        return False
    if entry.standing == _NEEDS_YEAR:
        return has_same_year
    if entry.series != parsed.series and entry.series[-1:].isdigit() and parsed.series[-1:].isdigit():
        return False
    # Sources often disagree by a year about a release.
    return parsed.year is None or entry.year is None or abs(parsed.year - entry.year) <= 1
