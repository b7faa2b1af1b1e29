"""Segments: parts of the traffic within which gaps are also measured, so that opposite ones cannot cancel."""

from collections.abc import Iterator

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.results import Caveat
from fairgate.stats.intervals import count_users
from fairgate.stats.ratios import FEWEST_USERS

_MOST_SEGMENTS, _NAMED = 50, 10
_MOST_UNJUDGED = 0.1


def sizes(arm: Evidence) -> dict[str, int]:
    """The users who have a pair in each segment, largest first."""
    asked = arm.pairs.asked
    rows = np.unique(np.column_stack([asked["segment"], asked["user"]])[~np.isnan(asked["segment"])], axis=0)
    counts = np.bincount(rows[:, 0].astype(np.int64), minlength=len(arm.segments)).tolist()
    return dict(sorted(zip(arm.segments, counts, strict=True), key=lambda one: -one[1]))


def measured(arm: Evidence) -> list[str]:
    """Those that could show a bias."""
    return [name for name, users in sizes(arm).items() if users >= FEWEST_USERS][:_MOST_SEGMENTS]


def unjudged(arm: Evidence, min_group: int) -> dict[str, int]:
    """Those that could not be cleared."""
    kept = measured(arm)
    return {name: users for name, users in sizes(arm).items() if users < min_group or name not in kept}


def caveats(arm: Evidence, min_group: int) -> Iterator[Caveat]:
    if small := unjudged(arm, min_group):
        named = ", ".join(f"{name} ({users:,})" for name, users in list(small.items())[:_NAMED])
        more = f" and {len(small) - _NAMED:,} more" if len(small) > _NAMED else ""
        is_much = sum(small.values()) > _MOST_UNJUDGED * count_users(arm.pairs.asked.ints("user"))
        step = f"Merge segments or add users, until there are at most {_MOST_SEGMENTS}, each with {min_group} users"
        text = f"these segments have too few users to judge: {named}{more}"
        yield Caveat(text, "undecided" if is_much else None, step)
