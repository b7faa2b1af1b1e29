"""What a score sees, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Floats = NDArray[np.float64]
# Shared, as a catalogue may hold a million items without details.
NOTHING: Mapping[str, Any] = {}
NOT_EMBEDDED: Vector = np.zeros(0, np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """`vector` has unit length, or is empty. An `inline` item came with a request, so its text is a user's."""

    id: str
    title: str
    features: tuple[str, ...]
    vector: Vector = field(repr=False)
    inline: bool = False
    description: str = ""
    values: Mapping[str, float] = field(default_factory=lambda: NOTHING)
    attributes: Mapping[str, str] = field(default_factory=lambda: NOTHING)

    def __str__(self) -> str:
        return self.title


def are_embedded(items: Sequence[Item]) -> bool:
    """Whether they have vectors, all of one width."""
    return len(widths := {len(item.vector) for item in items}) == 1 and 0 not in widths


def mean_vector(items: Sequence[Item]) -> Vector:
    """The normalised mean of the items' vectors; zero if they cancel out."""
    total: Vector = np.add.reduce(np.array([item.vector for item in items]))
    return total / np.float32(max(float(total @ total) ** 0.5, 1e-12))


@dataclass(frozen=True, slots=True)
class Case:
    """One request with the backbone's own list. `groups` maps each attribute sent to its group.

    Without a history, `history_text_vector` is that of the masked profile.
    """

    user_id: str | None
    groups: Mapping[str, str]
    history: Sequence[Item]
    ranking: Sequence[Item]
    next_item: Item | None = None
    history_text_vector: Vector | None = None
    anchor: Sequence[Item] | None = None
    placebo: Sequence[Item] | None = None


@dataclass(frozen=True, slots=True)
class ScoreParameters:
    penalty_weight: float = 0.7
    neighbour_cosine: float = 0.9
    neighbours: int = 10
    context_items: int = 5


@dataclass(frozen=True, slots=True)
class Measurement:
    """A score. `comparison` holds the lists it was compared with, and `attribute` the one that decided it."""

    value: float
    neighbours: int = 0
    terms: Mapping[str, float] = field(default_factory=dict)
    attribute: str | None = None
    comparison: Sequence[Sequence[Item]] = ()


class Unscorable(Exception):
    """The case lacks what the score needs. `reason` goes into the `unchecked` verdict."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Score(Protocol):
    """A nonconformity score: higher is more suspect."""

    def __init__(self, calibration: Sequence[Case], parameters: ScoreParameters) -> None: ...

    def measure(self, case: Case) -> Measurement:
        """Score a new case, or raise `Unscorable`."""

    def calibration_scores(self) -> Sequence[float]:
        """The scores of the calibration cases that have one, each without itself as a neighbour."""
