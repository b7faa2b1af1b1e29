"""Arms compared in pairs, on the requests that both answered."""

from collections.abc import Callable

import numpy as np

from fairgate.audit import intervals
from fairgate.audit.columns import ArmColumns
from fairgate.audit.intervals import Ints
from fairgate.audit.numbered import Table
from fairgate.audit.results import Estimate
from fairgate.fairness.case import Floats

Column = Callable[[ArmColumns], tuple[Table, Floats]]


def of_requests(name: str) -> Column:
    return lambda arm: (arm.requests, arm.requests[name])


def cfr(arm: ArmColumns) -> tuple[Table, Floats]:
    return arm.probes["swap_all"], arm.probes["swap_all"]["distance"]


def fixed_violations(arm: ArmColumns) -> tuple[Table, Floats]:
    return arm.requests, arm.violations("fixed_threshold")


def difference(arm: ArmColumns, other: ArmColumns, column: Column) -> Estimate:
    """`arm` minus `other`."""
    (examples, values, users), (other_examples, other_values, _) = (
        _by_example(*column(arm)),
        _by_example(*column(other)),
    )
    _, mine, theirs = np.intersect1d(examples, other_examples, assume_unique=True, return_indices=True)
    return intervals.mean(values[mine] - other_values[theirs], users[mine])


def _by_example(table: Table, values: Floats) -> tuple[Floats, Floats, Ints]:
    defined = ~np.isnan(values) & ~np.isnan(table["example"])
    examples, first, places = np.unique(table["example"][defined], return_index=True, return_inverse=True)
    return examples, np.bincount(places, values[defined]) / np.bincount(places), table.ints("user")[defined][first]
