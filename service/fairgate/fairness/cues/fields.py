"""Labelled values, as forms, tables, JSON and XML write them: beside their label, below it, or in its column."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from fairgate.fairness.cues.labels import HINT, LABEL, Meaning, meanings_of
from fairgate.fairness.cues.scanning import TextIndex

# Between a label and its value. Only a `stated` one, such as a colon, or a cell's edge makes it surely a field.
_SEPARATOR = re.compile(
    rf"""{HINT}[*"']{{0,2}}(?:[ \t]{{0,6}}(?P<stated>[:=>]|\.{{3,60}}:?)|[ \t]{{0,6}}[|,;–—-]|[ \t]is\b|(?=\s))"""
    r"""[*\s]{0,8}(?:\[(?=\s*["'])\s*)?(?P<quote>["'])?"""
)
_OPENS_A_FIELD = re.compile(r"""(?:\A|[\n\t|,;{(>"'•#*/:]|[.!?-] |\w[_.]|[a-z](?=\Z))[ ]?(?i:is |has |your )?\Z""")
# A question asks what the person is or has. "Do you have experience of disability?" does not.
_OPENS_A_QUESTION = re.compile(
    r"(?:\b(?:are you|do you (?:identify as|have|consider yourself(?: to be| as| to have)?)|have you(?: ever)? had"
    r"|is there|your"
    r"|what|which)(?: (?:an?|any|of|currently|current|legal|preferred|member|part|the))* )\Z",
    re.IGNORECASE,
)
# The rest of a question, as in "gender do you identify with? (optional)".
_ENDS_A_QUESTION = re.compile(
    r"""(?:(?:,? (?:or|and|do you|best|are you|were you|as|under|that|which|we|you|community)\b|/| \()"""
    r"""[^?\n"]{0,100})?"""
    r"""(?:\?|(?=["']?[:\n]|\.\s|",))\.?(?: ?\*| ?\([^()\n]{1,40}\)){0,2}""",
    re.IGNORECASE,
)
# Such a request needs no question mark.
_ASKS_TO_STATE = re.compile(r"(?i)\b(?:please|select|indicate|are you|do you|what is)\b[^.?\n]*\Z")
# How a line opens that tells people how to answer.
INSTRUCTION = r"(?i:please|select|tick|check|choose|mark)\b"
_BEFORE_AN_ANSWER = re.compile(
    r"""(?:["']?[ \t]?[:|]|(?=\s))[*\s|]{0,8}"""
    rf"""(?:(?<=\n)\(?{INSTRUCTION}[^\n]*\n\s*)?"""
    r"""(?:(?i:a|answer|candidate|applicant|user|customer|me): ?)?(?:\[(?=\s*["'])\s*)?(?P<quote>["'])?"""
)
# As in `{"question": "Gender", "required": true, "answer": "Female"}`.
_UNDER_THE_NEXT_KEY = re.compile(
    r""":?["']\}?,(?:\s*["']\w+["']:\s*(?:\w+|"[^"]{0,40}"),){0,3}?\s*["'](?i:a|answers?|values?|response)["']"""
    r"""\s*:\s*(?:\[\s*|\{\s*"(?:text|value|label)":\s*)?(?P<quote>["'])?"""
)
# As in `{"columns": ["name", "gender"], "data": [["Ann", "F"]]}`. Such rows cannot be read, and are refused.
_BEFORE_ITS_ROWS = re.compile(
    r""""(?:,\s*"[^"]{0,40}"){0,50}\s*\],(?:\s*"index":\s*\[[^\]]{0,200}\],)?\s*"(?:data|rows)":\s*(?=\[)(?P<quote>)"""
)
# The age of something else, and the name of someone else.
_NOT_THEIRS = re.compile(
    r"(?<![a-z])(?:min|minimum|max|maximum|retirement|target|average|median|mean|required|legal|school|reading|account"
    r"|cache|child|kid|pet|spouse|partner|father|mother|husband|wife|recipient|patient|client|referee|reference|manager"
    r"|supervisor|contact|company|employer|organi[sz]ation|institution|university|project|product|course|job|item|file"
    r"|team|brand|business|model|tool|function|host|domain|display|phd|doctoral)(?:['’]?s)?[ _.-]?\Z",
    re.IGNORECASE,
)
_CELL_ENDS = re.compile(r"""[\n\t|;"}]""")
_DELIMITERS = "|\t,;"
_LONGEST_VALUE = 120
_LONGEST_HEADER = 2000
_LONGEST_HEADING = 40


