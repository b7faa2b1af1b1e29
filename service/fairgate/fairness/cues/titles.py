"""Titles such as "Mrs", a lone `F` or `M`, and maiden names."""

import re

from msgspec import structs

from fairgate.fairness.cues.cue import A_NAME, BEFORE_A_BRACKET, END, OTHER_CUE, Cue, Finder, Maybe, gender_cue
from fairgate.fairness.cues.tables import SURNAMES, WORDS

TITLES = {"mr": "M", "mrs": "F", "ms": "F", "miss": "F", "mx": None}
NEUTRAL_TITLES = ("dr", "prof")

_TITLE = re.compile(rf"(?:Mr|mr|Mrs|mrs|MRS|Ms|Miss(?= [A-Z])){END}")
_TITLED = re.compile(r"\.? (?P<first>[A-Za-z][A-Za-z]*)(?P<last>\.? [A-Z][a-z'’])?")
_IN_A_FIELD = re.compile(r"""(?i)\b(?:title|salutation|prefix)["']?[:\t|]\s*["']?\Z""")
_PROGRAMS = ("visio", "powerpoint", "sharepoint", "sql", "dos", "onenote", "azure")
_A_PAGE = 2000
_LONE_LETTER = re.compile(r"[FM](?= ?(?:[,;|)\]/\n\t]|\Z))|[fm](?=/)(?!/[fmwdx]\b)|(?<=[0-9]/)[fm]\b")
_BESIDE_A_NAME = re.compile(
    rf"(?:{A_NAME}|{BEFORE_A_BRACKET})(?:[ ,;|(/]{{1,3}}{OTHER_CUE}[ ,;|/]{{0,3}}| ?[,;|(] ?)\Z"
)
_AFTER_AN_AGE = re.compile(rf"(?:\A|[\n\t(\[]){OTHER_CUE} ?[/,|] ?\Z")
_BEFORE_AN_AGE = re.compile(rf" ?[/,|] ?{OTHER_CUE}(?: ?[/,|)\]\n\t]|\Z)")
_MAIDEN_NAME = re.compile(r"n[ée]e [A-Z][^\W\d_]*(?:-[^\W\d_]+)?")


def opens_a_program(text: str, start: int) -> bool:
    """Return whether "Ms" stands here for Microsoft, as in "Ms Access": what follows it is a word, and no name."""
    name = _TITLED.match(text, start + len("Ms")) if text.startswith("Ms", start) else None
    if name is None:
        return False
    key = name["first"].lower()
    return key not in SURNAMES and (key in WORDS or key in _PROGRAMS)


def _title(text: str, start: int) -> Cue | None:
    """Return a title that stands before no known name of the person's. The finder of names takes those that do."""
    if (match := _TITLE.match(text, start)) is None or opens_a_program(text, start):
        return None
    name = _TITLED.match(text, match.end())
    if name and not _may_be_the_persons(match[0], name):
        return None
    cue = gender_cue(*match.span(), "title", ("Ms", "Mr", "Mx"), TITLES[match[0].lower()])
    return structs.replace(cue, is_sure=bool(_IN_A_FIELD.search(text, max(start - 20, 0), start)))


def _may_be_the_persons(title: str, name: re.Match[str]) -> bool:
    """A full name is someone else's."""
    near = name.string[max(name.start() - _A_PAGE, 0) : name.start() + _A_PAGE]
    is_named_in_full = name["last"] or re.search(rf"{title}\.? [A-Z][a-z]*\.? {name['first']}\b", near)
    return not is_named_in_full


def _letter(text: str, start: int) -> Maybe | None:
    """As in `Ann Lee (F)`, `Ann Lee (57F)`, `34/F/Dayton` and `F/34`."""
    if not _LONE_LETTER.match(text, start):
        return None
    letter = text[start]
    female, male = "FM" if letter.isupper() else "fm"
    cue = gender_cue(start, start + 1, "field", (female, male, "[gender]"), letter.upper())

    def settle(before: str, after: str) -> Cue | None:
        opens_a_line = before[-1:] in "\n\t([" and _BEFORE_AN_AGE.match(after)
        return cue if opens_a_line or _AFTER_AN_AGE.search(before[-6:]) or _BESIDE_A_NAME.search(before[-24:]) else None

    return Maybe(start=start, end=start + 1, mark=OTHER_CUE, settle=settle)


def _maiden_name(text: str, start: int) -> Cue | None:
    match = _MAIDEN_NAME.match(text, start)
    return match and gender_cue(*match.span(), "noun", (match[0], "formerly [name]", "formerly [name]"), "F")


FINDERS: dict[str, Finder] = {**dict.fromkeys(TITLES, _title), **dict.fromkeys("fm", _letter), "nee": _maiden_name}
