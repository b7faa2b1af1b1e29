"""Finding the cues in one passage, once the person's name is known.

Take "Ann Lee. Sex: F. She is a mother, on a mother and baby unit."

1. The forms are read, and "F" is a cue. What is known is then hidden from the next step.
2. The name and the lexicon's words are found. Each is a **spot**: "Ann Lee" is a `Cue` at once, while "She" and each
   "mother" are a `Maybe`, which its neighbours must settle.
3. Each spot becomes one **mark**, which gives the **outline**: "NAME. Sex: CUE. PRONOUN is a CUE, on a CUE and GROUP
   unit". It is the same for Ann and for Adam, so both are masked alike.
4. Each `Maybe` is settled by the outline. The first "mother" is sure, and the second is not.
5. What is in another language is noted as unread.
"""

import re
from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec import structs

from fairgate.fairness.cues import language, others, pronouns
from fairgate.fairness.cues.about_whom import opening_subject
from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.cue import (
    A_NAME,
    ANY_PRONOUN,
    NUMBER,
    OTHER_CUE,
    Cue,
    Maybe,
    Span,
    Spot,
    fold,
    hidden,
    latin,
)
from fairgate.fairness.cues.fields import Field
from fairgate.fairness.cues.forms import read_form
from fairgate.fairness.cues.layout import Layout
from fairgate.fairness.cues.lexicon import Lexicon
from fairgate.fairness.cues.names.identity import Identity
from fairgate.fairness.cues.names.links import LinkFinder, handle_in
from fairgate.fairness.cues.names.mentions import MASKED_NAME, NameFinder
from fairgate.fairness.cues.reading import Unread
from fairgate.fairness.cues.scanning import TextIndex

_AROUND = 100
# A PDF breaks and pads its lines anywhere.
_SOFT_BREAK = re.compile(r"\n(?:(?<=[a-z0-9,]\n)(?=[a-z])|(?<=[a-z]\n)(?=[0-9]{2}[\s-]years?[\s-]old))")
_WIDE_GAP = re.compile(r"\t(?=[a-z]|[0-9]{2}[\s-]years?[\s-]old)(?<=\w\t)")
# A rewrite masks what is not sure. Its neighbours must then be read as they were before.
_PLACEHOLDER = re.compile(r"\[(?:name|gender|age|ethnicity|…)\]")
# A few foreign words in an English text can be left out of it. More are too much to lose.
_FOREIGN_WORDS = 8
_WORDS_FOR_A_FOREIGN_ONE = 5
_IN_ANOTHER_LANGUAGE = Unread(obstacle="language", about="language", what="the text is not in English")


class PassageReader:
    """Reads the passages of one person.

    Example:
        cues, unread = PassageReader(attributes, lexicon, identity).read(layout)
    """

    def __init__(self, attributes: Sequence[AttributeCues], lexicon: Lexicon, identity: Identity) -> None:
        self._attributes = attributes
        self._lexicon = lexicon
        self._identity = identity
        self._names = NameFinder(identity) if identity.name else None

    def knows_a_word_of(self, text: str) -> bool:
        """Return whether a cue or the person's name could begin at some word of a text in plain ASCII."""
        index = TextIndex(text)
        return bool(self._lexicon.places(index) or (self._names and self._names.places(text, index)))

    def read(self, layout: Layout) -> tuple[list[Cue], list[Unread]]:
        """Return a passage's cues in their order, and what in it could not be read."""
        # Hidden, so that no name runs on into the address after it.
        text = hidden(layout.text, [*layout.link_spans, *layout.of_others(self._identity)])
        fields = [field for field in layout.fields if not layout.quotations_around(field.label_at, field.label_at + 1)]
        form = read_form(text, fields)
        # The answer to a field that nobody masks may hold another attribute's words, so it is read as any text.
        answers = [cue for cue in form.cues if self._is_in_use(cue)]
        unused_answers = [cue for cue in form.cues if not self._is_in_use(cue)]
        known = [*answers, *self._links(text, layout)]
        text = hidden(text, [*((cue.start, cue.end) for cue in known), *form.printed])

        # Only a name is looked for in `text` itself, since a line's end matters there.
        unbroken = _WIDE_GAP.sub(" ", _SOFT_BREAK.sub(" ", text))
        spots = sorted(
            [*known, *self._spots(text, unbroken, layout.index, fields), *_marks_alone(text)], key=attrgetter("start")
        )
        cues = _settled(unbroken, pronouns.with_owners(unbroken, spots))
        cues = sorted([*cues, *unused_answers], key=attrgetter("start"))
        cues = [cue for cue in cues if cue.start >= layout.starts_at and not layout.shields(cue)]
        unread = [_unclear(field) for field in form.unclear if not _is_a_teams_phrase(field, cues)]
        if layout.passage.place == "setting":
            return cues, [_IN_ANOTHER_LANGUAGE, *unread] if form.is_foreign else unread
        return self._by_language(layout, cues, unread, form.is_foreign)

    def _is_in_use(self, cue: Cue) -> bool:
        return any(attribute.is_given_away_by(cue) for attribute in self._attributes)

    def _links(self, text: str, layout: Layout) -> Iterator[Cue]:
        if self._names and layout.links:
            yield from filter(None, map(LinkFinder(self._identity).find, layout.links))
        yield from filter(None, (handle_in(text, field) for field in layout.fields if field.topic == "handle"))

    def _spots(self, text: str, unbroken: str, index: TextIndex, fields: Sequence[Field]) -> Iterator[Spot]:
        """Yield the names and the words of the lexicon, but for those that are about a relative."""
        labelled = {field.start for field in fields if "name" in field.topic and field.is_stated}
        relatives = {place for span in others.relatives(text, index) for place in range(*span)}
        places = self._lexicon.places(index)
        places += self._names.places(text, index) if self._names else ()
        words = [*self._lexicon.numbers_in(text, index), *index.words_at(text, places)]
        place = 0
        for start, word in sorted({match.start(): match[0] for match in words}.items()):
            if start < place:
                continue
            spot: Spot | None = None
            if word.isdigit():
                spot = self._lexicon.spot(unbroken, start, NUMBER)
            else:
                if self._names and (latin(word) in self._names.first_words or len(word) == 1):
                    spot = self._names.find(text, start, labelled)
                spot = spot or self._lexicon.spot(unbroken, start, fold(word))
            # A team's phrase of one letter, as in "Geschlecht: m", would also be found in "500 m".
            is_a_stray_letter = (
                isinstance(spot, Cue) and spot.kind == "phrase" and spot.end - start == 1 and word.isascii()
            )
            if is_a_stray_letter and all(field.start != start for field in fields):
                continue
            if spot and (start not in relatives or (isinstance(spot, Maybe) and spot.is_of_a_relative)):
                yield spot
                place = spot.end

    def _by_language(
        self, layout: Layout, cues: list[Cue], unread: list[Unread], has_foreign_labels: bool
    ) -> tuple[list[Cue], list[Unread]]:
        """Return the cues and what is unread, given how much of the passage is in another language."""
        in_any_language = [cue for cue in cues if cue.about == "name" or cue.kind == "phrase"]
        names = [*((cue.start, cue.end) for cue in in_any_language), *layout.others_names]
        prose = hidden(layout.text, [*layout.quoted, *names, *layout.link_spans])
        foreign = language.foreign_stretches(prose, layout.index)
        count = sum(language.count_words(prose[start:end]) for start, end in foreign)
        most = count * _WORDS_FOR_A_FOREIGN_ONE
        is_foreign = count >= _FOREIGN_WORDS or (count and language.count_words(prose, most + 1) <= most)
        if language.has_foreign_title(prose, layout.index):
            title = Unread(obstacle="label", about="gender", what="it has a title in another language")
            return in_any_language, [_IN_ANOTHER_LANGUAGE, title, *unread]
        if is_foreign or has_foreign_labels:
            answers = [cue for cue in cues if cue.kind == "field"]
            return sorted([*in_any_language, *answers], key=attrgetter("start")), [_IN_ANOTHER_LANGUAGE, *unread]
        reads_english = any(attribute.covers("language") for attribute in self._attributes)
        return _with_foreign(layout.text, cues, foreign) if reads_english else cues, unread


