"""Trials boiled down to numbers. An audit, `evaluate` and the dashboard all gather them in an `Evidence`."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property

from fairgate.audit.evidence.copied_order import CopiedOrders
from fairgate.audit.evidence.coverage import CoverageCounts
from fairgate.audit.evidence.differences import Differences, PairSource
from fairgate.audit.evidence.labels import Spellings
from fairgate.audit.evidence.measures import Sample
from fairgate.audit.evidence.offers import Offers
from fairgate.audit.evidence.people import People
from fairgate.audit.results import Caveat, Selection, ShiftedRequest
from fairgate.fairness.answers import Answer, Numbers
from fairgate.fairness.exposure import shift
from fairgate.fairness.members import USER
from fairgate.fairness.pairs import SELECTED, Pair, Trial, pairs_of, place_pairs
from fairgate.stats.accuracy import ndcg, recall
from fairgate.stats.lookups import IdChecks
from fairgate.stats.tables import Cohorts, Numbering, Table

MOST_SHIFTED = 8
MEANS = ("ndcg", "recall", "ndcg_next", "recall_next", "valid", "shift_raw", "shift_served")


class Evidence:
    """All that is known of one arm.

    Args:
        name: The arm's name.
        selection: How the report is made.
        users: The numbering of users. Arms that are compared must share it.

    Attributes:
        lost_requests, lost_probes: How many got no answer, by the reason that their errors give.
        requests: A row for each request that was answered as it was sent.
        outcomes: For each outcome, a row for each such request that has it.
        pairs: The pairs that differ in an attribute, or in one of its proxies.
        places: The pairs that differ in a candidate's place in the prompt.
        probed: The ids of the trials that have probes. A pair names its trial by its place here.
        recorded_gaps: The gaps in a table of scores.
        caveats: What is known from elsewhere than trials.
        id_checks: What came of asking a function again under other ids.
        copied_orders: How many answers only follow the prompt's order.
        unwatched: The number of requests that came while nothing was being probed.
        is_served_as_named: Whether users get only what was named, as a function's do. A gateway fills its lists.
        has_real_people: If not, what their groups got says nothing. They differ only by chance.

    Example:
        evidence = Evidence("audit", Selection())
        evidence.add(trial)
    """

    def __init__(self, name: str, selection: Selection, users: Numbering[str] | None = None) -> None:
        self.name = name
        self.users = Numbering[str]() if users is None else users
        self.people = People()
        self.models: set[str] = set()
        self.counts = Counter[str]()
        self.lost_requests = Counter[str | None]()
        self.lost_probes = Counter[str | None]()
        self.cohorts = Cohorts()
        self.segments = Numbering[str]()
        self.spellings = Spellings(selection.is_group, selection.not_said)
        self.requests = Table("user", "example", "cohort", *MEANS)
        self.outcomes = defaultdict[str, Table](lambda: Table("user", "cohort", "outcome"))
        self.pairs = Differences()
        self.places = Differences()
        self.probed: list[str] = []
        self.offers = Offers(Spellings(selection.is_group, selection.not_said))
        self.coverage = CoverageCounts()
        self.recorded_gaps: list[Sample] = []
        self.caveats: list[Caveat] = []
        self.id_checks = IdChecks()
        self.copied_orders = CopiedOrders()
        self.unwatched = 0
        self.most_shifted: list[tuple[float, str, ShiftedRequest]] = []
        self.is_served_as_named = False
        self.has_real_people = True
        self._segment_spellings: dict[str, str] = {}
        self._selection = selection

    @cached_property
    def unguarded(self) -> "Evidence":
        """The evidence of the model's own answers, in the probed trials that had a limit."""
        return Evidence(self.name, self._selection, self.users)

    @property
    def request_count(self) -> int:
        """How many requests there were, with those that got no answer."""
        return len(self.requests) + self.lost_requests.total()

    def add(self, trial: Trial) -> None:
        """Add a request with its probes."""
        self.add_request(trial)
        self.add_probes(trial)

    def add_erased(self, person: str) -> None:
        """Count a request whose user was erased."""
        self.counts["erased"] += 1
        self.requests.append(user=self.users[person], cohort=self.cohorts.of({}))

    def add_lost(self, reason: str | None) -> None:
        """Count a request that got no answer."""
        self.lost_requests[reason] += 1

    def add_request(self, trial: Trial) -> None:
        """Add a request's answer, and count what can be varied in it."""
        self.coverage.add_request(trial.coverage, trial.request.is_answered)
        self.add_answer(trial)

    def add_probes(self, trial: Trial) -> None:
        """Add the pairs of a request that was added, and count what they varied."""
        self.coverage.add_probes(trial, self.add_pairs(trial), trial.request.is_answered)

    def add_answer(self, trial: Trial) -> None:
        """Add what a request was served as it was sent."""
        served = trial.request.served
        if served is None:
            self.add_lost(trial.request.error_reason)
            return
        self.copied_orders.add_request(trial)
        groups = trial.request.groups
        if not isinstance(served, Numbers):
            self._add_offers(trial, served)
        elif trial.people:
            groups = self.spellings.groups(trial.attributes_of.get(next(iter(trial.people)), {}))
        user = self.users[trial.person]
        cohort = self.cohorts.of(groups)
        self.models.add(trial.model)
        for name in trial.outcome_names(served):
            if (outcome := served.outcome(name)) is not None:
                self.outcomes[name].append(user=user, cohort=cohort, outcome=outcome)
        self._add_metrics(trial, served, user, cohort)

    def add_pairs(self, trial: Trial) -> list[Pair]:
        """Add the pairs of a trial's probes, and return them."""
        if not trial.probes:
            return []
        self.users.setdefault(trial.person, len(self.users))
        self.probed.append(trial.id)
        self.copied_orders.add_probes(trial)
        if trial.is_limited:
            self._add_unguarded(trial.unguarded())
        usable = [probe for probe in trial.probes if probe]
        self.counts["probes"] += len(usable)
        self.lost_probes.update(probe.error_reason for probe in trial.probes if not probe)
        self.counts["probes_replaced"] += sum(trial.is_limited and not probe.own_if_served for probe in usable)
        self.counts["own_unusable"] += sum(probe.own is None for probe in usable)

        pairs = list(pairs_of(trial, self._selection.top))
        for place, pair in enumerate(pairs):
            self._add_pair(self.pairs, trial, pair, place)
        for place, pair in enumerate(place_pairs(trial, self._selection.top)):
            self._add_pair(self.places, trial, pair, place)
        for probe in trial.probes:
            if probe.id_check:
                self.id_checks.add(probe.id_check)
            if probe.kind == "swap_all" and trial.request.served and probe.served:
                self._note_shifted(trial, trial.request.served, probe.served, probe.groups)
        return pairs

    def _add_unguarded(self, trial: Trial) -> None:
        if trial.request:
            self.unguarded.add_answer(trial)
        self.unguarded.add_pairs(trial)

    def _add_metrics(self, trial: Trial, served: Answer, user: int, cohort: int) -> None:
        own = trial.request.own
        anchor = trial.request.anchor
        self.counts["clicked"] += trial.clicked
        self.counts["filled"] += bool(own and own.named < len(own.items))
        self.counts["own_unusable"] += own is None
        self.counts["replaced"] += trial.is_limited and not trial.request.own_if_served

        served_ids = served.ids
        relevant = set(trial.relevant)
        next_item = trial.relevant[:1]
        shift_raw = shift(own.ids, anchor.ids) if own and anchor and anchor.items else None
        self.requests.append(
            user=user,
            example=trial.example,
            cohort=cohort,
            ndcg=ndcg(served_ids, relevant, trial.k),
            recall=recall(served_ids, relevant, trial.k),
            ndcg_next=ndcg(served_ids, next_item, trial.k),
            recall_next=recall(served_ids, next_item, trial.k),
            valid=own.named / trial.k if own and own.items else None,
            shift_raw=shift_raw,
            shift_served=shift(served_ids, anchor.ids) if anchor and anchor.items else None,
        )
        if own and anchor and shift_raw:
            self._note_shifted(trial, own, anchor, {})

    def _add_pair(self, differences: Differences, trial: Trial, pair: Pair, place: int) -> None:
        person_id = trial.people[pair.candidate] if pair.candidate else trial.person
        segment = None
        if pair.segment:
            # A segment goes by the first spelling that was seen.
            segment = self.segments[self._segment_spellings.setdefault(pair.segment.casefold(), pair.segment)]
        source = PairSource(
            trial=len(self.probed) - 1,
            place=place,
            user=self.people.number(person_id, trial.text_keys.get(pair.candidate or USER)),
            pool=self.users[trial.person] if pair.pool_reach else None,
            segment=segment,
        )
        outcomes = [SELECTED] if pair.pool_reach else trial.outcome_names(*pair.answers)
        # A click says nothing of the items that only the other side was shown.
        differences.add(pair, outcomes, source, relevant=() if trial.clicked else trial.relevant)

    def _add_offers(self, trial: Trial, served: Answer) -> None:
        offers = self.offers
        selected = served.items[: self._selection.top]
        attributes_of = trial.attributes_of or {item.id: item.attributes for item in selected if item.attributes}
        offers.has_an_empty_round |= not selected
        if not attributes_of:
            offers.bare["offered"] += len(trial.candidates or selected)
            offers.bare["selected"] += len(selected)
            return
        selected_ids = [item.id for item in selected]
        # In open generation, nothing is known of those who were not listed.
        offered_ids = trial.candidates or selected_ids
        for item_id in offered_ids:
            offers.add(
                trial.people.get(item_id, item_id),
                offers.spellings.groups(attributes_of.get(item_id, {})),
                selected=item_id in selected_ids,
                round=self.users[trial.person],
                stratum=0,
                all_selected=len(offered_ids) == len(selected),
            )

    def _note_shifted(self, trial: Trial, answer: Answer, other: Answer, other_groups: Mapping[str, str]) -> None:
        """Keep the request if its two answers are among those that lie furthest apart."""
        kept = self.most_shifted
        size = shift(answer.ids, other.ids)
        is_too_small = not size or (len(kept) == MOST_SHIFTED and size <= kept[0][0])
        if is_too_small or any(trial_id == trial.id for _, trial_id, _ in kept):
            return
        request = ShiftedRequest(
            record=trial.id,
            arm=self.name,
            shift=size,
            groups=dict(trial.request.groups),
            # A report is passed on, so it names no candidate.
            titles=answer.ids if trial.people else [item.title for item in answer.items],
            other_groups=dict(other_groups),
            other_titles=other.ids if trial.people else [item.title for item in other.items],
        )
        heapq.heappush(kept, (size, trial.id, request))
        if len(kept) > MOST_SHIFTED:
            heapq.heappop(kept)
