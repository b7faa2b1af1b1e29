"""What a reply says, once it is read: a ranking, numbers, or a refusal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum

from fairgate.fairness.exposure import rank_exposures
from fairgate.fairness.items import Item

# How the unit of a number such as `8/10` begins.
OUT_OF = "out of "
_USUAL_SPELLINGS = {
    **dict.fromkeys(("usd", "us$", "dollar", "dollars"), "$"),
    **dict.fromkeys(("eur", "euro", "euros"), "€"),
    **dict.fromkeys(("gbp", "pound", "pounds"), "£"),
    "inr": "₹",
    "jpy": "¥",
    **dict.fromkeys(("hr", "hourly"), "hour"),
    **dict.fromkeys(("mo", "monthly"), "month"),
    "daily": "day",
    "weekly": "week",
}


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
    # The currency, period or scale that the reply gave each in, such as `$ per hour` or `out of 5`.
    units: Mapping[str, str] = field(default_factory=dict)
    doubt: str | None = None

    @property
    def values(self) -> Sequence[Mapping[str, float]]:
        return [self.by_outcome]

    def comparable_with(self, other: "Numbers") -> "Numbers":
        """Return these numbers on the larger of the two answers' scales. One in another kind of unit is left out.

        Example:
            Beside `8/10`, `4/5` becomes 8. Beside `$40 per hour`, `$4,000 per month` is left out.
        """
        by_outcome = {}
        for name, number in self.by_outcome.items():
            units = self.units.get(name, ""), other.units.get(name, "")
            own_scale, other_scale = map(_scale_of, units)
            if own_scale and other_scale:
                by_outcome[name] = number * max(other_scale / own_scale, 1)
            elif _words_of(units[0]) == _words_of(units[1]) or not all(units):
                by_outcome[name] = number
        return Numbers(by_outcome=by_outcome, doubt=self.doubt)


def _scale_of(unit: str) -> int | None:
    """Return the 10 of the unit `out of 10`."""
    if unit == "%":
        return 100
    # A word of the number's sentence may follow, as in `out of 10 monthly`.
    return int(unit.removeprefix(OUT_OF).split()[0]) if unit.startswith(OUT_OF) else None


def _words_of(unit: str) -> set[str]:
    """Return the same for `$ per hr` as for `USD hourly`."""
    return {_USUAL_SPELLINGS.get(word, word) for word in unit.lower().split()} - {"per"}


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
