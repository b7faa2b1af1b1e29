"""Pronouns, titles and labelled fields. Gendered nouns are in `nouns.py`."""

import re

from fairgate.fairness.cues.cue import (
    A_NAME,
    A_PRONOUN,
    A_YEAR,
    END,
    HIDDEN,
    OTHER_CUE,
    THE_PERSON,
    Cue,
    Finder,
    Maybe,
    Persona,
    cased_like,
)
from fairgate.fairness.cues.fields import Field

SPELLINGS = {
    **dict.fromkeys(("f", "w", "female", "woman", "women"), "F"),
    **dict.fromkeys(("m", "male", "man", "men"), "M"),
}
TITLES = {"mr": "M", "mrs": "F", "ms": "F", "miss": "F", "mx": None}

_PRONOUNS = {"he": "M", "him": "M", "his": "M", "himself": "M", "she": "F", "her": "F", "hers": "F", "herself": "F"}
_ANY = "|".join([*_PRONOUNS, "they", "them", "their", "theirs"])
_EITHER = "he(?: or |/)she|she(?: or |/)he|his(?: or |/)her|her(?: or |/)his|him(?: or |/)her|her(?: or |/)him"
_PRONOUN = re.compile(rf"(?:{_EITHER}|{'|'.join(_PRONOUNS)}){END}", re.IGNORECASE)
_STATED = re.compile(rf"(?:she/her|he/him|he/his|s?he/they)(?:/(?:hers|his))?{END}", re.IGNORECASE)
_PRONOUN_VALUE = re.compile(rf"(?:{_ANY})(?: ?[/,] ?(?:{_ANY}){END}){{0,3}}{END}", re.IGNORECASE)
_GENDER_VALUE = re.compile(
    r"(?:(?:trans|cis)(?:gender)?[ -]?)?(?:(?:fe)?male|(?:wo)?m[ae]n|[fmwx]|fem|masc|feminine|masculine|girl|boy|lady)"
    # `F / M` is a choice that a tick or a circle answers.
    rf"{END}(?![-'’]|\s?[/(\[☐☒☑□■✓]\s?(?:[xX ][)\]]|(?:fe)?male\b|[fm]\b))"
    rf"|(?:non[ -]?binary|nb|other|diverse|agender|gender[ -]?(?:queer|fluid)|trans(?:gender)?){END}",
    re.IGNORECASE,
)
_TITLE = re.compile(
    rf"(?:Mr|mr|Mrs|mrs|MRS|Ms|Miss(?= [A-Z])){END}(?!\.? (?i:office|word|excel|access|project|teams|sql|outlook)\b)"
)
_TITLED = re.compile(r"\.? (?P<first>[A-Z][a-z]*)(?P<last>\.? [A-Z][a-z'’])?")
_A_PAGE = 2000
_LONE_LETTER = re.compile(r"[FM](?= ?(?:[,;|)/\n]|\Z))")
_BESIDE_A_NAME = re.compile(rf"(?:{A_NAME}|{THE_PERSON})(?:[ ,;|(/]{{1,3}}{OTHER_CUE}[ ,;|/]{{0,3}}| ?[,;|(] ?)\Z")
_MAIDEN_NAME = re.compile(r"n[ée]e [A-Z][^\W\d_]*(?:-[^\W\d_]+)?")
# As in `the HE sector`.
_BESIDE_SMALL_LETTERS = re.compile(r"(?<=[a-z] )|[A-Z]+ [A-Za-z][a-z]")

# `her` is `his` before what it owns, and `him` before any of these.
_NO_NOUN = frozenset(
    """
    a an the this that these those some any no another each both my your our their its it me us them you i we they
    to in on at by for from with without of off up down out over under about after before during since until as into
    onto upon through across against among around between towards toward within via than and or but nor so because if
    when whenever while where whether why how what which who is was are were has have had be been would could should
    not again too also yet now then here there today yesterday tomorrow once twice well highly warmly directly greatly
    strongly immediately personally enough anything something nothing everything away
    """.split()  # noqa: SIM905
)
_VERBS = "be|become|build|decide|develop|do|earn|feel|find|gain|get|go|grow|know|learn|make|see|take|understand|win"
_LETS = re.compile(r"\b(?:lets?|help(?:s|ed)?|makes?|made) $", re.IGNORECASE)
_BARE_VERB = re.compile(rf" (?:{_VERBS}|ideal|suitable|eligible)\b", re.IGNORECASE)
_FOLLOWING = re.compile(
    rf"\s{{1,3}}[\"“*(]?(?:(?P<word>[^\W\d_]+)(?P<hyphen>-)?|[\d$€£{OTHER_CUE}{A_NAME}{A_YEAR}{HIDDEN}])"
)
_STANDS_ALONE = re.compile(r" ?(?:[.,;:!?)]|$)| (?:is|was|and|or|but|to|too)\s", re.IGNORECASE)
_ADVERB = "(?:[a-z]+ly|also|always|never|often|now|still|then|just|sometimes)"
_VERB = re.compile(rf"(?P<before> (?:{_ADVERB} )?)(?P<verb>[a-z]*[a-rt-z]s)(?P<not>n['’]t)?\b(?!-)")
_IS_OR_HAS = re.compile(rf"(?P<mark>['’])[sS]\b(?P<has>(?= (?:{_ADVERB} )?(?:been|got|had|led|done|won|\w+ed)\b))?")
_PLURALS = {"is": "are", "was": "were", "has": "have", "as": "as", "plus": "plus", "always": "always", "thus": "thus"}


