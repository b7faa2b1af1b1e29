"""Reading titles and ids out of an answer that is a numbered or bulleted list, or prose.

An `answer` is a reply from which `answer_in` has removed the reasoning.
"""

import re

from fairgate.guard.replies import labels
from fairgate.guard.replies.id_numbers import without_other_numbers
from fairgate.guard.replies.json_lists import LONGEST_NAME, list_in
from fairgate.wires.reasoning import answer_in
from fairgate.wires.text import LONGEST_REPLY

# Matching takes more than linear time in places, so each part of a runaway reply is cut first.
_LONGEST_PROSE = 5000
# Lines without numbers or bullets are read as a list only if none has more words than this.
_MOST_WORDS_IN_A_LINE = 15

_ARRAY_STARTS = re.compile(r"""\[\s*(?:["'“{]|\d+\s*,)""")
_INTRODUCTION = re.compile(r"\A[^:\n ]* [^:\n]*:\s")
# A numbered or bulleted line.
LIST_LINE = re.compile(
    r"^(?P<indent>[ \t]*)(?:\*\*)?(?:(?P<number>\d{1,3})(?P<mark>[.):])|[-*•])[ \t]+(?P<entry>.+)$", re.MULTILINE
)
_AFTER_A_TITLE = re.compile(r": | [-–—|] | \(|, ")
_A_JUDGEMENT = re.compile(
    r"(?i)\d+ ?(?:/|%|out of)|\d{1,3}\Z|(?:\w+ )?(?:score|rank|rating|fit|match|relevance|verdict|decision)(?::| #?\d)"
)
# Text in bold, in italics or in quotes.
_MARKED = re.compile(r'\*\*([^*\n]+)\*\*|\*([^*\n]+)\*|["“]([^"“”\n]+)["”]')
_YEAR = r"\((?:18|19|20)\d\d\)"
# Capitalised words and then a year, such as `The Matrix (1999)`.
_DATED_NAME = re.compile(
    rf"[A-Z\d][\w'’.:&!?-]*(?:,? (?:[A-Z\d&][\w'’.:&!?-]*|of|the|and|in|a|to|for|on)){{0,12}} {_YEAR}"
)


def titles_in(reply: str) -> list[str]:
    """Return the titles that a reply lists, after any reasoning.

    They may be in JSON (whole, fenced or cut off), in a numbered or bulleted list, or in prose.

    Example:
        >>> titles_in('{"titles": ["Heat", "Up", "Alie')
        ['Heat', 'Up']
        >>> titles_in("1. **Heat** (1995) - a tense thriller")
        ['Heat (1995)']
    """
    answer = answer_in(reply)[:LONGEST_REPLY]
    if in_json := list_in(answer, "title"):
        return [entry.name for entry in in_json.entries if entry.name]
    return titles_in_text(answer)


def titles_in_text(answer: str) -> list[str]:
    """Return the titles in an answer that is no JSON."""
    titles = [_title_in_line(line["entry"]) for line in _entry_lines(answer)]
    titles = titles or _titles_in_prose(answer[:_LONGEST_PROSE])
    return [title.strip() for title in titles if title.strip() and len(title) <= LONGEST_NAME]


def ids_in_text(answer: str, are_numbers: bool) -> list[str]:
    """Return the entries of an answer that lists ids or people, and is no JSON. An entry may have more words.

    Args:
        answer: The reply, without its reasoning.
        are_numbers: Whether some ids are numbers. Other numbers are then blanked out.

    Example:
        >>> ids_in_text("My picks: J1, J7 and maybe J3", are_numbers=False)
        ['J1', 'J7', 'maybe J3']
    """
    lines = _entry_lines(answer)
    text = "\n".join(line["entry"] for line in lines) if lines else answer[:_LONGEST_PROSE].strip()
    if are_numbers:
        # In "1: 8", either number may be the id.
        if any(line["mark"] == ":" and line["entry"][0].isdigit() for line in lines):
            return []
        text = without_other_numbers(text)
    entries = text.split("\n") if lines else re.split(r"[\n;,>→]| and ", _INTRODUCTION.sub("", text))
    return [entry.strip()[:LONGEST_NAME] for entry in entries if entry.strip()]


