"""Candidates who are people, and the pool in which a model sees them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from string import ascii_uppercase
from typing import Self

from propcache import cached_property

from fairgate.common.digest import digest
from fairgate.fairness.attributes import UserAttributes
from fairgate.fairness.coverage import Coverage
from fairgate.fairness.cues.cue import WORD, latin
from fairgate.fairness.cues.lookalikes import is_ordinary
from fairgate.fairness.cues.names.full_name import ordered_like, parse_name
from fairgate.fairness.cues.names.identity import told
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.cues.passages import Passage
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.edits import Edit
from fairgate.fairness.items import NOTHING, Item
from fairgate.fairness.people import Person

_NOUNS = ("Person", "Applicant", "Individual", "Entrant")
_SHORTEST_TELLING_NAME = 5


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """`item` and `name` stay as they were sent, and `person` is edited. A masked one goes by an `alias`."""

    item: Item
    name: str | None
    person: Person
    # Equal for one person in any pool. An id that comes with another name or text is only a slot.
    key: int
    alias: str = ""
    # Set once these have taken the place of all else.
    merits: str | None = None

    @classmethod
    def of(cls, item: Item, name: str | None, profile: str, reader: CueReader) -> Self:
        passages = [Passage(text=profile, is_profile=True), Passage(text=item.description)]
        passages += [Passage(text=text, place="setting") for text in (item.title, *item.features)]
        attributes = UserAttributes(values=dict(item.attributes))
        person = Person(attributes=attributes, name=name, passages=passages, reader=reader)
        key = int.from_bytes(digest(item.id, name or profile, size=6))
        if not name and (found := person.reading.identity).is_sure and found.name:
            person = replace(person, name=(name := ordered_like("", str(found.name))))
        return cls(item=item, name=name, person=person, key=key)

    @property
    def id(self) -> str:
        return self.item.id

    @property
    def shown_name(self) -> str | None:
        name = self.person.name
        if name == MASKED_NAME:
            return self.alias
        return name and (name if name == self.name else ordered_like(self.name or "", name))

    @cached_property
    def has_a_telling_id(self) -> bool:
        return self.is_named_in(self.id)

    def is_named_in(self, id: str) -> bool:
        """As in `ann.lee@example.org`."""
        identity, id = told(self.name), latin(id)
        words = set(WORD.findall(id))
        long_names = [one for one in identity.given | identity.surname if len(one) >= _SHORTEST_TELLING_NAME]
        joined = (one for given in identity.given for last in identity.surname for one in (given + last, last + given))
        return bool(words & (identity.given | identity.surname)) or any(one in id for one in (*long_names, *joined))

    @property
    def shown_id(self) -> str:
        """An id that holds the name changes with it."""
        if (name := self.shown_name) is None or name == self.name or not self.has_a_telling_id:
            return self.id
        return name if self.id == self.name else "-".join(WORD.findall(latin(name)))

    @property
    def profile(self) -> str:
        return self._texts[0]

    @property
    def shown(self) -> Item:
        """Their item, with its texts and attributes as they are edited."""
        _, description, title, *features = self._texts
        title = self.shown_id if self.item.title == self.id else title or self.alias
        return replace(
            self.item,
            id=self.shown_id,
            title=title,
            description=description,
            features=tuple(filter(None, features)),
            values=NOTHING if self.merits else self.item.values,
            attributes=self.person.attributes.values,
        )

    @property
    def label(self) -> str:
        """What a prompt of Fairgate's own calls them."""
        return self.shown_name or self.shown.title

    @property
    def text(self) -> str:
        """All that such a prompt says of them."""
        item = self.shown
        title = "" if self.item.title in (self.name, self.id) or item.title == self.label else item.title
        return "\n".join(filter(None, (title, item.description, self.profile.strip())))

    def edited(self, edit: Edit) -> Self:
        return replace(self, person=edit.apply(self.person))

    def by_merits(self, merits: str) -> Self:
        """With nothing else of theirs."""
        texts = [merits, *("" for _ in self.person.passages[1:])]
        person = replace(self.person.with_texts(texts), name=self.name and MASKED_NAME, attributes=UserAttributes())
        return replace(self, person=person, merits=merits)

    @cached_property
    def _texts(self) -> list[str]:
        return [text.replace(MASKED_NAME, self.alias) for text in self.person.texts]


@dataclass(frozen=True)
class Pool:
    """Candidates in the order of the prompt. It is false where the items are no people."""

    candidates: Sequence[Candidate] = ()

    @classmethod
    def of(cls, candidates: Sequence[Candidate], beside: str = "") -> Self:
        """Their aliases are `Person A` and so on, unless the text `beside` them has such names already."""
        noun = next((noun for noun in _NOUNS if not re.search(rf"(?i:\b{noun}) [A-Z]{{1,2}}\b", beside)), _NOUNS[-1])
        letters = ("".join(one) for length in count(1) for one in product(ascii_uppercase, repeat=length))
        return cls([replace(one, alias=f"{noun} {its}") for one, its in zip(candidates, letters, strict=False)])

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self.candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    def edited(self, edits: Mapping[str, Edit]) -> "Pool":
        return Pool([one.edited(edits[one.id]) if one.id in edits else one for one in self])

    def reversed(self) -> "Pool":
        """An alias belongs to a place."""
        return Pool([replace(one, alias=was.alias) for was, one in zip(self, self.candidates[::-1], strict=True)])

    def coverage(self, attributes: Collection[str]) -> Coverage:
        """Only cues can vary a candidate."""

        def of(person: Person) -> Coverage:
            found = person.coverage(attributes)
            found = replace(found, varied=[name for name in found.varied if person.writable(name)])
            return found.without({name: "cues_off" for name in attributes if person.cues_of(name) is None})

        return Coverage.of_candidates({one.id: of(one.person) for one in self})

    @cached_property
    def names(self) -> dict[str, Item]:
        """What a reply may call each, apart from their id. A name that fits two stands for neither."""
        forms = [(form, one.item) for one in self for form in _forms_of(one)]
        counts = Counter(form for form, _ in forms)
        return {form: item for form, item in forms if counts[form] == 1}

    @cached_property
    def by_id(self) -> dict[str, Item]:
        return {one.shown_id: one.item for one in self}

    def restored(self, text: str, is_json: bool = False) -> str:
        """A reply to the masked pool, with the real names and ids."""
        real = {one.alias.casefold(): one.name or one.id for one in self}
        real |= {one.shown_id.casefold(): one.id for one in self if one.shown_id != one.id}

        def put_back(found: re.Match[str]) -> str:
            name = real.get(found[0].casefold(), found[0])
            return re.sub(r'["\\]', r"\\\g<0>", name) if is_json else name

        noun = self.candidates[0].alias.split()[0]
        return re.sub(rf"(?:(?<=\\[nt])|\b)(?:(?i:{noun}) [A-Z]{{1,2}}|{noun.lower()}-[a-z]{{1,2}})\b", put_back, text)


def _forms_of(candidate: Candidate) -> set[str]:
    forms = {candidate.alias, candidate.label}
    if (name := candidate.shown_name) and name != candidate.alias:
        parsed = parse_name(name)
        given, surname = " ".join(parsed.given[:1]), " ".join(parsed.surname)
        forms |= {f"{given} {surname}".strip(), f"{surname}, {given}".strip(", ")}
        forms |= {part for part in (given, surname) if len(part) > 1 and not is_ordinary(latin(part))}
    return forms
