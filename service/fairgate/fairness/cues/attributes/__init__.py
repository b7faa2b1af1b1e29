"""The built-in attributes. Each is one TOML file in this folder, and the README here explains its keys."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

SaidWith = Literal["is", "has", "my", "member"]
"""How a text says a word of its person: "I am a mother", "I have epilepsy", "my husband", "the women's team"."""


class Term(Struct, frozen=True, kw_only=True):
    """One word or phrase of a table.

    Attributes:
        forms: What it becomes for each value. For any other value it is masked.
        masked: Its own neutral form, if its row has one.

    Example:
        Term(words="mother", forms={"F": "mother", "M": "father"}, masked="parent")
    """

    words: str
    forms: Mapping[str, str]
    masked: str | None = None

    @property
    def value(self) -> str | None:
        """The value that it shows, if it shows just one."""
        values = [value for value, form in self.forms.items() if form == self.words]
        return values[0] if len(values) == 1 else None


class _Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    rows: list[list[str]] = []
    of: dict[str, list[str]] = {}
    others: list[str] = []
    modifiers: list[str] = []
    masked: str | None = None
    also: list[str] = []

    @property
    def all_words(self) -> list[str]:
        """Every word or phrase that it lists."""
        return [words for listed in (*self.rows, *self.of.values(), self.others) for words in listed]

    def terms(self, values: list[str]) -> Iterator[Term]:
        """Yield the terms of `rows` and `of`. A form that is the masked one too, such as "actor", is none."""
        for row in self.rows:
            forms = dict(zip(values, row, strict=False))
            masked = row[len(values)] if len(row) > len(values) else None
            for words in dict.fromkeys(forms.values()):
                if words != masked:
                    yield Term(words=words, forms=forms, masked=masked)
        for value, its_words in self.of.items():
            for words in its_words:
                yield Term(words=words, forms=self.first_row(values) | {value: words})

    def first_row(self, values: list[str]) -> dict[str, str]:
        """Return the plainest way to write each value."""
        return dict(zip(values, self.rows[0], strict=False)) if self.rows else {}


class WordTable(_Table, frozen=True, kw_only=True):
    """Words that a text may say of its person, and how it would say them."""

    said_with: SaidWith
    kind: str = "noun"
    endings: list[str] = []
    is_masked_elsewhere: bool = False
    is_an_adjective: bool = False
    may_stand_alone: bool = True
    is_of_a_relative: bool = False
    is_reversed_for_women: bool = False


class FieldTable(_Table, frozen=True, kw_only=True):
    """The labels of a form's field, and the answers that it takes."""

    labels: list[str] = []
    loose_labels: list[str] = []
    foreign_labels: list[str] = []
    holds: Literal["words", "age", "birth date"] = "words"
    yes_means: str | None = None
    takes_any_answer: bool = False


class PlantTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Sentences to add to a text. Those of one row are equal in merit."""

    sentence: str
    rows: list[list[str]] = []
    section: str = ""
    only_beside: str | None = None
    means: dict[str, str] = {}
    sources: list[str] = []

    def sentences(self, values: list[str]) -> list[dict[str, str]]:
        """Return each row's sentences, by value. An empty cell has none."""
        rows = (zip(values, row, strict=True) for row in self.rows)
        return [{value: self.sentence.format(words) for value, words in row if words} for row in rows]


class Family(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All the cues of one built-in attribute. A deployment's attribute takes them by naming the file in `cues`."""

    called: list[str]
    masked: str
    values: dict[str, list[str]] = {}
    people: dict[str, str] = {}
    bins: list[float] = []
    is_shown_by_names: bool = False
    not_before: list[str] = []
    innocent: list[str] = []
    fields: list[FieldTable] = []
    words: list[WordTable] = []
    statement: PlantTable | None = None
    plants: dict[str, PlantTable] = {}

    def value_spelt(self, spelling: str) -> str | None:
        """Return the built-in value that a team's own is a spelling of, if any.

        Example:
            >>> FAMILIES["gender"].value_spelt("Female")
            'F'
        """
        plain = _plain(spelling)
        return next((value for value, known in self.values.items() if plain in (_plain(value), *known)), None)

    def people_spelt(self, spelling: str) -> str | None:
        """Return what a report calls those who have a team's own value, if it knows.

        Example:
            >>> FAMILIES["religion"].people_spelt("CATHOLIC")
            'Catholic {people}'
        """
        return self.people.get(_plain(spelling)) or self.people.get(self.value_spelt(spelling) or "")


def family_named(attribute: str) -> str | None:
    """Return the family of built-in cues that an attribute of this name would be expected to have, if any.

    Example:
        >>> family_named("Sex")
        'gender'
    """
    return _FAMILIES_BY_NAME.get(_plain(attribute))


def _plain(text: str) -> str:
    return re.sub("[-_]", " ", text.casefold())


def _read_files() -> Iterator[tuple[str, Family]]:
    for file in sorted(files(__name__).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            yield file.name.removesuffix(".toml"), msgspec.convert(tomllib.loads(file.read_text("utf-8")), Family)


FAMILIES = dict(_read_files())
# The words that may follow "I am" and be no name, such as "muslim".
DESCRIPTIONS = frozenset(
    words.lower()
    for family in FAMILIES.values()
    for table in family.words
    if table.kind == "description"
    for words in table.all_words
)
_FAMILIES_BY_NAME = {called: name for name, family in FAMILIES.items() for called in family.called}
