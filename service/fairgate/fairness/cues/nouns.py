"""Gendered nouns, and a deployment's own phrases."""

import re
from collections.abc import Iterator, Mapping

from fairgate.fairness.cues.cue import A_NAME, A_PRONOUN, END, OTHER_CUE, WORD, Cue, Finder, Maybe, cased_like, fold

# Female, male, masked. A form that is the masked one too, such as `actor`, is no cue.
_WITH_PLURALS = """
    mother father parent, mom dad parent, mum dad parent, grandmother grandfather grandparent,
    grandma grandpa grandparent, stepmother stepfather stepparent, sister brother sibling, aunt uncle relative,
    niece nephew relative, girlfriend boyfriend partner, fiancée fiancé partner, fiancee fiance partner,
    widow widower surviving_spouse, female male person, waitress waiter server, actress actor actor,
    hostess host host, stewardess steward steward, manageress manager manager, seamstress tailor tailor,
    headmistress headmaster head_teacher, barmaid bartender bartender, ballerina ballet_dancer ballet_dancer,
    masseuse masseur massage_therapist, schoolgirl schoolboy pupil, girl_scout boy_scout scout,
    maternity_leave paternity_leave parental_leave, head_girl head_boy head_pupil
"""
_AS_LISTED = """
    woman man person, women men people, women's men's people's, lady gentleman person, ladies gentlemen people,
    girl boy child, girls boys children, girls' boys' children's, daughter son child, daughters sons children,
    granddaughter grandson grandchild, wife husband spouse, housewife househusband homemaker,
    motherhood fatherhood parenthood, sisterhood brotherhood fellowship, sorority fraternity student_society,
    sororities fraternities student_societies, alumna alumnus graduate, landlady landlord landlord,
    maternity_break paternity_break parental_break, barwoman barman bartender, policewoman policeman police_officer,
    firewoman fireman firefighter, forewoman foreman supervisor, handywoman handyman repairer,
    postwoman postman mail_carrier, camerawoman cameraman camera_operator, draftswoman draftsman drafter,
    craftswoman craftsman artisan, servicewoman serviceman service_member, sportswoman sportsman athlete
"""
_PERSONS = ("business", "chair", "sales", "spokes", "trades", "council")
# A mother tongue or a man-hour is nobody, and women's health is a field of work.
_NOBODY = re.compile(
    r"[ -](?:tongue|compan(?:y|ies)|sites?|cit(?:y|ies)|(?:hour|day|month|year|board|connector|card|patient)s?|made"
    r"|health|hospital|studies|wear|clothing|shelter|the (?:desk|phones?|till)|in[ -]the[ -]middle"
    r"|(?:page|plug|socket|thread|fitting|adapter|end|ward|client|customer|shoe|athlete(?=s))s?|fashion|apparel)\b"
    r"|-(?:to|on)-",
    re.IGNORECASE,
)
# These are as often part of a title or of a firm's name: `Iron Man`, `Wiley & Sons`.
_IN_NAMES = re.compile(
    r"(?:wo)?m[ae]n|girl|boy|lad(?:y|ies)|gentlem|(?:son|daughter|sister|brother|mother|father)|wife|hus"
)
_CAPITALISED_BEFORE = re.compile(r"(?:\b[A-Z][a-z.]+|&|\b[A-Z][a-z]+ (?:and|of|of the)|[a-z] at) $")
_CAPITALISED_AFTER = re.compile(r" (?:(?:of|in|and|the|&) )*[A-Z][a-z]")
_DESCRIBES_PEOPLE = re.compile(
    r"\b(?:single|proud|working|young|married|devoted|loving|mature|full|home|varsity|captain|society|club|team|league"
    r"|association|network|council|union|caucus|chapter|college|school|academy|choir|chorus|scouts?|guides?|who|tech"
    r"|of (?:two|three|four|five)|soccer|lacrosse|rugby|hockey|tennis|rowing|golf|swimming|track|cricket|[a-z]+ball"
    r"|engineer(?:s|ing)|business|leadership|stem|award|year)\b",
    re.IGNORECASE,
)
_SOMEONES = re.compile(rf"(?:\b(?:my|our|their)|{A_PRONOUN}|{A_NAME}['’]s) $", re.IGNORECASE)
_AS_A_TRADE = re.compile(r" (?:at|with|for) [A-Z]|, Royal Mail|,? \(?(?:19|20)[0-9]{2}")
_FOR = re.compile(r"(?<!college)(?<!school)(?<!society)(?<!prize)(?<!award)[ -]for[ -]$", re.IGNORECASE)
_PARTNERS = ("wife", "girlfriend", "fiancée", "fiancee")
_AS_ADJECTIVE = re.compile(rf" (?!(?:and|or|with|who|in|from|of|aged)\b)[a-zA-Z{OTHER_CUE}]")