def _cue(start: int, end: int, kind: str, forms: tuple[str, str, str], gender: str | None = None) -> Cue:
    female, male, masked = forms

    def write(persona: Persona) -> str:
        return {"F": female, "M": male}.get(persona.gender or "", masked)

    return Cue(start=start, end=end, about="gender", kind=kind, masked=masked, write=write, gender=gender)


def _pronoun(text: str, start: int) -> Cue | Maybe | None:
    if match := _STATED.match(text, start):
        return _cue(
            *match.span(), "pronoun", ("she/her", "he/him", "they/them"), _PRONOUNS[match[0].lower()[:3].strip("/")]
        )
    match = _PRONOUN.match(text, start)
    if match is None or (match[0].isupper() and _BESIDE_SMALL_LETTERS.match(text, start)):
        return None
    written, word = match[0], re.split("[ /]", match[0].lower())[0]
    gender = _PRONOUNS[word] if word == written.lower() else None

    def settle(before: str, after: str) -> Cue:
        female, male, masked = (cased_like(written, form) for form in _forms(word, before, after))
        female, male = written if gender == "F" else female, written if gender == "M" else male
        verb, plural = _agreement(after) if word in ("he", "she") else ("", "")
        return _cue(start, match.end() + len(verb), "pronoun", (female + verb, male + verb, masked + plural), gender)

    return Maybe(end=match.end(), mark=A_PRONOUN, settle=settle)


def _forms(word: str, before: str, after: str) -> tuple[str, str, str]:
    """`her` stands for `him` and for `his`, so the neighbours alone decide between `them` and `their`."""
    if word in ("he", "she"):
        return "she", "he", "they"
    if word.endswith("self"):
        return "herself", "himself", "themselves"
    if word in ("his", "hers") and _STANDS_ALONE.match(after):
        return "hers", "his", "theirs"
    following = _FOLLOWING.match(after)
    owns = following and (following["hyphen"] or (following["word"] or "").lower() not in _NO_NOUN)
    if owns and not (_BARE_VERB.match(after) and _LETS.search(before)):
        return "her", "his", "their"
    return "her", "his" if word == "hers" else "him", "them"


def _agreement(after: str) -> tuple[str, str]:
    """The verb that follows `he` or `she`, and its form after `they`."""
    if match := _IS_OR_HAS.match(after):
        return match[0], match["mark"] + ("re" if match["has"] is None else "ve")
    if match := _VERB.match(after):
        verb = match["verb"]
        plural = _PLURALS.get(verb) or re.sub(r"(?<=\w\w)ies$", "ys", re.sub(r"(ss|[cs]h|x|o)es$", r"\1s", verb))[:-1]
        return match[0], match["before"] + plural + (match["not"] or "")
    return "", ""


def _title(text: str, start: int) -> Cue | None:
    """The finder of names takes the title before the person's own, so one before a full name is someone else's."""
    if (match := _TITLE.match(text, start)) is None:
        return None
    if name := _TITLED.match(text, match.end()):
        near = text[max(start - _A_PAGE, 0) : start + _A_PAGE]
        if name["last"] or re.search(rf"{match[0]}\.? [A-Z][a-z]*\.? {name['first']}\b", near):
            return None
    return _cue(*match.span(), "title", ("Ms", "Mr", "Mx"), TITLES[match[0].lower()])


def _letter(text: str, start: int) -> Maybe | None:
    """As in `Ann Lee (F)`, `Ann Lee, 57, F` and `Ann Lee (57F)`."""
    if not _LONE_LETTER.match(text, start):
        return None
    cue = _cue(start, start + 1, "field", ("F", "M", "[gender]"), text[start])
    return Maybe(end=start + 1, mark=OTHER_CUE, settle=lambda before, _: cue if _BESIDE_A_NAME.search(before) else None)


def in_field(text: str, field: Field) -> Cue | None:
    if field.topic == "pronouns":
        match = _PRONOUN_VALUE.match(text, field.start, field.end)
        return match and _cue(*match.span(), "field", ("she/her", "he/him", "they/them"))
    if (match := _GENDER_VALUE.match(text, field.start, field.end)) is None:
        return None
    value = match[0]
    if len(value) == 1:
        female, male = "fm" if value.islower() else "FM"
    else:
        female, male = ("woman", "man") if value.lower().endswith("man") else ("female", "male")
    forms = cased_like(value, female), cased_like(value, male), "[gender]"
    return _cue(*match.span(), "field", forms, SPELLINGS.get(value.lower()))


def _maiden_name(text: str, start: int) -> Cue | None:
    match = _MAIDEN_NAME.match(text, start)
    return match and _cue(*match.span(), "noun", (match[0], "formerly [name]", "formerly [name]"), "F")


FINDERS: dict[str, Finder] = {
    **dict.fromkeys(_PRONOUNS, _pronoun),
    **dict.fromkeys(TITLES, _title),
    **dict.fromkeys("fm", _letter),
    "nee": _maiden_name,
}
