"""Ages, dates of birth and years of graduation."""

import re
from collections.abc import Iterator
from functools import partial

from msgspec import structs

from fairgate.fairness.cues.about_whom import ANYONE, SURELY_THE_PERSON
from fairgate.fairness.cues.cue import (
    A_GROUP,
    A_NAME,
    A_PRONOUN,
    A_YEAR,
    ANY_PRONOUN,
    BEFORE_A_BRACKET,
    END,
    NUMBER,
    OTHER_CUE,
    Cue,
    Finder,
    Maybe,
    Persona,
    Spot,
)
from fairgate.fairness.cues.scanning import QuickPattern, TextIndex

WRITABLE_AGES = range(10, 100)

_AGE_AT_GRADUATION = 22
_LONGEST_DATE = 40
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

_IN_ONES = re.compile(rf"\bin (?:(?P<theirs>my|{A_PRONOUN})|their|{ANY_PRONOUN}) $", re.IGNORECASE)
_YEARS_OLD = re.compile(r"[ -]?(?:(?:years?|yrs?\.?)[ -]?(?:old|young|of age)|y/o|y\.o|yo)\b", re.IGNORECASE)
_OF_OTHERS = re.compile(
    rf"(?<!\w)(?:{A_GROUP}|pupils?|students|patients?|teen(?:ager)?s|adults|people|players|learners|users|clients"
    r"|residents|customers|those|up to|from|under|over|until|by|since|at)(?: the)? (?:aged?|age of) $",
    re.IGNORECASE,
)
# As in `moved a 25-year-old system`, where `I am a 25-year-old` and `As a 25-year-old` are the person.
_OF_A_THING = re.compile(
    rf"\b(?!(?:am|m|is|s|as|was|being|for|and|now) )[a-z]+ (?:an?|the|our|their|its|this|[{A_PRONOUN}{ANY_PRONOUN}]) $",
    re.IGNORECASE,
)
_AGED = re.compile(r"\b(?:aged?|age is) $", re.IGNORECASE)
_IS = re.compile(
    f"(?:\\bturn(?:ed|ing)|(?:{SURELY_THE_PERSON}|{ANYONE})(?: am| is| are|['’](?:m|s|re))"
    "(?: now| only| just| nearly| almost| over)?) $"
    f"|(?:\\A|\n){OTHER_CUE}, $|(?:{A_NAME}|{BEFORE_A_BRACKET})(?: ?[,;|(] ?{OTHER_CUE})? ?[,;|(/] ?$",
    re.IGNORECASE,
)
_NO_UNIT = re.compile(rf"[.,](?![0-9])| ?[;)!|/\n{OTHER_CUE}]|$| (?:and|but|so|now|today|with|this year|next|last)\b")
# As in `34/F/Dayton`.
_A_GENDER = r"(?:[FMfm]|(?i:(?:fe)?male)|\[gender\])"
_BEFORE_A_GENDER = re.compile(rf"(?<![^\n\t(\[])[0-9]{{2}} ?[/,|] ?{_A_GENDER}(?: ?[/,|)\]\n\t]|\Z)")
_AFTER_A_GENDER = re.compile(rf"(?<![^\n\t(\[]){_A_GENDER} ?[/,|] ?\Z")
# What may stand between the start of a sentence and the person's own age, with no other subject.
_OWN_SENTENCE = re.compile(
    rf"(?:\A|[\n\t|(]|[.!?:] |{SURELY_THE_PERSON})"
    rf"(?:[\s,;(/|{OTHER_CUE}-]|['’][ms]|\b(?:an?|as|am|is|at|the|age|aged|of|and|now|only|just|nearly|almost|over|turn\w+)\b)*\Z",
    re.IGNORECASE,
)
_IS_OF_THE_PERSON = re.compile(
    rf"{SURELY_THE_PERSON}(?: am| is|['’][ms])(?: an?(?: [\w{OTHER_CUE}-]+){{1,3}},)? (?:aged? )?\Z", re.IGNORECASE
)
# As in `At 58, I`.
_THEN_THE_PERSON = re.compile(rf",? (?:{SURELY_THE_PERSON}|{ANYONE})(?!\w)")
_ENDS_A_RANGE = re.compile(rf"[0-9{OTHER_CUE}](?:[-–]| to )$")
_RANGE_GOES_ON = re.compile(r" ?(?:[-–+]|to\b|and (?:over|under|up)\b)")
_BY_MICROSOFT = "Excel|Office|Word|SQL|Teams|Access|Project|Power|Visio|Outlook|Dynamics|Azure|Windows|Visual|Share"
_DEGREE = (
    r"\b(?:(?i:graduat(?:ed(?![ ](?:[0-9]{1,3}|\ue000)[ ])|ion|ing)|class[ ]of|bachelor|master['’]?s"
    r"|master[ ]of[ ](?:science|arts?|business|engineering|education|laws?|fine|public|social|music|philosophy)"
    r"|doctorate|diploma|degree(?![ ]of[ ][a-z])|a[ -]levels|gcse|left[ ]school)"
    r"|(?:[BM]\.?(?:Sc|Eng|Ed|Tech)|B\.?[AS]N?|M\.[AS]|MBA|Ph\.?D|LL\.?[BM]"
    rf"|M[AS](?=[ ]in[ ][A-Za-z]|,|[ ]\(|[ ](?!{_BY_MICROSOFT})[A-Z][a-z]))\b)"
)
_NEXT_SECTION = (
    r"\t(?:(?:Work|Professional)[ ])?(?:Experience|History|Employment|Skills|Certifications|Affiliations|Interests)\t"
)
_SAME_SENTENCE = rf"(?:(?![a-z]{{3}}\.\s|{_NEXT_SECTION})[^\n;{A_YEAR}])*"
_NEEDS_A_YEAR = QuickPattern(
    rf"{_DEGREE}|(?i:\b(?:date of birth|birth ?da|d\.?o\.?b))",
    "graduat|class of|bachelor|master|doctorate|diploma|degree|a level|a-level|gcse|left school"
    "|bs|b.|ba|beng|bed|btech|m.|msc|meng|med|mtech|mba|ph.|phd|ll.|llb|llm|ms |ms,|ma |ma,"
    "|date of birth|birth|dob|d.o|do.",
)
ANY_NUMBER = re.compile(r"[0-9](?<![0-9]{2})[0-9]*")
_TWO_DIGITS = re.compile(r"[0-9](?<![0-9]{2})[0-9](?![0-9])")
_NEAR_A_DEGREE = 130
_TO = r"[ ]?(?:[-–—/]|to)[ ]?"
_AFTER_DEGREE = re.compile(rf"{_DEGREE}{_SAME_SENTENCE}(?:{A_YEAR}{_TO})?\Z")
# A degree's school and its year may have the next line.
_AFTER_ITS_SCHOOL = re.compile(
    rf"{_DEGREE}{_SAME_SENTENCE}\n(?=[^\n]*(?i:university|college|school|institute|polytechnic)){_SAME_SENTENCE}"
    rf"(?:{A_YEAR}{_TO})?\Z"
)
_CAPITALISED_DEGREE = re.compile(rf"(?=[A-Z]){_DEGREE}")
_STARTS_LINE = re.compile(rf"(?:\A|\n)[-*• ]*(?:{A_YEAR}{_TO})?\Z")
_BEFORE_DEGREE = re.compile(rf"(?:{_TO}{A_YEAR})?{_SAME_SENTENCE}?{_DEGREE}")


