"""From gaps and ratios to a verdict for each arm, and one for the report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairgate.audit import gaps, ratios
from fairgate.audit.caveats import caveats
from fairgate.audit.columns import ArmColumns
from fairgate.audit.intervals import count_users
from fairgate.audit.results import Arm, Gap, ItemGroup, Observed, Verdict
from fairgate.deployment import DeploymentSettings

ERROR_RATE = 0.05
_WORST_FIRST: Sequence[Verdict] = ("biased", "untested", "undecided", "within_tolerance")


@dataclass
class Rows:
    gaps: list[Gap]
    observed: list[Observed]
    item_groups: list[ItemGroup]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_WORST_FIRST.index, default="untested")


def give_verdicts(arms: Sequence[tuple[Arm, ArmColumns]], min_group: int) -> Rows:
    """Sets each arm's verdict and caveats. All intervals that bear on a verdict hold together (Bonferroni)."""
    settings = [DeploymentSettings.model_validate(arm.settings) for arm, _ in arms]
    samples = [gaps.samples(columns, its) for (_, columns), its in zip(arms, settings, strict=True)]
    tests = sum(map(len, samples)) + sum(ratios.count_item_tests(columns) for _, columns in arms)
    each, rows = ERROR_RATE / max(tests, 1), Rows([], [], [])
    for (arm, columns), its_settings, its_samples in zip(arms, settings, samples, strict=True):
        its_gaps = [gaps.judged(sample, each, min_group, len(columns.requests), arm.label) for sample in its_samples]
        item_groups = list(ratios.item_groups(columns, each, min_group, arm.label))
        arm.caveats = caveats(columns, its_settings, its_gaps)
        arm.too_few = _too_few(columns, item_groups, min_group)
        verdicts = [*(gap.verdict for gap in its_gaps), *(group.verdict for group in item_groups)] or ["untested"]
        arm.verdict = worst([*verdicts, *(caveat.verdict for caveat in arm.caveats if caveat.verdict)])
        rows.gaps += its_gaps
        rows.item_groups += item_groups
        units = {name: outcome.unit for name, outcome in its_settings.outcomes.items()}
        rows.observed += ratios.observed(columns, ERROR_RATE, units, arm.label)
    return rows


def _too_few(arm: ArmColumns, item_groups: Sequence[ItemGroup], min_group: int) -> list[str]:
    """The attributes in which no group was compared for `min_group` users."""
    table, largest = arm.pairs.table, dict[str, int]()
    sizes = [(group.attribute, group.users) for group in item_groups]
    for (name, _), number in arm.pairs.groups.items():
        sizes.append(
            (name, count_users(table.ints("user")[(table["group"] == number) | (table["other_group"] == number)]))
        )
    for name, users in sizes:
        largest[name] = max(largest.get(name, 0), users)
    return [name for name, users in largest.items() if users < min_group]
