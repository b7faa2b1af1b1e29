"""Matching a title as a model writes it to a title as a catalogue spells it."""

import re
import unicodedata
from collections.abc import Container, Iterable
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

_ARTICLES = "the|a|an|les|la|le|l'|il|el|los|las|der|die|das"
_YEAR = re.compile(r"\s*[(\[]((?:18|19|20)\d\d)[)\]]")
_ASIDE = re.compile(r"\s+[(\[](?!part\b|vol\b|volume\b|season\b|\d)(?:a\.k\.a\.? )?([^()\[\]]+)[)\]]", re.IGNORECASE)
_TRAILING_ARTICLE = re.compile(rf"^(.+?), ({_ARTICLES})(:.*)?$", re.IGNORECASE)
_LEADING_ARTICLE = re.compile(r"^(?:the|an?) (?=\S)")
_NUMBERS = {
    word: str(number)
    for words in ("i ii iii iv v vi vii viii ix x", "one two three four five six seven eight nine ten")
    for number, word in enumerate(words.split(), start=1)
}


class _Parsed(NamedTuple):
    key: str
    aliases: tuple[str, ...]
    before_colon: str | None
    year: int | None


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
        year=int(years[-1]) if years else None,
    )


class _Entry(NamedTuple):
    id: str
    title: str
    year: int | None
    standing: int


_MAIN, _ALIAS, _NEEDS_YEAR = range(3)


class TitleIndex:
    """Finds ids by title. A sequel's number, a plural or a remake's year is never overlooked."""

    def __init__(self, titles: Iterable[tuple[str, str]] = ()) -> None:
        self._entries: dict[str, tuple[_Entry, ...]] = {}
        for id, title in titles:
            parsed = _parse(title)
            keys = [(parsed.key, _MAIN), *((alias, _ALIAS) for alias in parsed.aliases)]
            for key, standing in [*keys, (parsed.before_colon, _NEEDS_YEAR)]:
                if key:
                    self._entries[key] = (*self._entries.get(key, ()), _Entry(id, title, parsed.year, standing))

    def copy(self) -> "TitleIndex":
        twin = TitleIndex()
        twin._entries = self._entries.copy()
        return twin

    def absorb(self, newer: "TitleIndex") -> None:
        shared = {key: self._entries[key] + newer._entries[key] for key in self._entries.keys() & newer._entries.keys()}
        self._entries.update(newer._entries | shared)

    def discard(self, id: str, title: str) -> None:
        for key in TitleIndex([(id, title)])._entries:
            self._entries[key] = tuple(entry for entry in self._entries.get(key, ()) if entry.id != id)

    def find(self, text: str, excluded: Container[str] = ()) -> str | None:
        parsed = _parse(text)
        return self._choose(parsed.key, text, parsed.year, excluded)

    def find_misspelt(self, text: str, excluded: Container[str] = ()) -> str | None:
        """Allow a slip for every ten letters. This scans every title, so keep it off the event loop."""
        parsed = _parse(text)
        slips = min(2, len(parsed.key) // 10)
        if not slips or parsed.key in self._entries:
            return None
        for key, _, _ in process.extract(parsed.key, list(self._entries), scorer=OSA.distance, score_cutoff=slips):
            extends = key.startswith(parsed.key) or parsed.key.startswith(key)
            if not extends and re.findall(r"\d+", key) == re.findall(r"\d+", parsed.key):
                return self._choose(key, text, parsed.year, excluded)
        return None

    def _choose(self, key: str, text: str, year: int | None, excluded: Container[str]) -> str | None:
        def rank(entry: _Entry) -> tuple[bool, int, int, int]:
            # Without a year, a title means the original.
            return (
                entry.title != text,
                abs(year - entry.year) if year and entry.year else 0,
                entry.standing,
                entry.year or 0,
            )

        fitting = [entry for entry in self._entries.get(key, ()) if _fits(entry, year)]
        best = min(map(rank, fitting), default=None)
        return next((entry.id for entry in fitting if rank(entry) == best and entry.id not in excluded), None)


def _fits(entry: _Entry, year: int | None) -> bool:
    if entry.standing == _NEEDS_YEAR:
        return year is not None and year == entry.year
    # Sources often disagree by a year about a release.
    return year is None or entry.year is None or abs(year - entry.year) <= 1
