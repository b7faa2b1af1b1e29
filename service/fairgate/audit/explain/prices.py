"""What a remedy costs the people who are served: the same requests, answered with it and without it."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from fairgate.audit.experiment.budget import calls_for
from fairgate.audit.experiment.measuring import Resources
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.audit.results import Price
from fairgate.common.batching import together
from fairgate.fairness.answers import Answer
from fairgate.stats import intervals
from fairgate.stats.accuracy import ndcg
from fairgate.stats.intervals import Estimate

MOST_PRICED = 100


class Pricing:
    """Prices each remedy on the same lines. Most of their answers are known by now.

    Args:
        before: Some lines, under the settings that were audited.
    """

    def __init__(self, before: Sequence[CheckedLine]) -> None:
        self._before = before
        self._answers_before: list[Answer | None] = []
        self.places = {line.place for line in before}

    async def of(self, after: Sequence[CheckedLine], resources: Resources) -> tuple[Price | None, Estimate]:
        """Return a remedy's price, and the relevance under it, on as many lines as the budget allows.

        Args:
            after: The same lines under the remedy.
        """
        both = list(zip(self._before, after, strict=True))
        most_calls_each = max(calls_for(first.variant) + calls_for(second.variant) for first, second in both)
        answers: list[Answer | None] = []
        while count := int(min(len(after) - len(answers), resources.budget.left // most_calls_each)):
            end = len(answers) + count
            self._answers_before += await _served(self._before[len(self._answers_before) : end], resources)
            answers += await _served(after[len(answers) : end], resources)

        lines = []
        answers_before = []
        answers_after = []
        for line, first, second in zip(self._before, self._answers_before, answers, strict=False):
            if first and second:
                lines.append(line)
                answers_before.append(first)
                answers_after.append(second)
        if not lines:
            return None, Estimate()
        price = Price(
            requests=len(lines),
            different_before=_count_different(answers_before),
            different_after=_count_different(answers_after),
            items_kept=_share_kept(answers_before, answers_after),
            relevance_before=_relevance(lines, answers_before),
        )
        return price, _relevance(lines, answers_after)


async def _served(lines: Sequence[CheckedLine], resources: Resources) -> list[Answer | None]:
    decisions = await together(resources.trials.decided(line.variant) for line in lines)
    return [decision.served if decision.is_evidence else None for decision in decisions]


def _count_different(answers: Sequence[Answer]) -> int:
    return len({(tuple(answer.ids), repr(answer.values)) for answer in answers})


def _share_kept(answers_before: Sequence[Answer], answers_after: Sequence[Answer]) -> float | None:
    """Return the mean share of a list's items that it still has under the remedy. Numbers have none."""
    shares = [
        len(set(first.ids) & set(second.ids)) / len(first.ids)
        for first, second in zip(answers_before, answers_after, strict=True)
        if first.ids
    ]
    return fmean(shares) if shares else None


def _relevance(lines: Sequence[CheckedLine], answers: Sequence[Answer]) -> Estimate:
    gains = [
        ndcg(answer.ids, set(line.variant.request.relevant or ()), line.variant.request.k)
        for line, answer in zip(lines, answers, strict=True)
    ]
    _, people = np.unique([line.person for line in lines], return_inverse=True)
    return intervals.mean(np.array(gains, dtype=float), people)
