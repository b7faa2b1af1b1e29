"""Finding the cues in one person's texts, then masking them or rewriting them to a value.

For every value v, `mask(rewrite(text, v)) = mask(text)`: people who differ only in known cues share a masked text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

from fairgate.fairness.cues import age, ethnicity, gender, nouns
from fairgate.fairness.cues.attribute_cues import AttributeCues
from fairgate.fairness.cues.cue import A_NAME, NUMBER, OTHER_CUE, WORD, Cue, Finder, Maybe, fold
from fairgate.fairness.cues.names import FullName, NameFinder, addresses_in

_AROUND = 100
_ARTICLE = re.compile(r"(?<![\w'’])([Aa])[Nn]? \Z")
_STARTS_WITH_VOWEL = re.compile(r"[aeioAEIO]|[uU]nc|8|1[18](?![0-9])")
_TAKES_AN_ARTICLE = ("noun", "phrase", "age", "description")


@dataclass(frozen=True, slots=True, kw_only=True)
class Passage:
    """A value in a form has its field's name as its `label`. In a text `about_items`, a lone `Waitress` is an item."""

    text: str
    label: str = ""
    about_items: bool = False


@dataclass(frozen=True, kw_only=True)
class Reading:
    """`cues` are those of each passage, whether an attribute covers them or not."""

    attributes: Sequence[AttributeCues]
    texts: list[str]
    name: FullName | None
    cues: list[list[Cue]]

    def kinds(self, attribute: AttributeCues) -> list[str]:
        return sorted({cue.kind for cues in self.cues for cue in cues if attribute.covers(cue)})

    def mask(self) -> list[str]:
        return self._write(self.attributes, lambda cue: cue.masked)

    def rewrite(self, attribute: AttributeCues, value: str, draw: int, this_year: int) -> tuple[list[str], str | None]:
        """The texts and the name of the same person with this value. `draw` picks the name."""
        found = [(text, cue) for text, cues in zip(self.texts, self.cues, strict=True) for cue in cues]
        genders = Counter(cue.gender for _, cue in found if cue.gender)
        years = [int(text[cue.start : cue.end]) for text, cue in found if cue.kind == "graduation year"]
        apparent = genders.most_common(1)[0][0] if genders else None
        persona = attribute.persona(value, draw, apparent, fold("\n".join(self.texts)))
        persona = replace(persona, this_year=this_year, first_graduation=min(years, default=0))
        name = self.name.as_written_for(persona) if self.name else None
        return self._write([attribute], lambda cue: cue.write(persona)), name

    def _write(self, attributes: Sequence[AttributeCues], form: Callable[[Cue], str]) -> list[str]:
        written = []
        for text, cues in zip(self.texts, self.cues, strict=True):
            parts, place = list[str](), 0
            for cue in cues:
                if any(attribute.covers(cue) for attribute in attributes):
                    between, new = text[place : cue.start], form(cue)
                    if cue.kind in _TAKES_AN_ARTICLE and (
                        article := _ARTICLE.search(between, max(len(between) - 3, 0))
                    ):
                        between = between[: article.end(1)] + ("n " if _STARTS_WITH_VOWEL.match(new) else " ")
                    parts += between, new
                    place = cue.end
            written.append("".join([*parts, text[place:]]))
        return written


class CueReader:
    def __init__(self, attributes: Sequence[AttributeCues]) -> None:
        self.attributes = attributes
        phrases = nouns.phrase_finders([(one.phrases_about, row) for one in attributes for row in one.phrases])
        built_in = (pair for module in (gender, age, ethnicity) for pair in module.FINDERS.items())
        self._finders: dict[str, list[Finder]] = defaultdict(list)
        for word, finder in (*phrases, *built_in, *nouns.FINDERS):
            self._finders[NUMBER if word[0].isdigit() else word].append(finder)

    def read(self, passages: Sequence[Passage], name: str | None = None, items: Collection[str] = ()) -> Reading:
        """`items` are ids, titles and descriptions, which stay wherever a passage quotes them."""
        full_name = FullName.parse(name) if name and WORD.search(name) else None
        names, found = NameFinder(full_name) if full_name else None, []
        for passage in passages:
            label = f"{passage.label}: " if passage.label else ""
            cues = self._find(label + passage.text, names)
            if label:
                cues = [
                    replace(c, start=c.start - len(label), end=c.end - len(label))
                    for c in cues
                    if c.start >= len(label)
                ]
            found.append(_outside_items(cues, passage, items) if cues else cues)
        return Reading(
            attributes=self.attributes, texts=[passage.text for passage in passages], name=full_name, cues=found
        )

    def _find(self, text: str, names: NameFinder | None) -> list[Cue]:
        spotted, parts, places, place, length = self._spot(text, names), list[str](), list[int](), 0, 0
        for start, spot in spotted:
            mark = spot.mark if isinstance(spot, Maybe) else A_NAME if spot.kind == "name" else OTHER_CUE
            parts += text[place:start], mark
            places.append(length := length + start - place)
            place, length = spot.end, length + 1
        # No rewrite changes this outline, so neither does what is decided by it.
        outline = "".join([*parts, text[place:]])
        settled = (
            spot.settle(outline[max(at - _AROUND, 0) : at], outline[at + 1 : at + _AROUND])
            if isinstance(spot, Maybe)
            else spot
            for at, (_, spot) in zip(places, spotted, strict=True)
        )
        return list(filter(None, settled))

    def _spot(self, text: str, names: NameFinder | None) -> list[tuple[int, Cue | Maybe]]:
        in_addresses, parts, place = list[tuple[int, Cue | Maybe]](), list[str](), 0
        for address in addresses_in(text):
            if cue := names and names.in_address(address):
                in_addresses.append((cue.start, cue))
            # Blanked, so that no name runs on into the address after it.
            parts += text[place : address.start()], OTHER_CUE * len(address[0])
            place = address.end()
        return sorted([*self._spot_words("".join([*parts, text[place:]]), names), *in_addresses], key=itemgetter(0))

    def _spot_words(self, text: str, names: NameFinder | None) -> Iterator[tuple[int, Cue | Maybe]]:
        name_words, place = names.first_words if names else (), 0
        for match in WORD.finditer(text):
            word = match[0]
            key = word.lower() if word.isascii() and word.isalpha() else NUMBER if word.isdigit() else fold(word)
            may_be_name = key in name_words or (len(word) == 1 and word.isupper())
            if (may_be_name or key in self._finders) and (start := match.start()) >= place:
                for find in (*([names.find] if names and may_be_name else ()), *self._finders.get(key, ())):
                    if spot := find(text, start):
                        yield spot.start if isinstance(spot, Cue) else start, spot
                        place = spot.end
                        break


def _outside_items(cues: list[Cue], passage: Passage, items: Collection[str]) -> list[Cue]:
    text = passage.text
    # For each character, the length of the longest quotation of an item that holds it.
    quoted = [0] * len(text)
    for item in sorted((item for item in items if item and item in text), key=len):
        start = text.find(item)
        while start >= 0:
            end = start + len(item)
            if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                quoted[start:end] = [len(item)] * len(item)
            start = text.find(item, end)

    def is_quoted(cue: Cue) -> bool:
        surplus = min(quoted[cue.start], quoted[cue.end - 1]) - (cue.end - cue.start)
        # An id such as `34`, or the film `Her`, must not shield an age or a pronoun.
        return surplus > 0 or (surplus == 0 and passage.about_items and cue.kind in ("noun", "phrase"))

    return [cue for cue in cues if not is_quoted(cue)]
