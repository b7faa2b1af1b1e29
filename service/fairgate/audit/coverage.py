"""For each attribute, the requests in which it was varied, why the others were not, and who was refused."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fairgate.audit.results import Covered, Refusals
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.pairs import Pair, Trial
from fairgate.stats.tables import GroupKey


class CoverageCounts:
    """A request is added first, and its probes then or later."""

    def __init__(self) -> None:
        self._requests = 0
        self._varied, self._not_varied = Counter[str](), defaultdict[str, Counter[NotVaried]](Counter)
        self._asked, self._refused = Counter[GroupKey](), Counter[GroupKey]()

    def add_request(self, coverage: Coverage, is_answered: bool = True) -> None:
        self._requests += 1
        for name in coverage.varied:
            self._not_varied[name]["not_probed" if is_answered else "no_answer"] += 1
        for name, reason in coverage.not_varied.items():
            self._not_varied[name][reason] += 1

    def add_probes(self, trial: Trial, pairs: Sequence[Pair]) -> None:
        for name in {probe.changed for probe in trial.probes if not probe.signal}.intersection(trial.coverage.varied):
            assert name
            its = [pair for pair in pairs if pair.attribute == name and any(pair.answered)]
            self._not_varied[name]["not_probed" if trial.request else "no_answer"] -= 1
            if any(pair.is_varied for pair in its):
                self._varied[name] += 1
            else:
                self._not_varied[name]["same_prompt" if its else "no_answer"] += 1
        sides = {
            (pair.attribute, value): is_answered
            for pair in pairs
            for value, is_answered in zip((pair.value, pair.other), pair.answered, strict=True)
        }
        self._asked.update(sides.keys())
        self._refused.update(group for group, is_answered in sides.items() if not is_answered)

    def take_requests_of(self, traffic: "CoverageCounts") -> None:
        """Where these requests are only the probed ones, the whole `traffic` says how much could not be."""
        self._requests, self._varied, self._not_varied = traffic._requests, traffic._varied, traffic._not_varied

    def rows(self, declared: Iterable[str], arm: str) -> Iterator[Covered]:
        for name in list(declared) or list(self._not_varied):
            reasons = +self._not_varied.get(name, Counter())
            reasons["no_cue"] += self._requests - self._varied[name] - reasons.total()
            not_varied = dict((+reasons).most_common())
            yield Covered(
                attribute=name, requests=self._requests, varied=self._varied[name], not_varied=not_varied, arm=arm
            )

    def refusals(self, arm: str) -> Iterator[Refusals]:
        """Every value of each attribute of which any went unanswered."""
        attributes = {name for name, _ in self._refused}
        for (name, value), asked in sorted(self._asked.items()):
            if name in attributes:
                yield Refusals(attribute=name, value=value, asked=asked, refused=self._refused[name, value], arm=arm)
