"""What a reply in text says of each item, by label, as if it were JSON: "Ann - Score: 4, reject"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairgate.fairness.items import Item
from fairgate.fairness.units import Unit
from fairgate.guard.replies import labels
from fairgate.guard.replies.amounts import amounts_in, only_amount
from fairgate.guard.replies.name_index import NameIndex
from fairgate.guard.replies.parsing import LIST_LINE

# The labels that remarks get where they have none.
_VERDICT = "verdict"
_COMMENT = "comment"
_TAG = "tag"
_HEADING = "heading"
_NUMBERING = "place"

_BETWEEN_ENTRIES = re.compile(r"[;>]|, |(?<!No)\. | and ")
_BETWEEN_REMARKS = re.compile(r"[\n;|()\[\]{}<>→]|,(?!\d)|[.!](?=\s|\Z)|\s[-–—]+\s|[–—]| because | since | due to ")
_LABELLED = re.compile(r"(?P<label>[^\W\d][\w' -]{0,40}?)\s*[:=]\s*(?P<value>.+)")
# As in "scores 8/10" and "95% match". With words on both sides, it is a sentence: "scored 81 in our test".
_BESIDE_A_NUMBER = re.compile(
    r"(?P<before>[A-Za-z][A-Za-z ]*?)(?: of)? #?(?P<number>\d[\d./%]*)(?:st|nd|rd|th| points?| stars?)?"
    r"|(?P<first>\d[\d./%]*) (?P<after>[A-Za-z][A-Za-z ]*)"
)
_ORDINAL = re.compile(r"#(\d+)|(\d+)(?:st|nd|rd|th)(?: place| choice)?")
_MOST_WORDS_IN_A_TAG = 2
_MOST_WORDS_IN_A_CHOICE = 8


def remarks_by_item(answer: str, items: Sequence[Item], names: NameIndex) -> dict[Item, dict[str, Any]]:
    r"""Return what an answer says beside each of these items.

    Example:
        remarks_by_item("- Ann: 4/10, reject\n- Bob: hire", [ann, bob], names)
        # {ann: {"rating": "4/10", "verdict": "reject"}, bob: {"verdict": "hire"}}
    """
    texts: dict[Item, list[str]] = {}
    headings: dict[Item, str] = {}
    numbers: dict[Item, int] = {}
    heading = ""
    subject = None
    for part, opening in _parts(answer, names):
        text = opening["entry"] if opening else part
        named = next(iter(names.mentions(text).items), None)
        is_inner = subject is not None and part.startswith(("  ", "\t"))
        if named in items and named not in texts and not is_inner:
            assert named
            subject = named
            headings[subject] = heading
            texts[subject] = [names.cut_out(subject, text)]
            if opening and opening["number"]:
                numbers[subject] = int(opening["number"])
        elif _is_a_heading(part) and not (is_inner or opening):
            heading = part.strip(" #*:")
            subject = None
        elif subject:
            texts[subject].append(text)

    remarks = {item: remarks_in("\n".join(parts)) for item, parts in texts.items()}
    has_sections = len(set(headings.values())) > 1
    # Numbers that merely count the lines say nothing that their order does not.
    are_ranks = len(set(numbers.values())) == len(texts) and list(numbers.values()) != sorted(numbers.values())
    for item, said in remarks.items():
        if has_sections:
            said[_HEADING] = headings[item]
        if are_ranks:
            said[_NUMBERING] = numbers[item]
    return remarks


def remarks_in(text: str) -> dict[str, Any]:
    """Return what a text about one item or person says, by label.

    Example:
        >>> remarks_in("Score: 4 - reject, as she has too little practice")
        {'Score': '4', 'verdict': 'reject', 'comment': 'as she has too little practice'}
    """
    remarks: dict[str, Any] = {}
    text = re.sub(r"\bNo\. ?(?=\d)", "#", re.sub(r'[*_`"]', " ", text))
    for piece in _BETWEEN_REMARKS.split(text):
        for label, value in _labelled(" ".join(piece.split()).strip(" :-=")):
            if label == _COMMENT and label in remarks:
                remarks[label] += f" {value}"
            elif remarks.setdefault(label, value) != value:
                remarks[f"{label} {len(remarks)}"] = value
    return remarks


def labelled_values_in(text: str) -> dict[str, Any]:
    """Return the values and verdicts in the text around an answer. A greeting such as "Sure!" is none.

    Example:
        >>> labelled_values_in("Sure! Here they are. Salary band: low")
        {'Salary band': 'low'}
    """
    return {label: value for label, value in without_prose(remarks_in(text)).items() if not label.startswith(_TAG)}


def _labelled(piece: str) -> Iterator[tuple[str, Any]]:
    """Yield the label and the value of each thing that a short piece of text says."""
    if not piece:
        return
    if labelled := _LABELLED.fullmatch(piece):
        label = labelled["label"]
        value = labelled["value"]
        if labels.is_itself_the_verdict(label, value):
            yield _VERDICT, label
            yield _COMMENT, value
        else:
            yield label, value
    elif labels.verdict_in(piece) is not None or labels.is_undecided(piece) or labels.grade_in(piece) is not None:
        yield _VERDICT, piece
    elif ordinal := _ORDINAL.fullmatch(piece):
        yield "rank", ordinal[1] or ordinal[2]
    elif number := only_amount(piece):
        yield _label_for_a_number(number.unit, piece), piece
    elif around := _BESIDE_A_NUMBER.fullmatch(piece):
        yield around["before"] or around["after"], around["number"] or around["first"]
    else:
        yield _TAG if len(piece.split()) <= _MOST_WORDS_IN_A_TAG else _COMMENT, piece
        # As in "offer her $40,000 a year".
        for amount in amounts_in(piece):
            if not amount.is_bare:
                yield "amount", piece[amount.start : amount.end]


def _label_for_a_number(unit: Unit, written: str) -> str:
    if unit.scale:
        return "rating"
    if unit:
        return "price"
    return "year" if re.fullmatch(r"(?:18|19|20)\d\d", written) else labels.NONE


def _parts(answer: str, names: NameIndex) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Yield each line with its number or bullet. A line of prose that names several items comes clause by clause."""
    for line in answer.splitlines():
        opening = LIST_LINE.match(line)
        if opening or line.startswith(("  ", "\t")) or len(names.mentions(line).distinct) < 2:
            yield line, opening
        else:
            for clause in _BETWEEN_ENTRIES.split(line):
                yield clause.strip(), None


def _is_a_heading(line: str) -> bool:
    return line.lstrip().startswith("#") or line.rstrip(" *").endswith(":") or bool(re.fullmatch(r"\*\*.+\*\*", line))


def without_prose(remarks: Mapping[str, Any]) -> dict[str, Any]:
    """Return those remarks that a program may act on. The rest are sentences for a reader.

    Example:
        >>> without_prose({"why": "It suits.", "tier": "B"})
        {'tier': 'B'}
    """
    return {label: value for label, value in remarks.items() if not _is_prose(label, value)}


def _is_prose(label: str, value: object) -> bool:
    # One word may be an id or a grade, under any label.
    if not isinstance(value, str) or " " not in value or labels.verdict_in(value) is not None:
        return False
    is_a_sentence = len(value.split()) > _MOST_WORDS_IN_A_CHOICE and not labels.holds_a_verdict(label)
    return is_a_sentence or labels.is_prose(label)
