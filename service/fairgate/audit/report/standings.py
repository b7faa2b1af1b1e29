"""How each group stands in a report: a bias has two sides, and only one of them is harmed."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairgate.audit.report.findings import importance
from fairgate.audit.report.statements import GroupDifference
from fairgate.audit.report.whom import people_of, sides_of
from fairgate.audit.results import Arm, Gap, worst


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One group of one arm.

    Attributes:
        people: The group in words.
        text: What became of it, such as "harmed, in salary".
        mark: The page's style for it. Only a group that is worse off has `biased`.
        asked: The users who were asked about as one of it.
        members: The users who are in it. That is not known where requests do not send the attribute.
    """

    arm: str
    people: str
    text: str
    mark: str
    asked: int
    members: int | None


def standings(arms: Sequence[Arm], rows: Sequence[Gap]) -> list[Standing]:
    """Return the standing of every group that was served or compared, those that are worse off first."""
    groups = {(arm.label, group.attribute, group.value): group for arm in arms for group in arm.groups}
    labels = {arm.label for arm in arms}
    rows_by_group: dict[tuple[str, str, str], list[Gap]] = {key: [] for key in groups}
    for row in sorted(rows, key=importance):
        # Nobody was asked about in a table of recorded scores.
        if row.arm in labels and not row.within:
            for value in (row.value, row.other):
                rows_by_group.setdefault((row.arm, row.attribute, value), []).append(row)

    of_all_groups = []
    for (arm, attribute, value), its_rows in rows_by_group.items():
        group = groups.get((arm, attribute, value))
        asked = group.probed_users if group else max(row.users for row in its_rows)
        text, mark = _text_and_mark(value, its_rows) if its_rows or asked else ("not probed", "plain")
        members = group.users if group else None
        people = people_of(attribute, value)
        of_all_groups.append(Standing(arm=arm, people=people, text=text, mark=mark, asked=asked, members=members))
    return sorted(of_all_groups, key=lambda standing: standing.mark != "biased")


def _text_and_mark(value: str, rows: Sequence[Gap]) -> tuple[str, str]:
    """Return what became of a group, from the rows that have its value on either side."""
    biased = [row for row in rows if row.verdict == "biased"]
    if not biased:
        verdict = worst(row.verdict for row in rows)
        return verdict.replace("_", " "), verdict

    in_outcomes = [GroupDifference.of(row).worse_off_first() for row in biased if row.outcome and not row.is_movement]
    for difference in in_outcomes:
        if difference.value == value:
            standing = "harmed" if difference.better else "gets less"
            return f"{standing}, in {difference.measure}{_only_some(difference)}", "biased"
    if in_outcomes:
        difference = in_outcomes[0]
        standing = "favoured" if difference.better else "gets more"
        return f"{standing}, in {difference.measure}", "plain"
    # Nothing says which of two genres, or of two lists, is the better one.
    return "steered another way, with no side known to be better", "undecided"


def _only_some(difference: GroupDifference) -> str:
    """Return who of the group it is, unless that is all of it."""
    people, _ = sides_of(difference)
    if difference.signal or difference.given or difference.segment:
        return f": {difference.setting}{people}"
    return ""
