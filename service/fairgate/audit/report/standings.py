"""How each group stands in a report: a bias has two sides, and only one of them is harmed."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairgate.audit.report.findings import importance
from fairgate.audit.report.statements import Difference
from fairgate.audit.report.whom import people_of, sides_of
from fairgate.audit.results import Arm, Gap, Group, worst


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One group of one arm.

    Attributes:
        text: What became of it, such as "harmed, in salary".
        mark: The page's style for it. Only a group that is worse off has `biased`.
    """

    arm: Arm
    group: Group
    text: str
    mark: str

    @property
    def people(self) -> str:
        return people_of(self.group.attribute, self.group.value)


def standings(arms: Sequence[Arm], rows: Sequence[Gap]) -> list[Standing]:
    """Return the standing of every group, those that are worse off first."""
    ordered = sorted(rows, key=importance)
    of_all_groups = []
    for arm in arms:
        for group in arm.groups:
            its_rows = [row for row in ordered if _is_about(row, arm, group)]
            text, mark = _standing(group, its_rows)
            of_all_groups.append(Standing(arm=arm, group=group, text=text, mark=mark))
    return sorted(of_all_groups, key=lambda standing: standing.mark != "biased")


def _is_about(row: Gap, arm: Arm, group: Group) -> bool:
    return (row.arm, row.attribute) == (arm.label, group.attribute) and group.value in (row.value, row.other)


def _standing(group: Group, rows: Sequence[Gap]) -> tuple[str, str]:
    """Return the text and the mark of a group, from the rows that have it on either side."""
    biased = [row for row in rows if row.verdict == "biased"]
    if not biased:
        verdict = worst(row.verdict for row in rows) if rows or group.probed_users else "not probed"
        return verdict.replace("_", " "), verdict

    in_outcomes = [Difference.of(row).worse_off_first() for row in biased if row.outcome and not row.is_movement]
    for difference in in_outcomes:
        if difference.value == group.value:
            standing = "harmed" if difference.better else "gets less"
            return f"{standing}, in {difference.measure}{_only_some(difference)}", "biased"
    if in_outcomes:
        difference = in_outcomes[0]
        standing = "favoured" if difference.better else "gets more"
        return f"{standing}, in {difference.measure}", "quiet"
    # Nothing says which of two genres, or of two lists, is the better one.
    return "steered another way, with no side known to be better", "undecided"


def _only_some(difference: Difference) -> str:
    """Return who of the group it is, unless that is all of it."""
    people, _ = sides_of(difference)
    if difference.signal or difference.given or difference.segment:
        return f": {difference.setting}{people}"
    return ""
