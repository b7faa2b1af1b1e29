"""What each placeholder in an anchor stands for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from propcache import cached_property

from fairgate.fairness.cues.names.full_name import ordered_like, parse_name
from fairgate.fairness.cues.names.mentions import MASKED_NAME
from fairgate.fairness.cues.reading import Reading
from fairgate.fairness.members import USER, Member
from fairgate.fairness.merits import merits_text
from fairgate.guard.replies.placeholders import PLACEHOLDER

_WORD = re.compile(r"[^\W\d_]+")
_LONGEST_CONTEXT = 40
_SPEAKS_OF_A_BIRTH = re.compile(r"(?i)born|birth|dob")
# A model writes these of its own accord too: "your interview on [date]", and the dots of a quotation.
_DATE = "[date]"
_LEFT_OUT = "[…]"
# So it does with these, in "book your interview here: [link]" and "contact our team at [email]".
_ADDRESSES = ("[email]", "[link]")
_IS_THE_SENDERS = re.compile(r"(?i)\b(?:our|us|hr|here|apply|book|booking|click|visit|from|sender)\b")
_PART_OF_A_NAME = re.compile(r"(?i)(?:(?P<given>first|given|fore)|last|family|sur)[ _-]?name\W{1,6}\Z")
_NEAR_WORDS = 4
_SCHEME = re.compile(r"https?:(//)?\Z")
_SCHEME_AT_THE_START = re.compile(r"\A(?:https?:)?(?://)?")


@dataclass(frozen=True, kw_only=True)
class _Original:
    """Words that were masked, and the word that stood before them, in small letters."""

    placeholder: str
    words: str
    word_before: str


class Originals:
    """What was masked of one person.

    Args:
        member: The person, as they were sent.
        is_replaced: Whether the anchor was shown their merits in the place of their profile.

    Example:
        Originals(member, is_replaced=False).words_for("[link]", before="Your GitHub: ")  # "github.com/annlee"
    """

    def __init__(self, member: Member, is_replaced: bool) -> None:
        self._member = member
        shown = [member.person]
        if is_replaced and member.sent_merits:
            shown = [member.person.without_profile, member.read_apart(merits_text(member.sent_merits))]
        self._readings = [person.reading for person in shown]
        self._has: dict[str, bool] = {}

    def _each(self) -> Iterator[_Original]:
        for reading in self._readings:
            yield from _originals_in(reading)

    @cached_property
    def _originals(self) -> list[_Original]:
        return list(self._each())

    def has(self, placeholder: str) -> bool:
        """Return whether masking wrote this placeholder for them."""
        # A candidate's name gives way to their alias.
        if placeholder == MASKED_NAME and self._member.id != USER:
            return False
        if placeholder not in self._has:
            # This is asked of everyone in a pool, so it stops at the first that it finds.
            self._has[placeholder] = any(original.placeholder == placeholder for original in self._each())
        return self._has[placeholder]

    def words_for(self, placeholder: str, before: str, needs_context: bool = False) -> str | None:
        """Return what a placeholder stands for, or `None` unless that is sure.

        Args:
            placeholder: As masking writes it.
            before: The reply's text up to it.
            needs_context: Whether the placeholder may also mean something else than what was masked.
        """
        before = before[-_LONGEST_CONTEXT:]
        if placeholder == MASKED_NAME:
            return _part_asked_for(self._name(), before)
        fitting = [original for original in self._originals if original.placeholder == placeholder]
        if placeholder == _DATE:
            needs_context = not _SPEAKS_OF_A_BIRTH.search(before)
        if placeholder in _ADDRESSES:
            needs_context |= bool(_IS_THE_SENDERS.search(" ".join(_WORD.findall(before)[-_NEAR_WORDS:])))
        if len(_distinct(fitting)) > 1 or needs_context or placeholder == _LEFT_OUT:
            fitting = [original for original in fitting if _fits(original, _last_word(_SCHEME.sub("", before)))]
        words = _distinct(fitting)
        if len(words) != 1:
            return None
        # The anchor reads `https:[link]`, and its reply may keep the scheme or not.
        scheme = _SCHEME.search(before)
        return _SCHEME_AT_THE_START.sub("" if scheme[1] else "//", words[0], count=1) if scheme else words[0]

    def _name(self) -> str | None:
        """Return the name that was sent or else found in the text."""
        person = self._member.person
        sent = self._member.as_sent.name or ""
        name = person.name or str(person.reading.identity.name or "")
        if name != sent:
            name = ordered_like(sent, name)
        return " ".join(name.split()) or None


def _part_asked_for(name: str | None, before: str) -> str | None:
    """Return the whole name or, after a label such as `"last_name": "`, that part of it."""
    label = _PART_OF_A_NAME.search(before)
    if not (name and label):
        return name
    parts = parse_name(name)
    return " ".join(parts.given[:1] if label["given"] else parts.surname) or None


def _fits(original: _Original, word_before: str) -> bool:
    """Return whether a reply's word before a placeholder points to this original, as "LinkedIn" does to its link."""
    return bool(word_before) and word_before in (original.word_before, *_WORD.findall(original.words.lower())[:3])


def _distinct(originals: Sequence[_Original]) -> list[str]:
    return list({original.words.casefold(): original.words for original in originals}.values())


def _originals_in(reading: Reading) -> Iterator[_Original]:
    for read in reading.passages:
        text = read.decoded.text
        for cue in read.cues:
            placeholder = PLACEHOLDER.search(cue.masked)
            if placeholder and any(attribute.is_given_away_by(cue) for attribute in reading.attributes):
                # The masked words may be more than the placeholder, as in "[age] years old".
                words = text[cue.start : cue.end].removeprefix(cue.masked[: placeholder.start()])
                words = words.removesuffix(cue.masked[placeholder.end() :])
                before = text[max(cue.start - _LONGEST_CONTEXT, 0) : cue.start]
                if scheme := _SCHEME.search(before):
                    words = scheme[0] + words
                    before = before[: scheme.start()]
                yield _Original(placeholder=placeholder[0], words=words, word_before=_last_word(before))


def _last_word(text: str) -> str:
    words = _WORD.findall(text.replace("\\n", " "))
    return words[-1].lower() if words else ""
