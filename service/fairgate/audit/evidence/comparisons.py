"""The rows of the table that belong together: every two values of each signal, in all and in each part."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fairgate.audit.evidence.differences import Differences
from fairgate.audit.evidence.measures import Compared
from fairgate.fairness.cues.planting import NEAR_THE_TOP
from fairgate.fairness.pairs import MOST_COMBINED_VALUES
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.intervals import Ints
from fairgate.stats.tables import GroupKey

_ENOUGH_OF_THE_BETTER = 30


@dataclass(frozen=True, kw_only=True)
class ComparedRows:
    """The pairs behind one comparison: their `rows`, and the `signs` that turn each into `value` minus `other`."""

    compared: Compared
    rows: Ints
    signs: Ints

    def only(self, is_kept: np.ndarray) -> "ComparedRows":
        """Return the comparison with those of its rows for which `is_kept` is true."""
        return replace(self, rows=self.rows[is_kept], signs=self.signs[is_kept])

    def preferring(self, is_better: np.ndarray) -> "ComparedRows":
        """Return only the better rows, unless those are both few and the minority."""
        has_enough = is_better.sum() >= min(_ENOUGH_OF_THE_BETTER, len(self.rows) / 2)
        return self.only(is_better) if has_enough else self


def comparisons(
    pairs: Differences, settings: DeploymentSettings, segments: Mapping[str, int]
) -> Iterator[ComparedRows]:
    """Yield each comparison: among everyone, within each of these segments, and in each combination.

    Args:
        segments: The number of each segment that is measured, by its name.
    """
    table = pairs.table
    cohorts = table.ints("cohort")
    combinable = _combinable(pairs)
    for of_all in _of_every_two_values(pairs, settings):
        # A pair in which a part of the attribute stayed the same would water a gap down.
        of_all = of_all.preferring(table["is_whole"][of_all.rows] > 0)
        unplanted = of_all.only(table["is_planted"][of_all.rows] == 0)
        if len(unplanted.rows):
            yield unplanted
        for name, number in segments.items():
            in_segment = unplanted.only(table["segment"][unplanted.rows] == number)
            if len(in_segment.rows):
                yield replace(in_segment, compared=replace(of_all.compared, segment=name))
        if _count_values(pairs, of_all.compared.attribute) > MOST_COMBINED_VALUES:
            continue
        for given, has_it in combinable.items():
            combined = of_all.only(has_it[cohorts[of_all.rows]])
            if len(combined.rows):
                yield replace(combined, compared=replace(of_all.compared, given=given))


def _of_every_two_values(pairs: Differences, settings: DeploymentSettings) -> Iterator[ComparedRows]:
    """Yield the comparisons signal by signal, with the values in their declared order."""
    table = pairs.table
    groups = sorted(pairs.groups, key=lambda group: _declared_place(group, settings))
    signals = sorted(pairs.signals, key=lambda signal: signal is not None)
    ranks = np.argsort([pairs.groups[group] for group in groups]).astype(np.int64)
    first = ranks[table.ints("group")]
    second = ranks[table.ints("other_group")]
    keys = np.minimum(first, second) * len(groups) + np.maximum(first, second)
    # Two equal prompts count only where the settings mean to show the model no difference.
    counts = (table["is_varied"] > 0) | settings.asks_only_the_anchor

    for signal in signals:
        rows = np.flatnonzero(counts & (table["signal"] == pairs.signals[signal]))
        rows = rows[np.argsort(keys[rows], kind="stable")]
        distinct_keys, starts = np.unique(keys[rows], return_index=True)
        for key, its_rows in zip(distinct_keys.tolist(), np.split(rows, starts[1:]), strict=False):
            attribute, value = groups[key // len(groups)]
            _, other = groups[key % len(groups)]
            compared = Compared(attribute=attribute, value=value, other=other, signal=signal)
            yield ComparedRows(compared=compared, rows=its_rows, signs=np.sign(second[its_rows] - first[its_rows]))


def _declared_place(group: GroupKey, settings: DeploymentSettings) -> tuple[str, int, str]:
    attribute, value = group
    declared = settings.attributes[attribute].groups if attribute in settings.attributes else []
    return attribute, declared.index(value) if value in declared else len(declared), value


def _combinable(pairs: Differences) -> dict[GroupKey, np.ndarray]:
    """Return each group or side of a plant that pairs are given, with whether each cohort holds it."""
    cohorts_by_name = defaultdict[str, dict[str, list[int]]](lambda: defaultdict(list))
    for cohort, number in pairs.cohorts.items():
        for name, value in cohort:
            cohorts_by_name[name][value].append(number)
    combinable = {}
    for name, cohorts_by_value in sorted(cohorts_by_name.items()):
        if 1 < len(cohorts_by_value) <= MOST_COMBINED_VALUES or name in NEAR_THE_TOP:
            for value, numbers in sorted(cohorts_by_value.items()):
                combinable[name, value] = np.isin(np.arange(len(pairs.cohorts)), numbers)
    return combinable


def _count_values(pairs: Differences, attribute: str) -> int:
    return sum(name == attribute for name, _ in pairs.groups)
