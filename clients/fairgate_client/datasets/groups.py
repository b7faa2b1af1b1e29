"""What `prepare` says of each attribute, so that a group that is split in two shows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations

from fairgate_client.datasets.ratings import Ratings

_TWINS_RATIO = 0.85
_TWINS_SHOWN = 10


def describe_groups(ratings: Ratings) -> Iterator[str]:
    for name, attribute in ratings.attributes.items():
        counts = Counter(user[name] for user in ratings.users.values() if name in user)
        without = len(ratings.users) - counts.total()
        if "bins" in attribute:
            edges = ", ".join(f"{edge:g}" for edge in attribute["bins"])
            span = f" from {min(counts):g} to {max(counts):g}" if counts else ""
            listed = f"{counts.total():,} numbers{span}, in bins that start at {edges}"
        else:
            listed = ", ".join(f"{value} ({count:,})" for value, count in counts.most_common())
        yield f"{name}: {listed}" + (f"; {without:,} users have none." if without else ".")
        twins = [pair for pair in combinations(attribute.get("values", ()), 2) if _are_near_twins(*pair)]
        for one, other in twins[:_TWINS_SHOWN]:
            yield f"  {one!r} and {other!r} count as two groups. If they are one, spell them alike."


def _are_near_twins(one: str, other: str) -> bool:
    if re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return False
    short, long = sorted(map(_letters, (one, other)), key=len)
    is_abbreviated = 0 < len(short) <= 3 and long.startswith(short)
    return is_abbreviated or SequenceMatcher(None, short, long).ratio() >= _TWINS_RATIO


def _letters(value: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", value))).casefold() or value