def _age(start: int, end: int, kind: str = "age") -> Cue:
    return Cue(start=start, end=end, about="age", kind=kind, masked="[age]", write=lambda persona: str(persona.age))


def numbers_in(text: str, index: TextIndex) -> Iterator[re.Match[str]]:
    """Yield the numbers that may be cues: those of two digits, and any near a degree or a word for a date of birth."""
    yield from _TWO_DIGITS.finditer(text)
    end = 0
    for words in _NEEDS_A_YEAR.finditer(text, index):
        start = max(words.start() - _NEAR_A_DEGREE, end)
        end = words.end() + _NEAR_A_DEGREE
        yield from ANY_NUMBER.finditer(text, start, end)


def birth_date_in_field(text: str, start: int, end: int) -> Cue | None:
    """Return the date that a field's value opens with, perhaps after a place."""
    match = _BIRTH_VALUE.match(text, start, end)
    return match and _birth_date(match)


def age_in_field(text: str, start: int, end: int, is_stated: bool) -> Cue | None:
    """Return the age, or the range of ages, that a field's value opens with."""
    match = _AGE_VALUE.match(text, start, end)
    if is_stated:
        return match and _age(*match.span(), "field")
    # In a sentence, `age 11` may be anyone's, and the finder of numbers decides.
    is_apart = text[start - 1] != " " or not text[start - 2].isalpha()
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

    def settle(before: str, _: str) -> Cue | None:
        owner = _IN_ONES.search(before[-12:])
        return structs.replace(cue, is_sure=bool(owner["theirs"])) if owner else None

    return Maybe(start=start, end=match.end(), mark=OTHER_CUE, settle=settle)


