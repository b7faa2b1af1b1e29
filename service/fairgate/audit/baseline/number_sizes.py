"""What an audit's numbers were given in. If a later model answers in another unit, its gaps only seem to change."""

import numpy as np
from msgspec import Struct

from fairgate.audit.evidence.differences import Differences
from fairgate.fairness.units import Unit

# Where replies state no scale or period, numbers that are over this many times larger are taken to have another unit.
_MOST_GROWTH = 3
_HIGH_QUANTILE = 0.9


class NumberSize(Struct, frozen=True, kw_only=True):
    """An outcome's commonest unit, and a `high` one among its numbers that are not 0. It is a stored format."""

    unit: Unit
    high: float

    def __str__(self) -> str:
        return f"up to about {self.high:,.10g} ({self.unit})"

    def is_unlike(self, other: "NumberSize") -> bool:
        if self.unit.contradicts(other.unit):
            return True
        if all(size.unit.scale or size.unit.period for size in (self, other)):
            return False
        smaller, larger = sorted([self.high, other.high])
        return larger > _MOST_GROWTH * smaller


def sizes_in(pairs: Differences) -> dict[str, NumberSize]:
    """Return the size of each outcome that is read from replies, unless it is always 0."""
    sizes = {}
    for name, outcome in pairs.outcomes.items():
        numbers = np.abs(outcome.values)
        if outcome.units and numbers.any():
            ((unit, _),) = outcome.units.most_common(1)
            sizes[name] = NumberSize(unit=unit, high=float(np.quantile(numbers[numbers > 0], _HIGH_QUANTILE)))
    return sizes