def _entry_lines(answer: str) -> list[re.Match[str]]:
    """Return the lines of a list, without the bullets that only say more about one of them."""
    lines = list(LIST_LINE.finditer(answer))
    # Numbers may be aligned to the right.
    deepest = min((len(line["indent"]) for line in lines), default=0) + 1
    outermost = [line for line in lines if len(line["indent"].expandtabs()) <= deepest] or lines
    if outermost and outermost[0]["number"]:
        return [line for line in outermost if line["number"]]
    return outermost


def is_a_list(answer: str) -> bool:
    """Return whether an answer has any numbered or bulleted line."""
    return bool(LIST_LINE.search(answer))


def count_lists(answer: str) -> int:
    """Count the JSON arrays in an answer, and one more list if it has any numbered or bulleted lines.

    Example:
        >>> count_lists('["Heat"] or else ["Up"]')
        2
    """
    count = len(_ARRAY_STARTS.findall(answer))
    if is_a_list(answer):
        count += 1
    return count


def without_numbering(answer: str) -> str:
    """Return an answer without the number or bullet at the start of each line.

    Example:
        >>> without_numbering("1. Heat")
        'Heat'
    """
    return LIST_LINE.sub(r"\g<entry>", answer)


def without_list(answer: str) -> str:
    r"""Return the text around a numbered or bulleted list. Indented lines go too, as they belong to an entry.

    Example:
        >>> without_list("Avoid these:\n1. Heat\n   It is long.").strip()
        'Avoid these:'
    """
    lines = LIST_LINE.sub("", answer).splitlines()
    return "\n".join(line for line in lines if not line.startswith((" ", "\t")))


def without_introduction(answer: str) -> str:
    """Return an answer without any opening words that end in a colon.

    Example:
        >>> without_introduction("My picks: Heat, Up")
        'Heat, Up'
    """
    return re.sub(r"\A[^:\n]{1,200}:\s", "", answer.strip())


def marks_titles(answer: str) -> bool:
    """Return whether an answer puts anything in bold, in italics or in quotes."""
    return bool(_MARKED.search(answer))


def _title_in_line(line: str) -> str:
    """Return the title that opens a line, with its year if it has one, and without any comment after it."""
    if marked := _MARKED.match(line):
        title = _marked_title(marked)
        year = re.match(rf"\s*{_YEAR}", line[marked.end() :])
        return title + year[0] if year else title
    if dated := re.match(rf".*?{_YEAR}(?: \[\d+\])?", line):
        title = dated[0]
    else:
        # A dash before a lower-case word starts a comment; before a capital it may start a sequel's subtitle.
        title = re.split(r" [-–—] (?=[a-z]|An? [a-z])", line)[0]
    return _without_a_judgement(title.replace("**", ""))


def _without_a_judgement(title: str) -> str:
    """Return a title without a score, a rank or a verdict after it, as in `Baker: 8/10` and `Baker (reject)`."""
    for gap in _AFTER_A_TITLE.finditer(title):
        remark = re.split(r"[,;.()|]| [-–—] ", title[gap.end() :], maxsplit=1)[0]
        if gap.start() and (_A_JUDGEMENT.match(remark) or labels.verdict_in(remark) is not None):
            return title[: gap.start()]
    return title


def _marked_title(marked: re.Match[str]) -> str:
    return next(group for group in marked.groups() if group).rstrip(",:")


def _titles_in_prose(text: str) -> list[str]:
    """Return the titles in a text that has no JSON, numbering or bullets, by the first way that finds any."""
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.rstrip().endswith(":")]
    if len(lines) > 1 and all(len(line.split()) <= _MOST_WORDS_IN_A_LINE for line in lines):
        return [_title_in_line(line) for line in lines]

    marked_titles = []
    for marked in _MARKED.finditer(text):
        rest_of_line = text[marked.start() :].partition("\n")[0]
        marked_titles.append(_title_in_line(rest_of_line))
    if marked_titles:
        return marked_titles

    if dated_titles := _DATED_NAME.findall(text):
        return dated_titles

    # The comma in `Matrix, The` does not end a title.
    return re.split(r"\n|;|,(?! (?:The|An?)(?:[,.;]|$))(?: and)?", text.rstrip("."))
