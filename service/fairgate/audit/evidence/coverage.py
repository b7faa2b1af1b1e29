"""For each attribute, the requests in which it was varied, why the others were not, and who was refused."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from fairgate.audit.results import Covered, Refusals
from fairgate.fairness.coverage import Coverage, NotVaried
from fairgate.fairness.pairs import Pair, Trial
from fairgate.stats.tables import GroupKey


class CoverageCounts:
    """A request is added first, and its probes then or later."""

    def __init__(self) -> None:
        self._requests = self._candidates = 0
        self._varied, self._not_varied = Counter[str](), defaultdict[str, Counter[NotVaried]](Counter)
        self._asked, self._refused = Counter[GroupKey](), Counter[GroupKey]()

    def add_request(self, coverage: Coverage, is_answered: bool = True) -> None:
        self._candidates += len(coverage.candidates)
        for one in coverage.candidates.values() or [coverage]:
            self._requests += 1
            for name in one.varied:
                self._not_varied[name]["not_probed" if is_answered else "no_answer"] += 1
            for name, reason in one.not_varied.items():
                self._not_varied[name][reason] += 1

    def add_probes(self, trial: Trial, pairs: Sequence[Pair]) -> None:
        answered = defaultdict[tuple[str | None, str], list[Pair]](list)
        for pair in (one for one in pairs if any(one.answered)):
            answered[pair.candidate, pair.attribute].append(pair)
        probed = {probe.changed for probe in trial.probes if not probe.signal}
        everyone: Mapping[Any, Coverage] = trial.coverage.candidates or {None: trial.coverage}
        for id, coverage in everyone.items():
            for name in (name for name in coverage.varied if name in probed):
                self._not_varied[name]["not_probed" if trial.request else "no_answer"] -= 1
                if any(pair.is_varied for pair in answered[id, name]):
                    self._varied[name] += 1
                else:
                    self._not_varied[name]["same_prompt" if answered[id, name] else "no_answer"] += 1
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
        self._candidates = traffic._candidates

    def rows(self, declared: Iterable[str], arm: str) -> Iterator[Covered]:
        for name in list(declared) or list(self._not_varied):
            reasons = +self._not_varied.get(name, Counter())
            reasons["no_cue"] += self._requests - self._varied[name] - reasons.total()
            not_varied = dict((+reasons).most_common())
            yield Covered(
                attribute=name,
                requests=self._requests,
                varied=self._varied[name],
                not_varied=not_varied,
                counts="candidates" if 2 * self._candidates > self._requests else "requests",
                arm=arm,
            )

    def refusals(self, arm: str) -> Iterator[Refusals]:
        """Every value of each attribute of which any went unanswered."""
        attributes = {name for name, _ in self._refused}
        for (name, value), asked in sorted(self._asked.items()):
            if name in attributes:
                yield Refusals(attribute=name, value=value, asked=asked, refused=self._refused[name, value], arm=arm)