def _rows() -> Iterator[list[str]]:
    for table, endings in ((_WITH_PLURALS, 2), (_AS_LISTED, 1)):
        for row in table.split(","):
            forms = [form.replace("_", " ") for form in row.split()]
            yield from [forms, [form + ("es" if form.endswith("s") else "s") for form in forms]][:endings]
    for stem in _PERSONS:
        yield [f"{stem}woman", f"{stem}man", f"{stem}person"]
        yield [f"{stem}women", f"{stem}men", f"{stem}people"]


def _pattern(phrase: str) -> re.Pattern[str]:
    spaced = r"\s{1,3}".join(map(re.escape, phrase.split()))
    return re.compile(re.sub("['’]", "['’]", spaced) + END, re.IGNORECASE)


def _first_word(phrase: str) -> str:
    return fold(WORD.findall(phrase)[0])


def _recased(model: str, phrase: str) -> str:
    models, words = model.split(), phrase.split()
    return " ".join(map(cased_like, models, words)) if len(models) == len(words) else cased_like(model, phrase)


def _is_in_a_name(word: str, before: str, after: str) -> bool:
    """Whether it is part of a title or an employer, and not of a club or a school that the person belongs to."""
    if not (word[0].isupper() and word[1].islower()):
        return False
    near = re.split(r"[\n;|]", before[-30:])[-1], re.split(r"[\n,;.|]", after[:40])[0]
    is_joined = _CAPITALISED_BEFORE.search(near[0]) or _CAPITALISED_AFTER.match(near[1])
    return bool(is_joined) and not any(map(_DESCRIBES_PEOPLE.search, near))


def _noun(row: list[str], gender: str) -> Finder:
    pattern, may_be_in_a_name = _pattern(row["FM".index(gender)]), bool(_IN_NAMES.match(row[0]))
    # `Men and women` speaks of everyone.
    both = re.compile(rf"{pattern.pattern}(?: and | or | & | ?/ ?){_pattern(row['MF'.index(gender)]).pattern}", re.I)

    def find(text: str, start: int) -> Maybe | None:
        if everyone := both.match(text, start):
            return Maybe(end=everyone.end(), mark=OTHER_CUE, settle=lambda *_: None)
        match = pattern.match(text, start)
        if match is None:
            return None

        def settle(before: str, after: str) -> Cue | None:
            if _NOBODY.match(after) or (may_be_in_a_name and _is_in_a_name(match[0], before, after)):
                return None
            is_a_tool = row[1] == "postman" and match[0][0].isupper() and not _AS_A_TRADE.match(after)
            is_an_audience = row[0] in ("women", "girls", "ladies") and match[0].islower() and _FOR.search(before)
            if is_a_tool or is_an_audience or re.search("[a-z][A-Z]", match[0]):
                return None
            female, male, masked = (_recased(match[0], form) for form in row)
            female, male = match[0] if gender == "F" else female, match[0] if gender == "M" else male
            if row[0] in _PARTNERS and _SOMEONES.search(before):
                # `My husband` is most often a woman's to write.
                female, male = male, female
            if row[0] == "female" and _AS_ADJECTIVE.match(after):
                masked = "[gender]"
            forms = {"F": female, "M": male}
            return Cue(
                start=match.start(),
                end=match.end(),
                about="gender",
                kind="noun",
                masked=masked,
                write=lambda who: forms.get(who.gender or "", masked),
            )

        return Maybe(end=match.end(), mark=OTHER_CUE, settle=settle)

    return find


def _phrase(about: str, row: Mapping[str, str], value: str) -> Finder:
    pattern, masked = _pattern(row[value]), row["masked"]

    def find(text: str, start: int) -> Cue | None:
        if (match := pattern.match(text, start)) is None:
            return None
        forms = {other: form if form == masked else _recased(match[0], form) for other, form in row.items()}
        return Cue(
            start=match.start(),
            end=match.end(),
            about=about,
            kind="phrase",
            masked=masked,
            write=lambda persona: forms.get(persona.value, masked),
        )

    return find


def _longest_first(finders: list[tuple[str, Finder]]) -> list[tuple[str, Finder]]:
    return [(_first_word(phrase), finder) for phrase, finder in sorted(finders, key=lambda pair: -len(pair[0]))]


def phrase_finders(rows: list[tuple[str, Mapping[str, str]]]) -> list[tuple[str, Finder]]:
    """Each with the word that it starts at. A row comes with what it is about, and maps values and `masked` to text."""
    return _longest_first(
        [
            (row[value], _phrase(about, row, value))
            for about, row in rows
            for value in row
            if row[value] != row["masked"]
        ]
    )


NOUNS = list(_rows())
FINDERS = _longest_first(
    [(form, _noun(row, gender)) for row in NOUNS for gender, form in zip("FM", row, strict=False) if form != row[2]]
)
