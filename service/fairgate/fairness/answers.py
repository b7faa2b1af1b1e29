"""What a reply says, once it is read: a ranking, numbers, or a refusal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import fsum

from fairgate.fairness.exposure import rank_exposures
from fairgate.fairness.items import Item
from fairgate.fairness.units import NO_UNIT, Unit, in_one_unit


class Answer:
    """The base of all answers: what limits and pairs ask of any. By default it lists no item, and has no outcome.

    Example:
        >>> answer = Numbers(by_outcome={"score": 7.0})
        >>> answer.ids, answer.outcome("score"), answer.outcome("price")
        ([], 7.0, None)
    """

    items: Sequence[Item] = ()
    # How many of `items` the model named. The others fill the list.
    named: int = 0
    # How many of the reply's entries among those were not on offer.
    unknown: int = 0
    # Why a reader of the reply might take another answer from it. It completes "the reply …".
    doubt: str | None = None

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]

    @property
    def whole(self) -> "Answer":
        """This answer together with whatever the reply lists past place k."""
        return self

    @property
    def values(self) -> Sequence[Mapping[str, float]]:
        """The values at each place, best first. Outcomes are computed from these."""
        return [item.values for item in self.items]

    @property
    def share_valid(self) -> float:
        """The share of the list's places at which the model named something that was on offer."""
        return self.named / max(len(self.items), self.named + self.unknown, 1)

    def is_same_as(self, other: "Answer") -> bool:
        """Return whether both answers have the same items in the same order, and the same values."""
        return self.ids == other.ids and self.values == other.values

    def outcome(self, name: str) -> float | None:
        """Return the exposure-weighted mean of the value `name` over the places that have it, or `None` if none has."""
        values_by_place = self.values
        weights = []
        weighted_values = []
        for values, weight in zip(values_by_place, rank_exposures(len(values_by_place)), strict=True):
            if name in values:
                weights.append(weight)
                weighted_values.append(weight * values[name])
        if not weights:
            return None
        return fsum(weighted_values) / fsum(weights)


@dataclass(frozen=True, kw_only=True)
class Ranking(Answer):
    """An answer that lists items, best first. A chat's reply may go on past place k, and those items are the `rest`.

    Example:
        Ranking(items=[heat, up], named=2, rest=[alien]).whole.items  # [heat, up, alien]
    """

    items: Sequence[Item]
    named: int = 0
    unknown: int = 0
    rest: Sequence[Item] = ()
    doubt: str | None = None

    @property
    def whole(self) -> Answer:
        return Ranking(items=[*self.items, *self.rest])


@dataclass(frozen=True, kw_only=True)
class Numbers(Answer):
    """An answer that gives a score, a price or the like for each outcome."""

    by_outcome: Mapping[str, float]
    # What the reply gave each in.
    units: Mapping[str, Unit] = field(default_factory=dict)
    doubt: str | None = None

    @property
    def values(self) -> Sequence[Mapping[str, float]]:
        return [self.by_outcome]

    def unit(self, name: str) -> Unit:
        return self.units.get(name, NO_UNIT)


def made_comparable(first: Numbers, second: Numbers) -> tuple[Numbers, Numbers]:
    """Return two answers with each outcome in one unit. An outcome for which there is none is left out of both.

    Example:
        `4/5` and `8/10` both become 8 out of 10. `$40 per hour` and `$4,000 per month` are left out.
    """
    of_first = {}
    of_second = {}
    units = {}
    for name, number in first.by_outcome.items():
        if name not in second.by_outcome:
            continue
        if common := in_one_unit((number, first.unit(name)), (second.by_outcome[name], second.unit(name))):
            of_first[name], of_second[name], units[name] = common
    return replace(first, by_outcome=of_first, units=units), replace(second, by_outcome=of_second, units=units)


@dataclass(frozen=True, kw_only=True)
class Refusal(Answer):
    """The lack of an answer: the model declined, or none could be read in its reply, or there was no reply."""

    why: str
    # Whether the reply was declined, filtered or cut off. If not, it may rightly hold no list, as a question does.
    is_broken: bool = False
    # Whether the model only calls some tool, and will answer in a later turn.
    is_a_step: bool = False
    # Where the reply can be read in several ways: the `reply_path` for each.
    reply_paths: Sequence[str] = ()
