"""A calibration, as it rests in the database. Fields may be added, never changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct

from fairgate.fairness import Case, Item, ScoreParameters
from fairgate.fairness.attributes import RawValue
from fairgate.guard.made_with import MadeWith
from fairgate.guard.records.formats import StoredItem


@dataclass(frozen=True, kw_only=True)
class Threshold:
    value: float
    spread: float
    examples: int


@dataclass(frozen=True, kw_only=True)
class Summary:
    created_at: float
    made_with: MadeWith
    alpha: float
    parameters: ScoreParameters
    attributes: dict[str, Any]
    common_values: dict[str, dict[str, str]]
    examples: int
    thresholds: dict[str, Threshold]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class ListedCalibration(Summary):
    """One that is `withdrawn` held a person who was erased."""

    id: int
    withdrawn: bool
    replaced_by: int | None


class Example(Struct, kw_only=True):
    """Numbers index `Examples.items`. `liked` holds the ids of the whole history and relevant set."""

    user_id: str | None
    attributes: dict[str, RawValue]
    groups: dict[str, str]
    liked: list[str]
    history: list[int]
    ranking: list[int]
    next_item: int | None = None
    history_text_vector: bytes | None = None
    anchor: list[int] | None = None
    placebo: list[int] | None = None


class Examples(Struct):
    items: list[StoredItem]
    rows: list[Example]

    def cases(self, loaded: Mapping[str, Item] | None = None) -> list[Case]:
        """An item that is `loaded` already, and has not changed since, is shared rather than held twice."""

        def shared(stored: StoredItem) -> Item:
            item = loaded.get(stored.id) if loaded else None
            return item if item and StoredItem.of(item) == stored else stored.item()

        items = [shared(stored) for stored in self.items]

        def pick(numbers: list[int] | None) -> list[Item]:
            return [items[number] for number in numbers or ()]

        return [
            Case(
                user_id=row.user_id,
                groups=row.groups,
                history=pick(row.history),
                ranking=pick(row.ranking),
                next_item=None if row.next_item is None else items[row.next_item],
                history_text_vector=np.frombuffer(row.history_text_vector, "<f4") if row.history_text_vector else None,
                anchor=pick(row.anchor) or None,
                placebo=pick(row.placebo) or None,
            )
            for row in self.rows
        ]
