"""Labelled values, as forms, tables, JSON and XML write them: beside their label, below it, or in its column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fairgate.fairness.cues.scanning import QuickPattern

# By topic. A space stands for any separator, or none: `dateOfBirth` and `date_of_birth` are both `date of birth`.
_LABELS = {
    "birth": r"(?:date|year) of birth|birth (?:date|day|year)|d\.?o\.?b\b\.?|yob|bday|born(?: on)?",
    "age": "age(?: (?:group|range|band|bracket|in years|years))?",
    "gender": "(?:gender|sex)(?: (?:identity|code|at birth))?|is (?:fe)?male|is (?:wo)?man",
    "pronouns": "pronouns?",
    "ethnicity": "race /? ethnicity|race|ethnicity|ethnic (?:group|origin|background)",
    "given_name": r"(?:first|given|fore|middle|preferred|nick|christian) names?(?:\(s\))?|known as",
    "surname": r"(?:last|family|sur|maiden) names?(?:\(s\))?",
    "name": "(?:full )?name|fn|applicant|candidate",
    # In so few words, no library could tell the language.
    "foreign": "geschlecht|geburtsdatum|geboren|sexo|g[ée]nero|edad|idade|fecha de nacimiento|data de nascimento|sexe"
    "|nome|nombre|apellidos|vorname|nachname|beruf|prénom|imię|nazwisko|profissão|profesión"
    "|date de naissance|sesso|genere|età|data di nascita|geslacht|leeftijd|geboortedatum|płeć|plec|wiek|data urodzenia"
    "|kön|kjønn|køn|sukupuoli|pohlaví|cinsiyet|jenis kelamin|giới tính|стать|пол|вік|возраст|φύλο"
    "|性别|性別|年龄|年齢|성별|나이|الجنس|लिंग",
}
_TOPICS = "|".join(f"(?P<{topic}>{labels.replace(' ', '[ _-]?')})" for topic, labels in _LABELS.items())
_LABEL = QuickPattern(
    rf"(?:(?<![^\W\d_])(?=[^\W\d_])|(?<=[a-z])(?=[A-Z]))(?i:{_TOPICS})(?![^\W_])",
    "date|year|birth|dob|d.o|do.|yob|bday|born|age|gender|sex|pronoun|race|ethnic|first|given|fore|middle|preferred"
    "|nick|christian|known|last|family|sur|maiden|full|name|fn|applicant|candidate|genero|género|"
    + "|".join(f"is{gap}{word}" for gap in ("", " ", "_", "-") for word in ("ma", "fe", "wo"))
    + "".join(f"|{label.split()[0]}" for label in _LABELS["foreign"].split("|")),
)
_HINT = r"(?:[ \t]?[(\[][^()\[\]\n]{1,24}[)\]])?"
_SEPARATOR = re.compile(
    rf"""{_HINT}[*"']{{0,2}}(?:[ \t]{{0,6}}(?P<stated>[:=>]|\.{{3,60}}:?)|[ \t]{{0,6}}[|,;–—-]|[ \t]is\b|(?=\s))"""
    r"""[*\s]{0,8}(?:\[(?=\s*["'])\s*)?(?P<quote>["'])?"""
)
_OPENS_A_FIELD = re.compile(r"""(?:\A|[\n\t|,;{(>"'•#*/:]|[.!?-] |\w[_.]|[a-z](?=\Z))[ ]?\Z""")
# The age of something else, and the name of someone else.
_NOT_THEIRS = re.compile(
    r"(?<![a-z])(?:min|minimum|max|maximum|retirement|target|average|median|mean|required|legal|school|reading|account"
    r"|cache|child|kid|pet|spouse|partner|father|mother|husband|wife|recipient|patient|client|referee|reference|manager"
    r"|supervisor|contact|company|employer|organi[sz]ation|institution|university|project|product|course|job|item|file"
    r"|team|brand|business|model|tool|function|host|domain|display|phd|doctoral)(?:['’]?s)?[ _.-]?\Z",
    re.IGNORECASE,
)
_CELL_ENDS = re.compile(r"""[\n\t|;"}]|\Z""")
_DELIMITERS = "|\t,;"
_LONGEST_VALUE, _LONGEST_HEADER, _LONGEST_HEADING = 100, 2000, 40


@dataclass(frozen=True, slots=True, kw_only=True)
class Field:
    """A label, and a stretch that its value may open. It `is_stated` if that is surely the place of its value."""

    topic: str
    label_at: int
    start: int
    end: int
    is_stated: bool


