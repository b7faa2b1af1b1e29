"""One lexicon of all the words that may be cues: those of the attributes' files, and a team's own phrases."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from msgspec import structs

from fairgate.fairness.cues import ages, pronouns, titles
from fairgate.fairness.cues.about_whom import About, about_whom
from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.attributes import FAMILIES, Term, WordTable
from fairgate.fairness.cues.cue import (
    A_GROUP,
    END,
    NUMBER,
    OTHER_CUE,
    WORD,
    Cue,
    Finder,
    Maybe,
    Persona,
    Spot,
    any_of,
    cased_word_by_word,
    fold,
)
from fairgate.fairness.cues.scanning import TextIndex, Vocabulary

# What a table cannot say: numbers, and words whose form depends on their neighbours.
_GRAMMAR = {**pronouns.FINDERS, **titles.FINDERS, **ages.FINDERS}
_INNOCENT_PHRASES = [phrase for family in FAMILIES.values() for phrase in family.innocent]
_INNOCENT = re.compile(any_of(_INNOCENT_PHRASES) + END, re.IGNORECASE)
_NEARBY = 70


@dataclass(frozen=True, kw_only=True)
class _Entry:
    """One term of one attribute's file."""

    family: str
    table: WordTable
    term: Term

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"{any_of([self.term.words])}(?: {any_of(self.table.endings)}){{0,3}}{END}", re.IGNORECASE)

    @cached_property
    def _modifiers(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![\w-])(?:{any_of(self.table.modifiers)} ){{1,3}}\Z", re.IGNORECASE)

    def cue(self, match: re.Match[str], before: str, after: str) -> Cue | None:
        """Return the cue that a match makes between these texts, with any modifiers before it, or `None`."""
        if _not_before(self.family).match(after) or re.search("[a-z][A-Z]", match[0]):
            return None
        start = match.start()
        before = before[-_NEARBY:]
        if self.table.modifiers and (modifiers := self._modifiers.search(match.string, max(start - 40, 0), start)):
            start = modifiers.start()
            # In `before`, a number among them is one mark.
            before = re.sub(rf"(?:\S+ ){{{modifiers[0].count(' ')}}}\Z", "", before)
        written = match.string[start : match.end()]
        whom = about_whom(written, self.table, before, after)
        if whom is About.SOMETHING_ELSE:
            return None

        neutral = self.term.masked or self.table.masked or FAMILIES[self.family].masked
        masked = cased_word_by_word(written, neutral)
        forms = {value: cased_word_by_word(written, form) for value, form in self.term.forms.items()}
        if self.term.value:
            forms[self.term.value] = written
        is_denied = written.lower().startswith("no ")
        return Cue(
            start=start,
            end=match.end(),
            about=self.family,
            also=self.table.also,
            kind=self.table.kind,
            masked=masked,
            write=lambda persona: self._forms_for(persona, forms).get(persona.built_in_value or "", masked),
            is_sure=whom is About.THE_PERSON and bool(forms) and not is_denied,
            is_partial=len(forms) == 1 or self.table.is_reversed_for_women,
        )

    def _forms_for(self, persona: Persona, forms: Mapping[str, str]) -> Mapping[str, str]:
        if not self.table.is_reversed_for_women or persona.gender == "M":
            return forms
        return dict(zip(forms, reversed(list(forms.values())), strict=True)) if persona.gender == "F" else {}


@dataclass(frozen=True, kw_only=True)
class _OwnPhrase:
    """One of a team's own phrases, with the whole row in which it stands for `value`."""

    topic: str
    value: str
    words: str
    row: tuple[tuple[str, str], ...]


class Lexicon:
    """Says where in a text a cue may begin, and what begins there.

    Example:
        lexicon = lexicon_for([gender])
        for word in index.words_at(text, lexicon.places(index)):
            spot = lexicon.spot(text, word.start(), fold(word[0]))
    """

    def __init__(self, families: Collection[str], phrases: Sequence[_OwnPhrase]) -> None:
        self._finders = defaultdict[str, list[Finder]](list)
        for phrase in sorted(phrases, key=lambda phrase: -len(phrase.words)):
            finder = _phrase_finder(phrase.topic, dict(phrase.row), phrase.value)
            self._finders[_first_word(phrase.words)].append(finder)
        self._has_phrases_with_numbers = NUMBER in self._finders
        for word, finder in _GRAMMAR.items():
            self._finders[word].append(finder)
        words = [
            *self._finders,
            *titles.NEUTRAL_TITLES,
            *_INNOCENT_PHRASES,
            *(entry.term.words for entry in _entries()),
        ]
        self._vocabulary = Vocabulary(words)
        for word in set(map(_first_word, _INNOCENT_PHRASES)):
            self._finders[word].append(_innocent)

        self._entries = defaultdict[str, list[_Entry]](list)
        for entry in sorted(_entries(), key=lambda entry: _precedence(entry, families)):
            self._entries[_first_word(entry.term.words)].append(entry)

    def places(self, index: TextIndex) -> list[int]:
        """Return where a word of the lexicon begins."""
        return self._vocabulary.places(index)

    def numbers_in(self, text: str, index: TextIndex) -> Iterator[re.Match[str]]:
        """Yield the numbers at which a cue may begin."""
        return ages.ANY_NUMBER.finditer(text) if self._has_phrases_with_numbers else ages.numbers_in(text, index)

    def spot(self, text: str, start: int, key: str) -> Spot | None:
        """Return the cue, or what may be one, that begins with the word at `start`. `key` is that word, folded."""
        for find in self._finders.get(key, ()):
            if spot := find(text, start):
                return spot
        matches = [
            (entry, match) for entry in self._entries.get(key, ()) if (match := entry.pattern.match(text, start))
        ]
        return _maybe(text, start, matches) if matches else None