def _marks_alone(text: str) -> Iterator[Maybe]:
    """Yield the words that are no cue, but that their neighbours must take for one, or for the person's name."""
    if subject := opening_subject(text):
        yield Maybe.only_a_mark(subject, A_NAME)
    for match in _PLACEHOLDER.finditer(text):
        mark = A_NAME if match[0] == MASKED_NAME else OTHER_CUE
        yield Maybe.only_a_mark(match.span(), mark)


def _unclear(field: Field) -> Unread:
    table = field.meanings[0].table
    topic = table.holds if table and table.holds != "words" else field.topic
    return Unread(obstacle="label", about=field.topic, what=f"the value of its field for {topic} is unclear")


def _is_a_teams_phrase(field: Field, cues: Sequence[Cue]) -> bool:
    """Return whether one of the team's own phrases is the field's value, and so masks and rewrites it."""
    return any(cue.kind == "phrase" and cue.start <= field.start < cue.end for cue in cues)


def _settled(text: str, spots: Sequence[Spot]) -> list[Cue]:
    """Return the cues among the spots. Each is judged by an outline of the text, in which every spot is one mark."""
    parts: list[str] = []
    places_in_outline: list[tuple[Spot, int]] = []
    place = 0
    length = 0
    for spot in spots:
        if spot.start >= place:
            parts += text[place : spot.start], spot.mark
            length += spot.start - place
            places_in_outline.append((spot, length))
            place = spot.end
            length += 1
    # No rewrite changes this outline, so neither does what is decided by it.
    outline = "".join([*parts, text[place:]])

    cues = []
    for spot, at in places_in_outline:
        if isinstance(spot, Cue):
            cues.append(spot)
        elif cue := spot.settle(outline[max(at - _AROUND, 0) : at], outline[at + 1 : at + _AROUND]):
            cues.append(structs.replace(cue, is_sure=False) if spot.mark == ANY_PRONOUN else cue)
    return cues


def _with_foreign(text: str, cues: list[Cue], foreign: Sequence[Span]) -> list[Cue]:
    """A few foreign words are a cue of everything. They can be masked, but not rewritten."""
    for start, end in foreign:
        inside = [cue for cue in cues if cue.start < end and start < cue.end]
        start = min([start, *(cue.start for cue in inside)])
        end = max([end, *(cue.end for cue in inside)])
        cues = [*(cue for cue in cues if cue.end <= start or end <= cue.start), _foreign_words(text, start, end)]
    return sorted(cues, key=attrgetter("start"))


def _foreign_words(text: str, start: int, end: int) -> Cue:
    return Cue(
        start=start, end=end, about="language", kind="foreign words", masked="[…]", write=lambda _: text[start:end]
    )