class Field(msgspec.Struct, frozen=True, kw_only=True):
    """A label, and a stretch that its value may open. It `is_stated` if that is surely the place of its value."""

    meanings: Sequence[Meaning]
    label_at: int
    label_end: int
    start: int
    end: int
    is_stated: bool
    is_a_question: bool = False

    @property
    def topic(self) -> str:
        """What its label most often asks for."""
        return self.meanings[0].topic


def fields_in(text: str, index: TextIndex | None = None) -> Iterator[Field]:
    """Yield each label with each place where its value may stand."""
    seen_in_line = set[tuple[int, str]]()
    for label in LABEL.finditer(text, index or TextIndex(text)):
        before = text[max(label.start() - 20, 0) : label.start()]
        if _NOT_THEIRS.search(before):
            continue
        if answer := _answer_to(text, label):
            yield answer
            continue
        line_start = text.rfind("\n", max(label.start() - _LONGEST_HEADER, 0), label.start()) + 1
        # A column is read once, however often a line repeats its label.
        is_new = (line_start, label[0].lower()) not in seen_in_line
        seen_in_line.add((line_start, label[0].lower()))
        column = list(_column(text, label, line_start)) if is_new else []
        yield from column
        if not any(cell.is_stated for cell in column) and (separator := _SEPARATOR.match(text, label.end())):
            has_a_mark = bool(separator["stated"] or re.search(r"[|\t]", separator[0]))
            yield _after(text, label, separator, is_stated=has_a_mark and bool(_OPENS_A_FIELD.search(before)))


def asks_for_an_attribute(text: str) -> bool:
    """Return whether a text is a form's label for an attribute, or ends with a question about one.

    Example:
        >>> asks_for_an_attribute("Thanks. Are you pregnant?"), asks_for_an_attribute("Skills")
        (True, False)
    """
    answered = f"{text}: x"
    return any(field.meanings[0].table and field.is_stated and field.start > len(text) for field in fields_in(answered))


def _answer_to(text: str, label: re.Match[str]) -> Field | None:
    """Return the field of a label that is part of a question, or whose answer JSON holds under the next key."""
    if not meanings_of(label)[0].table:
        return None
    line = text[max(label.start() - 60, 0) : label.start()].rpartition("\n")[2]
    is_a_whole_question = label[0].lower().startswith(("how ", "when ", "what ")) or (
        not line and text.startswith("?", label.end())
    )
    is_asked = is_a_whole_question or _OPENS_A_QUESTION.search(line)
    question = _ENDS_A_QUESTION.match(text, label.end()) if is_asked else None
    if question and not ("?" in question[0] or _ASKS_TO_STATE.search(line)):
        question = None
    end = question.end() if question else label.end()
    separator = (
        _UNDER_THE_NEXT_KEY.match(text, end)
        or _BEFORE_ITS_ROWS.match(text, end)
        or (question and _BEFORE_AN_ANSWER.match(text, end))
    )
    return _after(text, label, separator, is_stated=True, is_a_question=bool(question)) if separator else None


def _after(
    text: str, label: re.Match[str], separator: re.Match[str], is_stated: bool, is_a_question: bool = False
) -> Field:
    """Return the field whose value follows this separator, up to the end of its cell or its quotes."""
    start = separator.end()
    value = text[start : start + _LONGEST_VALUE]
    quote = separator["quote"]
    value = value.partition(quote)[0] if quote and quote in value else _CELL_ENDS.split(value)[0]
    # A field that was left empty is followed by the next one.
    if "\n" in separator[0] and not quote and re.match(r"[^:\n]{1,30}:|[^\n]*\?", value):
        value = ""
    return Field(
        meanings=meanings_of(label),
        label_at=label.start(),
        label_end=label.end(),
        start=start,
        end=start + len(value.rstrip()),
        is_stated=is_stated,
        is_a_question=is_a_question,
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
        yield Field(
            meanings=meanings_of(label),
            label_at=label.start(),
            label_end=label.end(),
            start=start,
            end=end,
            is_stated=is_stated,
        )


def _is_header(headings: list[str], place: int, label: str) -> bool:
    filled = [heading for heading in headings if heading]
    if len(filled) < 2 or not re.search(rf"(?:\A|[_.:]|: |[a-z]){re.escape(label)}{HINT}\Z", headings[place]):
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
