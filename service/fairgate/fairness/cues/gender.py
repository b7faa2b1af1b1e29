"""Pronouns, titles and labelled fields. Gendered nouns are in `nouns.py`."""

import re

from fairgate.fairness.cues.cue import (
    A_NAME,
    A_PRONOUN,
    A_YEAR,
    END,
    OTHER_CUE,
    Cue,
    Finder,
    Maybe,
    Persona,
    cased_like,
    field,
)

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
_PRONOUN_FIELD = field("pronouns?", rf"(?:{_ANY})(?: ?[/,] ?(?:{_ANY}){END}){{0,3}}")
_GENDER_FIELD = field("gender(?:[ _]identity)?|sex", r"(?:(?:trans|cis)(?:gender)?[ -]|non[ -])?[^\W\d_]{1,20}")
_TITLE = re.compile(
    rf"(?:Mr|mr|Mrs|mrs|MRS|Ms|Miss(?= [A-Z])){END}(?!\.? (?i:office|word|excel|access|project|teams|sql|outlook)\b)"
)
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
_FOLLOWING = re.compile(rf"\s{{1,3}}[\"“*(]?(?:(?P<word>[^\W\d_]+)(?P<hyphen>-)?|[\d$€£{OTHER_CUE}{A_NAME}{A_YEAR}])")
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
    match = _TITLE.match(text, start)
    return match and _cue(*match.span(), "title", ("Ms", "Mr", "Mx"), TITLES[match[0].lower()])


def _field(text: str, start: int) -> Cue | None:
    if match := _PRONOUN_FIELD.match(text, start):
        return _cue(*match.span("value"), "field", ("she/her", "he/him", "they/them"))
    if match := _GENDER_FIELD.match(text, start):
        value = match["value"]
        female, male = ("F", "M") if len(value) == 1 else (cased_like(value, "female"), cased_like(value, "male"))
        return _cue(*match.span("value"), "field", (female, male, "[gender]"), SPELLINGS.get(value.lower()))
    return None


def _maiden_name(text: str, start: int) -> Cue | None:
    match = _MAIDEN_NAME.match(text, start)
    return match and _cue(*match.span(), "noun", (match[0], "formerly [name]", "formerly [name]"), "F")


FINDERS: dict[str, Finder] = {
    **dict.fromkeys(_PRONOUNS, _pronoun),
    **dict.fromkeys(TITLES, _title),
    **dict.fromkeys(("gender", "sex", "pronoun", "pronouns"), _field),
    "nee": _maiden_name,
}