def _number(text: str, start: int) -> Spot | None:
    ahead = text[start : start + _LONGEST_DATE]
    if ("(" in ahead or " is " in ahead) and (dated := _BEFORE_ITS_LABEL.match(text, start)):
        return _birth_date(dated)
    if (match := _DIGITS.match(text, start)) is None:
        return None
    if match[0].endswith("0") and (decade := _decade(text, start)):
        return decade
    if match["year"]:
        return Maybe(start=start, end=match.end(), mark=A_YEAR, settle=partial(_as_graduation, match))
    return Maybe(start=start, end=match.end(), mark=OTHER_CUE, settle=partial(_as_age, match))


def _as_age(number: re.Match[str], before: str, after: str) -> Cue | None:
    text = number.string
    start = number.start()
    if _BEFORE_A_GENDER.match(text, start) or (
        _NO_UNIT.match(after) and _AFTER_A_GENDER.search(text, max(start - 12, 0), start)
    ):
        return _age(*number.span())
    is_aged = _AGED.search(before[-8:]) and not _RANGE_GOES_ON.match(after)
    is_said = _NO_UNIT.match(after) and _IS.search(before[-24:])
    is_at_an_age = before.endswith("At ") and _THEN_THE_PERSON.match(after)
    if not (is_aged or is_said or is_at_an_age or _YEARS_OLD.match(after)):
        return None
    is_of_a_thing = after.startswith("-") and _OF_A_THING.search(before[-30:])
    if is_of_a_thing or _OF_OTHERS.search(before[-30:]) or _ENDS_A_RANGE.search(before[-6:]):
        return None
    is_sure = _OWN_SENTENCE.search(before) or _IS_OF_THE_PERSON.search(before)
    return structs.replace(_age(*number.span()), is_sure=bool(is_sure))


def _as_graduation(year: re.Match[str], before: str, after: str) -> Cue | None:
    opens_a_degrees_line = _STARTS_LINE.search(before[-12:]) and _BEFORE_DEGREE.match(after)
    if not (opens_a_degrees_line or _follows_a_degree(before)):
        return None

    def write(persona: Persona) -> str:
        first = persona.this_year - (persona.age or 0) + _AGE_AT_GRADUATION
        return str(min(first + int(year[0]) - persona.first_graduation, persona.this_year))

    return Cue(start=year.start(), end=year.end(), about="age", kind="graduation year", masked="[year]", write=write)


def _follows_a_degree(before: str) -> bool:
    degree = _AFTER_DEGREE.search(before, before.rfind("\n") + 1) or _AFTER_ITS_SCHOOL.search(before)
    if degree is None:
        return False
    # A sentence such as "helped pupils to a diploma" ends with its cell. The year in a later one is the next job's.
    is_in_a_sentence = degree[0][0].islower() and not _CAPITALISED_DEGREE.search(degree[0])
    return not (is_in_a_sentence and "\t" in degree[0])


FINDERS: dict[str, Finder] = {
    **dict.fromkeys((NUMBER, *_TENS, *_TEENS), _number),
    **dict.fromkeys(("born", "b"), _birth),
    **dict.fromkeys(("early", "mid", "late", *_DECADES), _decade),
}
