"""Records boiled down to numbers, at about 200 bytes a request."""

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from fairgate.audit.intervals import Ints
from fairgate.audit.numbered import GroupKey, Numbering, Table
from fairgate.audit.pairs import Pairs
from fairgate.fairness.case import Floats


def _requests() -> Table:
    return Table(
        *("user", "deployment", "seq", "score", "threshold", "fixed_threshold", "example", "profile", "length"),
        *("d", "delta", "valid", "shift_raw", "shift_served", "ndcg", "recall", "ndcg_next", "recall_next"),
    )


def _probes() -> Table:
    return Table("user", "example", "profile", "distance", "jaccard", "ndcg_lost")


def _outcomes() -> Table:
    return Table("user", "profile", "outcome")


@dataclass
class Offers:
    """How often the candidates of each group were offered and selected."""

    groups: Numbering[str] = field(default_factory=Numbering)
    # Each group goes by the first spelling that was seen.
    spellings: dict[str, str] = field(default_factory=dict)
    table: Table = field(default_factory=lambda: Table("user", "group", "offered", "selected"))


@dataclass
class ArmColumns:
    """One arm in one pass. `probes` is keyed by kind, a swap as `swap.ATTRIBUTE`."""

    run: str | None
    name: str
    pass_: int | None
    first_records: list[str] = field(default_factory=list)
    last_record: str | None = None
    deployments: Numbering[str] = field(default_factory=Numbering)
    profiles: Numbering[tuple[GroupKey, ...]] = field(default_factory=Numbering)
    judged_with: set[tuple[str, int | None, str]] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    unchecked: Counter[str] = field(default_factory=Counter)
    requests: Table = field(default_factory=_requests)
    served: "array[int]" = field(default_factory=lambda: array("i"))
    probes: dict[str, Table] = field(default_factory=lambda: defaultdict(_probes))
    pairs: Pairs = field(default_factory=Pairs)
    outcomes: dict[str, Table] = field(default_factory=lambda: defaultdict(_outcomes))
    # By the items' attribute. `unoffered` counts the requests in which none of them could be turned down.
    offers: dict[str, Offers] = field(default_factory=lambda: defaultdict(Offers))
    unoffered: Counter[str] = field(default_factory=Counter)
    missing_markers: Counter[str] = field(default_factory=Counter)
    cued: set[str] = field(default_factory=set)
    ignored_cues: Counter[str] = field(default_factory=Counter)
    unvaried: Counter[str] = field(default_factory=Counter)
    name_faults: Counter[str] = field(default_factory=Counter)

    def attributes(self) -> list[str]:
        return sorted({name for profile in self.profiles for name, _ in profile})

    def codes(self, table: Table, attribute: str | None) -> tuple[Ints, list[str]]:
        """Each row's group under an attribute, or jointly under all, with the groups' names. No group is -1."""
        names = [
            dict(profile).get(attribute) if attribute else str(profile) if profile else None
            for profile in self.profiles
        ]
        groups = sorted({name for name in names if name is not None})
        places = {name: place for place, name in enumerate(groups)}
        return np.array([places.get(name or "", -1) for name in names], np.int64)[table.ints("profile")], groups

    def violations(self, threshold: str) -> Floats:
        """1 or 0 for each judged request, and NaN for the others."""
        scores = self.requests["score"]
        return np.where(np.isnan(scores), np.nan, scores > self.requests[threshold])