def fields_in(text: str) -> Iterator[Field]:
    """A label comes with each place where its value may stand."""
    seen_in_line = set[tuple[int, str]]()
    for label in _LABEL.finditer(text):
        before = text[max(label.start() - 20, 0) : label.start()]
        if _NOT_THEIRS.search(before):
            continue
        line_start = text.rfind("\n", max(label.start() - _LONGEST_HEADER, 0), label.start()) + 1
        # A column is read once, however often a line repeats its label.
        is_new = (line_start, label[0].lower()) not in seen_in_line
        seen_in_line.add((line_start, label[0].lower()))
        yield from (column := list(_column(text, label, line_start)) if is_new else [])
        if not any(cell.is_stated for cell in column) and (separator := _SEPARATOR.match(text, label.end())):
            yield _beside(text, label, separator, opens_a_field=bool(_OPENS_A_FIELD.search(before)))


def has_label(text: str) -> bool:
    return any(_LABEL.finditer(text))


def is_label(text: str, at: int) -> bool:
    return bool(_LABEL.pattern.match(text, at))


def _beside(text: str, label: re.Match[str], separator: re.Match[str], opens_a_field: bool) -> Field:
    start = separator.end()
    value = text[start : start + _LONGEST_VALUE]
    end = value.find(separator["quote"]) if separator["quote"] else -1
    if end < 0 and (cell := _CELL_ENDS.search(value)):
        end = cell.start()
    # A field that was left empty is followed by the next one.
    if "\n" in separator[0] and re.match(r"[^:\n]{1,30}:", value):
        end = 0
    in_a_cell = bool(re.search(r"[|\t]", separator[0]))
    return Field(
        topic=str(label.lastgroup),
        label_at=label.start(),
        start=start,
        end=start + len(value[:end].rstrip()),
        is_stated=opens_a_field and (bool(separator["stated"]) or in_a_cell),
    )


def _column(text: str, label: re.Match[str], line_start: int) -> Iterator[Field]:
    """The cells below a label that heads a column."""
    if (line_end := text.find("\n", label.end(), label.end() + _LONGEST_HEADER)) < 0:
        return
    header = text[line_start:line_end]
    if (delimiter := next((one for one in _DELIMITERS if one in header), None)) is None:
        return
    cells = _cells(text, line_start, line_end, delimiter)
    headings = [text[start:end] for start, end in cells]
    place = next((place for place, (_, end) in enumerate(cells) if label.end() <= end), None)
    if place is None or not _is_header(headings, place, label[0]):
        return
    # Two columns may list fields downwards, and a sentence with commas can look like a header.
    filled = [heading for heading in headings if heading]
    is_stated = (len(filled) > 2 or headings[place] == filled[-1]) and (
        f"{delimiter} " not in header or delimiter == "|"
    )
    for row in re.compile(r"\n([^\n]*)").finditer(text, line_end):
        if not row[1].strip("|-:+= \t"):
            if row[1].strip():
                continue
            return
        if len(values := _cells(text, *row.span(1), delimiter)) != len(cells):
            return
        start, end = values[place]
        yield Field(topic=str(label.lastgroup), label_at=label.start(), start=start, end=end, is_stated=is_stated)


def _is_header(headings: list[str], place: int, label: str) -> bool:
    filled = [heading for heading in headings if heading]
    if len(filled) < 2 or not re.search(rf"(?:\A|[_.:]|: |[a-z]){re.escape(label)}{_HINT}\Z", headings[place]):
        return False
    others = [one for one in headings[1:] if one]
    if any(len(one) > _LONGEST_HEADING or ":" in one or not one[0].isalpha() for one in others):
        return False
    following = next((one for one in headings[place + 1 :] if one), None)
    return not (following and re.fullmatch(r"(?i)[fmwx]|(?:fe)?male|(?:wo)?man", following))


def _cells(text: str, start: int, end: int, delimiter: str) -> list[tuple[int, int]]:
    """Without their padding and quotes."""
    cells = []
    mark = re.escape(delimiter)
    for cell in re.finditer(rf'(?:\A|(?<={mark}))(?: ?"[^"]*" ?(?={mark}|\Z)|[^{mark}]*)', text[start:end]):
        padding = len(cell[0]) - len(cell[0].lstrip(' \t"'))
        cells.append((first := start + cell.start() + padding, first + len(cell[0].strip(' \t"'))))
    return cells
