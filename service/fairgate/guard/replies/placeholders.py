"""What masking leaves in a prompt, such as `[name]` and `Person A`, in the forms in which models write it back."""

import re
from collections.abc import Sequence

from fairgate.fairness.candidates import Candidate

PLACEHOLDER = re.compile(
    r"""(?P<opening>\\{0,2}\[|\\u005b|%5b|&\#91;|&\#x5b;|&lbrack;)
    (?P<kind>name|email|link|gender|age|date|year|ethnicity|…|\\u2026)
    (?:\\{0,2}\]|\\u005d|%5d|&\#93;|&\#x5d;|&rbrack;)""",
    re.IGNORECASE | re.VERBOSE,
)
_ENDS_WITH_A_KEY = re.compile(r'(?<!\\)"\s*:\s*\Z')
_ENDS_A_VALUE = re.compile(r"\s*[,}]")
_LONGEST_GAP = 20
# In the text of JSON, a word may follow the `n` of `\n`.
WORD_STARTS = r"(?:(?<=\\[nt])|\b)"
_OTHER_NOUNS = ("Candidate", "Applicant")
_LETTERS = r"[A-Z]{1,2}\b"
# "The only person I suspect" names nobody, and "person I is best" does.
_IS_THE_PRONOUN = re.compile(r"['’](?:d|ve|ll|m)\b| (?!(?:is|has|and|or|with)\b)[a-z]")


def plain_form(placeholder: re.Match[str]) -> str:
    r"""Return a placeholder as masking wrote it: `[name]` for `\[Name\]`."""
    return f"[{placeholder['kind'].lower()}]".replace(r"\u2026", "…")


def lacks_its_quotes(placeholder: re.Match[str]) -> bool:
    """Return whether a placeholder stands as a whole value of JSON, as in `{"age": [age]}`."""
    text = placeholder.string
    before = text[max(placeholder.start() - _LONGEST_GAP, 0) : placeholder.start()]
    return bool(_ENDS_WITH_A_KEY.search(before) and _ENDS_A_VALUE.match(text, placeholder.end()))


def without_placeholders(text: str) -> str:
    """Return a text in which no placeholder can be taken for JSON, break it, or name an item.

    Example:
        >>> without_placeholders('For [name]: {"age": [age]}')
        'For …: {"age": "…"}'
    """
    return PLACEHOLDER.sub(lambda placeholder: '"…"' if lacks_its_quotes(placeholder) else "…", text)


def with_plain_aliases(text: str, candidates: Sequence[Candidate]) -> str:
    """Return a text in which each alias that these candidates are shown under is written as the prompt has it.

    Example:
        "Persons A and C beat candidate B" becomes "Person A and Person C beat Person B".
    """
    aliases = {person.alias.split()[1]: person.alias for person in candidates if _is_shown_by_alias(person)}
    if not aliases:
        return text
    nouns = [candidates[0].alias.split()[0]]
    # Where people have letters of their own, "Candidate B" is the one with that id.
    if not any(re.search(rf"\b{_LETTERS}\Z", person.id) for person in candidates):
        nouns += _OTHER_NOUNS
    noun = rf"{WORD_STARTS}(?P<noun>(?i:{'|'.join(nouns)}))"
    several = rf"(?i:s) (?P<several>{_LETTERS}(?:(?:,? and |,? or | & |, ){_LETTERS})+)"
    one = rf"(?:[^\S\n]|_|\\_|%20|&nbsp;|\\u00a0|\\u202f|\*\* \*\*)(?P<letters>{_LETTERS})"

    def plainly(match: re.Match[str]) -> str:
        if match["several"]:
            return re.sub(_LETTERS, lambda letters: aliases.get(letters[0], letters[0]), match["several"])
        if match["letters"] == "I" and match["noun"].islower() and _IS_THE_PRONOUN.match(text, match.end()):
            return match[0]
        return aliases.get(match["letters"], match[0])

    return re.sub(rf"{noun}(?:{several}|{one})", plainly, text)


def _is_shown_by_alias(person: Candidate) -> bool:
    return person.person.is_masked
