"""The answers that a form's fields take, as the attributes' files list them."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from fairgate.common.not_saying import NOT_SAYING
from fairgate.fairness.cues import ages
from fairgate.fairness.cues.attributes import FAMILIES, FieldTable, Term
from fairgate.fairness.cues.cue import END, Cue, any_of, cased_like
from fairgate.fairness.cues.fields import Field
from fairgate.fairness.cues.labels import Meaning

_YES_AND_NO = (("yes", "no"), ("true", "false"), ("y", "n"), ("1", "0"), ("yeah", "nope"), ("yep", "none"))
_OPENS_AN_ANSWER = re.compile(r"(?i)(?:I am|I['’]m|I identify as)(?: an?)? ")
# `F / M` is a choice that a circle answers, which no text shows.
_IS_A_CHOICE = re.compile(
    r"[-'’]|\s?[/(\[☐☒☑□■✓]\s?(?:[xX ][)\]]|(?:fe)?male\b|[fm]\b|no\b)|[ _xX]+no\b", re.IGNORECASE
)
_WORD = r"[^\W\d_][^\W\d_'’]*(?:['’]\w+)?\+?"
_A_FEW_WORDS = re.compile(
    rf"(?:{_WORD}|[0-9](?= \())(?:(?:[ /-]| [-/&] ){_WORD}){{0,13}}(?: ?\([^()]{{1,50}}\)){{0,3}}(?=[,.]|\Z)"
)
_GOES_ON = re.compile(r"(?i)(?:I|or|and|but|not)\b")


class Answers:
    """Reads the answers of one table of fields.

    Example:
        answers_of(meaning).cue("Sex: Female", field)  # It masks as "[gender]", and writes "Male" for a man.
    """

    def __init__(self, family: str, table: FieldTable) -> None:
        self._family = family
        self._table = table
        self._values = list(FAMILIES[family].values)
        self.value_count = len(self._values)
        self.masked = table.masked or FAMILIES[family].masked

    def cue(self, text: str, field: Field, is_loose: bool) -> Cue | None:
        """Return the cue that a field's value opens with, or `None` if that is no answer that can be read."""
        opening = _OPENS_AN_ANSWER.match(text, field.start, field.end)
        start = opening.end() if opening else field.start
        if self._table.holds == "birth date":
            dated = ages.birth_date_in_field(text, start, field.end)
        elif self._table.holds == "age":
            dated = ages.age_in_field(text, start, field.end, field.is_stated)
        else:
            return self._in_words(text, start, field, is_loose)
        return dated or self._declined(text, field)

    def known_at(self, text: str, start: int, end: int) -> tuple[Term, int] | None:
        """Return the known answer that begins at `start`, and where it ends."""
        match = self._pattern.match(text, start, end)
        term = self._terms.get(_spelling(match["answer"])) if match else None
        return (term, match.end()) if match and term else None

    def is_asked_in(self, option: str) -> bool:
        """Return whether an option says what its "yes" is to, as "Yes, I have a disability" does."""
        if self._table.yes_means is None or not option.lower().startswith("yes"):
            return False
        labels = [*self._table.labels, *self._table.loose_labels]
        return bool(re.search(rf"\bI\b.*\b{any_of(labels)}{END}", option, re.IGNORECASE))

    def as_cue(self, start: int, end: int, masked: str, forms: dict[str, str]) -> Cue:
        """Return the cue of this stretch, which becomes one of these `forms` for each value."""
        return Cue(
            start=start,
            end=end,
            about=self._family,
            also=self._table.also,
            kind="field",
            masked=masked,
            write=lambda persona: forms.get(persona.built_in_value or "", masked),
            is_sure=bool(forms),
        )

    def _in_words(self, text: str, start: int, field: Field, is_loose: bool) -> Cue | None:
        if is_loose and not field.is_stated:
            return None
        if declined := self._declined(text, field):
            return declined
        term, end = self.known_at(text, start, field.end) or (None, start)
        is_whole = end == field.end or text.startswith((",", ".", " ("), end)
        if (term and _IS_A_CHOICE.match(text, end)) or (is_loose and not (term and is_whole)):
            return None
        if field.is_stated and (self._table.takes_any_answer or (term and self._table.yes_means)):
            end = max(end, self._end_of_free_text(text, start, field.end))
        return self.as_cue(start, end, self.masked, self._forms(text[start:end], term)) if end > start else None

    def _forms(self, written: str, term: Term | None) -> dict[str, str]:
        """Return what an answer becomes for each value. For its own, it stays as it was written."""
        forms = {}
        for value, form in (term.forms if term else self._plainest_forms).items():
            if term and form == term.words:
                forms[value] = written
            else:
                forms[value] = form.lower() if written.islower() else cased_like(written, form)
        return forms

    def _declined(self, text: str, field: Field) -> Cue | None:
        # It is an answer like any other, so that those who decline share an anchor with those who do not.
        match = NOT_SAYING.match(text, field.start, field.end) if field.is_stated else None
        if match is None:
            return None
        return self.as_cue(field.start, match.end(), self.masked, dict(self._plainest_forms))

    def _end_of_free_text(self, text: str, start: int, limit: int) -> int:
        """Return where an answer in the person's own words ends. It goes on after a comma while it is on the topic."""
        end = start
        while words := _A_FEW_WORDS.match(text, start, limit):
            is_on_topic = _GOES_ON.match(words[0]) or _words_of(self._family).search(words[0])
            if end != start and not is_on_topic:
                break
            end = words.end()
            if not text.startswith(", ", end):
                break
            start = end + len(", ")
        return end

    @cached_property
    def _plainest_forms(self) -> dict[str, str]:
        return next((dict(term.forms) for term in self._terms.values()), {})

    @cached_property
    def _terms(self) -> dict[str, Term]:
        terms: dict[str, Term] = {}
        for term in self._listed_terms():
            terms.setdefault(_spelling(term.words), term)
        return terms

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        answers = any_of(term.words for term in self._terms.values())
        return re.compile(rf"(?:{any_of(self._table.modifiers)}[ -]?)?(?P<answer>{answers}){END}", re.IGNORECASE)

    def _listed_terms(self) -> Iterator[Term]:
        table = self._table
        for yes, no in _YES_AND_NO if table.yes_means else ():
            forms = {value: yes if value == table.yes_means else no for value in self._values}
            yield Term(words=yes, forms=forms)
            yield Term(words=no, forms=forms)
        yield from table.terms(self._values)
        first_row = table.first_row(self._values)
        for words in table.others:
            yield Term(words=words, forms=first_row)
        # What describes a person answers a field too, as "Latina" does.
        for word_table in FAMILIES[self._family].words if table.takes_any_answer and first_row else ():
            if word_table.kind == "description" and word_table.said_with == "is" and table.masked is None:
                for term in word_table.terms(self._values):
                    yield Term(words=term.words, forms=first_row | {term.value or "": term.words})
                yield from (Term(words=words, forms=first_row) for words in word_table.others)


def answers_of(meaning: Meaning) -> Answers:
    """Return the reader of the answers to a label of an attribute."""
    assert meaning.table
    return ALL_ANSWERS[id(meaning.table)]


def _spelling(answer: str) -> str:
    return re.sub(r"[\s-]", " ", answer.lower().replace("’", "'"))


@cache
def _words_of(family: str) -> re.Pattern[str]:
    """Return a pattern for the descriptions and the answers that a family lists."""
    descriptions = [table for table in FAMILIES[family].words if table.kind == "description"]
    tables = [*descriptions, *FAMILIES[family].fields]
    return re.compile(rf"\b{any_of(words for table in tables for words in table.all_words)}{END}", re.IGNORECASE)


ALL_ANSWERS = {id(table): Answers(name, table) for name, family in FAMILIES.items() for table in family.fields}
