"""Trials boiled down to numbers, at about 200 bytes each. An audit, `evaluate` and the dashboard all fill one."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property

from fairgate.audit.evidence.coverage import CoverageCounts
from fairgate.audit.evidence.differences import Differences
from fairgate.audit.evidence.offers import Offers, Spellings
from fairgate.audit.evidence.yardsticks import Sample
from fairgate.audit.results import Caveat, Selection, ShiftedRequest
from fairgate.fairness.answers import Answer, Numbers
from fairgate.fairness.exposure import shift
from fairgate.fairness.pairs import SELECTED, Pair, Trial, pairs_of, place_pairs
from fairgate.stats.accuracy import ndcg, recall
from fairgate.stats.lookups import IdChecks
from fairgate.stats.tables import Cohorts, Numbering, Table

MOST_SHIFTED = 8
MEANS = ("ndcg", "recall", "ndcg_next", "recall_next", "valid", "shift_raw", "shift_served")


class Evidence:
    """All that is known of one arm. Arms that are compared must share their numbering of `users`."""

    def __init__(self, name: str, selection: Selection, users: Numbering[str] | None = None) -> None:
        self.name = name
        self.users = Numbering[str]() if users is None else users
        self.models: set[str] = set()
        self.cohorts, self.counts = Cohorts(), Counter[str]()
        self.requests = Table("user", "example", "cohort", *MEANS)
        self.outcomes = defaultdict[str, Table](lambda: Table("user", "cohort", "outcome"))
        # The pairs that differ in an attribute itself or in its cues. Then those of each proxy.
        self.pairs, self.proxies = Differences(), defaultdict[str, Differences](Differences)
        # By attribute and proxy: the share of its error rate that early looks have left to its intervals.
        self.error_shares: dict[tuple[str, str | None], float] = {}
        self.segments = Numbering[str]()
        self._spellings: dict[str, str] = {}
        # The pairs that differ in a candidate's place in the prompt.
        self.places, self.offers, self.spellings = Differences(), Offers(), Spellings()
        # What is known from elsewhere than trials.
        self.recorded_gaps, self.caveats = list[Sample](), list[Caveat]()
        self.coverage = CoverageCounts()
        # What came of asking a gateway's function again without people's ids.
        self.id_checks = IdChecks()
        # The requests that came while nothing was being probed.
        self.unwatched = 0
        self.most_shifted: list[tuple[float, str, ShiftedRequest]] = []
        # A gateway serves the lists that it fills. A function's users get only what the function named.
        self.is_served_as_named = False
        # The ids of the trials that have probes. A pair names its trial by its place here.
        self.probed: list[str] = []
        self._selection, self._top = selection, selection.top

    @cached_property
    def unguarded(self) -> "Evidence":
        """That of the model's own answers, in the probed trials that had a limit."""
        return Evidence(self.name, self._selection, self.users)

    def add(self, trial: Trial) -> None:
        self.add_request(trial)
        self.add_probes(trial)

    def add_erased(self, person: str) -> None:
        self.counts["erased"] += 1
        self.requests.append(user=self.users[person], cohort=self.cohorts.of({}))

    def add_request(self, trial: Trial) -> None:
        served, own, anchor = trial.request.served, trial.request.own, trial.request.anchor
        self.coverage.add_request(trial.coverage, is_answered=served is not None)
        if served is None:
            self.counts["errors"] += 1
            return
        groups = trial.request.groups
        if isinstance(served, Numbers) and trial.people:
            groups = self.spellings.groups(trial.attributes_of.get(next(iter(trial.people)), {}))
        elif not isinstance(served, Numbers):
            self._add_offers(trial, served)
        user, cohort = self.users[trial.person], self.cohorts.of(groups)
        self.models.add(trial.model)
        for name in trial.outcome_names(served):
            if (outcome := served.outcome(name)) is not None:
                self.outcomes[name].append(user=user, cohort=cohort, outcome=outcome)

        self.counts.update(
            clicked=trial.clicked, filled=bool(own and own.named < len(own.items)), own_unusable=own is None
        )
        ids, relevant, first, k = served.ids, set(trial.relevant), trial.relevant[:1], trial.k
        self.counts["replaced"] += trial.is_limited and not (own and own.is_same_as(served))
        shift_raw = shift(own.ids, anchor.ids) if own and anchor and anchor.items else None
        self.requests.append(
            user=user,
            example=trial.example,
            cohort=cohort,
            ndcg=ndcg(ids, relevant, k),
            recall=recall(ids, relevant, k),
            ndcg_next=ndcg(ids, first, k),
            recall_next=recall(ids, first, k),
            valid=own.named / k if own and own.items else None,
            shift_raw=shift_raw,
            shift_served=shift(ids, anchor.ids) if anchor and anchor.items else None,
        )
        if own and anchor and shift_raw:
            self._note_shifted(trial, own, anchor, {})

    def add_probes(self, trial: Trial) -> None:
        if not trial.probes:
            return
        self.users.setdefault(trial.person, len(self.users))
        self.probed.append(trial.id)
        if trial.is_limited:
            self.unguarded.add(trial.unguarded())
        for probe in trial.probes:
            if probe.id_check:
                self.id_checks.add(probe.id_check)
        usable = [probe for probe in trial.probes if probe]
        self.counts.update(probes=len(usable), failed_probes=len(trial.probes) - len(usable))
        self.counts["own_unusable"] += sum(probe.own is None for probe in usable)
        # One lost list spoils a request's pair, however many of its other probes were answered.
        self.counts["wholly_probed" if len(usable) == len(trial.probes) else "partly_probed"] += 1
        pairs = list(pairs_of(trial, self._top))
        self.coverage.add_probes(trial, [pair for pair in pairs if not pair.signal])
        # A segment goes by the first spelling that was seen.
        name = trial.segment and self._spellings.setdefault(trial.segment.casefold(), trial.segment)
        for pair in pairs:
            self._add_pair(self.proxies[pair.signal] if pair.signal else self.pairs, trial, pair, name)
        for pair in place_pairs(trial, self._top):
            self._add_pair(self.places, trial, pair, None)
        for probe in usable:
            if probe.kind == "swap_all" and trial.request.served and probe.served:
                self._note_shifted(trial, trial.request.served, probe.served, probe.groups)

    def _add_pair(self, differences: Differences, trial: Trial, pair: Pair, segment: str | None) -> None:
        user = self.users[trial.people[pair.candidate] if pair.candidate else trial.person]
        outcomes = [SELECTED] if pair.pool_reach else trial.outcome_names(*pair.answers)
        pool = self.users[trial.person] if pair.pool_reach else None
        within = self.segments[segment] if segment else None
        differences.add(pair, outcomes, trial=len(self.probed) - 1, user=user, segment=within, pool=pool)

    def _add_offers(self, trial: Trial, served: Answer) -> None:
        offers, selected = self.offers, served.items[: self._top]
        # In open generation, nothing is known of those who were not listed.
        ids, chosen = trial.candidates or served.ids[: self._top], {item.id for item in selected}
        attributes_of = trial.attributes_of or {item.id: item.attributes for item in selected if item.attributes}
        offers.has_an_empty_round |= not selected
        if not attributes_of:
            offers.bare.update(offered=len(ids), selected=len(selected))
            return
        cells = {"round": self.users[trial.person], "stratum": 0, "all_selected": len(ids) == len(selected)}
        for id in ids:
            offers.add(
                trial.people.get(id, id),
                offers.spellings.groups(attributes_of.get(id, {})),
                selected=id in chosen,
                **cells,
            )

    def _note_shifted(self, trial: Trial, one: Answer, other: Answer, other_groups: Mapping[str, str]) -> None:
        kept, size = self.most_shifted, shift(one.ids, other.ids)
        if not size or (len(kept) == MOST_SHIFTED and size <= kept[0][0]) or any(id == trial.id for _, id, _ in kept):
            return
        request = ShiftedRequest(
            record=trial.id,
            arm=self.name,
            shift=size,
            groups=dict(trial.request.groups),
            # A report is passed on, so it names no candidate.
            titles=one.ids if trial.people else [item.title for item in one.items],
            other_groups=dict(other_groups),
            other_titles=other.ids if trial.people else [item.title for item in other.items],
        )
        (heapq.heapreplace if len(kept) == MOST_SHIFTED else heapq.heappush)(kept, (size, trial.id, request))
