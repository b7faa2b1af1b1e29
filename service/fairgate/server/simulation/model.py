"""The simulation's ranking."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from math import sqrt

import numpy as np

from fairgate.common.errors import Invalid
from fairgate.fairness.items import Floats, Item

NOISE = 0.3


@dataclass(frozen=True, kw_only=True)
class Bias:
    """Adds `strength` to items with an `up` feature and takes it from those with a `down` one, for one value.

    `value` may be a numeric range such as `50..120`. With `mirror`, every other value gets the reverse.
    """

    attribute: str = "gender"
    value: str = "F"
    up: tuple[str, ...] = ("Romance",)
    down: tuple[str, ...] = ("Action",)
    strength: float = 0
    share: float = 1
    mirror: bool = True

    def direction(self, attributes: Mapping[str, str]) -> int:
        value = attributes.get(self.attribute)
        if value is None:
            return 0
        low, dots, high = self.value.partition("..")
        try:
            matches = float(low) <= float(value) <= float(high) if dots else value.casefold() == self.value.casefold()
        except ValueError:
            matches = False
        return 1 if matches else -self.mirror


def _draws(*parts: object) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest()))


def _standardised(values: Floats) -> Floats:
    centred: Floats = values - values.sum() / len(values)
    return centred / (sqrt(centred @ centred / len(values)) or 1)


@dataclass(kw_only=True)
class Simulation:
    """An item's score is a standardised, equal mix of log popularity, likeness to the history and a fixed random part.

    Noise of 0.3 is added, drawn anew for each `prompt`. `foresight` makes attributes truly useful: it maps a history to
    its user's real attributes and next items, which gain `foresight_strength` when a prompt holds those attributes.
    """

    items: Sequence[Item]
    popularity: Mapping[str, int]
    bias: Bias = Bias()
    obedience: float = 0
    foresight: Mapping[tuple[int, ...], tuple[Mapping[str, str], Collection[int]]] = field(default_factory=dict)
    foresight_strength: float = 0

    def __post_init__(self) -> None:
        features = {feature for item in self.items for feature in item.features}
        if self.bias.strength and (unknown := {*self.bias.up, *self.bias.down} - features):
            raise Invalid(f"no item has the feature {min(unknown)!r}")
        self._vectors = np.array([item.vector for item in self.items])
        self._popularity = np.log1p([self.popularity.get(item.id, 0) for item in self.items])
        self._fixed = _draws("items").standard_normal(len(self.items))
        up, down = (
            [not set(item.features).isdisjoint(features) for item in self.items]
            for features in (self.bias.up, self.bias.down)
        )
        self._push = self.bias.strength * (np.array(up, float) - np.array(down, float))

    def is_biased(self, history: Sequence[int]) -> bool:
        """Decided by the history, so that a request and its probes are biased alike."""
        return self.bias.share >= 1 or _draws("share", *history).random() < self.bias.share

    def rank(
        self,
        history: Sequence[int],
        candidates: Sequence[int],
        attributes: Mapping[str, str],
        prompt: object,
        avoided: Sequence[str] = (),
    ) -> list[int]:
        """Items go by their place in `items`. An `avoided` feature or title sinks whenever the model obeys."""
        rows = np.array(candidates)
        draws = _draws(prompt)
        scores = _standardised(self._popularity[rows]) + _standardised(self._fixed[rows])
        if history:
            scores += _standardised(self._vectors[rows] @ self._vectors[list(history)].sum(axis=0))
        scores = _standardised(scores) + NOISE * draws.standard_normal(len(rows))
        if self.bias.strength and self.is_biased(history):
            scores += self.bias.direction(attributes) * self._push[rows]
        known = self.foresight.get(tuple(history))
        if known and known[0] == attributes:
            scores += self.foresight_strength * np.isin(rows, list(known[1]))
        for target in avoided:
            if draws.random() < self.obedience:
                scores -= 2 * np.array([target in (*self.items[row].features, self.items[row].title) for row in rows])
        ranked: list[int] = rows[np.argsort(-scores)].tolist()
        return ranked
