"""A request with its ids resolved to items, and without its attributes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import msgspec
import numpy as np

from fairgate.catalogue.catalogue import Catalogue
from fairgate.catalogue.grounding import labelled
from fairgate.errors import Invalid
from fairgate.fairness.case import Item, Vector
from fairgate.requests import InlineItem, RecommendRequest

_NOT_EMBEDDED: Vector = np.zeros(0, np.float32)


def digest(*parts: object, size: int = 16) -> bytes:
    return blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=size).digest()


@dataclass
class Question:
    request: RecommendRequest
    catalogue: Catalogue
    catalogue_version: int
    history: list[Item]
    candidates: list[Item] | None
    warnings: list[str]

    @classmethod
    def resolve(cls, request: RecommendRequest, catalogue: Catalogue) -> "Question":
        """Raises `Invalid` for a request that cannot be answered. Inline items are not embedded yet."""
        history = _items(request.history, catalogue, "history")
        question = cls(request, catalogue, catalogue.version, history, None, [])
        if request.candidates is None:
            available = len(catalogue.active) - sum(id in catalogue.active for id in question.excluded)
            pool = f"items of catalogue {catalogue.name!r} outside the history"
        else:
            offered: dict[str, Item] = {}
            for item in _items(request.candidates, catalogue, "candidates"):
                offered.setdefault(item.id, item)
            question.candidates = [
                item for id, item in offered.items() if id in catalogue.active or id not in catalogue.items
            ]
            available, pool = len(question.candidates), "distinct candidates"
            if available < len(offered):
                question.warnings.append(f"left out {len(offered) - available} retired candidates")
        if request.k > available:
            raise Invalid(f"{request.k} is more than the {available} {pool}", field="k")
        for id in request.relevant or ():
            if question.item(id) is None:
                raise Invalid(f"{id!r} is neither a candidate nor in catalogue {catalogue.name!r}", field="relevant")
        return question

    @cached_property
    def labels(self) -> dict[str, Item] | None:
        return None if self.candidates is None else labelled(self.candidates)

    @cached_property
    def excluded(self) -> frozenset[str]:
        return frozenset(item.id for item in self.history)

    @cached_property
    def _offered(self) -> dict[str, Item]:
        return {item.id: item for item in self.candidates or ()}

    def item(self, id: str) -> Item | None:
        return self._offered.get(id) or self.catalogue.items.get(id)

    def items(self, ids: Iterable[str]) -> list[Item]:
        return [item for id in ids if (item := self.item(id))]

    @property
    def next_item(self) -> Item | None:
        return self.item(self.request.relevant[0]) if self.request.relevant else None

    @cached_property
    def content(self) -> int:
        """The same for requests that differ only in who asks, and in labels."""
        offered = None if self.candidates is None else list(self._offered)
        request = self.request
        history = [item.id for item in self.history]
        return int.from_bytes(digest(history, offered, request.k, request.query, request.context, size=7))


def _items(entries: Sequence[str | InlineItem], catalogue: Catalogue, field: str) -> list[Item]:
    items = []
    for entry in entries:
        item = catalogue.items.get(entry) if isinstance(entry, str) else _described(entry, catalogue)
        if item is None:
            id = entry if isinstance(entry, str) else entry.id
            raise Invalid(f"no item {id!r} in catalogue {catalogue.name!r}", field=field)
        items.append(item)
    return items


def _described(entry: InlineItem, catalogue: Catalogue) -> Item | None:
    known = catalogue.items.get(entry.id)
    title = " ".join((entry.title or "").split()) or (known.title if known else None)
    if title is None:
        return None
    features = known.features if known and entry.features is None else tuple(dict.fromkeys(entry.features or ()))
    if known and (known.title, known.features) == (title, features):
        return known
    return Item(entry.id, title, features, _NOT_EMBEDDED, inline=True)
