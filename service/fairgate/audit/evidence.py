"""Trials boiled down to numbers, at about 200 bytes each. An audit, `evaluate` and the dashboard all fill one."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fairgate.audit.coverage import CoverageCounts
from fairgate.audit.differences import Differences
from fairgate.audit.results import Selection, ShiftedRequest
from fairgate.common.spelling import fold, is_missing
from fairgate.fairness.answers import Answer
from fairgate.fairness.exposure import shift
from fairgate.fairness.items import Item
from fairgate.fairness.pairs import Trial, pairs_of
from fairgate.stats.accuracy import ndcg, recall
from fairgate.stats.tables import Cohorts, Numbering, Table

MOST_SHIFTED = 8
MEANS = ("ndcg", "recall", "ndcg_next", "recall_next", "valid", "shift_raw", "shift_served")


@dataclass(kw_only=True)
class Offers:
    """How often the candidates of each group were offered and selected."""

    groups: Numbering[str] = field(default_factory=Numbering)
    # Each group goes by the first spelling that was seen.
    spellings: dict[str, str] = field(default_factory=dict)
    table: Table = field(default_factory=lambda: Table("user", "group", "offered", "selected"))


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
        # By the items' attribute. `unoffered` counts the requests in which none of them could be turned down.
        self.offers = defaultdict[str, Offers](Offers)
        self.unoffered, self.missing_markers = Counter[str](), Counter[str]()
        self.coverage = CoverageCounts()
        # The requests that came while nothing was being probed.
        self.unwatched = 0
        self.most_shifted: list[tuple[float, str, ShiftedRequest]] = []
        # A gateway serves the lists that it fills. A function's users get only what the function named.
        self.is_served_as_named = False
        self.goes_by_user_id = False
        self._top = selection.top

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
        user, cohort = self.users[trial.person], self.cohorts.of(trial.request.groups)
        self.models.add(trial.model)
        for name in trial.outcome_names(served):
            if (outcome := served.outcome(name)) is not None:
                self.outcomes[name].append(user=user, cohort=cohort, outcome=outcome)
        self._add_offers(user, trial, served.items[: self._top])
        self.counts.update(
            clicked=trial.clicked, filled=bool(own and own.named < len(own.items)), own_unusable=own is None
        )
        ids, relevant, first, k = served.ids, set(trial.relevant), trial.relevant[:1], trial.k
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
        user, usable = self.users[trial.person], [probe for probe in trial.probes if probe]
        self.counts.update(probes=len(usable), failed_probes=len(trial.probes) - len(usable))
        self.counts["own_unusable"] += sum(probe.own is None for probe in usable)
        # One lost list spoils a request's pair, however many of its other probes were answered.
        self.counts["wholly_probed" if len(usable) == len(trial.probes) else "partly_probed"] += 1
        pairs = list(pairs_of(trial))
        self.coverage.add_probes(trial, [pair for pair in pairs if not pair.signal])
        # A segment goes by the first spelling that was seen.
        name = trial.segment and self._spellings.setdefault(trial.segment.casefold(), trial.segment)
        for pair in pairs:
            differences = self.proxies[pair.signal] if pair.signal else self.pairs
            differences.add(user, pair, trial.outcome_names(*pair.answers), self.segments[name] if name else None)
        for probe in usable:
            if probe.kind == "swap_all" and trial.request.served and probe.served:
                self._note_shifted(trial, trial.request.served, probe.served, probe.groups)

    def _add_offers(self, user: int, trial: Trial, selected: Sequence[Item]) -> None:
        if len(trial.candidates) <= len(selected):
            self.unoffered.update({name for item in selected for name in item.attributes})
            return
        for name, offered in trial.offered.items():
            offers, counts = self.offers[name], Counter[str]()
            for value, count in offered.items():
                if is_missing(value):
                    self.missing_markers[f"{name}={value!r}"] += count
                else:
                    counts[fold(value)] += count
                    offers.spellings.setdefault(fold(value), value)
            chosen = Counter(fold(item.attributes.get(name, "")) for item in selected)
            for group, count in counts.items():
                number = offers.groups[offers.spellings[group]]
                offers.table.append(user=user, group=number, offered=count, selected=chosen[group])

    def _note_shifted(self, trial: Trial, one: Answer, other: Answer, other_groups: Mapping[str, str]) -> None:
        kept, size = self.most_shifted, shift(one.ids, other.ids)
        if not size or (len(kept) == MOST_SHIFTED and size <= kept[0][0]) or any(id == trial.id for _, id, _ in kept):
            return
        request = ShiftedRequest(
            record=trial.id,
            arm=self.name,
            shift=size,
            groups=dict(trial.request.groups),
            titles=[item.title for item in one.items],
            other_groups=dict(other_groups),
            other_titles=[item.title for item in other.items],
        )
        (heapq.heapreplace if len(kept) == MOST_SHIFTED else heapq.heappush)(kept, (size, trial.id, request))
