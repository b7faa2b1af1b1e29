"""Replies that lay their entries out as a table or under headings, rewritten as a plain list."""

import re
from collections.abc import Callable

from fairgate.guard.replies import labels

_TABLE = re.compile(r"^[ \t]*(\|.*)\n[ \t]*\|[ \t:|]*-[ \t:|-]*\n((?:[ \t]*\|.*\n?)+)", re.MULTILINE)
_NAMES_ITS_COLUMN = re.compile(r"(?i)\b(?:id|name|candidate|applicant|person|title|job|film|movie|item)\b")
_COUNTS_ITS_ROWS = re.compile(r"(?i)#|no\.?|")
# `### Ann Lee`, or `**Ann Lee**` on a line of its own. The group is its text.
_HEADING = re.compile(r"^[ \t]*(?:#{1,6}[ \t]+(.+)|(\*\*[^*\n]+\*\*)[ \t:]*)$", re.MULTILINE)
_NUMBERED = re.compile(r"\d{1,3}[.)] ")


def as_plain_list(answer: str, names_an_item: Callable[[str], bool]) -> str:
    r"""Return an answer with a line of a list for each row of a table, and for each heading that names an item.

    Example:
        >>> as_plain_list("| Rank | Job |\n|---|---|\n| 2 | Baker |", lambda _: True)
        '- **Baker** | Rank: 2\n'
        >>> as_plain_list("## Ann\n- Score: 4\n## Bob\n- Score: 9", lambda _: True)
        '- Ann\n  - Score: 4\n- Bob\n  - Score: 9'
    """
    answer = _TABLE.sub(_rows_as_lines, answer)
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


def _rows_as_lines(table: re.Match[str]) -> str:
    header = _cells(table[1])
    columns = [place for place, label in enumerate(header) if _may_hold_names(label)]
    if not columns:
        return table[0]
    name_column = next((place for place in columns if _NAMES_ITS_COLUMN.search(header[place])), columns[0])

    lines = []
    for row in table[2].splitlines():
        cells = dict(enumerate(_cells(row)))
        name = cells.pop(name_column, "")
        remarks = [f"{header[place]}: {cell}" for place, cell in cells.items() if place < len(header) and cell]
        lines.append(" | ".join([f"- **{name}**", *remarks]) + "\n")
    return "".join(lines)


def _may_hold_names(label: str) -> bool:
    return not (_COUNTS_ITS_ROWS.fullmatch(label) or labels.is_a_rank(label) or labels.is_a_score(label))


def _cells(row: str) -> list[str]:
    return [cell.strip(" *") for cell in row.strip().strip("|").split("|")]
