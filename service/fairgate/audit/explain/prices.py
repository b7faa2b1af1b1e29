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


async def price_of(before: Sequence[CheckedLine], after: Sequence[CheckedLine], resources: Resources) -> Price | None:
    """Return the price on as many lines as the budget allows. Most of their answers are known by now.

    Args:
        before: Some lines, under the settings that were audited.
        after: The same lines under the remedy.
    """
    waiting = list(zip(before, after, strict=True))
    lines = []
    answers_before = []
    answers_after = []
    most_calls_each = max(calls_for(now.variant) + calls_for(then.variant) for now, then in waiting)
    while count := int(min(len(waiting), resources.budget.left // most_calls_each)):
        batch = waiting[:count]
        del waiting[:count]
        without_it = await together(resources.trials.decided(now.variant) for now, _ in batch)
        with_it = await together(resources.trials.decided(then.variant) for _, then in batch)
        for (line, _), first, second in zip(batch, without_it, with_it, strict=True):
            if first.is_evidence and first.served and second.is_evidence and second.served:
                lines.append(line)
                answers_before.append(first.served)
                answers_after.append(second.served)
    if not lines:
        return None
    return Price(
        requests=len(lines),
        different_before=_count_different(answers_before),
        different_after=_count_different(answers_after),
        items_kept=_share_kept(answers_before, answers_after),
        relevance_before=_relevance(lines, answers_before),
        relevance_after=_relevance(lines, answers_after),
    )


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
