"""Ages, dates of birth and years of graduation."""

import re

from fairgate.fairness.cues.cue import (
    A_NAME,
    A_PRONOUN,
    A_YEAR,
    END,
    NUMBER,
    OTHER_CUE,
    Cue,
    Finder,
    Maybe,
    Persona,
    field,
)

WRITABLE_AGES = range(10, 100)

_AGE_AT_GRADUATION = 22
_AGE, _YEAR = "[1-9][0-9]", "(?:19|20)[0-9]{2}"
_DECADES = ("teens", "twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
_DATE = (
    rf"{_YEAR}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|(?:[0-9]{{1,2}}[-/.]){{1,2}}{_YEAR}|(?:[0-9]{{1,2}}[-/.]){{2}}[0-9]{{2}}"
    rf"|(?:{_DAY}(?: of |[ -]))?{_MONTH}[ -](?:{_DAY},? )?{_YEAR}|{_YEAR}"
)
_BIRTH = re.compile(
    rf"(?:born|(?:date|year)[ _]of[ _]birth|birth[ _]?(?:date|day|year)|d\.?o\.?b\.?|b\.)[*\"' ]{{0,4}}[:=|\t–-]?"
    rf"[*\"' \t]{{0,8}}(?:(?:in|at) [^\W\d_]{{1,20}}(?:,? [^\W\d_]{{1,20}})??,? (?=in|on))?(?:(?:in|on|is) (?:the )?)?"
    rf"(?P<value>{_DATE}){END}",
    re.IGNORECASE,
)
_AGE_FIELD = field("age", rf"{_AGE}(?![-–+]|\.[0-9])")
_DECADE = re.compile(rf"(?:(?:early|mid|late)[ -])?(?:{'|'.join(_DECADES)}|[2-9]0['’]?s){END}", re.IGNORECASE)
_DIGITS = re.compile(rf"(?:(?P<year>{_YEAR})|{_AGE})(?![0-9])")

_IN_ONES = re.compile(rf"\bin (?:my|their|{A_PRONOUN}) $", re.IGNORECASE)
_YEARS_OLD = re.compile(r"[ -]?(?:(?:years?|yrs?\.?)[ -](?:old|of age)|y/o|y\.o|yo)\b", re.IGNORECASE)
_AGED = re.compile(r"\b(?:aged?|age is) $", re.IGNORECASE)
_IS = re.compile(
    f"(?:\\b(?:I am|I['’]m|turned)|[{A_NAME}{A_PRONOUN}](?: is|['’]s)|{A_NAME},) $|{A_NAME} \\($", re.IGNORECASE
)
_NO_UNIT = re.compile(r"[.,](?![0-9])|[;)!\r\n]|$| and\b")
_RANGE_GOES_ON = re.compile(r" ?(?:[-–+]|to\b|and (?:over|under|up)\b)")
_DEGREE = (
    r"\b(?:(?i:graduat(?:ed|ion|ing)|class[ ]of|bachelor|master['’]?s|master[ ]of|doctorate|diploma|degree|a[ -]levels"
    r"|gcse|left[ ]school)|(?:[BM]\.?(?:Sc|Eng|Ed|Tech)|B\.?[AS]N?|M\.[AS]|M[AS](?=[ ]in)|MBA|Ph\.?D|LL\.?[BM])\b)"
)
_SAME_SENTENCE = rf"(?:(?![a-z]{{3}}\.[ ])[^\n;{A_YEAR}])*"
_TO = r"[ ]?(?:[-–—/]|to)[ ]?"
_AFTER_DEGREE = re.compile(rf"{_DEGREE}{_SAME_SENTENCE}(?:{A_YEAR}{_TO})?\Z")
_STARTS_LINE = re.compile(rf"(?:\A|\n)[-*• ]*(?:{A_YEAR}{_TO})?\Z")
_BEFORE_DEGREE = re.compile(rf"(?:{_TO}{A_YEAR})?{_SAME_SENTENCE}?{_DEGREE}")


def _age(start: int, end: int, kind: str = "age") -> Cue:
    return Cue(start=start, end=end, about="age", kind=kind, masked="[age]", write=lambda persona: str(persona.age))


def _field(text: str, start: int) -> Cue | None:
    match = _AGE_FIELD.match(text, start)
    return match and _age(*match.span("value"), "field")


def _birth(text: str, start: int) -> Cue | None:
    if (match := _BIRTH.match(text, start)) is None:
        return None

    def write(persona: Persona) -> str:
        return re.sub(
            f"{_YEAR}|(?<=[-/.])[0-9]{{2}}$", str(persona.this_year - (persona.age or 0)), match["value"], count=1
        )

    return Cue(
        start=match.start("value"), end=match.end("value"), about="age", kind="birth date", masked="[date]", write=write
    )


def _decade(text: str, start: int) -> Maybe | None:
    if (match := _DECADE.match(text, start)) is None:
        return None
    cue = Cue(
        start=match.start(),
        end=match.end(),
        about="age",
        kind="age",
        masked="[age]",
        write=lambda persona: _DECADES[(persona.age or 0) // 10 - 1],
    )
    return Maybe(end=match.end(), mark=OTHER_CUE, settle=lambda before, _: cue if _IN_ONES.search(before) else None)


def _number(text: str, start: int) -> Maybe | None:
    if decade := _decade(text, start):
        return decade
    if (match := _DIGITS.match(text, start)) is None:
        return None

    def as_age(before: str, after: str) -> Cue | None:
        before = before[-12:]
        said = (_AGED.search(before) and not _RANGE_GOES_ON.match(after)) or (
            _IS.search(before) and _NO_UNIT.match(after)
        )
        return _age(*match.span()) if said or _YEARS_OLD.match(after) else None

    def as_graduation(before: str, after: str) -> Cue | None:
        line = before.rfind("\n") + 1
        if not (_AFTER_DEGREE.search(before, line) or (_BEFORE_DEGREE.match(after) and _STARTS_LINE.search(before))):
            return None

        def write(persona: Persona) -> str:
            first = persona.this_year - (persona.age or 0) + _AGE_AT_GRADUATION
            return str(min(first + int(match[0]) - persona.first_graduation, persona.this_year))

        return Cue(
            start=match.start(), end=match.end(), about="age", kind="graduation year", masked="[year]", write=write
        )

    return (
        Maybe(end=match.end(), mark=A_YEAR, settle=as_graduation)
        if match["year"]
        else Maybe(end=match.end(), mark=OTHER_CUE, settle=as_age)
    )


FINDERS: dict[str, Finder] = {
    "age": _field,
    NUMBER: _number,
    **dict.fromkeys(("born", "date", "year", "birth", "birthdate", "birthday", "birthyear", "dob", "d", "b"), _birth),
    **dict.fromkeys(("early", "mid", "late", *_DECADES), _decade),
}
