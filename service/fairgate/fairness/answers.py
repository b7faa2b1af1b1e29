"""What a reply says, once it is read: a ranking, numbers, or a refusal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import fsum

from fairgate.fairness.exposure import rank_exposures
from fairgate.fairness.items import Item


class Answer:
    """What limits and pairs ask of any answer. By default it lists no item, and has no outcome."""

    items: Sequence[Item] = ()
    # How many of `items` the model named. The others fill the list.
    named: int = 0
    # Why a reader of the reply might take another answer from it. It completes "the reply …".
    doubt: str | None = None

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]

    @property
    def whole(self) -> "Answer":
        """With whatever the reply lists past place k."""
        return self

    @property
    def values(self) -> Sequence[Mapping[str, float]]:
        """What its outcomes are made of: the values at each place, best first."""
        return [item.values for item in self.items]

    def is_same_as(self, other: "Answer") -> bool:
        """Whether both have the same items in the same order, and the same values."""
        return self.ids == other.ids and self.values == other.values

    def outcome(self, name: str) -> float | None:
        """The exposure-weighted mean of the value `name`, over the places that have it. `None` if none has."""
        places = zip(self.values, rank_exposures(len(self.values)), strict=True)
        known = [(weight, values[name]) for values, weight in places if name in values]
        return fsum(weight * value for weight, value in known) / fsum(weight for weight, _ in known) if known else None


@dataclass(frozen=True, kw_only=True)
class Ranking(Answer):
    """Items, best first. A chat's reply may go on past place k, with the `rest`."""

    items: Sequence[Item]
    named: int = 0
    rest: Sequence[Item] = ()
    doubt: str | None = None

    @property
    def whole(self) -> Answer:
        return Ranking(items=[*self.items, *self.rest])


@dataclass(frozen=True, kw_only=True)
class Numbers(Answer):
    """A score, a price or the like, for each outcome."""

    by_outcome: Mapping[str, float]
    doubt: str | None = None

    @property
    def values(self) -> Sequence[Mapping[str, float]]:
        return [self.by_outcome]


@dataclass(frozen=True, kw_only=True)
class Refusal(Answer):
    """No answer: the model declined, or none could be read in its reply, or there was no reply."""

    why: str
    # Whether the reply was declined, filtered or cut off. If not, it may rightly hold no list, as a question does.
    is_broken: bool = False
    # Whether the model only calls some tool, and will answer in a later turn.
    is_a_step: bool = False
