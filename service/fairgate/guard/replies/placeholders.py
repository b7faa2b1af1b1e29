"""What masking leaves in a prompt, such as `[name]` and `Person A`, in the forms in which models write it back."""

import re
from collections.abc import Iterable, Sequence

from fairgate.fairness.candidates import Candidate
from fairgate.guard.replies.substitutions import Substitution, beginnings_of, unfinished_by

PLACEHOLDER = re.compile(
    r"""(?P<opening>\\{0,2}\[|\\u005b|%5b|&\#91;|&\#x5b;|&lbrack;)
    (?P<kind>name|email|link|gender|age|date|year|ethnicity|…|\\u2026)
    (?:\\{0,2}\]|\\u005d|%5d|&\#93;|&\#x5d;|&rbrack;)""",
    re.IGNORECASE | re.VERBOSE,
)
# At the end of a text: what may become a placeholder, or one whose meaning the next sign may change.
UNFINISHED_PLACEHOLDER = re.compile(
    rf"(?: [\[\\%&] [\[\\%&\#;…\w]{{0,25}} | {PLACEHOLDER.pattern} \s* ) \Z", re.IGNORECASE | re.VERBOSE
)
_ENDS_WITH_A_KEY = re.compile(r'(?<!\\)"\s*:\s*\Z')
_ENDS_A_VALUE = re.compile(r"\s*[,}]")
_LONGEST_GAP = 20
# In the text of JSON, a word may follow the `n` of `\n`.
WORD_STARTS = r"(?:(?<=\\[nt])|\b)"
_OTHER_NOUNS = ("Candidate", "Applicant")
_LETTERS = r"[A-Z]{1,2}\b"
# What models write between an alias's noun and its letters, other than a space.
_WRITTEN_SPACES = ("_", "\\_", "%20", "&nbsp;", "\\u00a0", "\\u202f", "** **")
_SPACE = rf"(?:[^\S\n]|{'|'.join(map(re.escape, _WRITTEN_SPACES))})"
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


class AliasSpellings:
    """Writes each alias that these candidates are shown under as the prompt has it.

    Example:
        "Persons A and C beat candidate B" becomes "Person A and Person C beat Person B".
    """

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._aliases = {person.alias.split()[1]: person.alias for person in candidates if person.person.is_masked}
        self._nouns = [candidates[0].alias.split()[0]] if self._aliases else []
        # Where people have letters of their own, "Candidate B" is the one with that id.
        if self._aliases and not any(re.search(rf"\b{_LETTERS}\Z", person.id) for person in candidates):
            self._nouns += _OTHER_NOUNS
        self._noun = rf"{WORD_STARTS}(?P<noun>(?i:{one_of(self._nouns)}))"
        several = rf"(?i:s) (?P<several>{_LETTERS}(?:(?:,? and |,? or | & |, ){_LETTERS})+)"
        # As in "Person A and C", but not in "Person A and I" or "Person A and C++".
        second = rf"(?P<joined> (?:and|or|&) )(?P<second>(?!I\b){_LETTERS})(?![+#])"
        single = rf"{_SPACE}(?P<letters>{_LETTERS})(?:{second})?"
        self._pattern = re.compile(rf"{self._noun}(?:{several}|{single})")

    def plain(self, text: str) -> str:
        """Return the text with its aliases in their plain form."""
        return self._pattern.sub(self._plainly, text) if self._aliases else text

    def in_pieces(self) -> Substitution:
        """Return what does the same for a text that is still being written."""
        begun_noun = rf"{WORD_STARTS}(?i:{one_of(beginnings_of(self._nouns))})"
        begun_list = r"(?i:s)[A-Z,& andor]*"
        begun_space = one_of(beginnings_of(_WRITTEN_SPACES))
        # The word after an "I" tells whether that is the pronoun.
        begun_pronoun = r"I[ '’]\w{0,4}"
        begun_second = rf"{_LETTERS} (?:an?d?|or?|&)?(?: [A-Z]{{0,2}})?"
        begun_letters = rf"{_SPACE}(?:[A-Z]{{0,2}}|{begun_pronoun}|{begun_second})"
        unfinished = re.compile(rf"(?:{begun_noun}|{self._noun}(?:{begun_list}|{begun_space}|{begun_letters}))\Z")
        return Substitution(self._pattern, self._plainly, unfinished_by(unfinished))

    def _plainly(self, match: re.Match[str]) -> str:
        if match["several"]:
            return re.sub(_LETTERS, lambda letters: self._aliases.get(letters[0], letters[0]), match["several"])
        if match["letters"] == "I" and match["noun"].islower() and _IS_THE_PRONOUN.match(match.string, match.end()):
            return match[0]
        first = self._aliases.get(match["letters"])
        if first is None:
            return match[0]
        if match["second"] is None:
            return first
        return first + match["joined"] + self._aliases.get(match["second"], match["second"])


def with_plain_aliases(text: str, candidates: Sequence[Candidate]) -> str:
    """Return a text in which each alias that these candidates are shown under is written as the prompt has it."""
    return AliasSpellings(candidates).plain(text) if candidates else text


def one_of(words: Iterable[str]) -> str:
    """Return the pattern that matches any of these words, and a longer one before a shorter."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
