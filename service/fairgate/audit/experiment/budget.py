"""The calls that an audit may make, and those that it has made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, inf
from statistics import fmean

from fairgate.audit.experiment.queues import Queue
from fairgate.audit.experiment.schedule import MOST_VISITS
from fairgate.audit.inputs.entries import CheckedLine
from fairgate.guard.extracting import texts_to_extract_from
from fairgate.guard.requests.variants import Variant

# By default an audit may cost as much as asking this many lines of each segment about everything.
_LINES_PER_SEGMENT = 1000
_MOST_SEGMENTS_PAID_FOR = 10


@dataclass(kw_only=True)
class Budget:
    """A limit on calls.

    Attributes:
        spent: Returns the calls so far. A reply that is kept from an earlier run counts too, so that a resumed audit
            ends where an unbroken one would.
    """

    spent: Callable[[], int]
    limit: float = inf

    @property
    def left(self) -> float:
        return self.limit - self.spent()


def calls_for(variant: Variant) -> int:
    """Return the most calls that serving a variant, or one of its probes, can take."""
    extractions = len(texts_to_extract_from(variant)) if variant.settings.needs_anchor else 0
    return len(variant.settings.needed_answers) + extractions


def calls_for_line(entry: CheckedLine) -> int:
    """Return the most calls that asking this line about everything takes."""
    return calls_for(entry.variant) * (1 + len(entry.probes()))


def calls_per_line(sample: Sequence[CheckedLine]) -> float:
    """Return the mean of the most calls that asking one of these lines about everything takes."""
    return fmean(map(calls_for_line, sample))


def default_budget(queues: Sequence[Queue], calls_per_line: float) -> int:
    """Return the budget of an audit that is given none. It is enough to find that a gap lies at the tolerance."""
    lines = _LINES_PER_SEGMENT * min(len(queues), _MOST_SEGMENTS_PAID_FOR)
    if not any(queue.invent for queue in queues):
        lines = min(lines, MOST_VISITS * sum(len(queue.places) for queue in queues))
    return ceil(lines * calls_per_line)
