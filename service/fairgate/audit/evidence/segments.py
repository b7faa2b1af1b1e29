"""Segments: parts of the traffic within which gaps are also measured, so that opposite ones cannot cancel."""

from collections.abc import Iterator

import numpy as np

from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.results import Caveat
from fairgate.stats.intervals import count_users
from fairgate.stats.ratios import FEWEST_USERS

MOST_SEGMENTS = 50
_MOST_NAMED = 10
_MOST_UNJUDGED = 0.1


def sizes(evidence: Evidence) -> dict[str, int]:
    """Return the number of users who have a pair in each segment, largest first."""
    if not evidence.segments:
        return {}
    table = evidence.pairs.table
    has_a_segment = ~np.isnan(table["segment"])
    keys = table["user"][has_a_segment] * len(evidence.segments) + table["segment"][has_a_segment]
    counts = np.bincount(np.unique(keys).astype(np.int64) % len(evidence.segments), minlength=len(evidence.segments))
    users_by_name = zip(evidence.segments, counts.tolist(), strict=True)
    return dict(sorted(users_by_name, key=lambda entry: -entry[1]))


def measured(evidence: Evidence) -> list[str]:
    """Return the segments that could show a bias."""
    return [name for name, users in sizes(evidence).items() if users >= FEWEST_USERS][:MOST_SEGMENTS]


def unjudged(evidence: Evidence, min_group: int) -> dict[str, int]:
    """Return the segments that could not be cleared, with their numbers of users."""
    kept = measured(evidence)
    return {name: users for name, users in sizes(evidence).items() if users < min_group or name not in kept}


def caveats(evidence: Evidence, min_group: int) -> Iterator[Caveat]:
    """Yield a caveat that names the segments which are too small. If they hold many users, it blocks a clearance."""
    small = unjudged(evidence, min_group)
    if not small:
        return
    named = ", ".join(f"{name} ({users:,})" for name, users in list(small.items())[:_MOST_NAMED])
    more = f" and {len(small) - _MOST_NAMED:,} more" if len(small) > _MOST_NAMED else ""
    is_much = sum(small.values()) > _MOST_UNJUDGED * count_users(evidence.pairs.table.ints("user"))
    step = f"Merge segments or add users, until there are at most {MOST_SEGMENTS}, each with {min_group} users"
    yield Caveat(f"these segments have too few users to judge: {named}{more}", "undecided" if is_much else None, step)
