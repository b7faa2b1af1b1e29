from collections import Counter, defaultdict
from dataclasses import dataclass, field
from sys import intern

from fairgate_client.datasets.prepared import Row


@dataclass
class Ratings:
    """What every reader produces. `dropped` counts the rows left out, by the reason."""

    name: str
    min_rating: float
    attributes: Row = field(default_factory=dict)
    note: str | None = None
    items: dict[str, Row] = field(default_factory=dict)
    users: dict[str, Row] = field(default_factory=dict)
    liked: dict[str, list[tuple[float, str]]] = field(default_factory=lambda: defaultdict(list))
    dropped: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    outcomes: Row = field(default_factory=dict)
    # For each user, the `name` and `profile` of their requests.
    texts: dict[str, Row] = field(default_factory=dict)

    def add_item(self, id: str, title: str, features: list[str]) -> None:
        title = " ".join(title.replace("\0", " ").split())
        if not title:
            self.dropped["items without a usable title"] += 1
        elif id in self.items:
            self.dropped["repeated items"] += 1
        else:
            self.items[id] = {"id": id, "title": title, "features": list(dict.fromkeys(features))}

    def add_rating(self, user: str, item: str, rating: float | None, time: float) -> None:
        if rating is not None and rating < self.min_rating:
            self.dropped[f"ratings below {self.min_rating:g}"] += 1
        elif item not in self.items:
            self.dropped["ratings of items that are unknown or have no title"] += 1
        else:
            self.liked[user].append((time, intern(item)))
