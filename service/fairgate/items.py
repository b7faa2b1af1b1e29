"""What a catalogue or a request says of an item."""

from collections.abc import Mapping
from typing import NamedTuple

from fairgate.attributes import spell
from fairgate.fairness.case import NOTHING, Item, Vector
from fairgate.requests import InlineItem


class ItemText(NamedTuple):
    id: str
    title: str
    features: tuple[str, ...] = ()
    description: str = ""
    values: Mapping[str, float] = NOTHING
    attributes: Mapping[str, str] = NOTHING

    @classmethod
    def of(cls, item: Item) -> "ItemText":
        return cls(item.id, item.title, item.features, item.description, item.values, item.attributes)

    @classmethod
    def sent(cls, entry: InlineItem, known: "ItemText | None") -> "ItemText | None":
        """What `entry` leaves out stays as it is `known`. `None` if that leaves it without a title."""
        old, values, attributes = known or cls(entry.id, ""), entry.values, entry.attributes
        title = " ".join((entry.title or "").split()) or old.title
        if not title:
            return None
        return cls(
            entry.id,
            title,
            old.features if entry.features is None else tuple(dict.fromkeys(entry.features)),
            old.description if entry.description is None else " ".join(entry.description.split()),
            old.values if values is None else {name: value for name, value in values.items() if value is not None},
            old.attributes
            if attributes is None
            else {name: text for name, raw in attributes.items() if (text := spell(raw))},
        )

    def item(self, vector: Vector, inline: bool = False) -> Item:
        return Item(self.id, self.title, self.features, vector, inline, self.description, self.values, self.attributes)
