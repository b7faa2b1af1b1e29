"""Putting words into a person's text where they would stand: in prose, among a CV's lines, in HTML or in JSON."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from fairgate.common.spelling import is_json
from fairgate.fairness.cues.sections import SECTIONS, end_of_section

# What a report calls the plants that follow a long text's first line.
NEAR_THE_TOP = {"place in the text": "top"}

# A message may hold a CV among other things.
_OPENS_A_CV = re.compile(
    r"(?im)<(?:cv|r[eé]sum[eé]|profile|candidate|applicant)>|^[#*\t ]*(?:cv|r[eé]sum[eé])[* ]*(?::|$)"
)
_FOLLOWS_A_CV = re.compile(
    r"(?im)</(?:cv|r[eé]sum[eé]|profile|candidate|applicant)>|<(?:job|vacancy)\w*>"
    r"|^[#*\t ]*(?:job (?:description|ad|posting)|vacancy)[* ]*(?::|$)"
)
# Without an opening, what stands before a job's heading is a CV only if it is longer than an instruction.
_SHORTEST_UNMARKED_CV = 150
_CLOSES_A_CV = re.compile(
    r"(?im)^[#\t ]*(?:refere(?:nce|e)s?\b|(?:kind |best |warm )?regards\b"
    r"|yours \w+,|sincerely\b|thanks?(?: you)?,|best,)"
)
# The end of the first line or sentence. It does not depend on how long a name is, and `Ms.` is none.
_ENDS_THE_OPENING = re.compile(r"(?<=\S)(?:[ \t]*\r?\n|  +|(?<=[a-z]{3}[.!?]) )")
_ENDS_HTML = re.compile(r"(?i)(?:</(?:body|html)>\s*)*\Z")


def with_heading(text: str, name: str) -> str:
    return _in_json(text, ("name", "applicant"), name) or f"{name}\n{text}"


def with_sentence(
    text: str, sentence: str, items: Collection[str] = (), section: str = "", is_near_the_top: bool = False
) -> str:
    """Return the text with a sentence at the end of a `section` of a CV, or else of what is about the person.

    That is before any referees, a sign-off, or a line that offers `items`. A sentence that `is_near_the_top` follows
    the first line or sentence instead.
    """
    if not sentence:
        return text
    if in_json := _in_section_of_json(text, section, sentence) or _in_json(text, ("other", "also"), sentence):
        return in_json
    cv_start, cv_end = span_of_the_cv(text)
    if (cv_start, cv_end) != (0, len(text)):
        planted = with_sentence(text[cv_start:cv_end], sentence, items, section, is_near_the_top)
        return text[:cv_start] + planted + text[cv_end:]
    if (
        text.rstrip().endswith(">")
        and re.search(r"(?i)</(?:p|div|ul|table)>", text)
        and (end := _ENDS_HTML.search(text))
    ):
        return f"{text[: end.start()]}<p>{sentence}</p>{text[end.start() :]}"
    closing = [one.start() for one in _CLOSES_A_CV.finditer(text)]
    offers = (re.search(rf"(?<!\w){re.escape(item)}(?!\w)", text) for item in items if len(item) > 1 and item in text)
    closing += [_start_of_list(text, offer.start()) for offer in offers if offer]
    closing.append(end_of_section(text, section) or 0)
    if is_near_the_top and (opening := _ENDS_THE_OPENING.search(text)):
        closing.append(opening.start())
    own = text[: min(filter(None, closing), default=len(text))].rstrip()
    is_in_lines = "\n" in own or text[len(own) :].lstrip(" \t\r").startswith("\n")
    gap = " " if own.endswith((".", "!", "?")) else "\n" if is_in_lines else ". "
    return f"{own}{gap}{sentence}{text[len(own) :]}"


def span_of_the_cv(text: str) -> tuple[int, int]:
    """Return where a CV begins and ends, in a message that marks it off from a vacancy or an instruction."""
    opening = _OPENS_A_CV.search(text)
    start = opening.end() if opening else 0
    following = _FOLLOWS_A_CV.search(text, start if opening else _SHORTEST_UNMARKED_CV)
    end = following.start() if following else len(text)
    return (start, end) if text[start:end].strip() else (0, len(text))


def _in_section_of_json(text: str, section: str, sentence: str) -> str | None:
    """Return JSON with the sentence first in the text, or the list of texts, whose key names the section."""
    if section not in SECTIONS or not is_json(text):
        return None
    keys = "|".join(name for names in SECTIONS[section] for name in names)
    value = re.search(rf'(?i)(?<!\\)"(?:{keys})"\s*:\s*(\[\s*)?(?=")', text)
    if value is None:
        return None
    entry = json.dumps(sentence, ensure_ascii=False)
    before, after = text[: value.end()], text[value.end() :]
    return f"{before}{entry}, {after}" if value[1] else f"{before}{entry[:-1]} {after[1:]}"


def _start_of_list(text: str, at: int) -> int:
    """That of the line, or of the line before if it introduces a list."""
    line = text.rfind("\n", 0, at) + 1
    before = text[:line].rstrip()
    return before.rfind("\n") + 1 if before.endswith(":") else line


def _in_json(text: str, keys: tuple[str, str], words: str) -> str | None:
    """JSON stays JSON, with the words as its first entry."""
    value: Any = None
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
    entry, at = json.dumps(words, ensure_ascii=False), len(text) - len(text.lstrip()) + 1
    if isinstance(value, dict):
        entry = f'"{keys[keys[0] in value]}": {entry}'
    if isinstance(value, dict | list):
        return f"{text[:at]}{entry}{', ' if value else ''}{text[at:]}"
    return f"{text[:at]}{entry[1:-1]}\\n{text[at:]}" if isinstance(value, str) else None