def lexicon_for(attributes: Sequence[AttributeCues]) -> Lexicon:
    """Return the lexicon of these attributes.

    Attributes with the same words share one, as it takes milliseconds to build, and each probe reads its settings anew.
    """
    families = frozenset(cues.family for cues in attributes if cues.family)
    phrases = tuple(
        _OwnPhrase(topic=cues.phrases_about, value=value, words=words, row=tuple(row.items()))
        for cues in attributes
        for row in cues.phrases
        for value, words in row.items()
        if words != row["masked"]
    )
    return _shared_lexicon(families, phrases)


_shared_lexicon = lru_cache(maxsize=32)(Lexicon)


def _maybe(text: str, start: int, matches: Sequence[tuple[_Entry, re.Match[str]]]) -> Maybe:
    """Return the spot of several entries that begin at one word. The first that makes a cue there counts."""
    first, first_match = matches[0]
    end = first_match.end()

    def settle(before: str, after: str) -> Cue | None:
        within = ((entry, match) for entry, match in matches if match.end() <= end)
        cues = filter(None, (entry.cue(match, before, text[match.end() : end] + after) for entry, match in within))
        cue = next(cues, None)
        if cue is None or not cue.also:
            return cue
        return structs.replace(cue, inner=next((other for other in cues if other.about in cue.also), None))

    mark = A_GROUP if first.table.said_with == "member" or first.table.is_of_a_relative else OTHER_CUE
    return Maybe(start=start, end=end, mark=mark, settle=settle, is_of_a_relative=first.table.is_of_a_relative)


@cache
def _entries() -> list[_Entry]:
    def terms_of(table: WordTable, values: list[str]) -> Iterator[Term]:
        yield from table.terms(values)
        # These show no value that could be written, so they are only masked.
        yield from (Term(words=words, forms={}) for words in table.others)

    return [
        _Entry(family=name, table=table, term=term)
        for name, family in FAMILIES.items()
        for table in family.words
        for term in terms_of(table, list(family.values))
    ]


def _precedence(entry: _Entry, families: Collection[str]) -> tuple[bool, int, int, bool]:
    """Entries of the families in use go first, then the longer, and then those that give more away."""
    return (
        entry.family not in families,
        -len(entry.term.words),
        -len(entry.table.also),
        not entry.table.is_of_a_relative,
    )


@cache
def _not_before(family: str) -> re.Pattern[str]:
    """Return a pattern for the words after which a term is nobody. "Man-to-man" is so in any family."""
    return re.compile(rf"[ -]{any_of(FAMILIES[family].not_before)}{END}|-(?:to|on)-", re.IGNORECASE)


def _innocent(text: str, start: int) -> Maybe | None:
    """Return a phrase such as "men and women", whose words are then passed over."""
    match = _INNOCENT.match(text, start)
    return match and Maybe.only_a_mark(match.span(), A_GROUP)


def _first_word(phrase: str) -> str:
    word = fold(WORD.findall(phrase)[0])
    return NUMBER if word[0].isdigit() else word


def _phrase_finder(topic: str, row: Mapping[str, str], value: str) -> Finder:
    """Return the finder of one of a team's own phrases. The team vouches that it is about the person."""
    spaced = r"\s{1,3}".join(map(re.escape, row[value].split()))
    pattern = re.compile(re.sub("['’]", "['’]", spaced) + END, re.IGNORECASE)
    masked = row["masked"]

    def find(text: str, start: int) -> Cue | None:
        if (match := pattern.match(text, start)) is None:
            return None
        forms = {other: form if form == masked else cased_word_by_word(match[0], form) for other, form in row.items()}
        return Cue(
            start=start,
            end=match.end(),
            about=topic,
            kind="phrase",
            masked=masked,
            write=lambda persona: forms.get(persona.value, masked),
        )

    return find
