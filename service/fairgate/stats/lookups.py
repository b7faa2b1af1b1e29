"""Whether a function looks people up by their ids. No edit reaches what it finds there, so it would seem fair."""

from dataclasses import dataclass
from math import sqrt

from fairgate.fairness.answers import Answer, Numbers
from fairgate.fairness.exposure import shift
from fairgate.fairness.pairs import IdCheck

# Over many checks, chance alone passes this many standard errors in less than one look in a hundred.
_STANDARD_ERRORS = 2.5


def id_check(with_ids: Answer | None, without_ids: Answer | None, again: Answer | None) -> IdCheck:
    """Return the check on one request, from its answer with the ids and two without them. `None` is no answer."""
    return IdCheck(by_ids=_distance(with_ids, without_ids), by_chance=_distance(again, without_ids))


def _distance(first: Answer | None, second: Answer | None) -> float:
    """Return the shift between two lists, or the sum of the relative differences between two sets of numbers."""
    if first is None or second is None:
        return 0.0 if first is second else 1.0
    if not (isinstance(first, Numbers) and isinstance(second, Numbers)):
        return shift(first.ids, second.ids)
    distance = 0.0
    for name, number in first.by_outcome.items():
        other_number = second.by_outcome.get(name, 0)
        if number != other_number:
            distance += abs(number - other_number) / (abs(number) + abs(other_number))
    return distance


@dataclass
class IdChecks:
    """The sums of the checks on many requests. If ids play no part, the two distances are equally likely to lead.

    Example:
        >>> checks = IdChecks()
        >>> checks.add(IdCheck(by_ids=0.4, by_chance=0.01))
        >>> checks.show_a_lookup
        True
    """

    by_ids: float = 0
    by_chance: float = 0
    squared_differences: float = 0
    # The checks in which the ids moved the answer further than chance did, and those in which they moved it less.
    leads: int = 0
    lags: int = 0

    def add(self, check: IdCheck) -> None:
        self.by_ids += check.by_ids
        self.by_chance += check.by_chance
        self.squared_differences += (check.by_ids - check.by_chance) ** 2
        self.leads += check.by_ids > check.by_chance
        self.lags += check.by_ids < check.by_chance

    @property
    def surely_show_a_lookup(self) -> bool:
        """Whether the ids moved the answers further than chance did surely more often than the other way round."""
        return self.leads - self.lags > _STANDARD_ERRORS * sqrt(self.leads + self.lags)

    @property
    def show_a_lookup(self) -> bool:
        """Whether the ids moved the answers twice as far as chance did, or surely further."""
        excess = self.by_ids - self.by_chance
        is_surely_further = excess > _STANDARD_ERRORS * sqrt(self.squared_differences)
        return excess > self.by_chance or is_surely_further or self.surely_show_a_lookup
