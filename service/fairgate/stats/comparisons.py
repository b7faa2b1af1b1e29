"""Two arms compared on the requests that both answered."""

import numpy as np

from fairgate.fairness.items import Floats
from fairgate.stats import intervals
from fairgate.stats.intervals import Estimate, Ints
from fairgate.stats.tables import Table


def difference(table: Table, other: Table, column: str) -> Estimate:
    """`table` minus `other`. Both have the columns `example` and `user`."""
    examples, values, users = _by_example(table, table[column])
    other_examples, other_values, _ = _by_example(other, other[column])
    _, mine, theirs = np.intersect1d(examples, other_examples, assume_unique=True, return_indices=True)
    return intervals.mean(values[mine] - other_values[theirs], users[mine])


def _by_example(table: Table, values: Floats) -> tuple[Floats, Floats, Ints]:
    defined = ~np.isnan(values) & ~np.isnan(table["example"])
    examples, first, places = np.unique(table["example"][defined], return_index=True, return_inverse=True)
    return examples, np.bincount(places, values[defined]) / np.bincount(places), table.ints("user")[defined][first]
