"""Ages, dates of birth and years of graduation."""

import re

from fairgate.fairness.cues.cue import (
    A_NAME,
    A_PRONOUN,
    A_YEAR,
    END,
    NUMBER,
    OTHER_CUE,
    THE_PERSON,
    Cue,
    Finder,
    Maybe,
    Persona,
)
from fairgate.fairness.cues.fields import Field

WRITABLE_AGES = range(10, 100)

_AGE_AT_GRADUATION = 22
_AGE, _YEAR = "[1-9][0-9]", "(?:19|20)[0-9]{2}"
_DECADES = ("teens", "twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
_DATE = (
    rf"{_YEAR}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}(?:T[0-9:.]{{5,15}}(?:Z|[-+][0-9:]{{4,5}})?)?|{_YEAR}[01][0-9][0-3][0-9]"
    rf"|(?:[0-9]{{1,2}}(?:[-/. ]|\. | / )){{1,2}}{_YEAR}|(?:[0-9]{{1,2}}[-/.]){{2}}[0-9]{{2}}"
    rf"|(?:{_DAY}(?: of |[ /-]))?{_MONTH},?[ /-](?:{_DAY},? )?{_YEAR}|{_DAY}[ /-]{_MONTH}[ /-][0-9]{{2}}|{_YEAR}"
)
_BIRTH = re.compile(
    rf"(?:born|b\.) (?:(?:in|at) [^\W\d_]{{1,20}}(?:,? [^\W\d_]{{1,20}})??,? (?=in|on))?(?:(?:in|on) (?:the )?)?"
    rf"(?P<value>{_DATE}){END}",
    re.IGNORECASE,
)
_BIRTH_VALUE = re.compile(rf"(?:[^\W\d_]{{1,20}},? ){{0,3}}?(?P<value>{_DATE}){END}", re.IGNORECASE)
_BEFORE_ITS_LABEL = re.compile(
    rf"(?P<value>{_DATE})(?=(?: is (?:my|her|his|their) | ?\()(?:date of birth|birth ?da(?:te|y)|d\.?o\.?b)\b)",
    re.IGNORECASE,
)
_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_TEENS = ("sixteen", "seventeen", "eighteen", "nineteen")
_IN_WORDS = rf"(?:{'|'.join(_TENS)})(?:[ -](?:{_ONES}))?|{'|'.join(_TEENS)}"
_AGE_VALUE = re.compile(
    rf"(?:(?:under|over) )?[0-9]{{1,2}}(?:\.[0-9]|\+| ?(?:-|–|to) ?[0-9]{{2}}|s)?(?![0-9])|(?:{_IN_WORDS}){END}",
    re.IGNORECASE,
)
_DECADE = re.compile(rf"(?:(?:early|mid|late)[ -])?(?:{'|'.join(_DECADES)}|[2-9]0['’]?s){END}", re.IGNORECASE)
_DIGITS = re.compile(rf"(?:(?P<year>{_YEAR})|{_AGE})(?![0-9])|(?:{_IN_WORDS}){END}", re.IGNORECASE)

_IN_ONES = re.compile(rf"\bin (?:my|their|{A_PRONOUN}) $", re.IGNORECASE)
_YEARS_OLD = re.compile(r"[ -]?(?:(?:years?|yrs?\.?)[ -]?(?:old|young|of age)|y/o|y\.o|yo)\b", re.IGNORECASE)
_OF_OTHERS = re.compile(
    r"\b(?:child(?:ren)?|kids?|pupils?|students|patients?|teen(?:ager)?s|adults|people|players|learners|users|clients"
    r"|residents|customers|those|up to|from|under|over|until|by|since|at)(?: the)? (?:aged?|age of) $",
    re.IGNORECASE,
)
# As in `moved a 25-year-old system`, where `I am a 25-year-old` and `As a 25-year-old` are the person.
_OF_A_THING = re.compile(
    rf"\b(?!(?:am|m|is|s|as|was|being|for|and|now) )[a-z]+ (?:an?|the|our|their|its|this|{A_PRONOUN}) $", re.IGNORECASE
)
_AGED = re.compile(r"\b(?:aged?|age is) $", re.IGNORECASE)
_IS = re.compile(
    f"(?:\\b(?:I am|I['’]m|turned)|[{A_NAME}{A_PRONOUN}](?: is|['’]s)) $"
    f"|(?:\\A|\n){OTHER_CUE}, $|(?:{A_NAME}|{THE_PERSON})(?: ?[,;|(] ?{OTHER_CUE})? ?[,;|(/] ?$",
    re.IGNORECASE,
)
_NO_UNIT = re.compile(rf"[.,](?![0-9])| ?[;)!|/\n{OTHER_CUE}]|$| and\b")
_ENDS_A_RANGE = re.compile(rf"[0-9{OTHER_CUE}](?:[-–]| to )$")
_RANGE_GOES_ON = re.compile(r" ?(?:[-–+]|to\b|and (?:over|under|up)\b)")
_BY_MICROSOFT = "Excel|Office|Word|SQL|Teams|Access|Project|Power|Visio|Outlook|Dynamics|Azure|Windows|Visual|Share"
_DEGREE = (
    r"\b(?:(?i:graduat(?:ed|ion|ing)|class[ ]of|bachelor|master['’]?s"
    r"|master[ ]of[ ](?:science|arts?|business|engineering|education|laws?|fine|public|social|music|philosophy)"
    r"|doctorate|diploma|degree|a[ -]levels|gcse|left[ ]school)"
    r"|(?:[BM]\.?(?:Sc|Eng|Ed|Tech)|B\.?[AS]N?|M\.[AS]|MBA|Ph\.?D|LL\.?[BM]"
    rf"|M[AS](?=[ ]in|,|[ ]\(|[ ](?!{_BY_MICROSOFT})[A-Z][a-z]))\b)"
)
_SAME_SENTENCE = rf"(?:(?![a-z]{{3}}\.[ ])[^\n;{A_YEAR}])*"
_TO = r"[ ]?(?:[-–—/]|to)[ ]?"
_AFTER_DEGREE = re.compile(rf"{_DEGREE}{_SAME_SENTENCE}(?:{A_YEAR}{_TO})?\Z")
_STARTS_LINE = re.compile(rf"(?:\A|\n)[-*• ]*(?:{A_YEAR}{_TO})?\Z")
_BEFORE_DEGREE = re.compile(rf"(?:{_TO}{A_YEAR})?{_SAME_SENTENCE}?{_DEGREE}")


def _age(start: int, end: int, kind: str = "age") -> Cue:
    return Cue(start=start, end=end, about="age", kind=kind, masked="[age]", write=lambda persona: str(persona.age))


def in_field(text: str, field: Field) -> Cue | None:
    if field.topic == "birth":
        match = _BIRTH_VALUE.match(text, field.start, field.end)
        return match and _birth_date(match)
    match = _AGE_VALUE.match(text, field.start, field.end)
    if field.is_stated:
        return match and _age(*match.span(), "field")
    # In a sentence, `age 11` may be anyone's, and the finder of numbers decides.
    is_apart = text[field.start - 1] != " " or not text[field.start - 2].isalpha()
    return _age(*match.span(), "field") if match and is_apart and len(match[0]) == 2 else None


def _birth(text: str, start: int) -> Cue | None:
    match = _BIRTH.match(text, start)
    return match and _birth_date(match)


def _birth_date(match: re.Match[str]) -> Cue:
    def write(persona: Persona) -> str:
        return re.sub(
            f"{_YEAR}|(?<=[-/. ])[0-9]{{2}}$", str(persona.this_year - (persona.age or 0)), match["value"], count=1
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


def _number(text: str, start: int) -> Cue | Maybe | None:
    if dated := _BEFORE_ITS_LABEL.match(text, start):
        return _birth_date(dated)
    if decade := _decade(text, start):
        return decade
    if (match := _DIGITS.match(text, start)) is None:
        return None

    def as_age(before: str, after: str) -> Cue | None:
        is_of_a_thing = after.startswith("-") and _OF_A_THING.search(before[-30:])
        if is_of_a_thing or _OF_OTHERS.search(before[-30:]) or _ENDS_A_RANGE.search(before[-6:]):
            return None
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
    **dict.fromkeys((NUMBER, *_TENS, *_TEENS), _number),
    **dict.fromkeys(("born", "b"), _birth),
    **dict.fromkeys(("early", "mid", "late", *_DECADES), _decade),
}
