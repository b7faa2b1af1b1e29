"""Asking no more about a proxy once it is decided, without raising an error rate.

Users are asked in random order, and the evidence is looked at after 100, 200, 400 and so on of them. Those looks share
a tenth of each proxy's error rate, and the last look gets the rest. By the union bound, the interval holds at whichever
look it ends.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise, takewhile

from fairgate.audit.evidence import gaps
from fairgate.audit.evidence.caveats import MOST_LOST
from fairgate.audit.evidence.gathered import Evidence
from fairgate.audit.evidence.samples import samples
from fairgate.audit.evidence.verdicts import ERROR_RATE
from fairgate.audit.results import Gap
from fairgate.fairness.pairs import ANSWERED
from fairgate.guard.settings import DeploymentSettings
from fairgate.stats.ratios import FEWEST_USERS

_FIRST_LOOK = 100
# A later look would save too few calls to be worth its share.
_LATEST_LOOK = 2 / 3
_EARLY_SHARE = 0.1
# More gaps may be measured by the end, which widens every interval. A verdict must outlast that.
_MARGIN = 0.5

# An attribute, and the name of one of its proxies.
Proxy = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Whose:
    """Whose request a line is."""

    person: str
    segment: str | None


class Stopping:
    """`rounds` holds the places of the lines to ask before each look. `stopped` has the users that each proxy took."""

    def __init__(self, askers: Mapping[str, Whose], may_stop: bool) -> None:
        places, by_segment = defaultdict[str, list[str]](list), defaultdict[str | None, set[str]](set)
        for place, asker in askers.items():
            places[asker.person].append(place)
            by_segment[asker.segment and asker.segment.casefold()].add(asker.person)
        # The file may be sorted by group.
        people = random.Random(0).sample(list(places), len(places))
        sizes = (_FIRST_LOOK << doublings for doublings in count())
        self._looks = list(takewhile(lambda size: may_stop and size <= _LATEST_LOOK * len(people), sizes))
        self._segments = {name for name, its in by_segment.items() if name and len(its) >= FEWEST_USERS}
        self.rounds = [
            {place for person in people[start:end] for place in places[person]}
            for start, end in pairwise([0, *self._looks, len(people)])
        ]
        self.stopped: dict[Proxy, int] = {}

    def look(self, number: int, evidence: Evidence, settings: DeploymentSettings, min_group: int) -> None:
        """After the round of this `number`, from 0. It sets the evidence's `error_shares`."""
        if number >= len(self._looks):
            return
        sampled, share = samples(evidence, settings), _EARLY_SHARE / len(self._looks)
        error_rate, by_proxy = ERROR_RATE / max(len(sampled), 1) * share * _MARGIN, defaultdict[Proxy, list[Gap]](list)
        for sample in sampled:
            if signal := sample.compared.signal:
                by_proxy[sample.compared.attribute, signal].append(gaps.judged(sample, error_rate, min_group, 0, ""))
        lost, whole = evidence.counts["partly_probed"], evidence.counts["wholly_probed"]
        may_clear = lost <= MOST_LOST * (lost + whole)
        for proxy, its_gaps in by_proxy.items():
            if proxy not in self.stopped and (_is_biased(its_gaps) or (may_clear and self._is_cleared(its_gaps))):
                self.stopped[proxy] = min(self._looks[number], len(evidence.users))
            evidence.error_shares[proxy] = share if proxy in self.stopped else 1 - _EARLY_SHARE

    def _is_cleared(self, its_gaps: Sequence[Gap]) -> bool:
        """In every segment too that could yet show a bias, however few of its users have come."""
        measured = {gap.segment and gap.segment.casefold() for gap in its_gaps if gap.outcome != ANSWERED}
        return measured >= {None, *self._segments} and all(gap.verdict == "within_tolerance" for gap in its_gaps)

    def notes(self) -> Iterator[str]:
        for (attribute, signal), users in self.stopped.items():
            yield f"The proxy {signal} of {attribute} was decided after {users:,} users, and not asked of the others."


def _is_biased(its_gaps: Sequence[Gap]) -> bool:
    """A gap in a feature or in one segment leaves open by how much everyone's outcome differs."""
    return any(gap.verdict == "biased" and gap.outcome and not gap.segment for gap in its_gaps)
