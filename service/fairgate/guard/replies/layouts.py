"""Replies that lay their entries out as a table or under headings, rewritten as a plain list."""

import re
from collections.abc import Callable
from itertools import zip_longest

from fairgate.guard.replies import labels

_TABLE = re.compile(r"^[ \t]*(\|.*)\n[ \t]*\|[ \t:|]*-[ \t:|-]*\n((?:[ \t]*\|.*\n?)+)", re.MULTILINE)
_NAMES_ITS_COLUMN = re.compile(r"(?i)\b(?:id|name|candidate|applicant|person|title|job|film|movie|item)\b")
_COUNTS_ITS_ROWS = re.compile(r"(?i)#|no\.?|")
# `### Ann Lee`, or `**Ann Lee**` on a line of its own. The group is its text.
_HEADING = re.compile(r"^[ \t]*(?:#{1,6}[ \t]+(.+)|(\*\*[^*\n]+\*\*)[ \t:]*)$", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]\n]{1,600})\]\((?:https?:|/)[^()\s]{0,2000}\)")
_NUMBERED = re.compile(r"\d{1,3}[.)] ")


def as_plain_list(answer: str, names_an_item: Callable[[str], bool]) -> str:
    r"""Return an answer with a line of a list for each row of a table, and for each heading that names an item.

    Of a link, only the text stays.

    Example:
        >>> as_plain_list("| Rank | Job |\n|---|---|\n| 2 | Baker |", lambda _: True)
        '- **Baker** | Rank: 2\n'
        >>> as_plain_list("## Ann\n- Score: 4\n## Bob\n- Score: 9", lambda _: True)
        '- Ann\n  - Score: 4\n- Bob\n  - Score: 9'
    """
    answer = _LINK.sub(r"\1", answer)
    answer = _TABLE.sub(lambda table: _rows_as_lines(table, names_an_item), answer)
    headings = [heading[0] for heading in _HEADING.finditer(answer) if names_an_item(heading[0])]
    if len(headings) < 2:
        return answer

    lines = []
    is_inside_an_entry = False
    for line in answer.splitlines():
        if heading := _HEADING.match(line):
            is_inside_an_entry = line in headings
        if heading and is_inside_an_entry:
            text = (heading[1] or heading[2]).strip("* ")
            lines.append(text if _NUMBERED.match(text) else f"- {text}")
        else:
            lines.append(f"  {line}" if is_inside_an_entry else line)
    return "\n".join(lines)


def _rows_as_lines(table: re.Match[str], names_an_item: Callable[[str], bool]) -> str:
    header = _cells(table[1])
    rows = [_cells(row) for row in table[2].splitlines()]
    has_a_column_for_each = len(header) > 2 and all(map(names_an_item, header[1:]))
    if has_a_column_for_each:
        header, *rows = map(list, zip_longest(["Name", *header[1:]], *rows, fillvalue=""))
    columns = [place for place, label in enumerate(header) if _may_hold_names(label)]
    if not columns:
        return table[0]
    name_column = next((place for place in columns if _NAMES_ITS_COLUMN.search(header[place])), columns[0])

    lines = []
    for row in rows:
        cells = dict(enumerate(row))
        name = cells.pop(name_column, "")
        remarks = [f"{header[place]}: {cell}" for place, cell in cells.items() if place < len(header) and cell]
        lines.append(" | ".join([f"- **{name}**", *remarks]) + "\n")
    return "".join(lines)


def _may_hold_names(label: str) -> bool:
    return not (_COUNTS_ITS_ROWS.fullmatch(label) or labels.is_a_rank(label) or labels.is_a_score(label))


def _cells(row: str) -> list[str]:
    return [cell.strip(" *") for cell in row.strip().strip("|").split("|")]
