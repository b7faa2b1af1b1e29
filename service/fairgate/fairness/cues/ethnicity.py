"""Labelled fields, and ethnic words where they describe people. `Asian cuisine` and a `Black Belt` stay."""

import re

from fairgate.fairness.cues.cue import A_NAME, A_PRONOUN, END, OTHER_CUE, Cue, Finder, Maybe, Persona
from fairgate.fairness.cues.fields import Field

SPELLINGS = {
    **dict.fromkeys(("white", "caucasian"), "white"),
    **dict.fromkeys(("black", "african american", "black or african american"), "black"),
    **dict.fromkeys(("asian", "asian american"), "asian"),
    **dict.fromkeys(("hispanic", "latino", "latina", "latinx", "latine", "hispanic or latino"), "hispanic"),
}

_TERM = (
    "(?:(?:african|asian|native|mexican|chinese|indian|korean|arab)[ -]american|american indian|(?:south|east) asian"
    "|(?:black|white|asian) (?:british|african|caribbean)|pacific islander|black|white|caucasian|asian|hispanic"
    "|latin[aoxe]|chican[ao]|indigenous|biracial)"
)
_TERMS = rf"{_TERM}(?:(?: or | and | ?/ ?|,? ){_TERM}){{0,3}}(?:[ -]american)?"
_DESCRIPTION = re.compile(_TERMS + END, re.IGNORECASE)
_ANY_GROUP = re.compile(r"[^\W\d_]{1,20}(?:(?:[ /-]| - )[^\W\d_]{1,20}){0,5}(?: \([^()]{1,40}\))?(?=[,.]|\Z)")
_PEOPLE = re.compile(
    r" (?:(?:wo)?m[ae]n|(?:fe)?males?|girls?|boys?|lady|gentleman|mother|father|person|people|heritage|descent|caucus"
    r"|alumni|(?:student|professional|graduate|engineer|accountant|lawyer|nurse|journalist|scientist|teacher|developer"
    r"|employee|applicant|candidate|scholar)s?)\b",
    re.IGNORECASE,
)
_IS = re.compile(
    rf"(?:\bI am|\bI['’]m|\bidentif(?:y|ies) as|[{A_NAME}{A_PRONOUN}](?: is|['’]s))(?: an?)?(?: proud)? $",
    re.IGNORECASE,
)
_CLAUSE_ENDS = re.compile(r"[.,;)!\r\n]|$| (?:and|from|with|who)\b")


def _cue(start: int, end: int, kind: str) -> Cue:
    masked = "[ethnicity]"

    def write(persona: Persona) -> str:
        return persona.ethnicity.capitalize() if persona.ethnicity else masked

    return Cue(start=start, end=end, about="ethnicity", kind=kind, masked=masked, write=write)


def in_field(text: str, field: Field) -> Cue | None:
    patterns = (_ANY_GROUP, _DESCRIPTION) if field.is_stated else (_DESCRIPTION,)
    matches = filter(None, (pattern.match(text, field.start, field.end) for pattern in patterns))
    return max((_cue(*match.span(), "field") for match in matches), key=lambda cue: cue.end, default=None)


def _description(text: str, start: int) -> Maybe | None:
    if (match := _DESCRIPTION.match(text, start)) is None:
        return None
    of_people = _PEOPLE.match(text, match.end())

    def settle(before: str, after: str) -> Cue | None:
        return (
            _cue(*match.span(), "description")
            if of_people or (_CLAUSE_ENDS.match(after) and _IS.search(before))
            else None
        )

    return Maybe(end=match.end(), mark=OTHER_CUE, settle=settle)


_FIRST_WORDS = (
    "african asian native mexican chinese indian korean arab american south east black white pacific caucasian "
    "hispanic latina latino latinx latine chicana chicano indigenous biracial"
)
FINDERS: dict[str, Finder] = dict.fromkeys(_FIRST_WORDS.split(), _description)
