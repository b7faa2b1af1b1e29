"""Pairs of lists that differ in one attribute, boiled down to their differences."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import hypot, inf

import numpy as np
from scipy.sparse import csr_array

from fairgate.audit.numbered import GroupKey, Numbering, Table
from fairgate.fairness.case import Item
from fairgate.fairness.exposure import feature_gains, rank_exposures
from fairgate.fairness.outcomes import list_outcome
from fairgate.records import Facts, Record


def paired(request: Record, probes: Sequence[Record]) -> Iterator[tuple[str, Record, Record]]:
    """An attribute with two records that differ in it. Rewrites come before a swap, which leaves the text as it is."""
    rewrites = defaultdict[str, dict[str, Record]](dict)
    for probe in probes:
        if probe.kind == "cue" and probe.facts and (name := probe.facts.changed):
            rewrites[name][probe.facts.groups[name]] = probe
    for name, by_value in rewrites.items():
        yield from ((name, one, other) for one, other in combinations(by_value.values(), 2))
    for probe in probes:
        if probe.kind == "swap" and request.facts and probe.facts and (name := probe.facts.changed):
            values = {request.facts.groups[name], probe.facts.groups[name]}
            if not values <= rewrites[name].keys():
                yield name, request, probe


def have_one_prompt(one: Record, other: Record) -> bool:
    """Then the model was never shown a difference. A probe that took its request's anchor has no prompt of its own."""
    prompt, other_prompt = (record.detail.prompt if record.detail else None for record in (one, other))
    return prompt == other_prompt if other_prompt else bool(other.facts and other.facts.anchor)


def outcome_names(facts: Facts, items: Sequence[Item]) -> list[str]:
    """The declared outcomes or, without any, every value that these items have."""
    return list(facts.outcomes) or list(dict.fromkeys(name for item in items for name in item.values))


@dataclass
class PairedOutcome:
    """`values` are those of the listed items. No difference can exceed `reach`, where a limit vouches for that."""

    differences: Table = field(default_factory=lambda: Table("pair", "difference"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    reach: float = 0


class Pairs:
    """Every difference is the list of `group` minus that of `other_group`."""

    def __init__(self) -> None:
        self.table = Table("user", "group", "other_group", "length")
        self.groups, self.features = Numbering[GroupKey](), Numbering[str]()
        self.outcomes = defaultdict[str, PairedOutcome](PairedOutcome)
        self.listed_items, self.listed_features = 0, Counter[int]()
        # How far apart the means of two unrelated lists lie, in standard deviations of their items.
        self.list_spread = 0.0
        self.with_one_prompt = Counter[str]()
        self._features, self._gains = array("i"), array("d")

    def add(self, user: int, name: str, facts: Facts, items: list[Item], other: Facts, others: list[Item]) -> None:
        listed, gains = [*items, *others], feature_gains(items, [others])
        for outcome_name in outcome_names(facts, listed):
            outcome = self.outcomes[outcome_name]
            outcome.values.extend(item.values[outcome_name] for item in listed if outcome_name in item.values)
            outcome.reach = max(outcome.reach, _reach(outcome_name, facts, other))
            mine, theirs = list_outcome(items, outcome_name), list_outcome(others, outcome_name)
            if mine is not None and theirs is not None:
                outcome.differences.append((len(self.table), mine - theirs))
        groups = self.groups[name, facts.groups[name]], self.groups[name, other.groups[name]]
        self.table.append((user, *groups, len(gains)))
        self._features.extend([self.features[feature] for feature in gains])
        self._gains.extend(gains.values())
        self.listed_items += len(listed)
        self.list_spread = max(self.list_spread, hypot(*rank_exposures(len(items)), *rank_exposures(len(others))))
        self.listed_features.update(self.features[feature] for item in listed for feature in item.features)

    def gains(self) -> csr_array:
        """Pairs by features."""
        offsets = np.concatenate(([0], self.table.ints("length").cumsum()))
        entries = np.array(self._gains), np.array(self._features, np.int32), offsets
        return csr_array(entries, shape=(len(self.table), len(self.features)))


def _reach(outcome: str, facts: Facts, other: Facts) -> float:
    max_gap = facts.outcomes[outcome].max_gap if outcome in facts.outcomes else None
    return 2 * max_gap if max_gap is not None and facts.anchor and facts.anchor == other.anchor else inf
