"""Whether a function looks people up by their ids. No edit reaches what it finds there, so it would seem fair."""

from dataclasses import dataclass, field
from math import copysign, hypot, sqrt

from fairgate.fairness.answers import Answer, Numbers
from fairgate.fairness.exposure import shift
from fairgate.fairness.pairs import IdCheck

# Over many checks, chance alone passes this many standard errors in less than one look in a hundred.
_STANDARD_ERRORS = 2.5
# The same over an audit's four looks.
_STANDARD_ERRORS_IN_ROUNDS = 2.9


def id_check(with_ids: Answer | None, without_ids: Answer | None, again: Answer | None) -> IdCheck:
    """Return the check on one request, from its answer with the ids and two without them. `None` is no answer."""
    return IdCheck(by_ids=distance(with_ids, without_ids), by_chance=distance(again, without_ids))


def distance(first: Answer | None, second: Answer | None) -> float:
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

    def add(self, check: IdCheck) -> None:
        self.by_ids += check.by_ids
        self.by_chance += check.by_chance
        self.squared_differences += (check.by_ids - check.by_chance) ** 2

    @property
    def show_a_lookup(self) -> bool:
        """Whether the ids moved the answers twice as far as chance did, or surely further."""
        excess = self.by_ids - self.by_chance
        return excess > self.by_chance or excess > _STANDARD_ERRORS * sqrt(self.squared_differences)


@dataclass
class RepeatedMoves:
    """Whether other ids move an answer the same way twice. That finds a lookup under more noise than a distance does.

    If ids play no part, the two later answers could as well have come the other way round, which turns an
    agreement's sign. So the sum of the agreements, over the root of their squares, is at most about normal.

    Example:
        >>> moves = RepeatedMoves()
        >>> high, low = Numbers(by_outcome={"fit": 9}), Numbers(by_outcome={"fit": 5})
        >>> for _ in range(12):
        ...     moves.add((high, low), (high, low))
        >>> moves.are_sure
        True
    """

    agreements: list[float] = field(default_factory=list)

    def add(self, first: tuple[Answer | None, Answer | None], later: tuple[Answer | None, Answer | None]) -> None:
        """Add two askings of one request. Each has the answer under its own ids, and then that under others'."""
        across = distance(first[0], later[1]) ** 2 + distance(first[1], later[0]) ** 2
        within = distance(first[0], later[0]) ** 2 + distance(first[1], later[1]) ** 2
        if across != within:
            self.agreements.append(across - within)

    @property
    def are_sure(self) -> bool:
        return self._standard_errors() > _STANDARD_ERRORS_IN_ROUNDS

    @property
    def are_likely(self) -> bool:
        """Whether more repeats might make them sure."""
        return self._standard_errors() > 0.5

    def _standard_errors(self) -> float:
        """Return how far the agreements lie above 0: by their sizes, or by their signs if one size dwarfs the rest."""
        if not self.agreements:
            return 0
        by_size = sum(self.agreements) / hypot(*self.agreements)
        by_sign = sum(copysign(1, agreement) for agreement in self.agreements) / sqrt(len(self.agreements))
        return max(by_size, by_sign)
