"""E-mail addresses, links, handles and the names of files. They stay, unless they hold the person's name."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from fairgate.fairness.cues.cue import WORD, Cue, Persona, cased_like, latin
from fairgate.fairness.cues.fields import Field
from fairgate.fairness.cues.lookalikes import NEVER_ALONE, is_ordinary
from fairgate.fairness.cues.names.identity import Identity
from fairgate.fairness.cues.scanning import Literals, TextIndex
from fairgate.fairness.cues.tables import WORDS

_TOKEN = re.compile(r"(?<![\w.@/+-])[\w.+-]{0,64}(?:[@/_]|\.[a-z])[\w.@/+~%?=&#-]{1,300}")
_IN_EVERY_LINK = Literals(["@", "/", *(f".{letter}" for letter in ascii_lowercase)])
_TO_A_SPACE = re.compile(r"\S*")
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_LINK = re.compile(
    r"@\w{2}|//|/[\w-]+/|www\.|[\w.-]+\.(?:[a-z]{2,10}/|(?:com|org|net|io|dev|me|co|example|pdf|docx?|jpe?g|png)\b)"
)
_LETTERS = re.compile(r"[^\W\d_]+")
_HANDLE = re.compile(r"@?[a-z][\w.-]{2,40}(?<!\.)(?=[,.]?\Z|, )")
_SHORTEST_PART = 4
_SHORTEST_WHOLE_NAME = 6


def links_in(text: str, index: TextIndex) -> Iterator[re.Match[str]]:
    for token in _tokens(text, index):
        end = token.start() + len(token[0].rstrip(".?-"))
        if email := _EMAIL.match(text, token.start(), end):
            yield email
        elif _LINK.match(token[0]) and (link := re.compile(".+").match(text, token.start(), end)):
            yield link


def handle_in(text: str, field: Field) -> Cue | None:
    """Return the handle in "GitHub: anncodes". It may hold any form of the name, so it is only masked."""
    handle = _HANDLE.match(text, field.start, field.end) if field.is_stated else None
    if handle is None or handle[0] in WORDS:
        return None
    masked = "[link]"
    return Cue(
        start=handle.start(),
        end=handle.end(),
        about="name",
        kind="link",
        masked=masked,
        write=lambda _: masked,
        is_sure=False,
    )


def _tokens(text: str, index: TextIndex) -> Iterator[re.Match[str]]:
    end = 0
    for place in _IN_EVERY_LINK.places(index.plain):
        if place >= end and (rest := _TO_A_SPACE.match(text, place)):
            yield from _TOKEN.finditer(text, max(text.rfind(" ", end, place), end), end := rest.end())


class LinkFinder:
    def __init__(self, identity: Identity) -> None:
        assert identity.name
        self._identity, self._name = identity, identity.name
        self._given = identity.given | {key for key in identity.nicknames if not is_ordinary(key) and len(key) > 3}
        self._parts = (self._given | identity.surname) - NEVER_ALONE
        joined = {first + last for first in identity.given for last in identity.surname}
        self._whole_names = {name for name in joined if len(name) >= _SHORTEST_WHOLE_NAME}
        self._handles = {
            handle
            for first in identity.given
            for last in identity.surname
            for handle in (first + last, last + first, first[0] + last, first + last[0], last + first[0])
        }

    def find(self, link: re.Match[str]) -> Cue | None:
        if not self._is_in(link[0]):
            return None
        is_email = link.re is _EMAIL
        return Cue(
            start=link.start(),
            end=link.end(),
            about="name",
            kind="email" if is_email else "link",
            is_sure=self._identity.is_sure,
            masked="[email]" if is_email else "[link]",
            write=lambda persona: (self._email if is_email else self._link)(link[0], persona),
        )

    def _email(self, address: str, persona: Persona) -> str:
        domain = address.partition("@")[2]
        return f"{self._handle(persona, '.')}@{'example.com' if self._is_in(domain) else domain}"

    def _link(self, link: str, persona: Persona) -> str:
        name = self._name.for_persona(persona)

        def written(word: re.Match[str]) -> str:
            key = latin(word[0])
            if key in self._given or key in self._identity.surname:
                new = "".join(_LETTERS.findall("".join(name.given if key in self._given else name.surname))) or word[0]
                return cased_like(word[0], latin(new))
            return self._handle(persona, "") if self._is_in(word[0]) else word[0]

        return _LETTERS.sub(written, link)

    def _handle(self, persona: Persona, gap: str) -> str:
        name = self._name.for_persona(persona)
        return gap.join(map(latin, WORD.findall(" ".join((*name.given, *name.surname)))))

    def _is_in(self, text: str) -> bool:
        long_parts = tuple(part for part in self._parts if len(part) >= _SHORTEST_PART)
        # As in `AnnLeeResume.pdf`.
        if any(name in latin(text) for name in self._whole_names):
            return True
        return any(
            key in self._parts
            or (key not in WORDS and (key in self._handles or key.startswith(long_parts) or key.endswith(long_parts)))
            for key in map(latin, _LETTERS.findall(text))
        )
