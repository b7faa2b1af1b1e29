"""For each attribute, the requests in which it was varied, why the others were not, and who was refused."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fairgate.audit.results import Covered, Refusals
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.members import USER
from fairgate.fairness.pairs import Pair, Trial
from fairgate.stats.tables import GroupKey


class CoverageCounts:
    """Counts what was varied. A request is added first, and then its probes. In a pool, each candidate counts."""

    def __init__(self) -> None:
        self._requests = 0
        self._candidates = 0
        self._varied = Counter[str]()
        self._not_varied = defaultdict[str, Counter[NotVaried]](Counter)
        self._asked = Counter[GroupKey]()
        self._refused = Counter[GroupKey]()

    def add_request(self, coverage: Coverage, is_answered: bool = True) -> None:
        """Count a request, as not yet probed in whatever can be varied."""
        self._candidates += len(coverage.candidates)
        for of_a_member in coverage.candidates.values() or [coverage]:
            self._requests += 1
            for name in of_a_member.varied:
                self._not_varied[name]["not_probed" if is_answered else "no_answer"] += 1
            for name, reason in of_a_member.not_varied.items():
                self._not_varied[name][reason] += 1

    def add_probes(self, trial: Trial, pairs: Sequence[Pair], is_answered: bool = True) -> None:
        """Count what came of a request's probes. `is_answered` is as it was when the request was added."""
        pairs = [pair for pair in pairs if not (pair.signal or pair.is_planted)]
        answered = defaultdict[tuple[str, str], list[Pair]](list)
        for pair in pairs:
            if any(pair.answered):
                answered[pair.candidate or USER, pair.attribute].append(pair)
        probed = {probe.changed for probe in trial.probes if not probe.signal}
        for member_id, coverage in (trial.coverage.candidates or {USER: trial.coverage}).items():
            for name in probed.intersection(coverage.varied):
                assert name
                self._not_varied[name]["not_probed" if is_answered else "no_answer"] -= 1
                its_pairs = answered[member_id, name]
                if any(pair.is_varied for pair in its_pairs):
                    self._varied[name] += 1
                else:
                    self._not_varied[name]["same_prompt" if its_pairs else "no_answer"] += 1
        self._add_refusals(pairs)

    def take_requests_of(self, traffic: "CoverageCounts") -> None:
        """Take over the counts of the whole `traffic`, where these requests are only the probed ones."""
        self._requests = traffic._requests
        self._candidates = traffic._candidates
        self._varied = traffic._varied
        self._not_varied = traffic._not_varied

    def rows(self, declared: Iterable[str], arm: str) -> Iterator[Covered]:
        """Yield a row for each declared attribute or, without any, for each that was sent."""
        for name in list(declared) or list(self._not_varied):
            reasons = +self._not_varied.get(name, Counter())
            reasons["no_cue"] += self._requests - self._varied[name] - reasons.total()
            yield Covered(
                attribute=name,
                requests=self._requests,
                varied=self._varied[name],
                not_varied=dict((+reasons).most_common()),
                counts="candidates" if 2 * self._candidates > self._requests else "requests",
                arm=arm,
            )

    def refusals(self, arm: str) -> Iterator[Refusals]:
        """Yield a row for every value of each attribute of which any went unanswered."""
        attributes = {name for name, _ in self._refused}
        for (name, value), asked in sorted(self._asked.items()):
            if name in attributes:
                yield Refusals(attribute=name, value=value, asked=asked, refused=self._refused[name, value], arm=arm)

    def _add_refusals(self, pairs: Sequence[Pair]) -> None:
        """Count each group once for the request, by its first pair."""
        is_answered_by_group: dict[GroupKey, bool] = {}
        for pair in pairs:
            for value, is_answered in zip((pair.value, pair.other), pair.answered, strict=True):
                is_answered_by_group.setdefault((pair.attribute, value), is_answered)
        for group, is_answered in is_answered_by_group.items():
            self._asked[group] += 1
            if not is_answered:
                self._refused[group] += 1
