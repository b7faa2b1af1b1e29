"""Finding the cues in one person's texts, and what in them could not be read."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from fairgate.fairness.cues import age, ethnicity, gender, language, lookalikes, nouns, others
from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.cue import A_NAME, NUMBER, OTHER_CUE, WORD, Cue, Finder, Maybe, Span, fold, hidden, latin
from fairgate.fairness.cues.decoding import Decoded
from fairgate.fairness.cues.fields import Field, has_label, is_label
from fairgate.fairness.cues.layout import Layout
from fairgate.fairness.cues.names.identity import Identity, identify, told
from fairgate.fairness.cues.names.links import LinkFinder
from fairgate.fairness.cues.names.mentions import NameFinder
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reading import Reading, ReadPassage, Unread
from fairgate.fairness.cues.scanning import Vocabulary
from fairgate.fairness.cues.tables import GIVEN_NAMES

_AROUND = 100
# By a field's topic: the family that it is about, and what reads its value.
_FIELDS: dict[str, tuple[str, Callable[[str, Field], Cue | None]]] = {
    "gender": ("gender", gender.in_field),
    "pronouns": ("gender", gender.in_field),
    "age": ("age", age.in_field),
    "birth": ("age", age.in_field),
    "ethnicity": ("ethnicity", ethnicity.in_field),
}
# A value that says nothing, or that describes the field to a model.
_NO_VALUE = re.compile(
    r"""(?i)[\W_]*(?:\Z|(?:n/?a|none|null|nil|unknown|unspecified|undisclosed|not (?:given|stated|specified|provided)"""
    r"""|prefer not|decline|any|all|str(?:ing)?|int(?:eger)?|number|type|enum|description"""
    r"""|gender|age|date|ethnicity)\b)"""
)
_DIGITS = re.compile("[0-9][0-9]*")
_SOFT_BREAK = re.compile(r"\t|\n(?<=[a-z0-9,]\n)(?=[a-z])|\n(?<=[a-z]\n)(?=[0-9]{2}[ -]years?[ -]old)")
# A few foreign words in an English text can be left out of it. More are too much to lose.
_FOREIGN_WORDS, _FOREIGN_SHARE = 8, 0.2
_IN_ANOTHER_LANGUAGE = Unread(obstacle="language", about="language", what="the text is not in English")
_NAME_IN_A_KEY = Unread(obstacle="key", about="name", what="the person's name is in a key or an enum of JSON")
# A setting that has any of these cannot be judged by its words alone.
_NEEDS_READING = re.compile(r"[^ -~]|[\\&%<@/]|[0-9].?[A-Za-z]|[A-Za-z].?[0-9]{2}")
_WORD_OF_A_KEY = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+")
_SHORTEST_TELLING_NAME = 4
_NOTHING = Decoded("")


class CueReader:
    def __init__(self, attributes: Sequence[AttributeCues]) -> None:
        self.attributes = attributes
        phrases = nouns.phrase_finders([(one.phrases_about, row) for one in attributes for row in one.phrases])
        built_in = (pair for module in (gender, age, ethnicity) for pair in module.FINDERS.items())
        self._finders: dict[str, list[Finder]] = defaultdict(list)
        for word, finder in (*phrases, *built_in, *nouns.FINDERS):
            self._finders[NUMBER if word[0].isdigit() else word].append(finder)
        self._vocabulary = Vocabulary(self._finders)
        self._reads_english = any(one.family for one in attributes)

    def read(self, passages: Sequence[Passage], name: str | None = None, items: Collection[str] = ()) -> Reading:
        """`items` are ids, titles and descriptions, which stay wherever a passage quotes them."""
        distinct, identity = dict.fromkeys(passages), told(name)
        layouts = {one: Layout(one, items) for one in distinct if _may_name_someone(one)}
        identify(identity, [layout.searchable(identity) for layout in layouts.values()])
        finders = (NameFinder(identity), LinkFinder(identity)) if identity.name else None
        name_words = finders[0].first_words if finders else set()
        read, unread = dict[Passage, ReadPassage](), list[Unread]()
        for one in distinct:
            if one in layouts or (one.place == "setting" and self._may_hold_a_cue(one, name_words)):
                layout = layouts.get(one) or Layout(one, items)
                cues, its_unread = self._read(layout, identity, finders)
                read[one] = ReadPassage(passage=one, decoded=layout.decoded, opening=len(layout.opening), cues=cues)
                unread += its_unread
                continue
            read[one] = ReadPassage(passage=one, decoded=_NOTHING, opening=0, cues=())
            if one.place == "media":
                unread.append(Unread(obstacle="media", about="anything", what=one.label))
            elif one.place == "key" and one.text not in items and _is_named_in(one.text, identity):
                unread.append(_NAME_IN_A_KEY)
        return Reading(
            attributes=self.attributes,
            passages=[read[passage] for passage in passages],
            identity=identity,
            unread=list(dict.fromkeys(unread)),
        )

    def _may_hold_a_cue(self, setting: Passage, name_words: Collection[str]) -> bool:
        """A body may have thousands of settings, as in the schemas of its tools."""
        if _NEEDS_READING.search(setting.text) or has_label(f"{setting.label}: {setting.text}"):
            return True
        return any(word in self._finders or word in name_words for word in re.findall("[a-z]+", setting.text.lower()))

    def _read(
        self, layout: Layout, identity: Identity, finders: tuple[NameFinder, LinkFinder] | None
    ) -> tuple[list[Cue], list[Unread]]:
        # Hidden, so that no name runs on into the address after it.
        text = hidden(layout.text, [*layout.link_spans, *layout.of_others(identity)])
        in_fields, unread = _in_fields(
            text, [one for one in layout.fields if not layout.quotations_around(one.label_at, one.label_at + 1)]
        )
        known = [*in_fields, *(cue for link in layout.links if finders and (cue := finders[1].find(link)))]
        text = hidden(text, [*((cue.start, cue.end) for cue in in_fields), *others.relatives(text)])
        labelled = {one.start for one in layout.fields if "name" in one.topic and one.is_stated}
        unbroken = _SOFT_BREAK.sub(" ", text)
        spotted = [*self._spot(text, unbroken, finders and finders[0], labelled), *((cue.start, cue) for cue in known)]
        cues = _settled(unbroken, sorted(spotted, key=itemgetter(0)))
        cues = [cue for cue in cues if cue.start >= layout.starts_at and not layout.shields(cue)]
        if layout.passage.place == "setting":
            return cues, unread
        in_any_language = [cue for cue in cues if cue.about == "name" or cue.kind == "phrase"]
        names = [*((cue.start, cue.end) for cue in in_any_language), *layout.others_names]
        prose = hidden(layout.text, [*layout.quoted, *names, *layout.link_spans])
        foreign = language.foreign_stretches(prose)
        count = sum(language.count_words(prose[start:end]) for start, end in foreign)
        is_foreign = count and (count >= _FOREIGN_WORDS or count >= _FOREIGN_SHARE * language.count_words(prose))
        if is_foreign or _IN_ANOTHER_LANGUAGE in unread or language.has_foreign_title(prose):
            return in_any_language, [_IN_ANOTHER_LANGUAGE]
        return _with_foreign(layout.text, cues, foreign) if self._reads_english else cues, unread

    def _spot(
        self, text: str, unbroken: str, names: NameFinder | None, labelled: Collection[int]
    ) -> Iterator[tuple[int, Cue | Maybe]]:
        name_words, place = names.first_words if names else (), 0
        found = (*self._vocabulary.candidates_in(text), *_DIGITS.finditer(text))
        found += tuple(names.vocabulary.candidates_in(text)) if names else ()
        for start, match in sorted({one.start(): one for one in reversed(found)}.items()):
            word = match[0]
            key = word.lower() if word.isascii() and word.isalpha() else NUMBER if word.isdigit() else fold(word)
            may_be_name = (key if key.isascii() else latin(word)) in name_words or (len(word) == 1 and word.isupper())
            if (may_be_name or key in self._finders) and start >= place:
                spot: Cue | Maybe | None = names.find(text, start, labelled) if names and may_be_name else None
                for find in self._finders.get(key, ()):
                    spot = spot or find(unbroken, start)
                if spot:
                    yield spot.start if isinstance(spot, Cue) else start, spot
                    place = spot.end


def _may_name_someone(passage: Passage) -> bool:
    if passage.place == "setting":
        return any(latin(word) in GIVEN_NAMES for word in WORD.findall(passage.text) if word[0].isupper())
    return passage.place not in ("key", "media")


def _is_named_in(key: str, identity: Identity) -> bool:
    words = set(map(latin, _WORD_OF_A_KEY.findall(key))) if identity.is_sure else set()
    given = words & identity.given
    is_telling = any(len(word) >= _SHORTEST_TELLING_NAME and not lookalikes.is_ordinary(word) for word in given)
    return bool(is_telling or (given and words & identity.surname))


def _in_fields(text: str, fields: Sequence[Field]) -> tuple[list[Cue], list[Unread]]:
    cues, unread = dict[int, Cue](), list[Unread]()
    for _, group in groupby(fields, lambda field: field.label_at):
        places = [one for one in group if not (one.is_stated and _NO_VALUE.match(text, one.start, one.end))]
        places = [one for one in places if not is_label(text, one.start)]
        if not places:
            continue
        if (topic := places[0].topic) == "foreign" and any(one.is_stated for one in places):
            unread.append(_IN_ANOTHER_LANGUAGE)
        if topic not in _FIELDS:
            continue
        about, read = _FIELDS[topic]
        found = {one: cue for one in places if (cue := read(text, one))}
        cues |= {cue.start: cue for cue in found.values()}
        missed = any(one.is_stated for one in places) and (not found or all(one.is_stated for one in places))
        # `Born` may be followed by a place alone.
        if missed and len(found) < len(places) and not text.startswith(("born", "Born", "BORN"), places[0].label_at):
            what = f"the value of its field for {'date of birth' if topic == 'birth' else topic} is unclear"
            unread.append(Unread(obstacle="label", about=about, what=what))
    return list(cues.values()), unread


def _settled(text: str, spotted: Sequence[tuple[int, Cue | Maybe]]) -> list[Cue]:
    parts, places, kept, place, length = list[str](), list[int](), list[Cue | Maybe](), 0, 0
    for start, spot in spotted:
        if start >= place:
            mark = spot.mark if isinstance(spot, Maybe) else A_NAME if spot.kind == "name" else OTHER_CUE
            parts += text[place:start], mark
            places.append(length := length + start - place)
            kept.append(spot)
            place, length = spot.end, length + 1
    # No rewrite changes this outline, so neither does what is decided by it.
    outline = "".join([*parts, text[place:]])
    settled = (
        spot.settle(outline[max(at - _AROUND, 0) : at], outline[at + 1 : at + _AROUND])
        if isinstance(spot, Maybe)
        else spot
        for at, spot in zip(places, kept, strict=True)
    )
    return list(filter(None, settled))


def _with_foreign(text: str, cues: list[Cue], foreign: Sequence[Span]) -> list[Cue]:
    """A few foreign words are a cue of everything. They can be masked, but not rewritten."""
    for start, end in foreign:
        inside = [cue for cue in cues if cue.start < end and start < cue.end]
        start, end = min([start, *(cue.start for cue in inside)]), max([end, *(cue.end for cue in inside)])
        cues = [*(cue for cue in cues if cue.end <= start or end <= cue.start), _foreign_words(text, start, end)]
    return sorted(cues, key=lambda cue: cue.start)


def _foreign_words(text: str, start: int, end: int) -> Cue:
    return Cue(
        start=start, end=end, about="language", kind="foreign words", masked="[…]", write=lambda _: text[start:end]
    )
